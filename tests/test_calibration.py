"""A quick seeded part of `make calibrate`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from calibration.ranks import ALPHA, calibrate
from calibration.scenarios import PLANTED, SCENARIOS

pytestmark = pytest.mark.stan


def run(name, scenario, simulations):
    with ThreadPoolExecutor(1) as executor:
        result = calibrate(name, scenario, simulations, seed=1, executor=executor)
    assert not result.errors
    return result.p_values


@pytest.mark.parametrize(("name", "simulations"), [("bernoulli", 24), ("coins", 24), ("correlated", 12)])
def test_ranks_are_uniform(name, simulations):
    p_values = run(name, SCENARIOS[name], simulations)
    assert p_values.min() > ALPHA / len(p_values)


def test_a_dropped_jacobian_is_caught():
    p_values = run("planted fault", PLANTED, 80)
    assert p_values["sigma shift"] < ALPHA / len(p_values)
