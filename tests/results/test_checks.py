import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from simulation import simulate

import pystanmodels as psm
from pystanmodels.analysis import blocks, replicates

FUNCTIONS = {
    "mean": np.mean,
    "sum": np.sum,
    "sd": lambda y: np.std(y, ddof=1),
    "variance": lambda y: np.var(y, ddof=1),
    "zeros": lambda y: np.sum(y == 0),
    "min": np.min,
    "max": np.max,
    "range": np.ptp,
    "median": np.median,
    "iqr": stats.iqr,
}


def prior_of(data, formula="y ~ x", family="poisson", draws=200, **options):
    model = psm.Regression(formula, data, family, priors={"*": psm.Normal(0.3, 0.2)}, **options)
    return model.sample_prior(chains=2, draws=draws, seed=1)


@pytest.fixture(scope="module")
def table():
    return simulate("poisson", rows=90).data


@pytest.fixture(scope="module")
def prior(table):
    return prior_of(table, "y ~ x + f")


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("by", [None, "f"])
def test_a_named_statistic_is_numpys_of_the_predicted_draws(name, by, prior, table, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 400 * 7)
    check, replicates = prior.ppc(name, by), prior.predict_draws(kind="response")
    members = [table.f == level for level in "abc"] if by else [table.f.notna()]
    expected = [[FUNCTIONS[name](y[own]) for own in members] for y in replicates]
    np.testing.assert_allclose(np.reshape(check.replicated, (400, -1)), expected)
    np.testing.assert_allclose(check.observed, [FUNCTIONS[name](table.y[own]) for own in members])


def test_ties_match_the_closed_form():
    # With a concentration of 2 each chance is uniform, so every number of heads is equally likely.
    prior = psm.CoinHierarchy([3, 4], [15, 5], concentration=2).sample_prior(draws=5000, seed=1)
    check = prior.ppc("share", by="coin")
    assert check.observed.to_dict() == {"1": 0.2, "2": 0.8}
    np.testing.assert_allclose(check.p_equal, [1 / 16, 1 / 6], atol=0.011)
    np.testing.assert_allclose(check.p_greater, [12 / 16, 1 / 6], atol=0.013)


def test_rounding_does_not_hide_a_functions_ties(table):
    prior = prior_of(table.assign(y=table.y % 2).head(11), family="bernoulli")
    assert prior.ppc(lambda y: np.sum(y * 0.1)).p_equal == prior.ppc("sum").p_equal > 0


def test_a_weight_stands_for_rows_with_replicates_of_their_own(table):
    weighted = table.head(12).assign(w=[0, 1, 2, 50] * 3)
    prior = prior_of(weighted, weights="w", draws=2000)
    check, means = prior.ppc("sum"), prior.predict_draws() @ weighted.w.to_numpy()
    assert check.observed == weighted.y @ weighted.w
    assert np.mean((check.replicated - means) ** 2 / means) == pytest.approx(1, abs=0.09)
    assert prior.ppc(len, draws=3).replicated.tolist() == [159] * 3


def test_chunks_of_draws_follow_their_own_draws_with_new_noise(table, monkeypatch):
    monkeypatch.setattr(replicates, "_CHUNK_CELLS", 90 * 3)
    prior = prior_of(table, draws=300)
    means = prior.predict_draws().sum(axis=1)
    noise = (prior.ppc(np.sum).replicated - means) / np.sqrt(means)
    assert noise.std() == pytest.approx(1, abs=0.12)
    assert abs(np.corrcoef(noise[3:], noise[:-3])[0, 1]) < 0.17


def test_the_sd_keeps_its_digits_far_from_zero(table):
    prior = psm.Regression("y ~ x", table.assign(y=table.y + 1e9)).sample_prior(draws=20, seed=1)
    check = prior.ppc("sd")
    assert check.observed == pytest.approx(table.y.std(), rel=1e-6)
    np.testing.assert_allclose(check.replicated, prior.ppc(FUNCTIONS["sd"]).replicated, rtol=1e-6)


def test_numbered_categories_count_as_their_numbers(table):
    scores = table.assign(y=np.array([3, 4, 8])[table.y % 3])
    check = prior_of(scores, family="ordinal").ppc("max")
    assert check.observed == 8
    assert set(check.replicated) <= {3, 4, 8}


def test_an_undefined_statistic_has_no_p_value():
    check = psm.CoinHierarchy([3, 4], [15, 5]).sample_prior(draws=10, seed=1).ppc("sd", by="coin")
    assert check.p_greater.isna().all()
    assert check.plot().png()


def test_a_function_cannot_alter_the_data(prior, table):
    def smallest(y):
        y.sort()
        return y[0]

    assert prior.ppc(smallest).observed == table.y.min()
    np.testing.assert_array_equal(prior.model.cases(prior.posterior).observed, table.y)


def test_the_seed_governs_the_replicates(prior):
    np.testing.assert_array_equal(prior.ppc(seed=5).replicated, prior.ppc(seed=5).replicated)
    assert (prior.ppc(seed=5).replicated != prior.ppc(seed=6).replicated).any()


def test_labels_are_escaped_in_jupyter(table):
    check = prior_of(table.assign(f="<b>" + table.f), "y ~ f").ppc(by="f")
    assert "&lt;b&gt;a" in check._repr_html_()
    assert "Prior predictive check: mean of y by f" in repr(check)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("zeroes",), "Unknown statistic 'zeroes'.*zeros"),
        (("mean", "g"), "does not use a column 'g'"),
        (("mean", []), "by must be"),
        (("share",), "has no trials"),
        ((np.sort,), "must return one number"),
    ],
)
def test_bad_arguments_are_named(prior, arguments, message):
    with pytest.raises(psm.PyStanModelsError, match=message):
        prior.ppc(*arguments)


def test_too_many_observations_are_refused():
    prior = prior_of(pd.DataFrame({"y": [0, 1, 2], "x": [1, 2, 4], "w": 10**8}), weights="w")
    with pytest.raises(psm.DataError, match="300,000,000 observations"):
        prior.ppc()


@pytest.mark.stan
@pytest.mark.skipif(
    not Path(os.environ.get("PYSTANMODELS_DATA", ""), "home-runs-2012.csv").is_file(),
    reason="needs the home-run file in PYSTANMODELS_DATA",
)
def test_home_runs_match_the_exact_p_values():
    terms, priors = "0 + batter_name + batter_name:home", dict.fromkeys(["*", "zi:*"], psm.Normal(0, 5))
    games = psm.datasets.home_runs()
    fit = psm.fit(
        f"y ~ {terms}", games, "zero_inflated_binomial", trials="n", zi=f"~ {terms}", priors=priors, seed=1
    )
    zeros, spread = fit.ppc("zeros"), fit.ppc("range")
    assert (zeros.observed, spread.observed) == (575, 4)
    assert zeros.p_greater == pytest.approx(0.65, abs=0.035)
    assert spread.p_greater == pytest.approx(0.002, abs=0.003)
    assert spread.p_equal == pytest.approx(0.065, abs=0.016)
