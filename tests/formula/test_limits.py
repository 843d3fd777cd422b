import tracemalloc

import numpy as np
import pandas as pd
import pytest

from pystanmodels.errors import DataError, FormulaError
from pystanmodels.formula import learn_design

MEGABYTE = 1e6


@pytest.fixture
def peak_bytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


@pytest.fixture(scope="module")
def long_table():
    row = np.arange(300_000)
    return pd.DataFrame({"y": row, "x": row / 7, "f": row % 1_900, "g": row % 50, "id": row % 5_000})


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("C(id)", "limit of 2,000.*5,000 levels"),
        ("C(f) * C(g)", "limit of 2,000"),
        ("C(f)", "300,000 rows x 1,900 columns"),
        ("(C(g) | f)", "50 columns, above the limit of 20"),
        ("poly(x, 1e9)", "from 1 to 20"),
        ("bs(x, df=1e9)", "from 3 to 100"),
        ("*".join(f"I(x + {k})" for k in range(60)), "2,000 terms"),
        (f"({' + '.join(f'I(x + {k})' for k in range(60))})^60", "2,000 terms"),
        (":".join(f"I(x > {k})" for k in range(12)), "limit of 2,000"),
        ("(" * 31 + "x" + ")" * 31, "limit of 30"),
        (f"I({' + '.join(['x'] * 200)})", "limit of 100"),
        ("x + " * 30_000 + "x", "limit of 100,000"),
    ],
    ids=lambda text: text[:20],
)
def test_too_much_is_refused_before_it_is_allocated(long_table, peak_bytes, right, message):
    with pytest.raises((DataError, FormulaError), match=message):
        learn_design(f"y ~ {right}", long_table)
    assert peak_bytes() < 100 * MEGABYTE


def test_a_wide_table_is_within_the_limits():
    names = [f"gene{k}" for k in range(1_500)]
    table = pd.DataFrame(np.ones((3, 1_501)), columns=["y", *names])
    assert learn_design(f"y ~ {' + '.join(names)}", table)[2].predictors[0].design.shape == (3, 1_501)


def test_the_design_is_the_only_copy_of_the_table(peak_bytes):
    table = pd.DataFrame(np.ones((100_000, 21)), columns=["y", *(f"x{k}" for k in range(20))])
    tracemalloc.clear_traces()
    design = learn_design("y ~ .", table)[2].predictors[0].design
    assert design.nbytes <= peak_bytes() < 1.2 * design.nbytes


def test_groups_cost_nothing_of_size_rows_by_levels(long_table, peak_bytes):
    learn_design("y ~ (x | id) + (1 | f:g)", long_table)
    assert peak_bytes() < 100 * MEGABYTE
