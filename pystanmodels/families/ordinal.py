"""The cumulative family for ordered categories, which are coded 0, 1, 2 and so on."""

from typing import Any

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.families.continuous import PROBABILITY_LINKS
from pystanmodels.families.links import log1m_exp
from pystanmodels.families.record import Family, Parameters
from pystanmodels.families.supports import ORDERED


def cumulative_probabilities(p: Parameters) -> list[Floats]:
    """P(y <= c) for every category but the last."""
    return [p.link.inverse(threshold - p.linear) for threshold in p.thresholds]


def _log_density(y: Floats, p: Parameters) -> Floats:
    edge = np.full_like(p.thresholds[:1], np.inf)
    edges = np.concatenate([-edge, p.thresholds, edge])
    codes = np.ravel(y).astype(int)
    below, above = edges[codes] - p.linear, edges[codes + 1] - p.linear
    # F(above) S(below) - F(below) S(above) keeps its digits in both tails.
    with np.errstate(over="ignore", invalid="ignore"):
        larger = p.link.log_inverse(above) + p.link.log_complement(below)
        if p.link.name == "logit":
            return larger + log1m_exp(-np.diff(edges, axis=0))[codes]
        smaller = p.link.log_inverse(below) + p.link.log_complement(above)
        return larger + log1m_exp(np.fmin(smaller - larger, 0))


def _sample(rng: np.random.Generator, p: Parameters) -> Floats:
    latent = p.linear + p.link.apply(rng.random(p.linear.shape))
    return sum((latent > threshold for threshold in p.thresholds), start=np.zeros(latent.shape))


def _stan_data(y: Floats, trials: Any, weights: Floats) -> dict[str, Any]:
    return {"weights": weights}


ORDINAL = Family(
    name="ordinal",
    support=ORDERED,
    links=PROBABILITY_LINKS,
    has_thresholds=True,
    program="ordinal_regression.stan",
    stan_data=_stan_data,
    log_density=_log_density,
    sample=_sample,
    mean=lambda p: len(p.thresholds) - np.sum(cumulative_probabilities(p), axis=0),
)
