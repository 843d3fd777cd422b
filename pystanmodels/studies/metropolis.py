"""Two Metropolis samplers, to compare with NUTS. Each moves all its chains at once and returns a `Fit`.

They are here to be studied, so one that fails to mix does not warn or run again: `fit.diagnose()` says so.
"""

import time

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.errors import ModelError
from pystanmodels.models.regression import Regression
from pystanmodels.posterior import Attempt, Posterior
from pystanmodels.progress import Progress
from pystanmodels.results.fit import Fit
from pystanmodels.seeds import choose_seed
from pystanmodels.studies.target import Target


def random_walk(
    model: Regression,
    starts: Floats,
    root: Floats,
    *,
    iterations: int,
    discard: int,
    acceptance: float | None = None,
    seed: int | None = None,
) -> Fit:
    """Random-walk Metropolis: propose a normal step in all the coefficients, and take it or stay.

    Parameters
    ----------
    model
        A regression whose only parameters are coefficients, with priors that you gave.
    starts
        (chains, coefficients).
    root
        The steps have the covariance `root @ root.T`.
    iterations, discard
        Each chain's length, and how many of its first draws to leave out.
    acceptance
        If given, each chain rescales its steps toward this rate, during the discarded iterations only.
    """
    began, target, seed = time.perf_counter(), Target(model), choose_seed(seed)
    rng, points = np.random.default_rng(seed), _checked(starts, target, iterations, discard)
    current, log_scales = target.log_density(points), np.zeros(points.shape[1])
    path = np.empty((iterations, *points.shape))
    with Progress("Random-walk Metropolis", total=iterations) as progress:
        for iteration in range(iterations):
            proposals = points + np.exp(log_scales) * (root @ rng.standard_normal(points.shape))
            proposed = target.log_density(proposals)
            accepted = _accept(proposed - current, rng)
            path[iteration] = points = np.where(accepted, proposals, points)
            current = np.where(accepted, proposed, current)
            if acceptance is not None and iteration < discard:
                log_scales += _gain(iteration, discard) * (accepted - acceptance)
            progress.advance()
    return _as_fit(model, path[discard:], "Random-walk Metropolis", seed, began)


def within_gibbs(
    model: Regression,
    starts: Floats,
    *,
    iterations: int = 10_000,
    adapt: int = 1_000,
    discard: int = 5_000,
    acceptance: float = 0.44,
    seed: int | None = None,
) -> Fit:
    """Adaptive Metropolis within Gibbs: each coefficient in turn takes or refuses a normal step of its own.

    Each step's size is tuned toward the rate `acceptance` during the first `adapt` iterations.
    The other arguments are those of `random_walk`.
    """
    began, target, seed = time.perf_counter(), Target(model), choose_seed(seed)
    rng, points = np.random.default_rng(seed), _checked(starts, target, iterations, discard)
    if adapt > discard:
        raise ModelError(f"Draws made while the steps adapt are not valid. Raise discard to {adapt}.")
    # Coefficients that share no row can take their turns at the same time, each with its own verdict.
    turns = [(members, 1.0 * target.reach[members]) for members in target.independent_sets()]
    likelihoods, log_scales = target.log_likelihoods(points), np.zeros(points.shape)
    path = np.empty((iterations, *points.shape))
    with Progress("Metropolis within Gibbs", total=iterations) as progress:
        for iteration in range(iterations):
            moved = points + np.exp(log_scales) * rng.standard_normal(points.shape)
            prior_changes = target.log_priors(moved) - target.log_priors(points)
            for members, reach in turns:
                proposals = points.copy()
                proposals[members] = moved[members]
                proposed = target.log_likelihoods(proposals)
                accepted = _accept(reach @ (proposed - likelihoods) + prior_changes[members], rng)
                points[members] = np.where(accepted, moved[members], points[members])
                likelihoods = np.where(reach.T @ accepted, proposed, likelihoods)
                if iteration < adapt:
                    log_scales[members] += _gain(iteration, adapt) * (accepted - acceptance)
            path[iteration] = points
            progress.advance()
    return _as_fit(model, path[discard:], "Metropolis within Gibbs", seed, began)


def _accept(log_ratios: Floats, rng: np.random.Generator) -> Floats:
    # Minus an exponential draw is the log of a uniform one.
    return -rng.standard_exponential(log_ratios.shape) < log_ratios


def _gain(iteration: int, last: int) -> float:
    """Large while a chain travels from its start, and near zero by the end, so that the scale settles."""
    return 0.3 * (1 - iteration / last) ** 2


def _checked(starts: Floats, target: Target, iterations: int, discard: int) -> Floats:
    points = np.array(starts, dtype=float).T
    if points.ndim != 2 or len(points) != len(target.labels) or not np.isfinite(points).all():
        raise ModelError(f"starts needs a row of {len(target.labels)} finite numbers for each chain.")
    if not 0 <= discard < iterations:
        raise ModelError(f"discard must be from 0 to below the {iterations:,} iterations, but is {discard}.")
    return points


def _as_fit(model: Regression, path: Floats, method: str, seed: int, began: float) -> Fit:
    values = np.ascontiguousarray(path.transpose(2, 0, 1))
    posterior = Posterior(
        variables=model.layout.variables(horseshoe=False),
        values=values,
        unconstrained=values,
        method=method,
        seed=seed,
        attempts=(Attempt(options={}, seconds=time.perf_counter() - began, problems=()),),
    )
    return Fit(model, posterior)
