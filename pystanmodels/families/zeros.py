"""Families whose zeros have a part of their own, with probability `zi`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.families import counts
from pystanmodels.families.binomial import BINOMIAL, logistic_data
from pystanmodels.families.links import LOGIT, log1m_exp
from pystanmodels.families.record import Family, Parameters


def _inflated(base: Family, **changes: Any) -> Family:
    def log_density(y: Floats, p: Parameters) -> Floats:
        counted = base.log_density(y, p)
        return np.where(y == 0, np.logaddexp(p.zi_linear, counted), counted) + LOGIT.log_complement(
            p.zi_linear
        )

    return _with_zero_part(
        base,
        name=f"zero_inflated_{base.name}",
        zero_part="inflated",
        log_density=log_density,
        sample_count=base.sample,
        count_mean=base.mean,
        **changes,
    )


def _hurdle(base: Family, sample_positive: Callable[[np.random.Generator, Parameters], Floats]) -> Family:
    def log_positive(p: Parameters) -> Floats:
        return log1m_exp(base.log_density(np.zeros(()), p))

    def log_density(y: Floats, p: Parameters) -> Floats:
        counted = base.log_density(y, p) - log_positive(p)
        return np.where(y == 0, p.zi_linear, counted) + LOGIT.log_complement(p.zi_linear)

    return _with_zero_part(
        base,
        name=f"hurdle_{base.name}",
        zero_part="hurdle",
        log_density=log_density,
        sample_count=sample_positive,
        count_mean=lambda p: np.exp(p.link.log_inverse(p.linear) - log_positive(p)),
        **_count_program(base, "hurdle"),
    )


def _with_zero_part(
    base: Family,
    *,
    sample_count: Callable[[np.random.Generator, Parameters], Floats],
    count_mean: Callable[[Parameters], Floats],
    **changes: Any,
) -> Family:
    return replace(
        base,
        sample=lambda rng, p: (
            sample_count(rng, p) * (rng.random(p.linear.shape) >= LOGIT.inverse(p.zi_linear))
        ),
        mean=lambda p: count_mean(p) * LOGIT.inverse(-p.zi_linear),
        count_mean=count_mean,
        **changes,
    )


def _count_program(base: Family, zero_part: str) -> dict[str, Any]:
    return {
        "links": ("log",),
        "stan_data": partial(counts.count_data, has_shape=bool(base.auxiliary), zero_part=zero_part),
    }


def _inflated_binomial_data(y: Floats, trials: Floats, weights: Floats) -> dict[str, Any]:
    zeros = np.count_nonzero(y == 0)
    counted = logistic_data(y[zeros:], trials[zeros:], weights[zeros:])
    del counted["grain"]
    return {"zeros": zeros, "zero_trials": trials[:zeros], "weights": weights, **counted}


ZERO_INFLATED_BINOMIAL = _inflated(
    BINOMIAL, program="zero_inflated_binomial.stan", stan_data=_inflated_binomial_data
)
ZERO_INFLATED_POISSON = _inflated(counts.POISSON, **_count_program(counts.POISSON, "inflated"))
ZERO_INFLATED_NEGATIVE_BINOMIAL = _inflated(
    counts.NEGATIVE_BINOMIAL, **_count_program(counts.NEGATIVE_BINOMIAL, "inflated")
)
HURDLE_POISSON = _hurdle(counts.POISSON, counts.sample_positive_poisson)
HURDLE_NEGATIVE_BINOMIAL = _hurdle(counts.NEGATIVE_BINOMIAL, counts.sample_positive_negative_binomial)
