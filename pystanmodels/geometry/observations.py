"""Weighted rows, and the merging of equal ones."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pystanmodels.arrays import Floats, Ints
from pystanmodels.formula.records import PredictorArrays

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, kw_only=True)
class Observations:
    """All that a likelihood needs."""

    predictors: tuple[PredictorArrays, ...]
    y: Floats
    weights: Floats
    trials: Floats | None = None

    @property
    def sizes(self) -> Floats:
        """Weights that count each trial, so that totals and single trials have the same means and spreads."""
        return self.weights if self.trials is None else self.weights * self.trials

    def take(self, rows: Any) -> Self:
        return replace(
            self,
            predictors=tuple(predictor.take(rows) for predictor in self.predictors),
            y=self.y[rows],
            weights=self.weights[rows],
            trials=None if self.trials is None else self.trials[rows],
        )

    def columns(self) -> list[Floats]:
        """Everything but the weights."""
        columns = [self.y] if self.trials is None else [self.y, self.trials]
        for predictor in self.predictors:
            columns += [*predictor.design.T, predictor.offset]
            for group in predictor.groups:
                columns += [*group.design.T, group.codes]
        return columns


def distinct_rows(columns: list[Floats]) -> tuple[Ints, Ints]:
    """One row of each kind, and each row's kind."""
    hashes = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        hashes ^= column.astype(float, copy=False).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _MIXER
        hashes ^= hashes >> np.uint64(29)
    kinds, distinct = pd.factorize(hashes)
    examples = np.empty(len(distinct), dtype=np.intp)
    examples[kinds] = np.arange(len(kinds))
    if len(distinct) == len(kinds) or all((column[examples][kinds] == column).all() for column in columns):
        return examples, kinds
    # Unequal rows had the same hash. Sorting is slow, and certain.
    _, examples, kinds = np.unique(np.column_stack(columns), axis=0, return_index=True, return_inverse=True)
    return examples, kinds


def merge_equal_rows(rows: Observations) -> Observations:
    """Equal rows become one weighted row, in the order that the Stan programs need.

    That is by response, or by share of successes, so each kind of row is one slice.
    """
    examples, kinds = distinct_rows(rows.columns())
    weights = np.bincount(kinds, rows.weights)
    y = rows.y[examples]
    order = np.argsort(y if rows.trials is None else y / np.maximum(rows.trials[examples], 1), kind="stable")
    informative = weights > 0 if rows.trials is None else weights * rows.trials[examples] > 0
    order = order[informative[order]]
    return replace(rows.take(examples[order]), weights=weights[order])
