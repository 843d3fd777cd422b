"""The centre and the shape of a regression's posterior, by Newton's method.

The result only chooses the sampler's coordinates. An error in it costs time, never accuracy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.geometry.calculus import LOG_SCALE_RIDGE, covariance_root, step_length
from pystanmodels.geometry.likelihood import Likelihood

_WIDE = 0.7
_SKEWED = 0.35
_AVERAGING_ROUNDS = 4


@dataclass(frozen=True, kw_only=True)
class Penalty:
    """Independent log priors on theta = transform @ point."""

    densities: Sequence[Callable[[Floats], Floats]]
    steps: Floats  # a small change in each theta
    transform: Floats
    log_scales: int  # how many of the last theta are logs of scales

    def value(self, point: Floats) -> Floats:
        """From (..., parameters) to (...)."""
        thetas = np.moveaxis(point @ self.transform.T, -1, 0)
        return np.sum([density(theta) for density, theta in zip(self.densities, thetas, strict=True)], axis=0)

    def slopes(self, point: Floats) -> tuple[float, Floats, Floats]:
        """The value, the gradient, and the negative Hessian where it is positive."""
        thetas = (self.transform @ point)[:, None] + self.steps[:, None] * [-1, 0, 1]
        behind, centre, ahead = np.transpose(
            [f(theta) for f, theta in zip(self.densities, thetas, strict=True)]
        )
        curvature = np.maximum(2 * centre - ahead - behind, 0) / self.steps**2
        curvature[len(curvature) - self.log_scales :] += LOG_SCALE_RIDGE
        gradient = (ahead - behind) / (2 * self.steps)
        return centre.sum(), gradient @ self.transform, self.transform.T * curvature @ self.transform


def find_centre(
    likelihood: Likelihood, penalty: Penalty, start: Floats, offsets: Sequence[Floats]
) -> tuple[Floats, Floats, bool]:
    """The centre of a model without groups, the root of its covariance, and whether it is wide.

    The centre is the mode, unless a linear predictor is very uncertain. The curvature at the mode then says
    little about the rest, so the likelihood is averaged over that uncertainty, as in variational Bayes.
    """
    point, root = _find_mode(likelihood, penalty, start, offsets, {})
    is_wide = False
    for _ in range(_AVERAGING_ROUNDS):
        if not (spreads := _wide_spreads(likelihood, root, _WIDE)):
            break
        is_wide = True
        moved, moved_root = _find_mode(likelihood, penalty, point, offsets, spreads)
        if not np.isfinite(likelihood.value(moved, offsets, spreads)):
            break
        point, root = moved, moved_root
    return point, root, is_wide or _may_vanish(likelihood, root)


def _may_vanish(likelihood: Likelihood, root: Floats) -> bool:
    """Whether a zero part or a dispersion is so uncertain that it has a long tail and a steep side."""
    auxiliary_sds = np.linalg.norm(likelihood.split(root)[-1], axis=1)
    return 1 in _wide_spreads(likelihood, root, _SKEWED) or bool((auxiliary_sds > _SKEWED).any())


def _wide_spreads(likelihood: Likelihood, root: Floats, limit: float) -> dict[int, Floats]:
    """The sd of each linear predictor on each row, for the predictors where it passes `limit` units."""
    spreads = {}
    for predictor, (design, own) in enumerate(zip(likelihood.designs, likelihood.split(root), strict=False)):
        some = design[:: 1 + len(design) // 1000]
        if np.mean(np.sum((some @ own) ** 2, axis=1)) > (limit * likelihood.units[predictor]) ** 2:
            spreads[predictor] = np.linalg.norm(design @ own, axis=1)
    return spreads


def _find_mode(
    likelihood: Likelihood,
    penalty: Penalty,
    start: Floats,
    offsets: Sequence[Floats],
    spreads: dict[int, Floats],
) -> tuple[Floats, Floats]:
    point = start
    for _ in range(100):
        slopes = likelihood.slopes(point, offsets, spreads)
        value, gradient, curvature = penalty.slopes(point)
        root = covariance_root(slopes.curvature + curvature)
        whitened = root.T @ np.nan_to_num(slopes.gradient + gradient)
        if whitened @ whitened < 1e-4:
            break
        step = root @ whitened

        def objective(length: float, point: Floats = point, step: Floats = step) -> float:
            moved = point + length * step
            return likelihood.value(moved, offsets, spreads) + float(penalty.value(moved))

        if not (length := step_length(objective, slopes.value + value)):
            break
        point = point + length * step
    return point, root
