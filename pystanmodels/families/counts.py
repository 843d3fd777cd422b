"""Families for counts with no upper limit."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import betaln, gammaln

from pystanmodels.arrays import Floats
from pystanmodels.families.continuous import SHAPE, tally
from pystanmodels.families.links import softplus
from pystanmodels.families.record import Family, Parameters
from pystanmodels.families.supports import COUNT

# NumPy refuses larger rates, which a wide prior can give.
_LARGEST_RATE = 1e18


def count_data(
    y: Floats, trials: Any, weights: Floats, *, has_shape: bool, zero_part: str | None = None
) -> dict[str, Any]:
    return {
        "y": y,
        "weights": weights,
        "has_shape": has_shape,
        "is_inflated": zero_part == "inflated",
        "is_hurdle": zero_part == "hurdle",
        "zeros": np.count_nonzero(y == 0) if zero_part else 0,
        **tally(y, weights),
    }


def _sample_poisson(rng: np.random.Generator, rate: Floats) -> Floats:
    return rng.poisson(np.minimum(rate, _LARGEST_RATE)).astype(float)


def _negative_binomial_log_density(y: Floats, p: Parameters) -> Floats:
    shape = p.auxiliary["shape"]
    log_odds = p.link.log_inverse(p.linear) - np.log(shape)
    # The gamma functions cost most, and rows share few distinct counts.
    counts, codes = np.unique(np.ravel(y), return_inverse=True)
    counts = counts.reshape(-1, *[1] * np.ndim(shape))
    log_ways = -betaln(counts + 1, shape) - np.log(counts + shape)
    by_row = log_ways[codes].reshape(np.broadcast_shapes(np.shape(y), np.shape(shape)))
    return by_row + y * log_odds - (y + shape) * softplus(log_odds)


def sample_positive_poisson(rng: np.random.Generator, p: Parameters) -> Floats:
    """Draw when the first event falls, given that there is one, then count those after it."""
    rate = p.location
    used = -np.log1p(rng.random(rate.shape) * np.expm1(-rate))
    return 1 + _sample_poisson(rng, np.maximum(rate - used, 0))


def sample_positive_negative_binomial(rng: np.random.Generator, p: Parameters) -> Floats:
    """As for the Poisson, with the gamma rate drawn given the first event."""
    shape = p.auxiliary["shape"]
    scale = np.maximum(p.location / shape, 1e-300)
    hazard = -np.log1p(rng.random(scale.shape) * np.expm1(-shape * np.log1p(scale)))
    first = np.minimum(np.expm1(hazard / shape) / scale, 1)
    rate = rng.gamma(shape + 1, scale / (1 + scale * first))
    return 1 + _sample_poisson(rng, rate * (1 - first))


POISSON = Family(
    name="poisson",
    support=COUNT,
    links=("log", "identity"),
    program="count_regression.stan",
    stan_data=partial(count_data, has_shape=False),
    log_density=lambda y, p: y * p.link.log_inverse(p.linear) - p.location - gammaln(y + 1),
    sample=lambda rng, p: _sample_poisson(rng, p.location),
    mean=lambda p: p.location,
)

NEGATIVE_BINOMIAL = Family(
    name="negative_binomial",
    support=COUNT,
    links=("log", "identity"),
    auxiliary=(SHAPE,),
    program="count_regression.stan",
    stan_data=partial(count_data, has_shape=True),
    log_density=_negative_binomial_log_density,
    sample=lambda rng, p: _sample_poisson(
        rng, rng.gamma(p.auxiliary["shape"], p.location / p.auxiliary["shape"])
    ),
    mean=lambda p: p.location,
)
