import numpy as np
import pytest
from arviz_stats.base import array_stats

from pystanmodels.analysis.importance import smooth_weights

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize(("draws", "efficiency"), [(100, 1.0), (4000, 1.0), (4000, 0.3)])
def test_weights_and_k_equal_arviz(draws, efficiency):
    rng = np.random.default_rng(1)
    ratios = np.vstack([rng.normal(0, sd, draws) for sd in (0.01, 1, 4)] + [rng.exponential(1.2, draws)])
    expected_weights, expected_k = array_stats.psislw(-ratios, r_eff=efficiency)
    weights, k = smooth_weights(ratios, efficiency)
    np.testing.assert_allclose(weights, expected_weights, atol=1e-8)
    np.testing.assert_allclose(k, expected_k, atol=1e-8)


def test_k_is_the_shape_of_a_pareto_tail():
    ratios = np.random.default_rng(2).exponential([[0.3], [0.9]], (2, 200_000))
    np.testing.assert_allclose(smooth_weights(ratios)[1], [0.3, 0.9], atol=0.15)


def test_constant_ratios_give_equal_weights():
    weights, k = smooth_weights(np.full((1, 400), -3.0))
    np.testing.assert_allclose(np.exp(weights), 1 / 400)
    assert k[0] == 0


@pytest.mark.parametrize(("impossible", "is_reliable"), [(100, True), (990, False)])
def test_impossible_draws_get_no_weight(impossible, is_reliable):
    ratios = np.random.default_rng(3).normal(0, 0.3, (1, 1000))
    ratios[0, :impossible] = -np.inf
    weights, k = smooth_weights(ratios)
    assert not np.exp(weights[0, :impossible]).any()
    assert np.exp(weights).sum() == pytest.approx(1)
    assert (k[0] < 0.7) == is_reliable


@pytest.mark.parametrize(
    "ratios", [[-np.inf] * 500, [0.0] * 499 + [np.inf], [*np.linspace(0, 1, 499), 1e4], [0.1, 0.2, 0.3]]
)
def test_hopeless_ratios_are_reported_as_such(ratios):
    weights, k = smooth_weights(np.array([ratios]))
    assert np.exp(weights).sum() == pytest.approx(1)
    assert k[0] == np.inf
