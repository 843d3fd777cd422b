import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from pystanmodels.engine import write_data
from pystanmodels.errors import DataError


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (3, "3"),
        (np.int8(3), "3"),
        (True, "1"),
        (0.1 + 0.2, "0.30000000000000004"),
        (np.array([True, False]), "[1, 0]"),
        (np.arange(6).reshape(2, 3).T, "[[0, 3], [1, 4], [2, 5]]"),
        (np.arange(6.0)[::-2], "[5.0, 3.0, 1.0]"),
        (np.array([1.5], dtype=">f4"), "[1.5]"),
        ([1, np.nan, np.inf, -np.inf], "[1.0, NaN, Infinity, -Infinity]"),
        (np.nan, "NaN"),
        (np.empty((0, 3)), "[]"),
        (np.empty((2, 0)), "[[], []]"),
        (range(2), "[0, 1]"),
        (pd.Series([1, 2], dtype="Int64"), "[1, 2]"),
        (pd.DataFrame({"a": [True], "b": [2.5]}), "[[1.0, 2.5]]"),
        ((1, np.ones(1)), '{"1": 1, "2": [1.0]}'),
        ([[(1, 2)], [(3, 4)]], '[[{"1": 1, "2": 2}], [{"1": 3, "2": 4}]]'),
        (1 + 2j, "[1.0, 2.0]"),
    ],
    ids=str,
)
def test_values_are_spelled_as_cmdstan_reads_them(tmp_path, value, expected):
    write_data(tmp_path / "data.json", {"x": value, "n": 1})
    assert json.dumps(json.loads((tmp_path / "data.json").read_text())) == f'{{"x": {expected}, "n": 1}}'


def test_a_large_table_is_written_exactly_and_without_a_copy(tmp_path):
    table = np.random.default_rng(1).normal(size=(20, 60_001)).T
    tracemalloc.start()
    write_data(tmp_path / "data.json", {"x": table})
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < table.nbytes
    np.testing.assert_array_equal(json.loads((tmp_path / "data.json").read_text())["x"], table)


@pytest.mark.parametrize(
    ("value", "message"),
    [(["red"], "holds 'red'"), ([1, None], "holds None"), ([[1], [1, 2]], "different lengths")],
)
def test_what_stan_cannot_take_is_refused_by_name(tmp_path, value, message):
    with pytest.raises(DataError, match=f"'colour' .*{message}"):
        write_data(tmp_path / "data.json", {"colour": value})
