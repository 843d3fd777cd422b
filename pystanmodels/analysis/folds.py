"""Which observations each fold of a cross-validation leaves out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pystanmodels.analysis.grouping import one_for_each_row
from pystanmodels.arguments import check_whole
from pystanmodels.arrays import Floats, Ints
from pystanmodels.errors import DataError
from pystanmodels.messages import listed


@dataclass(frozen=True)
class Fold:
    rows: Ints  # positions in the table
    counts: Floats  # how many of each row's observations

    def equals(self, other: Self) -> bool:
        return np.array_equal(self.rows, other.rows) and np.array_equal(self.counts, other.counts)


def column_codes(data: pd.DataFrame, column: Any, argument: str) -> Ints:
    """The rank of each row's value, for a column's name or for the values themselves."""
    if isinstance(column, str):
        if column not in data.columns:
            raise DataError(
                f"{argument}={column!r} is not among the columns that the model keeps, {listed(list(data))}. "
                f"For another column, pass its values: {argument}=table[{column!r}]."
            )
        column = data[column]
    codes = pd.factorize(one_for_each_row(data, column, argument), sort=True)[0]
    if (codes < 0).any():
        raise DataError(f"{argument} has no value in row {data.index[codes < 0].tolist()[0]!r}. Fill it in.")
    return codes


def split_rows(weights: Floats, folds: int, strata: Ints, rng: np.random.Generator) -> list[Fold]:
    """Deal single rows out in the order of their strata. A heavier row's observations each fall at random."""
    check_whole("folds", folds, 2, int(weights.sum()), of="the number of observations")
    single, heavy = np.flatnonzero(weights == 1), np.flatnonzero(weights > 1)
    single = single[np.lexsort((rng.random(len(single)), strata[single]))]
    shares = rng.multinomial(weights[heavy].astype(np.int64), np.full(folds, 1 / folds))
    found = []
    for fold, counts in enumerate(shares.T):
        own = single[fold::folds]
        found.append(
            Fold(np.append(own, heavy[counts > 0]), np.append(np.ones(len(own)), counts[counts > 0]))
        )
    return [fold for fold in found if len(fold.rows)]


def split_groups(weights: Floats, folds: int, groups: Ints, rng: np.random.Generator) -> list[Fold]:
    """Each group joins the smallest fold so far, from the largest group down."""
    sizes = np.bincount(groups, weights)
    check_whole("folds", folds, 2, int(np.count_nonzero(sizes)), of="the number of groups")
    totals, homes = np.zeros(folds), np.empty(len(sizes), dtype=int)
    for group in np.lexsort((rng.random(len(sizes)), -sizes)):
        homes[group] = totals.argmin()
        totals[homes[group]] += sizes[group]
    members = [np.flatnonzero((homes[groups] == fold) & (weights > 0)) for fold in range(folds)]
    return [Fold(rows, weights[rows]) for rows in members]
