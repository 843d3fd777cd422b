"""Design matrices against R's, and their labels against those of statsmodels' formula libraries."""

import formulaic
import numpy as np
import pandas as pd
import patsy
import pytest

from pystanmodels.errors import DataError, FormulaError
from pystanmodels.formula import learn_design

# R with library(splines), on the same table: model.matrix(formula, table)[c(2, 7, 12), ]
R_ROWS = {
    "y ~ x + a * b": [[1, 2, 1, 0, 1, 1, 0], [1, 7.5, 0, 1, 0, 0, 0], [1, 15, 0, 1, 1, 0, 1]],
    "y ~ 0 + a + b": [[0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 1, 1]],
    "y ~ 0 + a:b": [[0, 0, 0, 0, 1, 0], [0, 0, 1, 0, 0, 0], [0, 0, 0, 0, 0, 1]],
    "y ~ a / x": [[1, 1, 0, 0, 2, 0], [1, 0, 1, 0, 0, 7.5], [1, 0, 1, 0, 0, 15]],
    "y ~ a / b": [[1, 1, 0, 0, 1, 0], [1, 0, 1, 0, 0, 0], [1, 0, 1, 0, 0, 1]],
    "y ~ x + x:a": [[1, 2, 2, 0], [1, 7.5, 0, 7.5], [1, 15, 0, 15]],
    "y ~ (x + z + b)^2 - x:z": [[1, 2, -1, 1, 2, -1], [1, 7.5, 0, 0, 0, 0], [1, 15, -0.2, 1, 15, -0.2]],
    "y ~ 0 + x + a:z": [[2, 0, -1, 0], [7.5, 0, 0, 0], [15, 0, 0, -0.2]],
    "y ~ log(x) + I(z^2) + sqrt(x):b": [
        [1, 0.6931472, 1, 0, 1.414214],
        [1, 2.014903, 0, 2.738613, 0],
        [1, 2.70805, 0.04, 0, 3.872983],
    ],
    "y ~ I(x > 4 & z < 1) + I(a %in% c('p', 'r'))": [[1, 0, 0], [1, 1, 1], [1, 1, 1]],
    "y ~ I(-z^2 + x %% 4 * 2 + x %/% 2)": [[1, 4], [1, 10], [1, 12.96]],
    "y ~ ifelse(z > 0, x, 0) + pmin(x, 5)": [[1, 0, 2], [1, 0, 5], [1, 0, 5]],
    "y ~ scale(x) + scale(z, scale = FALSE) + I(x / sd(x) - median(z))": [
        [1, -1.17439, -1.458333, 0.06780669],
        [1, 0.1120787, -0.4583333, 1.354275],
        [1, 1.866354, -0.6583333, 3.10855],
    ],
    "y ~ poly(x, 3)": [
        [1, -0.3540918, 0.3078164, -0.1820509],
        [1, 0.033793, -0.310282, 0.06252504],
        [1, 0.5627268, 0.5892946, 0.4269666],
    ],
    "y ~ poly(z, 2, raw = TRUE)": [[1, -1, 1], [1, 0, 0], [1, -0.2, 0.04]],
    "y ~ poly(x, 2):b": [
        [1, 0, 0, -0.3540918, 0.3078164],
        [1, 0.033793, -0.310282, 0, 0],
        [1, 0, 0, 0.5627268, 0.5892946],
    ],
    "y ~ bs(x, df = 5)": [
        [1, 0.4059678, 0.03503572, 0.0004782401, 0, 0],
        [1, 0.003098354, 0.433179, 0.4939493, 0.06977336, 0],
        [1, 0, 0, 0, 0, 1],
    ],
    "y ~ bs(x, knots = c(4, 9), degree = 2)": [
        [1, 0.3466667, 0.01333333, 0, 0],
        [1, 0.06, 0.7172727, 0.2227273, 0],
        [1, 0, 0, 0, 1],
    ],
    "y ~ splines::ns(x, df = 3)": [
        [1, -0.04557873, 0.1197481, -0.07369115],
        [1, 0.3339944, 0.4856562, -0.2559279],
        [1, -0.1550388, 0.4031008, 0.751938],
    ],
    "y ~ ns(x, knots = quantile(x, c(0.3, 0.6)))": [
        [1, -0.0510583, 0.1293907, -0.07777779],
        [1, 0.3579582, 0.4752803, -0.233101],
        [1, -0.1577019, 0.3953499, 0.762352],
    ],
    "y ~ relevel(factor(a), ref = 'q')": [[1, 0, 0], [1, 0, 1], [1, 0, 1]],
    "y ~ factor(a, levels = c('r', 'p', 'q'))": [[1, 0, 1], [1, 0, 0], [1, 0, 0]],
    "y ~ C(factor(a), contr.sum) * x": [
        [1, 0, 1, 2, 0, 2],
        [1, -1, -1, 7.5, -7.5, -7.5],
        [1, -1, -1, 15, -15, -15],
    ],
    "y ~ C(factor(a), contr.helmert)": [[1, 1, -1], [1, 0, 2], [1, 0, 2]],
    "y ~ C(factor(a), contr.poly)": [
        [1, 0, -0.8164966],
        [1, 0.7071068, 0.4082483],
        [1, 0.7071068, 0.4082483],
    ],
    "y ~ .": [[1, 2, -1, 1, 0, 1], [1, 7.5, 0, 0, 1, 0], [1, 15, -0.2, 0, 1, 1]],
}


