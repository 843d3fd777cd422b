"""How to sample a regression's program, given its data."""

from typing import Any

import numpy as np

from pystanmodels.families.links import LOGIT
from pystanmodels.models.escalation import Plan
from pystanmodels.models.regression.reporting import KEPT_VARIABLES

_THREADED_CELLS = 1_000_000
_GRAIN_CELLS = 2**16  # a share of the design that stays in the processor's cache


def sampling_plan(data: dict[str, Any], observations: float, is_wide: bool) -> Plan:
    sizes = {"z": data["D"], "w": data["Q"], "shrinkage": len(data["horseshoe"])}
    # Given the others, each of theta needs five digits beyond its sd: many, if a column is like 1e9 + noise.
    ranges = np.abs(data["mode"]) + 5 * np.linalg.norm(data["root"], axis=1)
    resolution = np.max(ranges * np.linalg.norm(np.linalg.inv(data["root"]), axis=0))
    # The log density grows with the rows, and its changes need digits too.
    resolution = max(resolution, observations / 10)
    return Plan(
        is_whitened=not data["H"],
        first_delta=0.9 if is_wide else _first_delta(data, observations),
        dimensions=sum(sizes.values()),
        centre={name: np.zeros(size) for name, size in sizes.items()},
        keep=KEPT_VARIABLES,
        threaded_data=_threaded_data(data),
        digits=int(np.clip(np.ceil(np.log10(resolution)) + 5, 6, 17)),
    )


def _first_delta(data: dict[str, Any], observations: float) -> float:
    """With much data the posterior is close to normal, and bears steps long enough to halve a trajectory.

    On a standard normal NUTS turns back after a time of pi. That is 3 steps of about 1.1, which few
    dimensions allow, or else 7 steps of about 0.6.
    """
    if observations < 100 * data["D"]:
        return 0.8
    if data["Q"]:
        return 0.72 if 50 < data["Q"] <= 150 else 0.8
    has_costly_gradient = data["N"] >= 30 * data["D"]
    return 0.55 if has_costly_gradient and data["D"] <= 24 else 0.8


def _threaded_data(data: dict[str, Any]) -> dict[str, Any] | None:
    """Threads can share a large logistic regression whose rows are single trials."""
    if "grain" not in data or data["N"] * data["K"] < _THREADED_CELLS:
        return None
    is_plain = data["link"] == LOGIT.stan_code and not (data["Q"] or data["offset_rows"])
    is_single = data["successes"].sum() + data["failures"].sum() == data["N"]
    return {"grain": max(1, _GRAIN_CELLS // data["K"])} if is_plain and is_single else None
