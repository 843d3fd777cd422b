import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit
from simulation import simulate

import pystanmodels as psm


@pytest.fixture(scope="module")
def table():
    data = simulate("poisson", rows=60).data
    return data.assign(size=np.resize([4, 6, 6, 9], 60), w=np.resize([1, 2, 7], 60), z=data.n * 1.5)


def prior_of(formula, data, family="gaussian", **options):
    return psm.Regression(formula, data, family, **options).sample_prior(chains=1, draws=200, seed=1)


@pytest.fixture(scope="module")
def prior(table):
    return prior_of("y ~ x + z + C(size) + f + (1 | g)", table, weights="w")


def test_other_columns_are_held_at_their_weighted_means_and_commonest_levels(prior, table):
    repeated = table.loc[table.index.repeat(table.w)]
    effect = prior.effect("x")
    assert effect.at == {"z": pytest.approx(repeated.z.mean()), "size": 6, "f": repeated.f.mode()[0]}
    assert (effect.table.index.min(), effect.table.index.max()) == (table.x.min(), table.x.max())
    assert effect.counts.sum() == len(repeated)


def test_the_band_is_the_populations_unless_a_group_is_named(prior):
    draws, at = prior.draws(), {"z": 2, "size": 9, "f": "a"}
    line = draws["Intercept"] + 2 * draws["z"] + draws["C(size)[T.9]"] + 1.5 * draws["x"]
    for setting, expected in ((at, line), (at | {"g": "g03"}, line + draws["Intercept|g[g03]"])):
        row = prior.effect("x", at=setting, values=[1.5], prob=0.8).table.loc[1.5]
        np.testing.assert_allclose(row, [expected.mean(), expected.std(), *expected.quantile([0.1, 0.9])])


@pytest.mark.parametrize(("column", "levels"), [("size", [4, 6, 9]), ("f", ["a", "b", "c"])])
def test_a_factor_is_taken_at_its_levels(prior, column, levels):
    effect = prior.effect(column)
    assert effect.is_discrete
    assert effect.table.index.tolist() == levels


def test_groups_differ_by_their_effects(prior):
    means, draws = prior.effect("g").table["mean"], prior.draws()
    expected = (draws["Intercept|g[g01]"] - draws["Intercept|g[g00]"]).mean()
    assert means["g01"] - means["g00"] == pytest.approx(expected)


def test_trials_are_held_at_a_whole_number():
    made = simulate("binomial", rows=51)
    assert prior_of(made.formula, made.data, **made.arguments).effect("x").at["n"] == made.data.n.median()


@pytest.mark.stan
def test_the_mle_curve_is_statsmodels(fit_family):
    fit = fit_family("poisson")
    effect = fit.effect("x")
    glm = smf.poisson("y ~ x + f", fit.model.data).fit(disp=0)
    expected = glm.predict(pd.DataFrame({"x": effect.table.index, **effect.at}))
    np.testing.assert_allclose(effect.table["mle"], expected, rtol=1e-5)


@pytest.mark.stan
def test_a_missing_mle_is_explained(fit_family):
    effect = fit_family("beta_binomial").effect("x")
    assert "mle" not in effect.table
    assert "statsmodels has no" in repr(effect)


def test_a_contrast_averages_over_the_weighted_rows(table):
    data = table.assign(y=table.y % 2)
    prior = prior_of("y ~ x + z", data, "bernoulli", weights="w")
    b = prior.draws()

    def mean_at(x, rows):
        linear = (b["Intercept"] + b["x"] * x).to_numpy()[:, None] + np.outer(b["z"], rows.z)
        return np.average(expit(linear), axis=1, weights=rows.get("w"))

    for new, rows in ((None, data), (data.head(5),) * 2, (data[["z"]].head(5),) * 2):
        contrast, expected = (
            prior.contrast({"x": 1}, {"x": -1}, new=new),
            mean_at(1, rows) - mean_at(-1, rows),
        )
        np.testing.assert_allclose(contrast.draws()["difference"], expected, atol=1e-12)
        assert contrast.summary().at["difference", "p_positive"] == (b["x"] > 0).mean()


def test_new_rows_keep_their_weights_when_the_weight_is_a_predictor_too(table):
    prior = prior_of("y ~ x + w", table, "poisson", weights="w")
    fitted, given = (prior.contrast({"x": 1}, {"x": 0}, new=new).draws() for new in (None, table))
    pd.testing.assert_frame_equal(given, fitted)


@pytest.mark.parametrize(("term", "is_discrete"), [("C(day %% 7)", True), ("C(day // 7)", False)])
def test_a_number_inside_a_factor_varies_freely_if_the_formula_allows(table, term, is_discrete):
    prior = prior_of(f"y ~ {term}", table.assign(day=np.arange(60)))
    assert prior.effect("day").is_discrete == is_discrete


def test_a_setting_may_give_each_row_its_own_value(prior, table):
    draws = prior.contrast({"x": table.x + 1}, {}).draws()
    np.testing.assert_allclose(draws["difference"], prior.draws()["x"], atol=1e-10)


def test_coins_differ_by_their_chances():
    prior = psm.CoinHierarchy([3, 4], [15, 5]).sample_prior(chains=1, draws=50, seed=1)
    draws = prior.draws()
    contrast = prior.contrast({"coin": 1}, {"coin": 2}, kind="probability")
    np.testing.assert_allclose(contrast.draws()["difference"], draws["theta[1]"] - draws["theta[2]"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.effect("n"), "does not use a column 'n'"),
        (lambda fit: fit.effect("y"), "do not depend on 'y'"),
        (lambda fit: fit.effect("x", at={"zz": 1}), "does not use a column 'zz'"),
        (lambda fit: fit.effect("x", at={"x": 1}), "is the column that varies"),
        (lambda fit: fit.effect("x", at={"f": ["a", "b"]}), "one value for 'f'"),
        (lambda fit: fit.effect("x", at={"f": "green"}), "green"),
        (lambda fit: fit.effect("x", at={"z": np.nan}), "lacks a value"),
        (lambda fit: fit.effect("x", values=3), "values must be a list"),
        (lambda fit: fit.effect("x", prob=95), "prob must be"),
        (lambda fit: fit.effect("x", kind="means"), "Unknown kind"),
        (lambda fit: fit.contrast({"w": 1}, {"w": 2}), "do not depend on 'w'"),
        (lambda fit: fit.contrast("x", "z"), "must map columns to values"),
        (lambda fit: fit.contrast({"x": [1, 2]}, {}), "one value for each of the 60 rows"),
        (lambda fit: fit.contrast({"x": 1}, {}, kind="response"), "compares expectations"),
    ],
)
def test_bad_arguments_are_named(prior, call, message):
    with pytest.raises(psm.PyStanModelsError, match=message):
        call(prior)
