"""Our R-hat and effective sample sizes equal ArviZ's, and the checks fire when they should."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from pystanmodels.analysis.convergence import convergence, ess_mean
from pystanmodels.analysis.diagnostics import diagnose
from pystanmodels.analysis.summaries import describe
from pystanmodels.posterior import Posterior, Variable


def chains(correlation, shape=(4, 500)):
    return lfilter([1], [1, -correlation], np.random.default_rng(1).normal(size=shape))


CHAINS = {
    "independent": chains(0),
    "antithetic": chains(-0.5),
    "slow": chains(0.97),
    "apart": chains(0.3) + np.arange(4)[:, None],
    "ties": chains(0.5).round(),
    "odd length": chains(0.5, (3, 101)),
    "heavy tails": chains(0.2) ** 5,
}


@pytest.mark.parametrize("name", CHAINS)
def test_figures_equal_arvizs(name):
    values = CHAINS[name]
    ours = convergence(values[..., None])
    assert ours.r_hat[0] == pytest.approx(array_stats.rhat(values), rel=1e-6)
    assert ours.ess_bulk[0] == pytest.approx(array_stats.ess(values, method="bulk"), rel=1e-3)
    # Our quantiles are those of the split chains, which leave out an odd draw in the middle.
    even = np.delete(values, [values.shape[1] // 2] * (values.shape[1] % 2), axis=1)
    assert ours.ess_tail[0] == pytest.approx(
        array_stats.ess(even, method="tail", prob=(0.05, 0.95)), rel=1e-3
    )
    assert ess_mean(values[..., None])[0] == pytest.approx(array_stats.ess(values, method="mean"), rel=1e-3)


def test_summaries_equal_numpys():
    values = chains(0.2)
    expected = [values.mean(1), values.std(1, ddof=1), *np.quantile(values, [0.1, 0.9], axis=1)]
    np.testing.assert_allclose(describe(values, 0.8).T, expected)


def problems(values, **stats):
    posterior = Posterior(
        variables=(Variable("a"), Variable("b")), values=np.stack([chains(0), values], -1), stats=stats
    )
    return {problem.check: str(problem) for problem in diagnose(posterior).problems}


def test_each_check_names_its_problem():
    assert not problems(chains(0.1), energy=chains(0.5))
    assert not problems(np.ones((4, 500)))
    assert "disagree about b" in problems(CHAINS["apart"])["r_hat"]
    assert "r_hat" in problems(chains(0) * np.array([[1], [1], [1], [3]]))
    assert "r_hat" in problems(np.zeros((4, 500)) + np.arange(4)[:, None])
    assert "effective draws of b" in problems(CHAINS["slow"])["ess"]
    assert "b had infinite" in problems(np.where(chains(0) > 2, np.nan, 0))["values"]
    assert "1 of 2,000" in problems(chains(0), diverging=np.arange(2000).reshape(4, -1) == 0)["divergences"]
    assert "energy" in problems(chains(0), energy=chains(0.98))
    assert "Pareto k 0.90" in problems(chains(0), pareto_k=np.full((4, 500), 0.9))["pareto_k"]
