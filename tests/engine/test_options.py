import os

import numpy as np
import pytest

from pystanmodels.engine import check_options, sample, usable_cores
from pystanmodels.errors import ModelError


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adapt_detla": 0.9}, "Did you mean 'adapt_delta'"),
        ({"adapt_delta": 1}, "between 0 and 1, but is 1"),
        ({"chains": 0}, "chains must be a whole number from 1"),
        ({"chains": True}, "but is True"),
        ({"chains": None}, "but is None"),
        ({"iter_sampling": 2.5}, "but is 2.5"),
        ({"seed": 2**32}, "seed must be"),
        ({"step_size": np.nan}, "positive number"),
        ({"metric": "diag"}, "unit_e, diag_e, dense_e"),
        ({"iter_warmup": 0}, "adapt_engaged=False"),
        ({"inits": [{}]}, "1 entries for 2 chains"),
        ({"inits": -1}, "inits must be"),
        ({"inits": "inits.json"}, "inits must be"),
    ],
    ids=str,
)
def test_bad_options_are_refused_before_the_program_is_read(tmp_path, options, message):
    with pytest.raises(ModelError, match=message):
        sample(tmp_path / "absent.stan", {}, **{"chains": 2, "iter_sampling": 10, "seed": 1} | options)


def test_numpy_values_and_none_are_accepted():
    assert check_options({"thin": np.int64(2), "adapt_delta": np.float32(0.9), "timeout": None}) is None


def test_cores_follow_the_affinity_and_the_variable(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 2, 4}, raising=False)
    for limit, cores in [("", 3), ("2", 2), ("8", 3)]:
        monkeypatch.setenv("PYSTANMODELS_CORES", limit)
        assert usable_cores() == cores
    monkeypatch.setenv("PYSTANMODELS_CORES", "many")
    with pytest.raises(ModelError, match="PYSTANMODELS_CORES is 'many'"):
        usable_cores()
