"""Predictions, on draws from the prior where Stan adds nothing."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from simulation import simulate

import pystanmodels as psm


def prior_fit(formula, family="gaussian", data=None, **arguments):
    data = simulate(family, rows=60).data if data is None else data
    return psm.Regression(formula, data, family, **arguments).sample_prior(draws=500, seed=1)


def test_one_row_is_predicted_as_in_a_batch(family_fit):
    rows = family_fit.model.data.drop(columns="y")
    pd.testing.assert_frame_equal(family_fit.predict(rows[5:6]), family_fit.predict()[5:6])
    assert family_fit.predict_draws(rows[5:6], "response").shape == (4000, 1)


def test_a_missing_predictor_keeps_its_row(family_fit):
    rows = family_fit.model.data[:3].assign(x=[1, np.nan, 3]).set_axis([10, 20, 30])
    for kind in ("mean", "response", "linear"):
        assert family_fit.predict(rows, kind).isna().all(axis=1).to_dict() == {10: False, 20: True, 30: False}
    assert np.isnan(family_fit.log_likelihood(rows)).all(axis=0).tolist() == [False, True, False]


def test_an_unseen_level_is_refused():
    with pytest.raises(psm.DataError, match=r"'f' has 'green'.*knows 'a', 'b', 'c'"):
        prior_fit("y ~ f").predict({"f": ["green"]})


def test_levels_match_by_label():
    data = simulate("gaussian").data
    fit = prior_fit("y ~ f", data=data.assign(f=pd.Categorical(data.f, ["b", "c", "a"])))
    backwards = pd.Categorical(["a", "b"], ["c", "b", "a"])
    np.testing.assert_array_equal(fit.predict_draws({"f": ["a", "b"]}), fit.predict_draws({"f": backwards}))
    np.testing.assert_allclose(fit.predict_draws({"f": ["b"]})[:, 0], fit.draws()["Intercept"])


@pytest.mark.parametrize(
    "formula", ["y ~ poly(x, 2)", "y ~ scale(x)", "y ~ (scale(x) | g)", "y ~ (1 | g:f)", "y ~ (1 | g/f)"]
)
def test_a_rows_prediction_does_not_depend_on_the_others(formula):
    fit = prior_fit(formula)
    np.testing.assert_allclose(fit.predict_draws(fit.model.data[:3]), fit.predict_draws()[:, :3])


def test_offsets_come_from_the_rows_at_hand():
    fit = prior_fit("y ~ x + offset(log(n)) + (1 | g)", "poisson")
    means = fit.predict_draws({"x": [1, 1], "n": [1, 10], "g": ["g01"] * 2})
    np.testing.assert_allclose(means[:, 1], 10 * means[:, 0])
    unit = fit.predict_draws(fit.model.data.assign(n=1))
    np.testing.assert_allclose(fit.predict_draws(), unit * fit.model.data.n.to_numpy())
    with pytest.raises(psm.DataError, match="no column 'n'"):
        fit.predict({"x": [1], "g": ["g01"]})


def test_a_binomial_needs_trials_and_no_response():
    fit = prior_fit("y ~ x", "binomial", trials="n")
    chance = expit(fit.draws()["Intercept"] + fit.draws()["x"])
    np.testing.assert_allclose(fit.predict_draws({"x": [1], "n": [3.0]})[:, 0], 3 * chance)
    np.testing.assert_allclose(fit.predict_draws({"x": [1]}, "probability")[:, 0], chance)
    with pytest.raises(psm.DataError, match=r"'n' has 2\.5 in row 0"):
        fit.predict({"x": [1], "n": [2.5]})
    with pytest.raises(psm.DataError, match="trials"):
        fit.predict({"x": [1]})
    with pytest.raises(psm.DataError, match="no column 'y'"):
        fit.log_likelihood({"x": [1], "n": [3]})


def test_new_rows_bring_their_own_weights():
    fit = prior_fit("y ~ x", weights="n")
    draws, new = fit.draws(), pd.DataFrame({"x": [0, 1, 2], "y": [3, 4, 5], "n": [1, 2, 3]})
    means = draws[["Intercept"]].to_numpy() + np.outer(draws["x"], new.x)
    expected = stats.norm.logpdf(new.y, means, draws[["sigma"]]) * new.n.to_numpy()
    np.testing.assert_allclose(fit.log_likelihood(new), expected)


def test_each_part_of_a_zero_inflated_model():
    fit = prior_fit("y ~ x", "zero_inflated_poisson")
    draws, new = fit.draws(), {"x": [0, 0, 1, 2], "y": [0, 2, 0, 0]}
    zi, rate = expit(draws["zi:Intercept"]), np.exp(draws["Intercept"])
    structural = zi / (zi + (1 - zi) * np.exp(-rate))
    for kind, expected in {
        "zi": zi,
        "count_mean": rate,
        "mean": (1 - zi) * rate,
        "structural": structural,
    }.items():
        np.testing.assert_allclose(fit.predict_draws(new, kind)[:, 0], expected)
    assert not fit.predict_draws(new, "structural")[:, 1].any()


def test_ordered_categories_get_a_column_each():
    fit = prior_fit("y ~ x", "ordinal")
    chances = fit.predict({"x": [1.0]})
    assert list(chances) == ["low", "mid", "high", "top"]
    assert chances.loc[0, "low"] == pytest.approx(
        expit(fit.draws()["threshold[low|mid]"] - fit.draws()["x"]).mean()
    )
    assert chances.sum(axis=1)[0] == pytest.approx(1)
    assert set(fit.predict_draws({"x": [1.0]}, "response")[:, 0]) == set(chances)


def test_new_groups_are_drawn_from_the_population():
    fit = prior_fit("y ~ 1 + (x | g)")
    draws, new = fit.draws(), pd.DataFrame({"x": 2.0, "g": ["g01", "e", "e", "f"]})
    population = fit.predict_draws(new[["x"]], groups=False)
    np.testing.assert_allclose(population[:, 0], draws["Intercept"])
    known, e, same_e, f = (fit.predict_draws(new, seed=1) - population).T
    np.testing.assert_allclose(known, draws["Intercept|g[g01]"] + 2 * draws["x|g[g01]"], atol=1e-12)
    np.testing.assert_array_equal(e, same_e)
    a, b, cor = draws["sd(Intercept|g)"], 2 * draws["sd(x|g)"], draws["cor(Intercept,x|g)"]
    sd = np.sqrt(a**2 + b**2 + 2 * a * b * cor)
    assert stats.kstest(e / sd, "norm").pvalue > 1e-3
    assert stats.pearsonr(e / sd, f / sd).pvalue > 1e-3
    assert "has not seen g = 'e', 'f'" in fit.predict(new).attrs["notes"][0]


def test_the_seed_governs_new_groups_subsets_and_noise():
    fit = prior_fit("y ~ (1 | g)")
    first, again, other = (
        fit.predict_draws({"g": ["e"]}, "response", draws=50, seed=seed) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert first.shape == (50, 1) and not np.isin(first, other).any()


def test_blocks_and_threads_change_nothing(monkeypatch):
    fit = prior_fit("y ~ x + (1 | g)", data=simulate("gaussian", rows=2000).data)
    draws, table = fit.predict_draws(kind="response"), fit.predict(kind="response")
    np.testing.assert_allclose(table[["lower", "upper"]].T, np.quantile(draws, [0.025, 0.975], axis=0))
    monkeypatch.setenv("PYSTANMODELS_CORES", "1")
    np.testing.assert_allclose(fit.predict_draws(kind="response"), draws)


def test_a_new_coin_comes_from_the_mint():
    fit = psm.CoinHierarchy([3, 4], [15, 5], omega=psm.Beta(2, 6)).sample_prior(seed=1)
    chances = fit.predict_draws({"coin": [2, 9], "flips": [1, 1]})
    np.testing.assert_allclose(chances[:, 0], fit.draws()["theta[2]"])
    assert stats.ks_2samp(*chances.T).pvalue > 1e-3


@pytest.mark.parametrize(
    ("fitted", "given"),
    [
        ([3, 4], " 3"),
        ([3, 4], "3.0"),
        (["Kern", "Los Angeles"], "los angeles"),
        (["003", "004"], 3),
        (pd.to_datetime(["2020-01-02", "2020-01-03"]), "2020-01-02"),
    ],
)
def test_a_respelled_group_does_not_pass_for_a_new_one(fitted, given):
    fit = prior_fit("y ~ (1 | g)", data=pd.DataFrame({"y": [1, 2, 4, 7], "g": np.repeat(fitted, 2)}))
    with pytest.raises(psm.DataError, match="looks like the fitted group"):
        fit.predict({"g": [given]})
    assert fit.predict({"g": [30]}).attrs["notes"]


def test_case_splits_identifiers_and_never_names():
    table = pd.DataFrame(
        {"y": [1, 2, 4, 7], "name": ["Kern", "kern", "Lake", "Lake"], "id": ["x7q", "x7Q"] * 2}
    )
    with pytest.raises(psm.DataError, match="both 'Kern' and 'kern'"):
        psm.Regression("y ~ (1 | name)", table)
    assert len(prior_fit("y ~ (1 | id)", data=table).group_effects()) == 2


def test_rows_without_their_groups_are_told_how_to_do_without():
    fit = prior_fit("y ~ x + (1 | g)")
    with pytest.raises(psm.DataError, match=r"no column 'g'.*groups=False"):
        fit.predict({"x": [0.0]})
    typical = fit.contrast({"x": 1.0}, {"x": 0.0}, new={"x": [5.0]}, groups=False)
    np.testing.assert_allclose(typical.draws()["difference"], fit.draws()["x"])


def test_a_series_is_matched_to_the_rows_that_were_kept():
    table = simulate("gaussian", rows=60).data
    table.loc[2, "y"] = np.nan
    fit = prior_fit("y ~ x", data=table, missing="drop")
    np.testing.assert_allclose(
        np.ravel(fit.contrast({"x": table.x + 1}, {}).draws()), fit.draws()["x"], atol=1e-9
    )
    np.testing.assert_allclose(fit.ppc("mean", by=table.f).observed, table.groupby("f").y.mean())
