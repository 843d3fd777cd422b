import exact_posteriors as exact
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import pystanmodels as psm
from pystanmodels.studies import home_runs, samplers, wine
from pystanmodels.studies.metropolis import random_walk, within_gibbs
from pystanmodels.studies.target import Target

TRIALS = pd.DataFrame({"g": ["a", "a", "b", "b"], "y": [1, 0, 7, 5], "n": [9, 4, 8, 6]})


def two_groups(**priors):
    priors = {"*": psm.Normal(0, 2), **priors}
    return psm.Regression("y ~ 0 + g", TRIALS, "binomial", trials="n", priors=priors)


@pytest.fixture(scope="module")
def walks(fit_wine):
    return wine.metropolis(fit_wine(10, 1))


def test_the_target_is_the_zero_inflated_density_of_the_unmerged_rows():
    games = psm.datasets.simulated_home_runs()
    target = Target(home_runs.model(games))
    points = np.random.default_rng(0).normal(size=(20, 3))
    player, home = pd.factorize(games["batter_name"])[0], games[["home"]].to_numpy()
    ability, ability_home, zi, zi_home = points.reshape(4, 5, 3)[:, player]
    zero, y = expit(zi + zi_home * home), games[["y"]].to_numpy()
    counts = stats.binom.pmf(y, games[["n"]].to_numpy(), expit(ability + ability_home * home))
    expected = np.log(zero * (y == 0) + (1 - zero) * counts).sum(0) + stats.norm.logpdf(points, 0, 5).sum(0)
    np.testing.assert_allclose(target.log_density(points), expected)
    assert [len(members) for members in target.independent_sets()] == [5, 5, 5, 5]


@pytest.mark.parametrize(
    "sample",
    [
        lambda model, starts: random_walk(
            model, starts, np.eye(2), iterations=4000, discard=1000, acceptance=0.44, seed=1
        ),
        lambda model, starts: within_gibbs(model, starts, iterations=4000, discard=1000, seed=1),
    ],
    ids=["random walk", "within Gibbs"],
)
def test_a_skewed_posterior_matches_quadrature(sample):
    model = two_groups(**{"g[b]": psm.Laplace(-1, 0.7)})
    fit, grid, figures = (
        sample(model, np.linspace(-30, 30, 16).reshape(8, 2)),
        np.linspace(-15, 15, 60_001),
        {},
    )
    for label, y, n, prior in (("g[a]", 1, 13, stats.norm(0, 2)), ("g[b]", 12, 14, stats.laplace(-1, 0.7))):
        mass = stats.binom.pmf(y, n, expit(grid)) * prior.pdf(grid)
        mass /= mass.sum()
        mean = mass @ grid
        figures[label] = (
            mean,
            np.sqrt(mass @ (grid - mean) ** 2),
            *np.interp([0.025, 0.975], mass.cumsum(), grid),
        )
    assert fit.diagnose().ok
    exact.assert_matches(fit.draws(), figures)
    np.testing.assert_allclose(samplers.acceptance_rates(fit), 0.44, atol=0.05)


def test_a_seed_repeats_the_draws_and_leaves_the_starts_alone():
    starts = np.zeros((2, 2))
    first, second, other = (
        within_gibbs(two_groups(), starts, iterations=50, adapt=10, discard=10, seed=seed)
        for seed in (1, 1, 2)
    )
    assert first.draws().equals(second.draws())
    assert not first.draws().equals(other.draws())
    assert not starts.any()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": psm.Regression("y ~ g", TRIALS, "binomial", trials="n")}, "priors that you give"),
        ({"model": psm.Regression("y ~ g", TRIALS, priors={"*": psm.Normal()})}, "only parameters"),
        ({"starts": np.zeros((2, 3))}, "a row of 2 finite numbers"),
        ({"discard": 10_000}, "discard must be"),
        ({"discard": 10}, "Raise discard to 1000"),
    ],
)
def test_bad_arguments(changes, message):
    with pytest.raises(psm.ModelError, match=message):
        within_gibbs(**{"model": two_groups(), "starts": np.zeros((2, 2)), **changes})


@pytest.mark.stan
def test_only_the_whitened_walk_reaches_the_wine_posterior(walks):
    whitened = walks["(d) tuned and whitened"]
    exact.assert_matches(whitened.draws(), exact.WINE[10], exact.WINE_EFFECTIVE_DRAWS)
    table = samplers.compare(walks, "alcohol")
    assert table["checks"].tolist() == ["FAILED"] * 3 + ["passed"] * 3
    assert (table["r_hat"].iloc[:3] > 1.5).all()
    assert table["acceptance"].iloc[2] == pytest.approx(0.2, abs=0.1)
    assert table.loc["NUTS", "ess"] == walks["NUTS"].summary()["ess_bulk"].min()
    failed, passed = samplers.verdicts(walks)
    assert "FAILED" in failed
    assert "(d)" in passed
    assert all(letter in failed for letter in ("(a)", "(b)", "(c)"))
    assert samplers.estimates(walks).columns[0] == "(a) steps of sd 5 (FAILED)"


@pytest.mark.stan
def test_gibbs_reaches_the_home_run_posterior(fit_2012):
    fit = home_runs.gibbs(fit_2012(1))
    assert fit.posterior.values.shape == (3, 5000, 20)
    exact.assert_matches(home_runs.draws(fit), exact.home_runs_by_column())
    details = home_runs.sampler_details(fit_2012(1), fit)["Gibbs"]
    assert details["acceptance"].mean() == pytest.approx(0.44, abs=0.03)
    assert details["r_hat"].max() < 1.05
