"""What a design is made of, and the arrays that it gives for a table's rows."""

from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from pystanmodels.arrays import Bools, Floats, Ints


@dataclass(frozen=True, kw_only=True)
class GroupTerm:
    """Effects that vary by one factor and may be correlated: `(1 + Days | Subject)`."""

    factor: str  # "Subject", or "a:b"
    variables: tuple[str, ...]  # the table's columns that make the factor
    columns: tuple[str, ...]  # ("Intercept", "Days")
    levels: tuple[str, ...]  # the labels seen in training, in order


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """The labels of one linear predictor."""

    columns: tuple[str, ...]  # "Intercept" comes first, if there is one
    terms: dict[str, tuple[str, ...]]  # a term's name -> its columns
    contained: dict[str, tuple[str, ...]]  # a term's name -> the simpler terms made of its variables
    groups: tuple[GroupTerm, ...]
    has_intercept: bool


@dataclass(frozen=True, kw_only=True)
class GroupArrays:
    """One group term on some rows."""

    design: Floats  # (rows, columns)
    codes: Ints  # (rows,); len(levels) + k stands for new_levels[k]
    new_levels: tuple[str, ...] = ()

    def take(self, rows: Ints | slice) -> Self:
        return replace(self, design=self.design[rows], codes=self.codes[rows])


@dataclass(frozen=True, kw_only=True)
class PredictorArrays:
    """One linear predictor on some rows."""

    design: Floats  # (rows, columns)
    offset: Floats  # (rows,)
    groups: tuple[GroupArrays, ...] = ()

    def take(self, rows: Ints | slice) -> Self:
        groups = tuple(group.take(rows) for group in self.groups)
        return replace(self, design=self.design[rows], offset=self.offset[rows], groups=groups)


@dataclass(frozen=True, kw_only=True)
class Rows:
    """A table's rows as arrays. Rows that are not `complete` hold placeholders."""

    index: pd.Index
    complete: Bools
    predictors: tuple[PredictorArrays, ...]  # the main formula, then `zi` if there is one
    response: pd.Series | None  # the left-hand side, evaluated but not yet coded
    trials: Floats | None
    weights: Floats | None

    def take(self, rows: Ints | slice) -> Self:
        """Some of the rows, by position, under the same design. A slice copies nothing."""
        return replace(
            self,
            index=self.index[rows],
            complete=self.complete[rows],
            predictors=tuple(predictor.take(rows) for predictor in self.predictors),
            response=None if self.response is None else self.response.iloc[rows],
            trials=None if self.trials is None else self.trials[rows],
            weights=None if self.weights is None else self.weights[rows],
        )
