"""Draws from Stan's Laplace approximation, resampled by their importance weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pystanmodels import engine
from pystanmodels.analysis.importance import smooth_weights
from pystanmodels.models.escalation import Plan

# The weights are differences of log densities, which on tall data are large.
_DIGITS = 12


def corrected_draws(
    source: Path, data: Mapping[str, Any], plan: Plan, shape: tuple[int, int], rng: np.random.Generator
) -> engine.Chains:
    """Draws of shape (chains, draws), with their Pareto k among the stats."""
    count = shape[0] * shape[1]
    seed, digits = int(rng.integers(2**31)), max(plan.digits or 0, _DIGITS)
    run = engine.laplace(
        source,
        data,
        init=plan.centre,
        search=not plan.is_whitened,
        draws=count,
        seed=seed,
        keep=plan.keep,
        sig_figs=digits,
    )
    ratios = run.stats["log_p"] - run.stats["log_q"]
    log_weights, pareto_k = smooth_weights(np.where(np.isfinite(ratios), ratios, -np.inf))
    # Systematic resampling leaves a draw's copies side by side, so that the ESS counts them once.
    edges = np.cumsum(np.exp(log_weights[0]))
    chosen = np.searchsorted(edges, edges[-1] * (np.arange(count) + rng.random()) / count).reshape(shape)
    return engine.Chains(
        variables={name: values[0, chosen] for name, values in run.variables.items()},
        stats={"lp": run.stats["log_p"][0, chosen], "pareto_k": np.full(shape, pareto_k[0])},
    )
