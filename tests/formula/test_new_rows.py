"""A design replayed on rows that it was not learned from."""

import numpy as np
import pandas as pd
import pytest

from pystanmodels.errors import DataError
from pystanmodels.formula import learn_design


def test_an_unseen_level_never_passes_for_the_reference(table):
    design, _, _ = learn_design("y ~ a", table)
    with pytest.raises(DataError, match=r"'a' has 'green' in row 1.*'p', 'q', 'r'"):
        design.rows({"a": ["p", "green"]})


def test_a_category_with_no_training_rows_is_unseen(table):
    table["a"] = pd.Categorical(table.a, ["none", "p", "q", "r"])
    design, _, _ = learn_design("y ~ a", table)
    assert design.predictors[0].columns == ("Intercept", "a[T.q]", "a[T.r]")
    with pytest.raises(DataError, match="'none'"):
        design.rows({"a": ["none"]})


def test_levels_match_by_label(table):
    design, _, _ = learn_design("y ~ a", table.assign(a=pd.Categorical(table.a, ["r", "p", "q"])))
    for new in (["q", "r"], pd.Categorical(["q", "r"], ["q", "p", "r"])):
        np.testing.assert_array_equal(design.rows({"a": new}).predictors[0].design, [[1, 0, 1], [1, 0, 0]])


@pytest.mark.parametrize("label", [2, 2.0, "2"], ids=repr)
def test_a_numeric_label_matches_in_any_type(table, label):
    design, _, _ = learn_design("y ~ (1 | g)", table.assign(g=table.y % 3))
    [arrays] = design.rows({"g": [label]}).predictors[0].groups
    assert (arrays.codes.tolist(), arrays.new_levels) == ([2], ())


def test_rows_of_a_new_group_share_a_code(table):
    design, _, _ = learn_design("y ~ (1 | a)", table)
    [arrays] = design.rows({"a": list("qeef")}).predictors[0].groups
    assert (arrays.codes.tolist(), arrays.new_levels) == ([1, 3, 3, 4], ("e", "f"))


def test_the_population_level_needs_no_group_columns(table):
    design, _, _ = learn_design("y ~ x + (z | a)", table)
    assert design.rows({"x": 2.0}, groups=False).predictors[0].design.tolist() == [[1, 2]]


@pytest.mark.parametrize("positions", [[4], [7, 0, 2]], ids=str)
def test_a_row_does_not_depend_on_the_others(table, positions):
    right = "poly(x, 2) * a + scale(z) + bs(x, df=4) + I(z - z.mean()) + offset(z) + (scale(x) | a/b)"
    design, _, rows = learn_design(f"y ~ {right}", table, zi="~ 1")
    new = design.rows(table.drop(columns="y").iloc[positions])
    for found, expected in zip(new.predictors, rows.take(np.array(positions)).predictors, strict=True):
        np.testing.assert_allclose(found.design, expected.design, atol=1e-14, strict=True)
        np.testing.assert_array_equal(found.offset, expected.offset)
        for group, expected_group in zip(found.groups, expected.groups, strict=True):
            np.testing.assert_array_equal(group.codes, expected_group.codes)
            np.testing.assert_allclose(group.design, expected_group.design)


def test_offsets_come_from_the_new_rows(table):
    design, _, _ = learn_design("y ~ z + offset(log(x)) + (1 | a)", table)
    offset = design.rows({"z": 0, "a": "p", "x": [1, 10]}).predictors[0].offset
    np.testing.assert_allclose(np.exp(offset), [1, 10])
    with pytest.raises(DataError, match="no column 'x'"):
        design.rows({"z": 0, "a": "p"})


def test_trials_come_from_the_new_rows_and_must_be_whole(table):
    design, _, _ = learn_design("y ~ x", table.assign(n=20), trials="n")
    assert design.rows({"x": 1, "n": 3.0}).trials.tolist() == [3]
    with pytest.raises(DataError, match=r"'n' has 2\.5 in row 1"):
        design.rows({"x": 1, "n": [3, 2.5]})
    with pytest.raises(DataError, match="no column 'y'"):
        design.rows({"x": 1, "n": 3}, response=True)


def test_weights_come_from_the_new_rows(table):
    design, _, _ = learn_design("y ~ x", table.assign(w=5), weights="w")
    assert design.rows(table.head(3), response=True).weights.tolist() == [1, 1, 1]
    assert design.rows(table.head(3).assign(w=2), response=True).weights.tolist() == [2, 2, 2]


@pytest.mark.parametrize("x", [[1, np.nan, 3], [None, None, None]], ids=str)
def test_a_row_with_a_missing_value_keeps_its_place(table, x):
    design, _, _ = learn_design("y ~ x + (1 | a)", table)
    new = pd.DataFrame({"x": x, "a": "q"}, index=[10, 20, 30])
    rows = design.rows(new)
    assert rows.index.tolist() == [10, 20, 30]
    assert rows.complete.tolist() == new.x.notna().tolist()
    assert rows.predictors[0].design[rows.complete, 1].tolist() == new.x.dropna().tolist()


def test_a_missing_response_is_named_or_dropped_from_every_array(table):
    table = table.assign(y=table.y.mask(table.y == 3), w=table.y, unused=np.nan)
    formula = "y ~ scale(x) + offset(z) + (1 | a)"
    with pytest.raises(DataError, match="'y' has a missing value in row 2"):
        learn_design(formula, table, weights="w")
    design, used, rows = learn_design(formula, table, weights="w", missing="drop")
    [arrays] = rows.predictors
    assert design.dropped == 1
    assert set(used.columns) == set("yxzaw")
    assert rows.weights.tolist() == rows.response.tolist() == [1, 2, *range(4, 13)]
    assert len(arrays.design) == len(arrays.offset) == len(arrays.groups[0].codes) == 11
    assert rows.weights @ arrays.design[:, 1] == pytest.approx(0)


def test_text_cannot_stand_in_for_a_number(table):
    design, _, _ = learn_design("y ~ x", table)
    with pytest.raises(DataError, match="'x' has 'high'"):
        design.rows({"x": ["high"]})
