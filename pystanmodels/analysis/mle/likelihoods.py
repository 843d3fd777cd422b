"""The families for which statsmodels has a model of their own.

Those models take no frequency weights and few offsets, and their optimisers report success on a likelihood
that has no maximum. So their row-wise likelihoods and scores are weighted, maximised and checked here.
"""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats
from scipy.linalg import block_diag
from scipy.optimize import minimize
from statsmodels.discrete.count_model import ZeroInflatedNegativeBinomialP, ZeroInflatedPoisson
from statsmodels.discrete.truncated_model import TruncatedLFNegativeBinomialP, TruncatedLFPoisson
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.miscmodels.tmodel import TLinearModel
from statsmodels.othermod.betareg import BetaModel
from statsmodels.tools.numdiff import approx_fprime

from pystanmodels.analysis.mle import glm
from pystanmodels.analysis.mle.estimate import (
    NO_CONVERGENCE,
    UNBOUNDED,
    Estimate,
    NoMleError,
    Whitened,
    check_bounded,
    standard_errors,
)
from pystanmodels.arrays import Floats
from pystanmodels.geometry.observations import Observations
from pystanmodels.geometry.separation import separating_direction

_LATENT = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
_LARGEST_LOG = 12  # of a dispersion. Beyond it, the family is its limit, such as the Poisson
_FLAT = 0.01  # the curvature below which the data say nothing of a dispersion's log


class _Part(Whitened):
    """A linear predictor. Its offset is a last column, whose coefficient stays at 1."""

    def __init__(self, rows: Observations, predictor: int = 0) -> None:
        arrays = rows.predictors[predictor]
        super().__init__(arrays.design, rows.weights)
        self.offset = arrays.offset
        self.exog = np.column_stack([self.columns, self.offset])

    def level(self, linear: Any) -> Floats:
        """The coefficients that come closest to a linear predictor."""
        return self.project(linear - self.offset)


def _maximise(
    model: Any, weights: Floats, start: Floats, *, ones: Sequence[int] = (), positive: int = 0
) -> tuple[Floats, Floats, Floats, float]:
    """The parameters, their covariance, Newton's next step and the log likelihood.

    The model also has a 1 before each of the positions `ones`. The last `positive` parameters are logs here.
    """
    count, total = len(start), weights.sum()
    is_log = np.arange(count) >= count - positive
    is_free = np.insert(np.ones(count, dtype=bool), list(ones), False)

    def parameters(point: Floats) -> Floats:
        return np.insert(np.where(is_log, np.exp(point), point), list(ones), 1)

    def loss(point: Floats) -> float:
        value = -weights @ model.loglikeobs(parameters(point)) / total
        return value if np.isfinite(value) else 1e10

    def slope(point: Floats) -> Floats:
        score = (weights @ model.score_obs(parameters(point)))[is_free]
        return np.nan_to_num(-score * np.where(is_log, np.exp(point), 1) / total)

    bounds = [(-_LARGEST_LOG, _LARGEST_LOG) if own else (None, None) for own in is_log]
    options = {"ftol": 1e-13, "gtol": 1e-8, "maxiter": 500, "maxcor": 30}
    best = minimize(loss, start, jac=slope, method="L-BFGS-B", bounds=bounds, options=options)
    curvature = total * approx_fprime(best.x, slope, epsilon=2e-3, centered=True).reshape(count, count)
    inside = ~is_log | ((np.diag(curvature) > _FLAT) & (np.abs(best.x) < _LARGEST_LOG))
    kept = np.ix_(inside, inside)
    information, covariance = (curvature + curvature.T)[kept] / 2, np.zeros((count, count))
    if not np.linalg.eigvalsh(information)[0] > min(1e-7 * total, _FLAT):
        raise NoMleError(UNBOUNDED)
    covariance[kept] = np.linalg.inv(information)
    score = -total * slope(best.x)
    if not (step := covariance @ score) @ score < 1e-2:
        raise NoMleError(NO_CONVERGENCE)
    return best.x + step, covariance, step, -total * best.fun


def _fit(
    model: Any, weights: Floats, parts: dict[_Part, Floats], extra: Sequence[float] = (), *, logs: bool = True
) -> tuple[Estimate, Floats]:
    """From each part's start and that of the `extra` parameters, which are returned too, as logs."""
    ends = np.cumsum([len(start) for start in parts.values()]).tolist()
    start = np.concatenate([*parts.values(), extra])
    point, covariance, step, height = _maximise(model, weights, start, ones=ends, positive=len(extra) * logs)
    for part, own in zip(parts, np.split(step, ends), strict=False):
        check_bounded(part.columns @ own)
    basis, size = block_diag(*(part.basis for part in parts)), ends[-1]
    errors = standard_errors(basis, covariance[:size, :size])
    return Estimate(coefficients=basis @ point[:size], errors=errors, log_likelihood=height), point[size:]


