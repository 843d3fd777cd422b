"""What a design is made of, and the arrays that it gives for a table's rows."""

from dataclasses import dataclass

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
    groups: tuple[GroupTerm, ...]
    has_intercept: bool


@dataclass(frozen=True, kw_only=True)
class GroupArrays:
    """One group term on some rows."""

    design: Floats  # (rows, columns)
    codes: Ints  # (rows,); len(levels) + k stands for new_levels[k]
    new_levels: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class PredictorArrays:
    """One linear predictor on some rows."""

    design: Floats  # (rows, columns)
    offset: Floats  # (rows,)
    groups: tuple[GroupArrays, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Rows:
    """A table's rows as arrays. Rows that are not `complete` hold placeholders."""

    index: pd.Index
    complete: Bools
    predictors: tuple[PredictorArrays, ...]  # the main formula, then `zi` if there is one
    response: pd.Series | None  # the left-hand side, evaluated but not yet coded
    trials: Floats | None
    weights: Floats | None
