"""The whitening of a linear regression, whose coefficients are close to normal at every sigma."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.geometry.calculus import climb, covariance_root
from pystanmodels.geometry.mode import Penalty


@dataclass(frozen=True, kw_only=True)
class GaussianMode:
    """The coefficients' mode and root at the `reference` sigma, and sigma's own with them summed out."""

    point: Floats
    root: Floats
    reference: float
    share: Floats  # the data's share of the precision along each column of `root`
    pull: Floats  # the likelihood's gradient along each
    log_sigma: float
    sigma_root: Floats


def whiten_gaussian(
    design: Floats,
    y: Floats,
    weights: Floats,
    *,
    penalty: Penalty,
    log_sigma_density: Callable[[Floats], Floats],
    start: Floats,
) -> GaussianMode:
    """`start` has the coefficients, then log(sigma)."""
    point, log_sigma = start[:-1], start[-1]
    products = design.T * weights @ design
    for _ in range(50):
        reference = np.exp(log_sigma)
        _, gradient, curvature = penalty.slopes(point)
        root = covariance_root(products / reference**2 + curvature)
        step = root.T @ ((weights * (y - design @ point)) @ design / reference**2 + gradient)
        point = point + root @ step
        shares, axes = np.linalg.eigh(root.T @ products @ root / reference**2)
        root, share = root @ axes, np.clip(shares, 0, 1)
        residuals = (y - design @ point) / reference
        pull = (weights * residuals) @ design @ root / reference
        marginal = _sigma_marginal(
            reference, share, pull, weights @ residuals**2, weights.sum(), log_sigma_density
        )
        [moved], sigma_root = climb(marginal, np.array([log_sigma]), iterations=20)
        distance, log_sigma = step @ step + ((moved - log_sigma) / sigma_root[0, 0]) ** 2, moved
        if distance < 0.1:
            break
    return GaussianMode(
        point=point,
        root=root,
        reference=reference,
        share=share,
        pull=pull,
        log_sigma=log_sigma,
        sigma_root=sigma_root,
    )


def _sigma_marginal(
    reference: float,
    share: Floats,
    pull: Floats,
    squares: float,
    count: float,
    prior: Callable[[Floats], Floats],
) -> Callable[[Floats], Floats]:
    """The log posterior of log(sigma), from (points, 1) to (points,)."""

    def marginal(points: Floats) -> Floats:
        information = (reference / np.exp(points)) ** 2
        precision = 1 - share + information * share
        regained = (((information - 1) * pull) ** 2 / precision - np.log(precision)).sum(axis=1)
        return (regained - information[:, 0] * squares) / 2 - count * points[:, 0] + prior(points[:, 0])

    return marginal
