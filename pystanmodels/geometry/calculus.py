"""Derivatives by differences, so that no family or prior needs derivative code, and Newton's steps."""

import itertools
from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from pystanmodels.arrays import Floats

# Added to the curvature in the log of a scale, so that a flat stretch gives no enormous steps.
LOG_SCALE_RIDGE = 0.05
_REACH_SDS, _REACH_LOGS = 10, 5


def differences(function: Callable[[Floats], Floats], steps: Floats) -> tuple[Floats, Floats, Floats]:
    """The value, gradient and negative Hessian at a shift of zero.

    `function` takes shifts as (points, inputs) and returns (points, ...).
    """
    size = len(steps)
    axes = np.diag(steps)
    pairs = list(itertools.combinations(range(size), 2))
    shifts = np.array([*axes, *(axes[a] + axes[b] for a, b in pairs)])
    values = function(np.vstack([np.zeros(size), shifts, -shifts]))
    centre, ahead, behind = values[0], values[1 : 1 + len(shifts)], values[1 + len(shifts) :]
    bends = 2 * centre - ahead - behind
    gradient = np.empty((size, *centre.shape))
    curvature = np.empty((size, *gradient.shape))
    for a in range(size):
        gradient[a] = (ahead[a] - behind[a]) / (2 * steps[a])
        curvature[a, a] = bends[a] / steps[a] ** 2
    for bend, (a, b) in zip(bends[size:], pairs, strict=True):
        curvature[a, b] = curvature[b, a] = (bend - bends[a] - bends[b]) / (2 * steps[a] * steps[b])
    return centre, gradient, curvature


def covariance_root(curvature: Floats) -> Floats:
    """L with L L' = inverse(curvature). Directions that curve the wrong way count by their size."""
    curvature = np.nan_to_num(curvature, posinf=0, neginf=0)
    scales = 1 / np.sqrt(np.maximum(np.abs(np.diag(curvature)), 1e-12))
    values, vectors = np.linalg.eigh(curvature * scales * scales[:, None])
    # The symmetric root keeps each z close to one parameter, which suits a diagonal metric later.
    return scales[:, None] * (vectors / np.sqrt(np.maximum(np.abs(values), 1e-12))) @ vectors.T


def step_length(objective: Callable[[float], float], current: float) -> float:
    """The first of 1, 1/2, 1/4, ... that improves the objective, or 0."""
    return next((length for length in 0.5 ** np.arange(30) if objective(length) > current), 0.0)


def climb(function: Callable[[Floats], Floats], start: Floats, *, iterations: int) -> tuple[Floats, Floats]:
    """Newton's method for a few logs of scales: the point reached, and the root of its covariance.

    `function` maps (points, inputs) to (points,).
    """
    point = start
    for _ in range(iterations):
        step, root = _newton_step(function, point)
        if not step.any():
            break
        point = point + step
    return point, root


def spreads_along(function: Callable[[Floats], Floats], point: Floats, root: Floats) -> Floats:
    """The sd of exp(function) along each column of `root`, which is 1 if the curvature tells it all.

    A scale that may be close to 0 has a long tail in its log, which the curvature does not show.
    """
    reach = np.minimum(_REACH_SDS, _REACH_LOGS / np.abs(root).max(axis=0))
    places = np.outer(reach, np.linspace(-1, 1, 2 * _REACH_SDS + 1))
    values = function((point + places[..., None] * root.T[:, None]).reshape(-1, len(point)))
    chances = softmax(np.nan_to_num(values, nan=-np.inf).reshape(places.shape), axis=1)
    return np.sqrt(np.vecdot(chances, (places - np.vecdot(chances, places)[:, None]) ** 2))


def _newton_step(function: Callable[[Floats], Floats], point: Floats) -> tuple[Floats, Floats]:
    value, gradient, curvature = differences(
        lambda shifts: function(point + shifts), np.full(len(point), 1e-3)
    )
    root = covariance_root(curvature + LOG_SCALE_RIDGE * np.eye(len(point)))
    step = root @ (root.T @ np.nan_to_num(gradient))
    if step @ gradient < 1e-3:
        return 0 * step, root
    step /= max(1, np.abs(step).max())
    return step * step_length(lambda length: function(point[None] + length * step)[0], float(value)), root
