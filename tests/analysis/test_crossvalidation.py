from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from unittest import mock

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulation import simulate

import pystanmodels as psm
from pystanmodels import engine
from pystanmodels.analysis.folds import column_codes, split_groups, split_rows

pytestmark = pytest.mark.stan

# Priors under which sigma is 1 and the group sd is 2, so that predictions have closed forms.
KNOWN = {"*": psm.Normal(0, 3), "sigma": psm.Gamma(1e4, 1e4)}
KNOWN_SD = {"sd(*)": psm.Gamma(1e4, 5e3)}


def for_arviz(fit):
    values = fit.posterior.values
    likelihood = fit.log_likelihood().reshape(*values.shape[:2], -1)
    return az.from_dict({"posterior": {"theta": values}, "log_likelihood": {"y": likelihood}})


def exact_elpd(y, covariance, folds):
    """Of each row given the rows outside its fold, when y is multivariate normal about zero."""
    result = np.empty(len(y))
    for held in folds:
        kept = np.setdiff1d(np.arange(len(y)), held)
        across = covariance[np.ix_(held, kept)]
        gain = across @ np.linalg.inv(covariance[np.ix_(kept, kept)])
        sd = np.sqrt(np.diag(covariance)[held] - np.vecdot(gain, across))
        result[held] = stats.norm.logpdf(y[held], gain @ y[kept], sd)
    return result


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(1)
    x, g = rng.normal(size=24), np.arange(24) % 4
    y = x + np.array([-1, 0, 0.5, 1.5])[g] + rng.normal(size=24)
    return pd.DataFrame({"x": x, "g": g, "y": y, "w": np.arange(24) % 3}, index=np.arange(24) * 10)


@pytest.fixture(scope="module")
def plain(table):
    return psm.fit("y ~ x", table, priors=KNOWN, seed=1)


@pytest.fixture(scope="module")
def covariance(table):
    return 9 * (1 + np.outer(table.x, table.x)) + np.eye(24)


def test_loo_equals_arviz_for_every_family(family_fit):
    ours, theirs = family_fit.loo(), az.loo(for_arviz(family_fit), pointwise=True)
    assert (ours.elpd, ours.se, ours.p) == pytest.approx((theirs.elpd, theirs.se, theirs.p), rel=1e-6)
    np.testing.assert_allclose(ours.pointwise.elpd, theirs.elpd_i, atol=1e-6)
    np.testing.assert_allclose(ours.pareto_k, theirs.pareto_k, atol=1e-6)


def test_kfold_is_close_to_loo_for_every_family(family_fit):
    folds = family_fit.kfold(2)
    assert folds.pointwise.elpd.corr(family_fit.loo().pointwise.elpd) > 0.85
    # Predicting each half from the other loses about 1.5 chi-squared, with a degree for each parameter.
    assert 0 < folds.p < 1.5 * stats.chi2.isf(1e-3, len(family_fit.summary()))


def test_loo_equals_the_closed_form(table, plain, covariance):
    result = plain.loo()
    expected = exact_elpd(table.y.to_numpy(), covariance, np.arange(24)[:, None])
    np.testing.assert_allclose(result.pointwise.elpd, expected, atol=0.08)
    assert result.pointwise.index.equals(table.index)
    assert result.ok
    assert "every row's estimate is reliable" in " ".join(str(result).split())


def test_kfold_equals_the_closed_form_on_any_executor(table, plain, covariance):
    result = plain.kfold(3, stratify="x", seed=5)
    folds = np.argsort(table.x.to_numpy()).reshape(8, 3).T
    expected = exact_elpd(table.y.to_numpy(), covariance, folds)
    np.testing.assert_allclose(result.pointwise.elpd, expected, atol=0.08)
    with ThreadPoolExecutor(2) as pool:
        assert plain.kfold(3, stratify="x", seed=5, executor=pool).elpd == result.elpd


@pytest.mark.parametrize(
    "refit",
    [
        lambda fit, pool: fit.kfold(2, executor=pool),
        lambda fit, pool: fit.prior_sweep({"same": KNOWN}, executor=pool),
    ],
    ids=["kfold", "prior_sweep"],
)
def test_refits_on_an_executor_run_one_chain_at_a_time(plain, refit):
    with mock.patch.object(engine, "sample", wraps=engine.sample) as sample, ThreadPoolExecutor(1) as pool:
        refit(plain, pool)
    assert {call.kwargs.get("parallel_chains") for call in sample.call_args_list} == {1}


