"""Tables of every type, and the values in them that are refused."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pystanmodels.errors import DataError, ModelError
from pystanmodels.formula import learn_design

FORMULA = "y ~ x + a * flag + (z | b)"
FORMS = {
    "nullable": lambda table: table.convert_dtypes(),
    "arrow-backed": lambda table: table.convert_dtypes(dtype_backend="pyarrow"),
    "arrow dictionary": lambda table: table.astype(
        {"a": pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))}
    ),
    "object": lambda table: table.astype(object),
    "categorical": lambda table: table.astype({"a": "category", "b": "category"}),
    "float32": lambda table: table.astype({"x": "float32", "y": "uint8"}),
    "decimal": lambda table: table.assign(x=table.x.map(Decimal)),
    "sparse": lambda table: table.astype({"x": "Sparse[float]"}),
    "repeated index": lambda table: table.set_axis([0] * len(table)),
    "polars": pl.from_pandas,
    "polars categorical": lambda table: pl.from_pandas(table).cast({"a": pl.Categorical}),
    "arrow table": pa.Table.from_pandas,
    "dict of lists": lambda table: table.to_dict("list"),
    "dict of arrays": lambda table: {
        name: np.array(values) for name, values in table.to_dict("list").items()
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_type_of_table_gives_the_same_design(table, form):
    table = table.assign(flag=table.z > 0).iloc[::-1]  # the first label to occur is not the first in order
    expected_design, _, expected = learn_design(FORMULA, table)
    design, _, rows = learn_design(FORMULA, FORMS[form](table))
    assert design.predictors == expected_design.predictors
    for found in (rows, expected_design.rows(FORMS[form](table), response=True)):
        np.testing.assert_array_equal(found.predictors[0].design, expected.predictors[0].design)
        assert found.response.tolist() == table.y.tolist()


@pytest.mark.parametrize("form", ["nullable", "arrow-backed", "object", "categorical", "polars"])
@pytest.mark.parametrize("name", ["y", "x", "a", "flag"])
def test_a_missing_value_is_found_in_every_type(table, form, name):
    table = table.assign(flag=table.z > 0).convert_dtypes()
    table.loc[4, name] = None
    with pytest.raises(DataError, match=f"'{name}' has a missing value in row 4"):
        learn_design(FORMULA, FORMS[form](table))
    design, _, _ = learn_design(FORMULA, FORMS[form](table), missing="drop")
    assert (design.dropped, design.predictors[0].columns[:3]) == (1, ("Intercept", "x", "a[T.q]"))


def test_the_users_table_and_ours_are_independent(table):
    before, arrays = table.copy(), {"y": np.arange(3.0), "x": np.arange(3.0)}
    _, used, _ = learn_design("y ~ scale(x) + a", table)
    pd.testing.assert_frame_equal(table, before)
    table.loc[0, "x"] = 99
    assert used.x[0] == 1.5

    _, used, rows = learn_design("y ~ x", arrays)
    arrays["y"][:] = 99
    assert used.y.tolist() == rows.response.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1.5", "2", "?", "4"], r"'\?' in row 2.*other values are numbers"),
        ([1.5, 2, "n.d.", 4], "'n.d.' in row 2"),
        (["1,5", "2,5", "1,5", "3"], "'1,5' in row 0.*stored as text"),
        (["1", "2", "1", "2"], "stored as text"),
        (pd.Categorical([*map(str, np.arange(30) / 4), "?"] * 3), r"'\?' in row 30"),
        ([f"{kilos} kg" for kilos in range(50, 80)] * 3, "carry a unit"),
        (["2024-01-31", "2024-02-01"] * 2, "Dates"),
        (["31 Jan 2024", "1 Feb 2024"] * 2, "Dates"),
        (pd.date_range("2024", periods=4), "Dates"),
        ([datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)], "Dates"),
        ([f"id{number}" for number in range(50)], "looks like an identifier"),
        (["Male", "female", "male", "female"], "'Male' and 'male'"),
        (["a", "b", "a ", "b"], "'a' and 'a '"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_factor_by_accident_is_refused_unless_declared(values, message):
    table = {"y": np.arange(len(values)), "v": values}
    with pytest.raises(DataError, match=f"Column 'v'.*{message}"):
        learn_design("y ~ v", table)
    assert len(learn_design("y ~ C(v)", table)[0].predictors[0].columns) == len(set(values))


@pytest.mark.parametrize(
    "levels", [["0", "1", "2", "3+"], ["AA", "Aa", "aa"], ["5 mg", "10 mg"], ["A", "A+", "A-"]], ids=str
)
def test_real_factors_pass(levels):
    design, _, _ = learn_design("y ~ v", {"y": range(2 * len(levels)), "v": levels * 2})
    assert len(design.predictors[0].columns) == len(levels)


def test_a_stray_space_does_not_split_a_group():
    with pytest.raises(DataError, match="'Bern' and 'Bern '"):
        learn_design("y ~ (1 | g)", {"y": [1, 2], "g": ["Bern", "Bern "]})
    design, _, _ = learn_design("y ~ (1 | g)", {"y": [1, 2], "g": ["x7Kq", "x7kQ"]})
    assert design.predictors[0].groups[0].levels == ("x7Kq", "x7kQ")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"y": [1, 2], "x": [1, np.inf]}, "'x' has inf in row 1"),
        ({"y": [1, 2], "x": [1j, 2j]}, "real numbers"),
        ({"y": [1, 2], "x": [[1], [2]]}, "real numbers"),
        ({"y": [1, 2], "x": ["a", "a"]}, "the one level 'a'"),
        ({"y": [1, 2], "x": [1, 2, 3]}, "equally long"),
        ({"y": [1, 2], "x": np.eye(2)}, "one-dimensional"),
        ({"y": pd.Series([1, 2]), "x": pd.Series([1, 2], [1, 0])}, "different indexes"),
        ({"y": [], "x": []}, "no rows"),
        (pd.DataFrame([[1, 2, 3]], columns=["y", "x", "x"]), "more than one column named 'x'"),
        (pd.DataFrame({"y": [1], "x": [1]}).set_index("x"), "reset_index"),
        ("table.csv", "read_table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_is_explained(data, message):
    with pytest.raises(DataError, match=message):
        learn_design("y ~ x", data)


@pytest.mark.parametrize(("weights", "message"), [([1, -1], "-1"), ([1, 0.5], r"0\.5"), ([0, 0], "all 0")])
def test_weights_are_frequencies(weights, message):
    with pytest.raises(DataError, match=f"'w'.*{message}"):
        learn_design("y ~ 1", {"y": [1, 2], "w": weights}, weights="w")


def test_an_unknown_policy_for_missing_values_is_refused(table):
    with pytest.raises(ModelError, match="'omit'"):
        learn_design("y ~ x", table, missing="omit")
