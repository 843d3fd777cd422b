"""What analyses may ask of a regression, beyond what they ask of any model."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from pystanmodels.contracts import Model
from pystanmodels.families import Family, Link
from pystanmodels.formula import GroupTerm, Rows
from pystanmodels.geometry.observations import Observations
from pystanmodels.posterior import Variable


class GroupLabels(Protocol):
    """One group term's parameters."""

    term: GroupTerm
    predictor: int
    position: int
    columns: list[str]
    pairs: list[tuple[int, int]]
    sds: list[str]
    correlations: list[str]
    effects: list[Variable]


class Labels(Protocol):
    """A regression's parameters."""

    coefficients: list[list[str]]  # of each predictor's columns
    reported_coefficients: list[str]
    thresholds: Variable | None
    groups: Sequence[GroupLabels]


@runtime_checkable
class RegressionModel(Model, Protocol):
    family: Family
    link: Link
    layout: Labels
    rows: Rows
    observations: Observations
    separated: tuple[str, ...]
