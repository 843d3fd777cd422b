"""Simulate from the prior, fit, and test whether the truths' ranks among the draws are uniform."""

import warnings
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import pystanmodels as psm
from pystanmodels.batch import Failure, run_jobs
from pystanmodels.seeds import named_generator

ALPHA = 0.01  # the chance that a whole run of correct models raises any alarm
_THINNING = 10


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The outcome of one scenario."""

    ranks: pd.DataFrame  # a row for each simulation, between 0 and 1
    escalated: int
    warned: int
    errors: list[str]

    @property
    def p_values(self) -> pd.Series:
        """For each quantity, Cramér-von Mises tests of a shift and of a wrong spread."""
        tests = {}
        for name, ranks in self.ranks.items():
            tests[f"{name} shift"] = stats.cramervonmises(ranks.dropna(), "uniform").pvalue
            tests[f"{name} spread"] = stats.cramervonmises(abs(2 * ranks.dropna() - 1), "uniform").pvalue
        return pd.Series(tests)


def calibrate(
    name: str, scenario: Callable[..., Any], simulations: int, *, seed: int, executor: Executor | None = None
) -> Calibration:
    job = partial(_simulate, scenario, name, seed)
    results = run_jobs(job, list(range(simulations)), executor=executor, description=f"Calibrating {name}")
    done = [result for result in results if not isinstance(result, Failure)]
    return Calibration(
        ranks=pd.DataFrame([ranks for ranks, _, _ in done]),
        escalated=sum(escalated for _, escalated, _ in done),
        warned=sum(warned for _, _, warned in done),
        errors=[str(result) for result in results if isinstance(result, Failure)],
    )


def _simulate(
    scenario: Callable[..., Any], name: str, seed: int, number: int
) -> tuple[dict[str, float], bool, bool]:
    rng = named_generator(seed, f"{name} {number}")
    model_of = scenario(number, rng)
    truth = model_of(None).sample_prior(chains=1, draws=1, seed=int(rng.integers(2**31)))
    model = model_of(truth.predict_draws(kind="response", seed=int(rng.integers(2**31)))[0])
    # A fit that warns still counts: leaving it out would bias the ranks.
    with warnings.catch_warnings(action="ignore", category=psm.ConvergenceWarning):
        fit = model.fit(seed=int(rng.integers(2**31)))
    draws, truths = _quantities(fit).iloc[::_THINNING], _quantities(psm.Fit(model, truth.posterior)).iloc[0]
    ranks = ((draws < truths).sum() + rng.random(len(truths))) / (len(draws) + 1)
    return ranks.to_dict(), len(fit.posterior.attempts) > 1, not fit.diagnose().ok


def _quantities(fit: psm.Fit) -> pd.DataFrame:
    """The shared parameters, each term's first effect, and the log likelihood, which no prior can fake."""
    variables = fit.posterior.variables
    labels = [
        label for own in variables for label in own.labels[: 1 if own.role in ("effect", "other") else None]
    ]
    return fit.draws()[labels].assign(log_likelihood=np.sum(fit.log_likelihood(), axis=1))
