"""Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry, 2024), for many rows."""

import math

import numpy as np
from scipy.special import exprel

from pystanmodels.analysis.diagnostics import MAX_PARETO_K
from pystanmodels.arrays import Floats

_SHORTEST_TAIL = 5
_FLAT = 1e-9  # log ratios that differ by less are equal weights, whatever their shape
_LARGEST = 1e300


def pareto_limit(draws: int) -> float:
    """The largest Pareto k at which this many draws give a reliable estimate."""
    return min(1 - 1 / math.log10(max(draws, 2)), MAX_PARETO_K)


def smooth_weights(log_ratios: Floats, efficiency: float = 1.0) -> tuple[Floats, Floats]:
    """Normalised log weights as (rows, draws), and each row's Pareto k.

    `efficiency` is the effective sample size per draw. k is 0 where the largest ratios are all equal, and
    infinite where no tail can be fitted: too few draws have any weight.
    """
    order = np.argsort(log_ratios, axis=1)
    smoothed, pareto_k = smooth_sorted(np.take_along_axis(log_ratios, order, axis=1), efficiency)
    log_weights = np.empty_like(smoothed)
    np.put_along_axis(log_weights, order, smoothed, axis=1)
    return log_weights, pareto_k


def smooth_sorted(ordered: Floats, efficiency: float = 1.0) -> tuple[Floats, Floats]:
    """`smooth_weights` for ratios that rise along each row."""
    draws = ordered.shape[1]
    length = int(3 * math.sqrt(draws / efficiency) if draws * efficiency > 225 else draws / 5)
    pareto_k = np.full(len(ordered), np.inf)
    with np.errstate(all="ignore"):
        # Where the largest ratio is infinite, the draws that have it share all the weight.
        log_weights = np.fmin(ordered - ordered[:, -1:], 0)
        if length >= _SHORTEST_TAIL:
            cutoff, tail = log_weights[:, -length - 1, None], log_weights[:, -length:]
            shape, scale = _fit_pareto(np.exp(tail) * -np.expm1(cutoff - tail))
            is_usable = np.isfinite(ordered[:, [-length - 1, -1]]).all(axis=1)
            is_flat = is_usable & (cutoff[:, 0] > -_FLAT)
            fitted = is_usable & ~is_flat & np.isfinite(shape) & (scale > 0)
            depths = -np.log1p(-(np.arange(length) + 0.5) / length)
            quantiles = np.exp(cutoff) + scale[:, None] * depths * exprel(shape[:, None] * depths)
            tail[fitted] = np.minimum(np.log(quantiles[fitted]), 0)
            pareto_k[fitted], pareto_k[is_flat] = shape[fitted], 0
    log_weights -= log_sum_exp(log_weights)[:, None]
    return log_weights, pareto_k


def log_sum_exp(values: Floats) -> Floats:
    """Along each row. Several times as fast as SciPy's."""
    largest = np.clip(values.max(axis=1), -_LARGEST, _LARGEST)
    shifted = values - largest[:, None]
    with np.errstate(divide="ignore"):
        return largest + np.log(np.exp(shifted, out=shifted).sum(axis=1))


def _fit_pareto(excesses: Floats) -> tuple[Floats, Floats]:
    """The shape and scale of a generalised Pareto for each rising row, by Zhang and Stephens (2009)."""
    count = excesses.shape[1]
    points = 30 + math.isqrt(count)
    quartile = excesses[:, int(count / 4 + 0.5) - 1, None]
    # Candidates for shape / scale, and the profile likelihood of each.
    grid = (np.sqrt(points / (np.arange(points) + 0.5)) - 1) / (3 * quartile) - 1 / excesses[:, -1:]
    terms = grid[:, :, None] * excesses[:, None, :]
    shapes = np.log1p(terms, out=terms).mean(axis=2)
    profile = count * (np.log(grid / shapes) - shapes - 1)
    profile[np.isnan(profile)] = -np.inf  # a candidate of exactly zero
    ratio = np.vecdot(grid, np.exp(profile - log_sum_exp(profile)[:, None]))
    shape = np.log1p(ratio[:, None] * excesses).mean(axis=1)
    # The paper's weak prior, worth ten draws at 0.5, steadies short tails.
    return (count * shape + 5) / (count + 10), shape / ratio
