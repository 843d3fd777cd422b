"""Comparisons whose tolerance is the Monte Carlo error."""

import numpy as np

from pystanmodels.analysis.convergence import ess_mean

SIGMAS = 4.5  # the tests make some hundreds of such comparisons


def mean_and_error(values):
    """Of draws of shape (chain, draw, quantity)."""
    return values.mean(axis=(0, 1)), values.std(axis=(0, 1)) / np.sqrt(ess_mean(values))


def moments(values):
    """The quantities, then their squared deviations."""
    return np.concatenate([values, (values - values.mean(axis=(0, 1))) ** 2], axis=-1)


def draws_of(fit, labels):
    return fit.draws()[labels].to_numpy().reshape(*fit.posterior.values.shape[:2], -1)


def assert_exact(values, means, sds):
    found, error = mean_and_error(moments(values))
    np.testing.assert_array_less(np.abs(found - np.append(means, np.square(sds))), SIGMAS * error)


def assert_same(first, second):
    (one, one_error), (other, other_error) = (mean_and_error(moments(values)) for values in (first, second))
    np.testing.assert_array_less(np.abs(one - other), SIGMAS * np.hypot(one_error, other_error))


def grid_moments(log_density, *axes):
    """The means and sds of a density on a grid."""
    points = np.meshgrid(*axes, indexing="ij")
    weights = log_density(*points)
    weights = np.exp(weights - weights.max()) * np.prod(
        np.meshgrid(*map(np.gradient, axes), indexing="ij"), axis=0
    )
    means = [np.average(own, weights=weights) for own in points]
    return means, [
        np.sqrt(np.average((own - mean) ** 2, weights=weights))
        for own, mean in zip(points, means, strict=True)
    ]
