"""How much the priors matter: by reweighting the draws, or by refitting."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from pystanmodels.analysis.importance import pareto_limit, smooth_weights
from pystanmodels.analysis.prediction import total_log_likelihood
from pystanmodels.analysis.refitting import Refit, refuse_prior_draws
from pystanmodels.arrays import Floats
from pystanmodels.batch import Failure, run_jobs
from pystanmodels.contracts import Model
from pystanmodels.errors import ModelError
from pystanmodels.posterior import Posterior

_POWERS = np.array([0.99, 1.01])
_THRESHOLD = 0.05
_MEANINGS = {
    "prior-data conflict": "the prior and the data pull the parameter in different directions. Check that "
    "the prior suits the parameter's scale, and see what another one changes with prior_sweep().",
    "strong prior or weak likelihood": "the prior decides the parameter, and the data say little about it.",
    "unreliable": "a few draws take nearly all the importance weight (high Pareto k). Use prior_sweep().",
}


def power_scaling(model: Model, posterior: Posterior) -> pd.DataFrame:
    """By parameter: its sensitivity to the `prior` and to the `likelihood`, and a `diagnosis`.

    Each is the cumulative Jensen-Shannon distance that the posterior moves, per doubling of the power to
    which that part is raised (Kallioinen, Paananen, Bürkner and Vehtari, 2024). From 0.05 it counts as
    sensitive. The distribution of the group effects is not scaled, only the priors of its parameters.
    `attrs` has the largest `pareto_k`, and `notes` that explain each diagnosis.
    """
    refuse_prior_draws(posterior, "prior_sensitivity()")
    parts = np.array([model.log_prior(posterior), total_log_likelihood(model, posterior)])
    ratios = (parts[:, None] * (_POWERS[:, None] - 1)).reshape(-1, parts.shape[1])
    log_weights, pareto_k = smooth_weights(ratios)
    weights = np.exp(log_weights).reshape(len(parts), len(_POWERS), -1)
    shown = np.flatnonzero(posterior.roles != "effect")
    table = pd.DataFrame(
        [
            (_distance(posterior.flat[:, own], weights) / np.abs(np.log2(_POWERS))).mean(axis=1)
            for own in shown
        ],
        index=[posterior.labels[own] for own in shown],
        columns=["prior", "likelihood"],
    )
    conflict, strong_prior, unreliable = _MEANINGS
    by_prior, by_likelihood = (table >= _THRESHOLD).to_numpy().T
    is_unreliable = np.full(len(table), pareto_k.max() > pareto_limit(parts.shape[1]))
    table["diagnosis"] = np.select(
        [is_unreliable, by_prior & by_likelihood, by_prior], [unreliable, conflict, strong_prior], ""
    )
    found = set(table["diagnosis"])
    notes = tuple(f"{name.capitalize()}: {meaning}" for name, meaning in _MEANINGS.items() if name in found)
    table.attrs = {"pareto_k": float(pareto_k.max()), "notes": notes}
    return table


def _distance(draws: Floats, weights: Floats) -> Floats:
    """Between the draws as they are and as weighted: the larger of that from below and that from above."""
    order = np.argsort(draws)
    widths = np.diff(draws[order])
    plain = np.arange(1, len(draws)) / len(draws)
    weighted = np.cumsum(weights[..., order], axis=-1)[..., :-1].clip(0, 1)
    squares = []
    for p, q in ((plain, weighted), (1 - plain, 1 - weighted)):
        divergence = (rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2)) @ widths / np.log(2)
        squares.append(divergence / np.maximum((p + q) @ widths, 1e-300))
    return np.sqrt(np.max(squares, axis=0).clip(0))


@dataclass(frozen=True, repr=False)
class PriorSweep:
    """One model under several sets of priors.

    Attributes
    ----------
    fits
        Each set's `Fit`, by its name.
    failures
        Why a set has no fit, by its name.
    """

    fits: dict[Any, Any]
    failures: dict[Any, Failure]

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """A row for each `prior` and `parameter`: the fit's summary, and whether it is `ok` by its checks."""
        tables = []
        for name, fit in self.fits.items():
            table = fit.summary(prob).reset_index(names="parameter").assign(ok=fit.checks.ok)
            table.insert(0, "prior", [name] * len(table))
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    def __repr__(self) -> str:
        means = pd.DataFrame({str(name): fit.summary()["mean"] for name, fit in self.fits.items()})
        doubts = [f"{name}: FAILED its checks." for name, fit in self.fits.items() if not fit.checks.ok]
        failures = [f"{name}: no fit. {failure}" for name, failure in self.failures.items()]
        table = means.to_string(float_format="{:.4g}".format)
        return "\n".join(["Posterior means under each set of priors", table, *doubts, *failures])


def prior_sweep(
    model: Model,
    posterior: Posterior,
    priors: Mapping[Any, Mapping[str, Any]],
    *,
    executor: Executor | None = None,
) -> PriorSweep:
    """Refit under each named set of priors, which go on top of those that the model was given."""
    refuse_prior_draws(posterior, "prior_sweep()")
    if not (
        isinstance(priors, Mapping) and priors and all(isinstance(own, Mapping) for own in priors.values())
    ):
        raise ModelError(
            'prior_sweep() needs sets of priors by name, such as {"tight": {"*": Normal(0, 1)}, '
            '"wide": {"*": Normal(0, 10)}}.'
        )
    models = [model.with_priors(own) for own in priors.values()]
    results = run_jobs(
        Refit.like(posterior, executor),
        models,
        executor=executor,
        description="Prior sweep",
        names=list(priors),
    )
    by_name = dict(zip(priors, results, strict=True))
    failures = {name: result for name, result in by_name.items() if isinstance(result, Failure)}
    if len(failures) == len(by_name):
        raise next(iter(failures.values())).error
    return PriorSweep({name: fit for name, fit in by_name.items() if name not in failures}, failures)
