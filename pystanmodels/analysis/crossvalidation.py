"""Predictive accuracy on rows left out: by importance sampling, or by refitting."""

from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pystanmodels.analysis.blocks import map_blocks
from pystanmodels.analysis.convergence import ess_mean
from pystanmodels.analysis.diagnostics import diagnose
from pystanmodels.analysis.elpd import Elpd
from pystanmodels.analysis.folds import Fold, column_codes, split_groups, split_rows
from pystanmodels.analysis.importance import log_sum_exp, pareto_limit, smooth_sorted
from pystanmodels.analysis.refitting import Refit, refuse_prior_draws
from pystanmodels.arrays import Floats
from pystanmodels.batch import Failure, run_jobs
from pystanmodels.contracts import Cases, Model, RowDistribution
from pystanmodels.errors import ModelError
from pystanmodels.posterior import Posterior

_FAILED_FIT = "The fit failed its checks, so the estimate cannot be trusted. See diagnose()."


def loo(model: Model, posterior: Posterior) -> Elpd:
    """Leave out one observation at a time, by reweighting the draws (Vehtari, Gelman and Gabry, 2017)."""
    refuse_prior_draws(posterior, "loo()")
    cases = model.cases(posterior, response=True)
    observed, efficiency = cases.require_observed(), _efficiency(posterior)

    def leave_out(rows: slice, distribution: RowDistribution) -> Floats:
        # Only sums over the draws are needed, so their order can go.
        ratios = np.negative(distribution.log_density(observed[rows]), order="C")
        ratios.sort(axis=1)
        log_weights, pareto_k = smooth_sorted(ratios, efficiency)
        elpd, seen = log_sum_exp(log_weights - ratios), _log_mean_exp(-ratios)
        return np.column_stack([elpd, seen - elpd, pareto_k])

    values = np.concatenate(list(map_blocks(cases, leave_out)))
    values[cases.weights == 0] = np.nan
    table = pd.DataFrame(values, index=cases.index, columns=["elpd", "p", "pareto_k"])
    return Elpd(
        method="leave-one-out (PSIS)",
        pointwise=table.assign(weight=cases.weights),
        response=model.response,
        observed=observed,
        k_limit=pareto_limit(cases.draws),
        problems=() if diagnose(posterior).ok else (_FAILED_FIT,),
    )


def kfold(
    model: Model,
    posterior: Posterior,
    folds: int = 10,
    *,
    stratify: Any = None,
    group: Any = None,
    executor: Executor | None = None,
    seed: int,
) -> Elpd:
    """Refit without each fold. `stratify` and `group` are a column's name, or a value for each row."""
    refuse_prior_draws(posterior, "kfold()")
    if stratify is not None and group is not None:
        raise ModelError("kfold() takes stratify or group, but not both. Leave one out.")
    cases, rng = model.cases(posterior, response=True), np.random.default_rng(seed)
    weights, groups = cases.weights, None
    model.with_weights(weights)  # a model that cannot leave rows out says so here, and not in every job
    if group is not None:
        groups = column_codes(model.data, group, "group")
        parts = split_groups(weights, folds, groups, rng)
    else:
        strata = (
            np.zeros_like(weights) if stratify is None else column_codes(model.data, stratify, "stratify")
        )
        parts = split_rows(weights, folds, strata, rng)
    job = partial(_predict_fold, model, weights, Refit.like(posterior, executor))
    results = run_jobs(job, parts, executor=executor, description="Cross-validation folds")
    totals, failed = np.zeros(len(weights)), 0
    for number, (part, result) in enumerate(zip(parts, results, strict=True), 1):
        if isinstance(result, Failure):
            raise type(result.error)(f"The fit without fold {number} of {len(parts)} failed: {result}")
        totals[part.rows] += part.counts * result[0]
        failed += not result[1]
    elpd = totals / np.where(weights > 0, weights, np.nan)
    problem = f"{failed} of the {len(parts)} refits failed their checks, so the estimate cannot be trusted."
    return Elpd(
        method=f"{len(parts)}-fold cross-validation" + " of whole groups" * (groups is not None),
        pointwise=pd.DataFrame(
            {"elpd": elpd, "p": _log_predictive(cases) - elpd, "weight": weights}, index=cases.index
        ),
        response=model.response,
        observed=cases.require_observed(),
        groups=groups,
        folds=tuple(parts),
        problems=(problem,) if failed else (),
    )


def _predict_fold(model: Model, weights: Floats, refit: Refit, fold: Fold) -> tuple[Floats, bool]:
    """The log predictive density of the fold's rows, and whether the refit passed its checks."""
    kept = weights.astype(float)
    kept[fold.rows] -= fold.counts
    fit = refit(model.with_weights(kept))
    cases = model.cases(fit.posterior, model.data.iloc[fold.rows], response=True)
    return _log_predictive(cases), fit.checks.ok


def _log_predictive(cases: Cases) -> Floats:
    observed = cases.require_observed()
    return np.concatenate(
        list(map_blocks(cases, lambda rows, own: _log_mean_exp(own.log_density(observed[rows]))))
    )


def _log_mean_exp(values: Floats) -> Floats:
    return log_sum_exp(values) - np.log(values.shape[1])


def _efficiency(posterior: Posterior) -> float:
    """The effective sample size per draw, averaged over the parameters. It sets the length of the tails."""
    sizes = ess_mean(posterior.values)
    sizes = sizes[np.isfinite(sizes)]
    return float(sizes.mean() / len(posterior.flat)) if len(sizes) else 1.0