def student_t(rows: Observations, link: str) -> Estimate:
    part = _Part(rows)
    residuals, start, unit = part.standardise(rows.y - part.offset)
    part.exog[:, -1] = 0
    with contextlib.redirect_stdout(io.StringIO()):  # it prints a line of debugging
        model = TLinearModel(residuals, part.exog)
    found, logs = _fit(model, rows.weights, {part: np.zeros(len(start))}, [np.log(5), 0])
    auxiliary = dict(zip(("nu", "sigma"), np.exp(logs), strict=True))
    return replace(found, auxiliary=auxiliary).rescaled(start, unit, rows.weights.sum())


def beta(rows: Observations, link: str) -> Estimate:
    part, transform = _Part(rows), glm.LINKS[link]()
    # Its default column for the precision has single precision.
    model = BetaModel(rows.y, part.exog, exog_precision=np.ones((len(rows.y), 1)), link=transform)
    found, logs = _fit(model, rows.weights, {part: part.level(transform(rows.y.mean()))}, [1], logs=False)
    return replace(found, auxiliary={"phi": np.exp(logs[0])})


def zero_inflated(rows: Observations, link: str, *, has_shape: bool) -> Estimate:
    if not rows.y.any():
        raise NoMleError(UNBOUNDED)
    counts, zeros = _Part(rows), _Part(rows, 1)
    kind = ZeroInflatedNegativeBinomialP if has_shape else ZeroInflatedPoisson
    typical = np.log(rows.y[rows.y > 0].mean()) + counts.offset - counts.offset.mean()
    starts = {zeros: zeros.level(-1), counts: counts.level(typical)}
    model = kind(rows.y, counts.exog, exog_infl=zeros.exog)
    found, logs = _fit(model, rows.weights, starts, [0] * has_shape)
    first = len(zeros.basis)  # statsmodels has the zero part first
    return replace(
        found,
        coefficients=np.roll(found.coefficients, -first),
        errors=np.roll(found.errors, -first),
        auxiliary=_shape(logs),
    )


def hurdle(rows: Observations, link: str, *, has_shape: bool) -> Estimate:
    """Its likelihood is that of a logistic regression for the zeros times that of the truncated counts."""
    zeros = glm.binomial(replace(rows, predictors=rows.predictors[1:], y=1.0 * (rows.y == 0)), "logit")
    rows = rows.take(rows.y > 0)
    part = _Part(rows)
    # Rates can fall for ever on rows that are all 1, until statsmodels' likelihood is only rounding error.
    if separating_direction(part.columns, 1.0 * (rows.y > 1), np.ones(len(rows.y))) is not None:
        raise NoMleError(UNBOUNDED)
    model = (TruncatedLFNegativeBinomialP if has_shape else TruncatedLFPoisson)(rows.y, part.exog)
    counts, logs = _fit(model, rows.weights, {part: part.level(np.log(rows.y))}, [0] * has_shape)
    if (logs >= _LARGEST_LOG).any():  # the shape runs to 0, and takes the intercept with it
        raise NoMleError(UNBOUNDED)
    return Estimate(
        coefficients=np.append(counts.coefficients, zeros.coefficients),
        errors=np.append(counts.errors, zeros.errors),
        log_likelihood=counts.log_likelihood + zeros.log_likelihood,
        auxiliary=_shape(logs),
    )


def ordinal(rows: Observations, link: str) -> Estimate:
    part, latent = _Part(rows), _LATENT[link]
    slopes, size = part.columns[:, 1:], len(part.basis) - 1
    model = OrderedModel(rows.y, slopes if size else None, offset=part.offset, distr=latent)
    shares = np.cumsum(np.bincount(rows.y.astype(int), rows.weights))[:-1] / rows.weights.sum()
    cuts = latent.ppf(shares) + part.offset.mean()
    start = np.concatenate([np.zeros(size), cuts[:1], np.log(np.diff(cuts))])
    point, covariance, step, height = _maximise(model, rows.weights, start)
    check_bounded(slopes @ step[:size])
    intercept, basis = part.basis[0, 1:] @ point[:size], part.basis[1:, 1:]
    return Estimate(
        coefficients=basis @ point[:size],
        errors=standard_errors(basis, covariance[:size, :size]),
        log_likelihood=height,
        thresholds=model.transform_threshold_params(point)[1:-1] - intercept,
    )


def _shape(log_alphas: Floats) -> dict[str, float]:
    return {"shape": np.exp(-log_alphas[0])} if len(log_alphas) else {}