def test_a_group_left_out_gets_its_effect_from_the_population(table, plain, covariance):
    fit = psm.fit("y ~ x + (1 | g)", table, priors=KNOWN | KNOWN_SD, seed=1)
    result, groups = fit.kfold(4, group="g"), table.g.to_numpy()
    shared = 4 * (groups == groups[:, None])
    expected = exact_elpd(table.y.to_numpy(), covariance + shared, np.arange(24).reshape(6, 4).T)
    np.testing.assert_allclose(result.pointwise.elpd, expected, atol=0.15)
    assert result.se == pytest.approx(2 * result.pointwise.elpd.groupby(groups).sum().std())
    assert len(psm.compare({"pooled": plain.kfold(4, group=table.g[::-1]), "partly": result})) == 2
    with pytest.raises(psm.ModelError, match="different groups"):
        psm.compare({"rows": plain, "groups": result})


def test_a_weight_counts_as_that_many_observations(table):
    weighted = psm.fit("y ~ x", table, weights="w", priors=KNOWN, seed=1)
    repeated = psm.Regression("y ~ x", table.loc[table.index.repeat(table.w)], priors=KNOWN)
    first, second = weighted.loo(), psm.Fit(repeated, weighted.posterior).loo()
    assert (first.elpd, first.se, first.p) == pytest.approx((second.elpd, second.se, second.p))
    assert first.pointwise.elpd[table.w == 0].isna().all()
    assert weighted.kfold(4).elpd == pytest.approx(first.elpd, abs=3)