def labelled(formula, table, **options):
    design, _, rows = learn_design(formula, table, **options)
    return pd.DataFrame(rows.predictors[0].design, columns=design.predictors[0].columns)


@pytest.mark.parametrize("formula", R_ROWS)
def test_the_matrix_is_that_of_r(table, formula):
    np.testing.assert_allclose(labelled(formula, table).iloc[[1, 6, 11]], R_ROWS[formula], 1e-6, 1e-12)


def test_a_natural_spline_extrapolates_as_in_r(table):
    design, _, _ = learn_design("y ~ 0 + ns(x, df=3)", table)
    # predict(ns(table$x, df = 3), c(-2, 20))
    expected = [[0.324471, -0.8436246, 0.5191536], [-1.070736, 0.5339147, 1.5368220]]
    np.testing.assert_allclose(design.rows({"x": [-2, 20]}).predictors[0].design, expected, rtol=1e-6)


@pytest.mark.parametrize(
    "right",
    [
        "x + a * b",
        "a:b",
        "0 + a:b",
        "a + a:b + a:b:x",
        "x * a - 1",
        "(x + a + b) ** 2",
        "np.log(x) + I(z ** 2) + center(z)",
        "C(a, Treatment(reference='q'))",
        "C(a, Sum) + C(b, Helmert)",
        "C(a, levels=['r', 'q', 'p'])",
        "I(z > 0)",
    ],
)
def test_labels_and_values_are_those_of_patsy(table, right):
    expected = patsy.dmatrix(right, table.astype({"a": object, "b": object}), return_type="dataframe")
    pd.testing.assert_frame_equal(labelled(f"y ~ {right}", table), expected, check_like=True)


@pytest.mark.parametrize("right", ["poly(x, 2) + scale(z)", "bs(x, df=5)", "C(a, Diff)", "a * x"])
def test_labels_and_values_are_those_of_formulaic(table, right):
    expected = pd.DataFrame(formulaic.model_matrix(right, table)).astype(float)
    pd.testing.assert_frame_equal(labelled(f"y ~ {right}", table), expected, check_like=True)


