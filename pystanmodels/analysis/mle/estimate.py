"""An estimate, and the orthonormal columns in which statsmodels is asked for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from pystanmodels.arrays import Floats
from pystanmodels.errors import ModelError
from pystanmodels.geometry.least_squares import triangle

NO_CONVERGENCE = "no convergence"
UNBOUNDED = "a coefficient is unbounded"
_COLLINEAR = 1e-13


class NoMleError(ModelError):
    """statsmodels has the model, but these data give it no maximum. The message is the reason."""


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The coefficients are those of the design's columns, then those of `zi`."""

    coefficients: Floats
    errors: Floats
    log_likelihood: float
    auxiliary: Mapping[str, float] = field(default_factory=dict)
    thresholds: Floats = field(default_factory=lambda: np.empty(0))
    variance_parameters: int = 0
    deviances: Mapping[str, float] = field(default_factory=dict)

    def rescaled(self, start: Floats, unit: float, count: float) -> Self:
        """From a fit to `count` residuals about the coefficients `start`, measured in `unit`."""
        return replace(
            self,
            coefficients=start + unit * self.coefficients,
            errors=unit * self.errors,
            log_likelihood=self.log_likelihood - count * np.log(unit),
            auxiliary={**self.auxiliary, "sigma": unit * self.auxiliary["sigma"]},
        )


class Whitened:
    """Uncorrelated columns of mean square 1 that span a design, so its units and origins do not matter.

    If the design's first column is constant, so is the first of these.
    """

    def __init__(self, design: Floats, weights: Floats) -> None:
        if weights.sum() < design.shape[1]:
            raise NoMleError("more columns than rows")
        self._shares = weights / weights.sum()
        factor = triangle([design], self._shares)
        if (np.abs(np.diag(factor)) <= _COLLINEAR * np.linalg.norm(factor, axis=0)).any():
            raise NoMleError("collinear columns")
        self.basis = solve_triangular(factor, np.eye(len(factor)))  # to the design's coefficients
        self.columns = design @ self.basis

    def project(self, values: Floats) -> Floats:
        """Least-squares coefficients."""
        first = (self._shares * values) @ self.columns
        # The columns of an ill-conditioned design are orthogonal only to a few digits.
        return first + (self._shares * (values - self.columns @ first)) @ self.columns

    def standardise(self, y: Floats) -> tuple[Floats, Floats, float]:
        """Least-squares residuals of about unit size, with the design's coefficients and that unit."""
        start = self.project(y)
        residuals = y - self.columns @ start
        unit = float(self._shares @ np.abs(residuals))
        return residuals / unit, self.basis @ start, unit


def standard_errors(basis: Floats, covariance: Floats) -> Floats:
    return np.linalg.norm(basis @ np.linalg.cholesky(covariance), axis=1)


def check_bounded(linear_step: Floats) -> None:
    """Where a likelihood rises for ever, Newton's next step still moves a linear predictor by about 1."""
    if not np.abs(linear_step).max() < 0.1:
        raise NoMleError(UNBOUNDED)
