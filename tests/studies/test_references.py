"""The default sampler against the exact posteriors."""

import exact_posteriors as exact
import numpy as np
import pytest

import pystanmodels as psm
from pystanmodels.studies import coins, home_runs, wine

pytestmark = pytest.mark.stan

# R: summary(glm(good ~ ., binomial, wine))
R_ESTIMATES = [
    *(242.76251933, 0.27495289, -2.58100211, 0.56779433, 0.23946420, -8.81636544),
    *(0.01082060, -0.01653061, -257.79757874, 0.22418522, 3.74987886, 0.75333905),
]
R_ERRORS = [108.1, 0.1253, 0.7843, 0.8385, 0.07373, 3.365, 0.01223, 0.004894, 110.4, 0.9984, 0.5416, 0.1316]


def assert_converged(fit):
    checks = fit.diagnose()
    assert checks.ok
    assert checks.max_r_hat <= 1.01
    assert checks.divergences == 0


@pytest.mark.parametrize(("sd", "seed"), [*((sd, seed) for seed, sd in enumerate(exact.WINE, 2)), (10, 1)])
def test_wine(fit_wine, sd, seed):
    fit = fit_wine(sd, seed)
    assert_converged(fit)
    draws = fit.draws().assign(new_wine=fit.predict_draws(wine.new_wine())[:, 0])
    exact.assert_matches(draws, exact.WINE[sd] | {"new_wine": exact.NEW_WINE[sd]}, exact.WINE_EFFECTIVE_DRAWS)


def test_the_comparison_notices_a_slightly_wrong_posterior(fit_wine):
    draws = fit_wine(10, 1).draws()
    for wrong in (draws + 0.1 * draws.std(), draws.mean() + 1.15 * (draws - draws.mean())):
        with pytest.raises(AssertionError):
            exact.assert_matches(wrong, exact.WINE[10], exact.WINE_EFFECTIVE_DRAWS)


def test_wine_mle_is_that_of_r_and_conflicts_with_the_prior(fit_wine):
    comparison = fit_wine(10, 1).compare_mle()
    np.testing.assert_allclose(comparison["mle"], R_ESTIMATES, rtol=1e-5)
    np.testing.assert_allclose(comparison["se"], R_ERRORS, rtol=1e-3)
    assert wine.deviances(comparison).iloc[0].round(2).tolist() == [1269.92, 870.86, 894.86]
    assert comparison.loc["density", "flag"] == "prior conflict"
    assert not fit_wine(None, 1).compare_mle()["flag"].any()


@pytest.mark.parametrize("seed", [coins.SEED, 1, 2, 3, 4])
def test_coins(seed):
    fit = coins.model(psm.datasets.coins()).fit(seed=seed)
    assert_converged(fit)
    exact.assert_matches(fit.draws(), exact.COINS)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_home_runs(fit_2012, seed):
    assert_converged(fit_2012(seed))
    exact.assert_matches(home_runs.draws(fit_2012(seed)), exact.home_runs_by_column())


@pytest.mark.parametrize("statistic", ["zeros", "range"])
def test_home_run_p_values(fit_2012, statistic):
    from arviz_stats.base import array_stats

    check, reference = fit_2012(1).ppc(statistic), exact.HOME_RUN_CHECKS[statistic]
    assert check.observed == reference["observed"]
    size = array_stats.ess(check.replicated.reshape(4, -1), method="mean")
    for name in ("p_greater", "p_equal"):
        share = reference[name]
        error = np.sqrt(share * (1 - share) * (1 / size + 1 / exact.CHECK_DRAWS))
        rounding = 0.0005
        assert getattr(check, name) == pytest.approx(share, abs=4 * error + rounding)
