"""Families for measurements."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.families.record import Auxiliary, Family, Parameters
from pystanmodels.families.supports import FRACTION, POSITIVE, REAL
from pystanmodels.priors import (
    Exponential,
    Gamma,
    HalfCauchy,
    beta_log_density,
    gamma_log_density,
    student_t_log_density,
)

PROBABILITY_LINKS = ("logit", "probit", "cloglog")

SIGMA = Auxiliary(name="sigma", default_prior=lambda spread: Exponential(1 / spread), has_response_units=True)
NU = Auxiliary(name="nu", default_prior=lambda _: Gamma(2, 0.1), start=8.0)
# Large values mean little dispersion, which is common, so the tail must be heavy.
SHAPE = Auxiliary(name="shape", default_prior=lambda _: HalfCauchy(5))
PHI = Auxiliary(name="phi", default_prior=lambda _: HalfCauchy(5), start=4.0)


def tally(values: Floats, weights: Floats) -> dict[str, Any]:
    """The distinct values above zero: gamma functions of the data alone need only these."""
    distinct, codes = np.unique(values[values > 0], return_inverse=True)
    frequencies = np.bincount(codes, weights[values > 0], minlength=len(distinct))
    return {"V": len(distinct), "values": distinct, "frequencies": frequencies}


def dispersion_data(name: str) -> Callable[[Floats, Any, Floats], dict[str, Any]]:
    def data(y: Floats, trials: Any, weights: Floats) -> dict[str, Any]:
        flags = {f"is_{other}": other == name for other in ("student_t", "gamma", "beta", "beta_binomial")}
        failures = np.empty(0) if trials is None else trials - y
        totals = tally(np.zeros_like(y) if trials is None else trials, weights)
        return {"y": y, "weights": weights, "failures": failures, **flags, **totals}

    return data


def beta_shapes(p: Parameters) -> tuple[Floats, Floats]:
    phi = p.auxiliary["phi"]
    return phi * p.location, phi * np.exp(p.link.log_complement(p.linear))


def sample_beta(rng: np.random.Generator, p: Parameters) -> Floats:
    # A prior draw can make a shape underflow to zero.
    return rng.beta(*(np.maximum(shape, 1e-300) for shape in beta_shapes(p)))


def _linear_data(y: Floats, trials: Any, weights: Floats) -> dict[str, Any]:
    return {"y": y, "weights": weights}


def _location(p: Parameters) -> Floats:
    return p.location


def _normal_log_density(y: Floats, p: Parameters) -> Floats:
    sigma = p.auxiliary["sigma"]
    return -0.5 * ((y - p.location) / sigma) ** 2 - np.log(sigma * np.sqrt(2 * np.pi))


def _sample_normal(rng: np.random.Generator, p: Parameters) -> Floats:
    return p.location + p.auxiliary["sigma"] * rng.standard_normal(p.linear.shape)


GAUSSIAN = Family(
    name="gaussian",
    support=REAL,
    links=("identity", "log"),
    auxiliary=(SIGMA,),
    program="linear_regression.stan",
    stan_data=_linear_data,
    log_density=_normal_log_density,
    sample=_sample_normal,
    mean=_location,
    to_gaussian=lambda y: y,
)

LOGNORMAL = Family(
    name="lognormal",
    support=POSITIVE,
    links=("identity",),
    auxiliary=(SIGMA,),
    program="linear_regression.stan",
    stan_data=_linear_data,
    log_density=lambda y, p: _normal_log_density(np.log(y), p) - np.log(y),
    sample=lambda rng, p: np.exp(_sample_normal(rng, p)),
    mean=lambda p: np.exp(p.location + p.auxiliary["sigma"] ** 2 / 2),
    to_gaussian=np.log,
)

STUDENT_T = Family(
    name="student_t",
    support=REAL,
    links=("identity", "log"),
    auxiliary=(SIGMA, NU),
    program="dispersion_regression.stan",
    stan_data=dispersion_data("student_t"),
    log_density=lambda y, p: student_t_log_density(y, p.auxiliary["nu"], p.location, p.auxiliary["sigma"]),
    sample=lambda rng, p: (
        p.location + p.auxiliary["sigma"] * rng.standard_t(p.auxiliary["nu"], p.linear.shape)
    ),
    mean=_location,
)

GAMMA = Family(
    name="gamma",
    support=POSITIVE,
    links=("log", "identity"),
    auxiliary=(SHAPE,),
    program="dispersion_regression.stan",
    stan_data=dispersion_data("gamma"),
    log_density=lambda y, p: gamma_log_density(y, p.auxiliary["shape"], p.auxiliary["shape"] / p.location),
    sample=lambda rng, p: rng.gamma(p.auxiliary["shape"], p.location / p.auxiliary["shape"]),
    mean=_location,
)

BETA = Family(
    name="beta",
    support=FRACTION,
    links=PROBABILITY_LINKS,
    auxiliary=(PHI,),
    program="dispersion_regression.stan",
    stan_data=dispersion_data("beta"),
    log_density=lambda y, p: beta_log_density(y, *beta_shapes(p)),
    sample=sample_beta,
    mean=_location,
)
