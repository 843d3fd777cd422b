"""The families that statsmodels fits as a GLM."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

from pystanmodels.analysis.mle.estimate import (
    NO_CONVERGENCE,
    Estimate,
    NoMleError,
    Whitened,
    check_bounded,
    standard_errors,
)
from pystanmodels.arrays import Floats
from pystanmodels.geometry.least_squares import reduce_gaussian, triangle
from pystanmodels.geometry.observations import Observations

LINKS = {
    "identity": families.links.Identity,
    "log": families.links.Log,
    "logit": families.links.Logit,
    "probit": families.links.Probit,
    "cloglog": families.links.CLogLog,
}
_ALTERNATIONS = 25


class _Glm:
    def __init__(self, rows: Observations, link: str) -> None:
        self.rows, self.link = rows, LINKS[link]()
        self.white = Whitened(rows.predictors[0].design, rows.weights)
        self.offset = rows.predictors[0].offset
        self._is_identity = link == "identity"

    def fit(self, family: Any, start: Floats | None = None) -> Any:
        y, trials = self.rows.y, self.rows.trials
        model = GLM(
            y if trials is None else np.column_stack([y, trials - y]),
            self.white.columns,
            family=family,
            offset=self.offset if self.offset.any() else None,
            freq_weights=self.rows.weights,
        )
        return model.fit(start_params=start, rtol=1e-12, maxiter=200)

    def estimate(self, result: Any, **changes: Any) -> Estimate:
        covariance, score = result.cov_params(), result.model.score(result.params, scale=result.scale)
        step = covariance @ score
        if not self._is_identity:
            check_bounded(self.white.columns @ step)
        has_valid_means = isinstance(result.family, families.Gaussian) or (result.mu > 0).all()
        if not (has_valid_means and step @ score < 1e-4):
            raise NoMleError(NO_CONVERGENCE)
        found = Estimate(
            coefficients=self.white.basis @ result.params,
            errors=standard_errors(self.white.basis, covariance),
            log_likelihood=result.llf,
            deviances={"deviance": result.deviance, "null_deviance": result.null_deviance},
        )
        return replace(found, **changes)


def binomial(rows: Observations, link: str) -> Estimate:
    glm = _Glm(rows, link)
    return glm.estimate(glm.fit(families.Binomial(glm.link)))


def poisson(rows: Observations, link: str) -> Estimate:
    glm = _Glm(rows, link)
    return glm.estimate(glm.fit(families.Poisson(glm.link)))


def gaussian(rows: Observations, link: str) -> Estimate:
    if link != "identity":
        return _gaussian(rows, link)
    # A GLM needs ten times its table's memory, and a few rows have the same likelihood as them all.
    y = rows.y - rows.predictors[0].offset
    found = _gaussian(reduce_gaussian(rows, triangle([rows.predictors[0].design, y], rows.weights)), link)
    null_deviance = rows.weights @ (y - np.average(y, weights=rows.weights)) ** 2
    return replace(found, deviances={**found.deviances, "null_deviance": null_deviance})


def _gaussian(rows: Observations, link: str) -> Estimate:
    glm, count = _Glm(rows, link), rows.weights.sum()
    if count <= glm.white.columns.shape[1]:
        raise NoMleError("as many columns as rows")
    # statsmodels' own start takes the log of negative responses.
    start = glm.white.project(glm.link(np.abs(rows.y).mean()) - glm.offset)
    result = glm.fit(families.Gaussian(glm.link), start)
    variance = result.deviance / count
    return glm.estimate(
        result, auxiliary={"sigma": np.sqrt(variance)}, log_likelihood=result.llf_scaled(variance)
    )


def gamma(rows: Observations, link: str) -> Estimate:
    glm = _Glm(rows, link)
    result = glm.fit(families.Gamma(glm.link))
    dispersion, height = _best_dispersion(result.llf_scaled)
    return glm.estimate(result, auxiliary={"shape": 1 / dispersion}, log_likelihood=height)


def negative_binomial(rows: Observations, link: str) -> Estimate:
    """The GLM needs the dispersion, so the two are fitted in turn."""
    glm = _Glm(rows, link)

    def log_likelihood(alpha: float) -> float:
        return families.NegativeBinomial(alpha=alpha).loglike(rows.y, result.mu, freq_weights=rows.weights)

    result = glm.fit(families.Poisson(glm.link))
    for _ in range(_ALTERNATIONS):
        alpha, height = _best_dispersion(log_likelihood)
        result = glm.fit(families.NegativeBinomial(glm.link, alpha=alpha), result.params)
        if abs(result.llf - height) < 1e-7 + 1e-11 * abs(height):
            return glm.estimate(result, auxiliary={"shape": 1 / alpha})
    raise NoMleError(NO_CONVERGENCE)


def _best_dispersion(log_likelihood: Callable[[float], float]) -> tuple[float, float]:
    """With the log likelihood there. Below the lower bound, the gamma functions have no digits left."""
    best = minimize_scalar(lambda log: -log_likelihood(np.exp(log)), bounds=(-16, 12))
    return np.exp(best.x), -best.fun
