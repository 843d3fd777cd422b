"""Predictions as one column changes, and differences between two settings of the columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from pystanmodels.analysis.blocks import map_blocks
from pystanmodels.analysis.grouping import one_for_each_row, require_used
from pystanmodels.analysis.prediction import check_kind, quantity
from pystanmodels.analysis.summaries import describe
from pystanmodels.arrays import Floats
from pystanmodels.contracts import Cases, Model, RowDistribution
from pystanmodels.errors import DataError, ModelError
from pystanmodels.formula import columns
from pystanmodels.messages import listed
from pystanmodels.posterior import Posterior
from pystanmodels.tables import as_frame

_GRID_POINTS = 100


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The columns that a model's predictions depend on."""

    data: pd.DataFrame
    weights: Floats
    predictors: list[str]
    groups: list[str]  # used by group effects alone
    trials: list[str]
    factors: list[str]  # those that take only the values in the data

    @classmethod
    def of(cls, model: Model, posterior: Posterior) -> Self:
        roles, data, one_draw = model.column_roles, model.data, posterior.subset(1, 0)
        trials = [] if roles.trials is None else [roles.trials]
        predictors = [name for name in roles.predictors if name not in trials]
        groups = [name for name in roles.groups if name not in trials]
        continuous = _continuous(model, one_draw, predictors)
        return cls(
            data=data,
            weights=model.cases(one_draw).weights,
            predictors=predictors,
            groups=groups,
            trials=trials,
            factors=[name for name in predictors + groups if name not in continuous],
        )

    def check(self, names: Sequence[str]) -> None:
        require_used(self.data, names)
        known = self.predictors + self.groups + self.trials
        if unused := [name for name in names if name not in known]:
            raise DataError(
                f"Predictions do not depend on {unused[0]!r}, which is the response or the weights. "
                f"Choose among {listed(known)}."
            )

    def counts(self, name: str) -> pd.Series:
        """How many observations have each of a column's values, in their order."""
        return pd.Series(self.weights).groupby(self.data[name].reset_index(drop=True)).sum()

    def typical(self, name: str) -> Any:
        if name in self.factors:
            value = self.counts(name).idxmax()
            return value.item() if isinstance(value, np.generic) else value
        if name in self.trials:
            return int(np.quantile(self.data[name], 0.5, weights=self.weights, method="inverted_cdf"))
        mean = float(np.average(self.data[name], weights=self.weights))
        # The mean of a centred column is only rounding error.
        return 0.0 if abs(mean) < 1e-12 * self.data[name].std() else mean

    def is_discrete(self, name: str) -> bool:
        return name in self.factors or self.data[name].nunique() <= 2

    def grid(self, name: str) -> Any:
        if self.is_discrete(name):
            return self.counts(name).index.tolist()
        points = np.linspace(float(self.data[name].min()), float(self.data[name].max()), _GRID_POINTS)
        return np.unique(points.round()) if name in self.trials else points


def _continuous(model: Model, posterior: Posterior, names: Sequence[str]) -> list[str]:
    """The columns that may lie between the data's values. Only a trial tells C(x // 7) from C(x %% 7)."""
    data = model.data
    between = {
        name: data[name].min() + (float(data[name].max()) - float(data[name].min())) / np.pi
        for name in names
        if data[name].dtype.kind in "iuf"
    }

    def accepts(setting: Mapping[str, float]) -> bool:
        try:
            model.cases(posterior, _with(data.iloc[:1], setting), groups=False)
        except DataError:
            return False
        return True

    return list(between) if accepts(between) else [name for name in between if accepts({name: between[name]})]


def check_setting(setting: Any, argument: str) -> None:
    if not isinstance(setting, Mapping):
        raise ModelError(
            f'{argument} must map columns to values, such as {{"x": 1}}, but is {setting!r:.60}.'
        )


def hold_others(inputs: Inputs, column: str, at: Mapping[str, Any]) -> tuple[dict[str, Any], bool]:
    """The value of every other column, and whether group effects count."""
    check_setting(at, "at")
    inputs.check([column, *at])
    if column in at:
        raise ModelError(
            f"{column!r} is the column that varies, so `at` cannot hold it. Pass `values` instead."
        )
    if several := [name for name, value in at.items() if not pd.api.types.is_scalar(value)]:
        raise ModelError(f"`at` takes one value for {several[0]!r}. Call effect() once for each.")
    groups = not inputs.groups or any(name in inputs.groups for name in (column, *at))
    held = [name for name in inputs.predictors + inputs.trials + inputs.groups * groups if name != column]
    return {name: at[name] if name in at else inputs.typical(name) for name in held}, groups


def curve(model: Model, cases: Cases, kind: str, prob: float, seed: int) -> Floats:
    """`describe` of the prediction, as (categories, rows, COLUMNS). Most predictions have one category."""
    check_kind(kind)
    if kind == "structural":
        raise ModelError('kind="structural" needs an observed response. Use kind="zi".')
    _refuse_gaps(cases)

    def work(rows: slice, own: RowDistribution) -> Floats:
        return np.array([describe(one, prob) for one in _predicted(model, kind, cases, rows, own, seed)])

    return np.concatenate(list(map_blocks(cases, work)), axis=1)


def average_difference(
    model: Model,
    posterior: Posterior,
    settings: Sequence[Mapping[str, Any]],
    new: Any,
    kind: str,
    *,
    groups: bool,
) -> tuple[Floats, float]:
    """The first setting's prediction minus the second's as (categories, draws); and the total weight."""
    check_kind(kind)
    if kind in ("response", "structural"):
        raise ModelError(f'A contrast compares expectations, so it has no kind={kind!r}. Use "mean".')
    inputs, seed = Inputs.of(model, posterior), posterior.fixed_seed
    for setting in settings:
        check_setting(setting, "Each setting")
        inputs.check(list(setting))
    table = inputs.data if new is None else as_frame(new)
    weights = inputs.weights if new is None else _weights_of(table, model.column_roles.weights)
    first, second = (model.cases(posterior, _with(table, own), groups=groups, seed=seed) for own in settings)
    _refuse_gaps(first)
    _refuse_gaps(second)

    def work(rows: slice, own: RowDistribution) -> Floats:
        other = _predicted(model, kind, second, rows, second.distribution(rows), seed)
        return weights[rows] @ (_predicted(model, kind, first, rows, own, seed) - other)

    return sum(map_blocks(first, work), start=np.zeros(1)) / weights.sum(), weights.sum()


def _with(table: pd.DataFrame, setting: Mapping[str, Any]) -> pd.DataFrame:
    changed = table.copy(deep=False)
    for name, value in setting.items():
        changed[name] = one_for_each_row(table, value, repr(name)) if np.ndim(value) else value
    return changed


def _weights_of(table: pd.DataFrame, name: str | None) -> Floats:
    """New rows' frequencies, if they have the column of weights."""
    if name is None or name not in table:
        return np.ones(len(table))
    weights = columns.as_counts(table[name], "Weights")
    if not weights.any():
        raise DataError(f"Every new row has {name} = 0, so there is nothing to average.")
    return weights


def _predicted(model: Model, kind: str, cases: Cases, rows: slice, own: RowDistribution, seed: int) -> Floats:
    """As (categories, rows, draws)."""
    return (
        own.probabilities()
        if model.response.is_by_category(kind)
        else quantity(kind, cases, rows, own, seed)[None]
    )


def _refuse_gaps(cases: Cases) -> None:
    if not cases.complete.all():
        raise DataError(
            f"Row {cases.index[cases.complete.argmin()]} lacks a value. Fill it in, or leave it out."
        )