@pytest.mark.parametrize(
    ("formula", "same"),
    [
        ("y ~ . - a - b", "y ~ x + z"),
        ("y ~ (. - a - b)^2", "y ~ x * z"),
        ("log(y) ~ .", "y ~ x + z + a + b"),
        ("y ~ -1 + x", "y ~ 0 + x"),
        ("y ~ x + + z + x + z:x + x:z", "y ~ x + z + z:x"),
        ("y ~ x %in% a", "y ~ x:a"),
        ("y ~ Q('x') + `z`", "y ~ x + z"),
        ("y ~ I(x - x.mean())", "y ~ I(x - mean(x))"),
        ("y ~\n  x +\n  z", "y ~ x + z"),
    ],
)
def test_spellings_agree(table, formula, same):
    pd.testing.assert_frame_equal(labelled(formula, table), labelled(same, table))


def test_terms_name_their_columns_whatever_the_order(table):
    first, second = (learn_design(f"y ~ {right}", table)[0].predictors[0] for right in ("a * b", "b * a"))
    assert first.terms["a"] == second.terms["a"] == ("a[T.q]", "a[T.r]")
    assert first.terms["a:b"] == ("a[T.q]:b[T.v]", "a[T.r]:b[T.v]")


def test_the_dot_leaves_out_counts_and_groups(table):
    table = table.assign(n=20, w=2)
    columns = labelled("y ~ . + (1 | a)", table, trials="n", weights="w").columns
    assert list(columns) == ["Intercept", "x", "z", "b[T.v]"]


def test_a_caret_is_a_power_and_integers_do_not_overflow():
    matrix = labelled("y ~ 0 + I(k^2) + I(k * k)", {"y": [0, 1], "k": np.array([3, 100], dtype=np.int8)})
    np.testing.assert_array_equal(matrix, [[9, 9], [10_000, 10_000]])


@pytest.mark.parametrize(
    "name", ["Sepal.Length", "class", "µ", "身長", "आयु", "log", "T", "my col", "2-x (%)"]
)
def test_any_name_can_be_used(name):
    written = f"`{name}`" if " " in name else name
    matrix = labelled(f"y ~ 0 + {written} + sqrt({written})", {"y": [0, 1], name: [4, 9]})
    assert matrix.to_dict("list") == {name: [4, 9], f"sqrt({written})": [2, 3]}


def test_the_response_can_be_transformed(table):
    design, _, rows = learn_design("log(y / x) ~ z", table)
    assert design.response == "log(y / x)"
    np.testing.assert_allclose(rows.response, np.log(table.y / table.x))
    assert learn_design("a == 'p' ~ x", table)[2].response.tolist() == (table.a == "p").tolist()


def test_offsets_add_up(table):
    _, _, rows = learn_design("y ~ z + offset(log(x)) + offset(-z)", table)
    np.testing.assert_allclose(rows.predictors[0].offset, np.log(table.x) - table.z)


def test_a_huge_or_tiny_column_keeps_its_precision(table):
    moved = table.assign(x=table.x + 1e9, z=table.z * 1e-9)
    np.testing.assert_array_equal(labelled("y ~ 0 + x + z", moved), moved[["x", "z"]])
    formula = "y ~ scale(x) + poly(x, 3) + bs(x, df=4) + scale(z) + ns(z, df=3)"
    np.testing.assert_allclose(labelled(formula, moved), labelled(formula, table), atol=1e-7)


