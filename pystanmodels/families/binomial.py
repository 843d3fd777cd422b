"""Families for successes out of trials."""

from typing import Any

import numpy as np
from scipy.special import betaln, gammaln

from pystanmodels.arrays import Floats
from pystanmodels.families.continuous import PHI, PROBABILITY_LINKS, beta_shapes, dispersion_data, sample_beta
from pystanmodels.families.record import Family, Parameters
from pystanmodels.families.supports import BINARY, COUNT


def logistic_data(y: Floats, trials: Any, weights: Floats) -> dict[str, Any]:
    failures = (1 if trials is None else trials) - y
    return {
        "grain": 0,
        "success_rows": np.count_nonzero(y),
        "failure_rows": np.count_nonzero(failures),
        "successes": (weights * y)[y > 0],
        "failures": (weights * failures)[failures > 0],
    }


def _log_choose(trials: Floats, y: Floats) -> Floats:
    return gammaln(trials + 1) - gammaln(y + 1) - gammaln(trials - y + 1)


def _log_sequence(successes: Floats, failures: Floats, p: Parameters) -> Floats:
    """The log probability of one sequence of trials."""
    if p.link.name == "logit":  # one exponential in place of two
        return (successes + failures) * p.link.log_complement(p.linear) + successes * p.linear
    # The floor keeps 0 * log(0) at 0.
    log_success = np.maximum(p.link.log_inverse(p.linear), -1e300)
    return successes * log_success + failures * np.maximum(p.link.log_complement(p.linear), -1e300)


def _beta_binomial_log_density(y: Floats, p: Parameters) -> Floats:
    a, b = beta_shapes(p)
    return _log_choose(p.trials, y) + betaln(y + a, p.trials - y + b) - betaln(a, b)


def _sample_binomial(rng: np.random.Generator, trials: Floats, probability: Floats) -> Floats:
    return rng.binomial(np.asarray(trials, dtype=np.int64), probability).astype(float)


def _expected_successes(p: Parameters) -> Floats:
    return p.trials * p.location


BERNOULLI = Family(
    name="bernoulli",
    support=BINARY,
    links=PROBABILITY_LINKS,
    program="logistic_regression.stan",
    stan_data=logistic_data,
    log_density=lambda y, p: _log_sequence(y, 1 - y, p),
    sample=lambda rng, p: (rng.random(p.linear.shape) < p.location).astype(float),
    mean=lambda p: p.location,
    can_separate=True,
)

BINOMIAL = Family(
    name="binomial",
    support=COUNT,
    links=PROBABILITY_LINKS,
    has_trials=True,
    program="logistic_regression.stan",
    stan_data=logistic_data,
    log_density=lambda y, p: _log_choose(p.trials, y) + _log_sequence(y, p.trials - y, p),
    sample=lambda rng, p: _sample_binomial(rng, p.trials, p.location),
    mean=_expected_successes,
    can_separate=True,
)

BETA_BINOMIAL = Family(
    name="beta_binomial",
    support=COUNT,
    links=PROBABILITY_LINKS,
    has_trials=True,
    auxiliary=(PHI,),
    program="dispersion_regression.stan",
    stan_data=dispersion_data("beta_binomial"),
    log_density=_beta_binomial_log_density,
    sample=lambda rng, p: _sample_binomial(rng, p.trials, sample_beta(rng, p)),
    mean=_expected_successes,
    can_separate=True,
)
