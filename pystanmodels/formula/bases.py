"""Transforms that learn from the training rows: summaries, polynomials and splines.

`weights` are frequencies, so a weighted row counts exactly as its repeats would.
"""

from typing import Any

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.formula.limits import MAX_DEGREE, MAX_SPLINE_COLUMNS, check_cells


def mean(x: Floats, weights: Floats) -> float:
    return float(np.average(x, weights=weights))


def variance(x: Floats, weights: Floats, ddof: float = 1) -> float:
    return float(weights @ (x - mean(x, weights)) ** 2 / (weights.sum() - ddof))


def sd(x: Floats, weights: Floats, ddof: float = 1) -> float:
    return float(np.sqrt(variance(x, weights, ddof)))


def quantile(x: Floats, weights: Floats, q: Any) -> Any:
    """The default quantile of R and NumPy."""
    if not np.all((np.asarray(q) >= 0) & (np.asarray(q) <= 1)):
        raise ValueError("a probability must be between 0 and 1")
    order = np.argsort(x)
    counts = np.cumsum(weights[order])
    rank = np.multiply(q, counts[-1] - 1)
    below, above = (x[order[np.searchsorted(counts, side(rank), "right")]] for side in (np.floor, np.ceil))
    return (below + (rank % 1) * (above - below)).tolist()


def learn_scale(x: Floats, weights: Floats, center: Any = True, scale: Any = True) -> list[float]:
    """The centre and the divisor, as R's `scale` chooses them."""
    middle = mean(x, weights) if center is True else float(center)
    if scale is not True:
        return [middle, 1.0 if scale is False else float(scale)]
    if np.ptp(x) == 0:
        raise ValueError("the values are all equal, so they have no scale")
    return [middle, float(np.sqrt(weights @ (x - middle) ** 2 / (weights.sum() - 1)))]


def apply_scale(x: Floats, state: list[float]) -> Floats:
    return (x - state[0]) / state[1]


def learn_polynomial(x: Floats, weights: Floats, degree: float = 1, *, raw: bool = False) -> dict[str, Any]:
    """The three-term recurrence of the polynomials that are orthonormal on these rows, as in R's `poly`."""
    degree = _whole("degree", degree, 1, MAX_DEGREE)
    if raw:
        return {"centers": [0.0] * degree, "norms": [1.0] * degree, "first": 1.0, "raw": True}
    _require_distinct(x, weights, degree + 1)
    first = float(weights.sum() ** -0.5)
    centers, norms = [], [0.0]
    previous, current = np.zeros(len(x)), np.full(len(x), first)
    for _ in range(degree):
        centers.append(mean(x, weights * current**2))
        following = (x - centers[-1]) * current - norms[-1] * previous
        norms.append(float(np.sqrt(weights @ following**2)))
        previous, current = current, following / norms[-1]
    return {"centers": centers, "norms": norms[1:], "first": first, "raw": False}


def apply_polynomial(x: Floats, state: dict[str, Any]) -> Floats:
    check_cells(len(x), len(state["norms"]))
    basis = np.empty((len(x), len(state["norms"])), order="F")
    carried, current = np.zeros(len(x)), np.full(len(x), state["first"])
    for column, center, norm in zip(basis.T, state["centers"], state["norms"], strict=True):
        column[:] = ((x - center) * current - carried) / norm
        if not state["raw"]:
            carried = norm * current
        current = column
    return basis


def learn_b_spline(
    x: Floats, weights: Floats, df: float | None = None, knots: Any = None, degree: float = 3
) -> dict[str, Any]:
    """The knots of R's `bs`."""
    degree = _whole("degree", degree, 1, MAX_DEGREE)
    return {"knots": _knots(x, weights, df, knots, fewest=degree), "degree": degree, "natural": False}


def learn_natural_spline(
    x: Floats, weights: Floats, df: float | None = None, knots: Any = None
) -> dict[str, Any]:
    """The knots of R's `ns`."""
    return {"knots": _knots(x, weights, df, knots, fewest=1), "degree": 3, "natural": True}


def apply_spline(x: Floats, state: dict[str, Any]) -> Floats:
    """A spline basis with no intercept. Beyond the outer knots it goes on in a straight line."""
    from scipy.interpolate import BSpline

    degree = _whole("degree", state["degree"], 1, MAX_DEGREE)
    _whole("the number of knots", len(state["knots"]), 2, MAX_SPLINE_COLUMNS + 1)
    low, high = state["knots"][0], state["knots"][-1]
    knots = np.pad((np.array(state["knots"]) - low) / (high - low), degree, mode="edge")
    coefficients = np.eye(len(knots) - degree - 1)[:, 1:]
    if state["natural"]:
        curvature_at_ends = BSpline(knots, coefficients, degree)([0, 1], nu=2)
        coefficients = coefficients @ np.linalg.qr(curvature_at_ends.T, mode="complete").Q[:, 2:]
    check_cells(len(x), coefficients.shape[1])
    spline = BSpline(knots, coefficients, degree)
    position = (x - low) / (high - low)
    nearest = position.clip(0, 1)
    basis, outside = spline(nearest), position != nearest
    basis[outside] += (position - nearest)[outside, None] * spline(nearest[outside], nu=1)
    return basis


def _knots(x: Floats, weights: Floats, df: float | None, knots: Any, *, fewest: int) -> list[float]:
    """The outer knots with the inner ones between; with no inner knot the basis has `fewest` columns."""
    if df is not None and knots is not None:
        raise ValueError("give df or knots, not both")
    given = np.array([] if knots is None else knots, dtype=float).ravel()
    columns = _whole("df", fewest + len(given) if df is None else df, fewest, MAX_SPLINE_COLUMNS)
    _require_distinct(x, weights, columns + 1)
    chosen = quantile(x, weights, np.linspace(0, 1, columns - fewest + 2))
    if knots is not None:
        chosen[1:-1] = np.sort(given).tolist()
    if not np.all(np.diff(chosen) > 0):
        raise ValueError(
            f"its knots {chosen[1:-1]} must differ and lie strictly between {chosen[0]:g} and "
            f"{chosen[-1]:g}; lower df, or choose knots=[...]"
        )
    return chosen


def _whole(name: str, value: Any, lowest: int, highest: int) -> int:
    if np.ndim(value) or not lowest <= value <= highest or value % 1:
        raise ValueError(f"{name} must be one whole number from {lowest} to {highest}")
    return int(value)


def _require_distinct(x: Floats, weights: Floats, needed: int) -> None:
    if (found := len(np.unique(x[weights > 0]))) < needed:
        raise ValueError(
            f"it needs {needed} distinct values and the table has {found}; ask for fewer columns"
        )
