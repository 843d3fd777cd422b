import functools
import os
from pathlib import Path

import pytest

import pystanmodels as psm
from pystanmodels.studies import home_runs, wine


@pytest.fixture(scope="session")
def fit_wine():
    """The wine study's fit under a prior sd, made once."""
    return functools.cache(lambda sd, seed=1: wine.model(psm.datasets.wine(), sd).fit(seed=seed))


@pytest.fixture(scope="session")
def fit_2012():
    """The home-run study's fit of the real season with a seed, made once."""
    path = Path(os.environ.get("PYSTANMODELS_DATA", ""), "home-runs-2012.csv")
    if not path.is_file():
        pytest.skip("PYSTANMODELS_DATA names no folder with home-runs-2012.csv")
    return functools.cache(lambda seed: home_runs.model(psm.datasets.home_runs(path)).fit(seed=seed))
