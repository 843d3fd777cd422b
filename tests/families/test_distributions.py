"""Each family's density, draws and mean, against SciPy."""

import numpy as np
import pytest
import simulation
from scipy import stats

from pystanmodels.families import FAMILIES, LINKS, Distribution, Parameters

CASES = [(name, link) for name, family in FAMILIES.items() for link in family.links]
ETA, ZI_ETA, TRIALS = np.array([0.2, 0.7, 1.3]), np.array([-1.0, 0.0, 0.6]), np.array([3, 7, 12])
COUNT = 20_000


def distribution(family, truth, link, draws):
    thresholds = [value for name, value in truth.items() if name.startswith("threshold")]
    parameters = Parameters(
        link=LINKS[link],
        linear=np.tile(ETA[:, None], draws),
        zi_linear=np.tile(ZI_ETA[:, None], draws),
        trials=TRIALS[:, None] * 1.0,
        auxiliary={own.name: np.full(draws, truth[own.name]) for own in FAMILIES[family].auxiliary},
        thresholds=np.tile(np.array(thresholds)[:, None], draws),
    )
    return Distribution(FAMILIES[family], parameters)


def scipy_draws(family, link, truth):
    inputs = (np.repeat(values, COUNT) for values in (ETA, ZI_ETA, TRIALS))
    return simulation.draw(family, link, *inputs, truth, np.random.default_rng(1)).reshape(3, COUNT) * 1.0


def test_there_are_the_sixteen_families():
    assert sorted(FAMILIES) == sorted(simulation.FAMILIES)


@pytest.mark.parametrize(("family", "link"), CASES)
def test_a_family_equals_scipys(family, link):
    truth = simulation.simulate(family, rows=3).truth
    theirs = scipy_draws(family, link, truth)
    for y in theirs.T[:30]:
        expected = simulation.log_density(family, link, y, ETA, ZI_ETA, TRIALS, truth)
        np.testing.assert_allclose(
            distribution(family, truth, link, 2).log_density(y)[:, 1], expected, atol=1e-9
        )

    ours = distribution(family, truth, link, COUNT).sample(np.random.default_rng(2))
    assert stats.ks_2samp(ours, theirs, axis=1, method="asymp").pvalue.min() > 1e-4
    errors = distribution(family, truth, link, 1).mean()[:, 0] - theirs.mean(axis=1)
    assert (np.abs(errors) < 4.5 * stats.sem(theirs, axis=1)).all()