def test_a_table_of_counts_is_split_by_observation_and_not_by_cell():
    cells = {"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "w": [300, 100, 150, 250]}
    fit = psm.fit("y ~ x", cells, "bernoulli", weights="w", seed=1)
    assert fit.kfold(4).elpd == pytest.approx(fit.loo().elpd, abs=4)


def test_an_influential_row_is_named(table):
    odd = table.copy()
    odd.loc[70, ["x", "y"]] = 30, -30
    fit = psm.fit("y ~ x", odd, seed=1)
    result = fit.loo()
    assert list(result.unreliable) == [70]
    assert "rows (70)" in " ".join(str(result).split())
    compared = psm.compare({"a": result, "b": fit})
    assert not compared.ok.any()
    assert "kfold()" in compared.attrs["notes"][0]


def test_fits_that_failed_their_checks_give_no_trusted_estimate(table):
    with pytest.warns(psm.ConvergenceWarning):
        fit = psm.fit("y ~ x", table, draws=40, seed=1)
    assert "failed its checks" in str(fit.loo())
    with pytest.warns(psm.ConvergenceWarning, match="2 of 2"):
        assert not fit.kfold(2).ok


def test_a_fold_that_cannot_be_fitted_is_an_error(table):
    data = table.assign(z=table.g == 0)
    fit = psm.fit("y ~ z", data, priors={"*": psm.Flat()}, seed=1)
    with pytest.raises(psm.PyStanModelsError, match=r"without fold \d of 4 failed"):
        fit.kfold(4, group=table.g)


def test_coins_are_left_out_whole():
    fit = psm.CoinHierarchy([3, 4], [15, 5]).fit(seed=1)
    omega = np.linspace(0, 1, 2001)
    prior = stats.beta.pdf(omega, 2, 2)
    both = stats.betabinom.pmf([[3], [4]], [[15], [5]], 3 * omega + 1, 4 - 3 * omega)
    expected = np.log(both.prod(axis=0) @ prior / (both[::-1] @ prior))
    np.testing.assert_allclose(fit.kfold(2).pointwise.elpd, expected, atol=0.1)


def test_folds_hold_each_observation_once_and_are_balanced():
    rng, strata = np.random.default_rng(1), np.repeat([0, 1], [90, 10])
    assert [strata[fold.rows].sum() for fold in split_rows(np.ones(100), 5, strata, rng)] == [2] * 5
    weights, groups = rng.integers(0, 4, 100).astype(float), rng.integers(0, 12, 100)
    by_group = split_groups(weights, 5, groups, rng)
    for folds in (split_rows(weights, 5, strata, rng), by_group):
        np.testing.assert_array_equal(sum(np.bincount(f.rows, f.counts, 100) for f in folds), weights)
    assert sum(len(set(groups[fold.rows])) for fold in by_group) == 12


def test_a_series_is_matched_by_its_index(table):
    np.testing.assert_array_equal(column_codes(table.iloc[:5], table.g[::-1], "group"), [0, 1, 2, 3, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, r"from 2 to 24 \(the number of observations"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": 5, "group": np.arange(24) % 4}, r"4 \(the number of groups"),
        ({"group": "g"}, "pass its values"),
        ({"group": [1, 2]}, "each of the 24 rows"),
        ({"group": pd.Series(range(24))}, "index of group"),
        ({"stratify": [None, *"a" * 23]}, "no value in row 0"),
        ({"group": "x", "stratify": "x"}, "not both"),
    ],
)
def test_bad_folds(plain, options, message):
    with pytest.raises(psm.PyStanModelsError, match=message):
        plain.kfold(**options)


@pytest.mark.parametrize("analysis", ["loo", "kfold", "prior_sensitivity"])
def test_prior_draws_are_refused(plain, analysis):
    with pytest.raises(psm.ModelError, match="draws of the prior"):
        getattr(plain.model.sample_prior(1, 10), analysis)()


def test_compare_equals_arviz(table, plain):
    fits = {"flat": psm.fit("y ~ 1", table, seed=1), "g": psm.fit("y ~ g", table, seed=1), "x": plain}
    ours = psm.compare(fits)
    theirs = az.compare({name: for_arviz(fit) for name, fit in fits.items()}, round_to="none")
    assert list(ours.index) == list(theirs.index)
    np.testing.assert_allclose(ours[["elpd", "se", "p"]], theirs[["elpd", "se", "p"]], rtol=1e-6)
    np.testing.assert_allclose(ours.elpd_diff, -theirs.elpd_diff.abs(), atol=1e-6)
    np.testing.assert_allclose(ours.se_diff, theirs.dse, rtol=0.03)
    np.testing.assert_allclose(ours.weight, theirs.weight, atol=0.005)


def test_compare_refuses_other_observations(fit_family):
    data = simulate("lognormal").data.assign(w=2)
    base = fit_family("lognormal")

    def same_draws(formula, table, **options):
        return psm.Fit(psm.Regression(formula, table, **options), base.posterior)

    others = {
        'family="lognormal"': same_draws("log(y) ~ x + f", data),
        r"rows differ in number \(300 and 299\)": same_draws("y ~ x + f", data[1:]),
        "order": same_draws("y ~ x + f", data[::-1]),
        "different weights": same_draws("y ~ x + f", data, weights="w"),
        "densities and the other probabilities": fit_family("poisson"),
        "Pass a Fit": base.model,
    }
    result = base.loo()
    for message, other in others.items():
        with pytest.raises(psm.ModelError, match=message):
            psm.compare({"base": result, "other": other})
    with pytest.raises(psm.ModelError, match="by name"):
        psm.compare([result, result])


def test_fits_share_their_folds_and_other_folds_are_refused(table, plain):
    scores = {"first": plain.kfold(2), "again": plain.model.fit(seed=7).kfold(2)}
    assert abs(psm.compare(scores).elpd_diff.min()) < 0.3
    with pytest.raises(psm.ModelError, match="'first' and 'other' cannot be compared: their folds differ"):
        psm.compare({"loo": plain.loo(), **scores, "other": plain.kfold(2, seed=1)})
    assert "scores a little lower" in psm.compare({"loo": plain.loo(), **scores}).attrs["notes"][-1]


def test_numbered_categories_compare_with_counts(fit_family):
    ordinal = fit_family("ordinal").loo()
    numbered = replace(ordinal, response=replace(ordinal.response, labels=("1", "2", "3", "5")))
    counts = replace(
        fit_family("poisson").loo(), observed=np.array([1, 2, 3, 5])[ordinal.observed.astype(int)]
    )
    assert len(psm.compare({"ordinal": numbered, "counts": counts})) == 2
    with pytest.raises(psm.ModelError, match="values of their responses"):
        psm.compare({"ordinal": ordinal, "counts": counts})
