"""Whatever the formula and the table, the result is a design that replays, or one of our errors."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pystanmodels.errors import PyStanModelsError
from pystanmodels.formula import Design, learn_design
from pystanmodels.formula.functions import KNOWN

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROWS = 6
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=300)
ORDINARY = {
    "y": [0, 1, 1, 0, 1, 3],
    "x": [0.5, 1, 2, 3.5, 4, 9],
    "a": list("pqrpqr"),
    "t": [True, False] * 3,
    "w": [1, 2, 0, 1, 3, 1],
}
ODD_COLUMNS = st.one_of(
    st.builds(pd.Series, st.lists(cells, min_size=ROWS, max_size=ROWS), dtype=st.sampled_from(types))
    for cells, types in [
        (st.floats(), [float, object, "Float64", "float64[pyarrow]"]),
        (st.integers(-(2**63), 2**63 - 1) | st.none(), [object, "Int64", "int64[pyarrow]"]),
        (st.sampled_from(["p", "q", "", "1", "1.0", "a:b", None]), ["str", "category", object]),
        (st.booleans() | st.none(), ["boolean", object, "category"]),
        (st.one_of(st.none(), st.integers(), st.floats(), st.text(max_size=2), st.dates()), [object]),
    ]
)


def joined(template, *parts):
    return st.tuples(*parts).map(lambda texts: template.format(*texts))


def any_of(words):
    return st.sampled_from(words.split())


NAMES = any_of("x x a t w")
CONSTANTS = any_of("0 1 2 3 -1 0.5 1e300 'p' TRUE [] [1,2] c('p','q','r') Sum df=3 degree=2 raw=T scale=0")
FUNCTIONS = st.sampled_from(sorted(KNOWN)) | any_of("I C scale poly bs ns")
VALUES = st.recursive(
    NAMES,
    lambda inner: st.one_of(
        joined("{}({})", FUNCTIONS, inner),
        joined("{}({}, {})", FUNCTIONS, inner, inner | CONSTANTS),
        joined("{}({}, {}, {})", FUNCTIONS, inner | CONSTANTS, inner | CONSTANTS, CONSTANTS),
        joined("I({} {} {})", inner, any_of("+ - * / ^ %% > == != & | %in%"), inner | CONSTANTS),
    ),
    max_leaves=3,
)
SOUND_VALUES = any_of("x a t w log(x) scale(x) poly(x,2) ns(x,2) bs(x) C(w,Sum) I(x>2) I(x-mean(x)) 0 1 .")
TERMS = st.recursive(
    SOUND_VALUES,
    lambda inner: st.one_of(
        joined("({} {} {})", inner, any_of("+ + - * : /"), inner),
        joined("{} + ({} {} {})", inner, inner, any_of("| ||"), any_of("a t w a:t a/w")),
        joined("{} + offset({})", inner, NAMES),
        joined("({})^2", inner),
    ),
    max_leaves=3,
)


def check(formula, table, **options):
    try:
        design, used, rows = learn_design(formula, table, **options)
    except PyStanModelsError:
        return
    restored = Design.from_dict(design.to_dict())
    [learned], [replayed] = rows.predictors, restored.rows(used.tail(1), response=True).predictors
    assert learned.design.shape == (len(used), len(design.predictors[0].columns))
    assert np.isfinite(learned.design).all()
    assert np.isfinite(learned.offset).all()
    np.testing.assert_allclose(replayed.design, learned.design[-1:], atol=1e-12)


@SEEDED
@given(TERMS, st.sampled_from([None, "w"]))
def test_generated_terms(right, weights):
    check(f"y ~ {right}", ORDINARY, weights=weights)


@SEEDED
@given(any_of("y~{} y~a:{} {}~1 y~offset({}) y~({}|a)"), VALUES, st.sampled_from([None, "w"]))
def test_generated_functions(template, value, weights):
    check(template.format(value), ORDINARY, weights=weights)


@SEEDED
@given(st.lists(any_of("y x a ~ + - * : / ^ | ( ) [ ] , . 0 1 2 I( C( offset( ` ' = é \\ # ::"), max_size=8))
def test_generated_typing_mistakes(words):
    check("y ~ " + "".join(words), ORDINARY)


@SEEDED
@given(
    any_of("x x*a C(x) scale(x) poly(x,2) ns(x,2) I(x>0) I(x=='p') offset(x) (1|x) (x|a) x:w ."),
    any_of("x x x y w"),
    ODD_COLUMNS,
)
def test_generated_tables(right, name, column):
    table = pd.DataFrame(ORDINARY | {name: column})
    check(f"y ~ {right}", table, weights="w", missing="drop")
    with contextlib.suppress(PyStanModelsError):
        design, _, _ = learn_design(f"y ~ {right}", ORDINARY, weights="w")
        assert len(design.rows(table, response=True).predictors[0].design) == ROWS
