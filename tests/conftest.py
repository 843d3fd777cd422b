import functools
import os

import pytest
from hypothesis import settings
from simulation import FAMILIES, simulate

import pystanmodels as psm

os.environ.setdefault("MPLBACKEND", "agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def fit_family():
    """The fit of `simulate(family)`, made once."""

    @functools.cache
    def fit(family):
        made = simulate(family)
        return psm.fit(made.formula, made.data, **made.arguments, seed=1)

    return fit


@pytest.fixture(params=[pytest.param(family, marks=pytest.mark.stan) for family in FAMILIES])
def family_fit(request, fit_family):
    return fit_family(request.param)