def test_weights_count_as_repeated_rows(table):
    table["w"] = [3, 1, 2, 1, 1, 4, 1, 2, 1, 1, 2, 5]
    formula = "y ~ scale(x) + poly(z, 2) + ns(x, df=3) + I(z - median(z))"
    repeats = table.index.repeat(table.w)
    weighted = labelled(formula, table, weights="w").loc[repeats]
    np.testing.assert_allclose(weighted, labelled(formula, table.loc[repeats]), atol=1e-12)


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ("(1 | a)", ["a: Intercept"]),
        ("(x | a)", ["a: Intercept x"]),
        ("(0 + x | a) + (1 | a)", ["a: x", "a: Intercept"]),
        ("(x - 1 | a)", ["a: x"]),
        ("(x || a)", ["a: Intercept", "a: x"]),
        ("(b | a)", ["a: Intercept b[T.v]"]),
        ("(0 + b | a)", ["a: b[u] b[v]"]),
        ("(b || a)", ["a: Intercept", "a: b[T.v]"]),
        ("(x * z | a)", ["a: Intercept x z x:z"]),
        ("(1 | a/b)", ["a: Intercept", "a:b: Intercept"]),
        ("(1 | a:b)", ["a:b: Intercept"]),
        ("(1 | factor(a)) + (x | b)", ["a: Intercept", "b: Intercept x"]),
    ],
)
def test_group_terms_expand_in_both_formulas(table, right, expected):
    design, _, _ = learn_design(f"y ~ {right}", table, zi=f"~ {right}")
    for predictor in design.predictors:
        assert [f"{term.factor}: {' '.join(term.columns)}" for term in predictor.groups] == expected
        assert predictor.columns == ("Intercept",)


def test_group_arrays_hold_each_rows_level_and_slopes(table):
    design, _, rows = learn_design("y ~ (x | a:b)", table)
    [term], [arrays] = design.predictors[0].groups, rows.predictors[0].groups
    assert [term.levels[code] for code in arrays.codes] == (table.a + ":" + table.b).tolist()
    np.testing.assert_array_equal(arrays.design, np.c_[np.ones(12), table.x])


def test_labels_with_colons_stay_separate_groups():
    design, _, _ = learn_design("y ~ (1 | a:b)", {"y": [1, 2], "a": ["p:q", "p"], "b": ["r", "q:r"]})
    assert len(design.predictors[0].groups[0].levels) == 2


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("cbind(y, x) ~ z", 'trials="n"'),
        ("y + x ~ z", 'trials="n"'),
        ("y | trials(x) ~ z", 'trials="n"'),
        ("y | x ~ z", "ambiguous"),
        ("p(y, x) ~ z", 'trials="n"'),
        ("y | weights(x) ~ z", 'weights="w"'),
        ("Surv(y, x) ~ z", "StanProgram"),
        ("y ~ s(x)", "ns(x, df=4)"),
        ("y ~ cut(x, 3)", "pandas.cut"),
        ("y ~ cumsum(x)", "depends on other rows"),
        ("y ~ lgo1p(x)", "Did you mean log1p()"),
        ("y ~ bs(x, Boundary.knots=c(0, 20))", "it takes x, df, knots, degree"),
        ("y ~ C(a, contr.treatment(3, base=2))", "reference level alone"),
        ("y ~ C(a, Treatment, ref='q')", "not both"),
        ("y ~ C(a, Treatment('s'))", "'p', 'q', 'r'"),
        ("y ~ C(a, levels=['p', 'q'])", "leaves out 'r'"),
        ("y ~ I(a == 'P')", "'p', 'q', 'r'"),
        ("y ~ x^2", "I(x^2)"),
        ("y ~ x - z", "I(a - b)"),
        ("y ~ I(2 * log(x) %% 3)", "Add brackets"),
        ("y ~ (x > 2)", "inside I()"),
        ("y ~ x z", "backticks"),
        ("y ~ X", "Did you mean x"),
        ("y ~ log(z)", "row 1, where z is -1.0"),
        ("y ~ poly(x, 12)", "13 distinct values"),
        ("y ~ scale(x * 1e200)", "rescale the column"),
        ("y ~ y + x", "also a predictor"),
        ("y ~ 0", "no terms"),
        ("~ x", "no response"),
        ("y ~ (x", "do not balance"),
        ("y ~ x + 1 | a", "needs its brackets"),
        ("y ~ (1 | a) + (x | a)", "(0 + x | a)"),
        ("y ~ (1 | log(x))", "Groups are columns"),
        ("y ~ x * (1 | a)", "only be added"),
    ],
)
def test_what_cannot_be_done_gets_advice(table, formula, advice):
    with pytest.raises((FormulaError, DataError)) as caught:
        learn_design(formula, table)
    assert advice in str(caught.value)
