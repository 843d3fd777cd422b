"""Predictions for the fitted rows or for new ones."""

from typing import Any

import numpy as np
import pandas as pd

from pystanmodels.analysis.blocks import block_generator, map_blocks
from pystanmodels.analysis.summaries import COLUMNS, describe
from pystanmodels.arguments import check_prob
from pystanmodels.arrays import Floats
from pystanmodels.contracts import Cases, Model, Response, RowDistribution
from pystanmodels.errors import DataError, ModelError
from pystanmodels.posterior import Posterior

KINDS = ("mean", "response", "linear", "probability", "zi", "count_mean", "structural")
MAX_RESULT_CELLS = 10**9


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise ModelError(f"Unknown kind {kind!r}. The kinds are {', '.join(KINDS)}.")


def quantity(kind: str, cases: Cases, rows: slice, distribution: RowDistribution, seed: int) -> Floats:
    """One of KINDS on a block, as (rows, draws)."""
    if kind == "response":
        return distribution.sample(block_generator(seed, rows))
    if kind == "structural":
        return distribution.structural(cases.require_observed()[rows])
    return getattr(distribution, kind)()


def predict(cases: Cases, response: Response, *, kind: str, prob: float, seed: int) -> pd.DataFrame:
    check_prob(prob)
    by_category = response.is_by_category(kind)

    def summarise(rows: slice, distribution: RowDistribution) -> Floats:
        if by_category:
            return distribution.probabilities().mean(axis=-1).T
        return describe(quantity(kind, cases, rows, distribution, seed), prob)

    values = np.concatenate(list(map_blocks(cases, summarise)))
    values[~cases.complete] = np.nan
    table = pd.DataFrame(values, index=cases.index, columns=list(response.labels) if by_category else COLUMNS)
    table.attrs["notes"] = cases.notes
    return table


def predict_draws(cases: Cases, response: Response, *, kind: str, seed: int) -> Any:
    if response.kind == "ordinal" and kind == "mean":
        return _gather(cases, lambda _, own: np.moveaxis(own.probabilities(), 0, -1), len(response.labels))
    draws = _gather(cases, lambda rows, own: quantity(kind, cases, rows, own, seed))
    if response.kind == "ordinal" and kind == "response":
        numbers = response.numbers
        categories = np.array([*response.labels, None] if np.isnan(numbers).any() else [*numbers, np.nan])
        return categories[np.nan_to_num(draws, nan=-1).astype(int)]
    return draws


def log_likelihood(cases: Cases) -> Floats:
    observed = cases.require_observed()
    return _gather(cases, lambda rows, own: own.log_density(observed[rows]) * cases.weights[rows, None])


def total_log_likelihood(model: Model, posterior: Posterior) -> Floats:
    """Of all the fitted rows, by draw."""
    cases = model.cases(posterior, response=True)

    def total(rows: slice, distribution: RowDistribution) -> Floats:
        weights = cases.weights[rows]
        return weights[weights > 0] @ distribution.log_density(cases.require_observed()[rows])[weights > 0]

    return sum(map_blocks(cases, total), np.zeros(cases.draws))


def _gather(cases: Cases, work: Any, *categories: int) -> Floats:
    """All the blocks as one array of (draws, rows, ...)."""
    shape = (len(cases.index), cases.draws, *categories)
    if np.prod(shape, dtype=float) > MAX_RESULT_CELLS:
        raise DataError(
            f"{shape[0]:,} rows x {shape[1]:,} draws is above the limit of {MAX_RESULT_CELLS:,} values. Pass "
            "fewer rows or `draws`; predict() and loo() summarise any number of rows."
        )
    result = np.empty(shape)
    for rows, values in map_blocks(cases, lambda rows, own: (rows, work(rows, own))):
        result[rows] = values
    result[~cases.complete] = np.nan
    return result.swapaxes(0, 1)
