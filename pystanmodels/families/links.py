"""Link functions: how a linear predictor becomes a mean."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, logit, ndtr, ndtri

from pystanmodels.arrays import Floats

type Transform = Callable[[Floats], Floats]


@dataclass(frozen=True, kw_only=True)
class Link:
    name: str
    apply: Transform  # mean -> linear predictor
    inverse: Transform
    log_inverse: Transform  # log(mean), without underflow
    log_complement: Transform  # log(1 - mean), for probabilities

    @property
    def stan_code(self) -> int:
        """Its number in links.stanfunctions."""
        return list(LINKS).index(self.name) + 1


def softplus(x: Floats) -> Floats:
    """log(1 + exp(x)). These ufuncs are vectorised, which `np.logaddexp` is not."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def log1m_exp(x: Floats) -> Floats:
    """log(1 - exp(x)) for x <= 0."""
    with np.errstate(divide="ignore"):
        return np.log(-np.expm1(x))


def _same(x: Floats) -> Floats:
    return x


def _negative_exp(x: Floats) -> Floats:
    return -np.exp(x)


def _logistic(x: Floats) -> Floats:
    # Three times as fast as SciPy's `expit`.
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-x))


def _log_logistic(x: Floats) -> Floats:
    return -softplus(-x)


LINKS = {
    link.name: link
    for link in (
        Link(
            name="identity",
            apply=_same,
            inverse=_same,
            log_inverse=np.log,
            log_complement=lambda eta: np.log1p(-eta),
        ),
        Link(name="log", apply=np.log, inverse=np.exp, log_inverse=_same, log_complement=log1m_exp),
        Link(
            name="logit",
            apply=logit,
            inverse=_logistic,
            log_inverse=_log_logistic,
            log_complement=lambda eta: _log_logistic(-eta),
        ),
        Link(
            name="probit",
            apply=ndtri,
            inverse=ndtr,
            log_inverse=log_ndtr,
            log_complement=lambda eta: log_ndtr(-eta),
        ),
        Link(
            name="cloglog",
            apply=lambda mean: np.log(-np.log1p(-mean)),
            inverse=lambda eta: -np.expm1(_negative_exp(eta)),
            log_inverse=lambda eta: log1m_exp(_negative_exp(eta)),
            log_complement=_negative_exp,
        ),
    )
}
LOGIT = LINKS["logit"]
