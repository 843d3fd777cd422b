"""The results of `Fit.effect` and `Fit.contrast`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pystanmodels.analysis.effects import Inputs, average_difference, curve, hold_others
from pystanmodels.analysis.regressions import RegressionModel
from pystanmodels.analysis.summaries import COLUMNS, describe
from pystanmodels.arguments import check_prob
from pystanmodels.contracts import Model, Response
from pystanmodels.errors import ModelError
from pystanmodels.posterior import Posterior
from pystanmodels.results.display_table import TableDisplay

if TYPE_CHECKING:
    from pystanmodels.results.plots.canvas import Figure


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Effect(TableDisplay):
    """A prediction across one column's values.

    Attributes
    ----------
    table
        `mean sd lower upper` by value, and `mle` if there is a maximum-likelihood fit. For ordered
        categories, the index is (category, value).
    at
        Where the other columns are held.
    counts
        How many observations have each of the column's values.
    notes
        What else a reader should know, such as why there is no `mle`.
    """

    column: str
    quantity: str
    table: pd.DataFrame
    at: dict[str, Any]
    chosen: tuple[str, ...]  # the columns of `at` that the user set
    counts: pd.Series
    prob: float
    is_discrete: bool
    notes: tuple[str, ...]

    def plot(self) -> Figure:
        """The curve and its band, or a point for each level; the MLE; and the column's histogram below."""
        from pystanmodels.results.plots import effects

        drawing = effects.levels if self.is_discrete else effects.curves
        return drawing(self.table, self.counts, quantity=self.quantity, title=self._title, prob=self.prob)

    @property
    def _title(self) -> str:
        shown = self.at if len(self.at) <= 3 else {name: self.at[name] for name in self.chosen}
        others = f", with {len(self.at) - len(shown)} other columns at typical values" * (
            len(shown) < len(self.at)
        )
        return f"{self.quantity} by {self.column}{f', at {_spelled(shown)}' * bool(shown)}{others}"

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return " ".join([f"{self._title}; {100 * self.prob:g}% intervals.", *self.notes]), self.table


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Contrast(TableDisplay):
    """The posterior of an average difference."""

    title: str
    prob: float
    _draws: pd.DataFrame

    def draws(self) -> pd.DataFrame:
        """A row for each draw, and the column `difference`, or a column for each ordered category."""
        return self._draws.copy()

    def summary(self) -> pd.DataFrame:
        """`mean sd lower upper` of each column of `draws()`, and `p_positive`: P(difference > 0)."""
        table = pd.DataFrame(describe(self._draws.to_numpy().T, self.prob), self._draws.columns, COLUMNS)
        return table.assign(p_positive=(self._draws > 0).mean())

    def plot(self) -> Figure:
        """The difference's density, with its interval shaded."""
        from pystanmodels.results.plots.parameters import areas

        draws = {name: column.to_numpy()[None] for name, column in self._draws.items()}
        return areas(draws, self.prob, title=self.title, reference=0)

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return f"{self.title}; {100 * self.prob:g}% interval", self.summary()


def effect(
    model: Model,
    posterior: Posterior,
    column: str,
    *,
    at: Mapping[str, Any] | None,
    values: Sequence[Any] | None,
    kind: str,
    prob: float,
) -> Effect:
    check_prob(prob)
    inputs, seed = Inputs.of(model, posterior), posterior.fixed_seed
    held, groups = hold_others(inputs, column, {} if at is None else at)
    if values is not None and (np.ndim(values) != 1 or not len(values)):
        raise ModelError(f"values must be a list of values of {column!r}, but is {values!r:.60}.")
    index = pd.Index(inputs.grid(column) if values is None else values, name=column)
    new = pd.DataFrame({column: index, **held})
    cases = model.cases(posterior, new, groups=groups, seed=seed)
    described = curve(model, cases, kind, prob, seed).reshape(-1, len(COLUMNS))
    if model.response.is_by_category(kind):
        index = pd.MultiIndex.from_product(
            [model.response.labels, index], names=[model.response.name, column]
        )
    table, notes = pd.DataFrame(described, index, COLUMNS), list(cases.notes)
    if isinstance(model, RegressionModel) and not posterior.is_prior and not (groups and inputs.groups):
        from pystanmodels.analysis.mle import mle_posterior

        try:
            at_mle = model.cases(mle_posterior(model, posterior), new, groups=False)
            table["mle"] = curve(model, at_mle, "mean" if kind == "response" else kind, prob, seed)[
                ..., 0
            ].ravel()
        except ModelError as error:
            notes.append(str(error))
    return Effect(
        column=column,
        quantity=quantity_name(model.response, kind) + " in a typical group" * (not groups),
        table=table,
        at=held,
        chosen=tuple(at or ()),
        counts=inputs.counts(column),
        prob=prob,
        is_discrete=column in inputs.factors or (values is None and inputs.is_discrete(column)),
        notes=tuple(notes),
    )


def contrast(
    model: Model,
    posterior: Posterior,
    first: Mapping[str, Any],
    second: Mapping[str, Any],
    *,
    new: Any,
    kind: str,
    prob: float,
    groups: bool,
) -> Contrast:
    check_prob(prob)
    draws, count = average_difference(model, posterior, (first, second), new, kind, groups=groups)
    names = list(model.response.labels) if model.response.is_by_category(kind) else ["difference"]
    first_text, second_text = (_spelled(setting) or "as observed" for setting in (first, second))
    quantity = quantity_name(model.response, kind) + " in a typical group" * (not groups)
    average = f", averaged over {count:,.0f} observations" * bool(count > 1)
    return Contrast(
        title=f"{quantity}: {first_text} minus {second_text}{average}",
        prob=prob,
        _draws=pd.DataFrame(draws.T, columns=names),
    )


def quantity_name(response: Response, kind: str) -> str:
    """What a kind of prediction is, in words."""
    name = response.name
    chance = f"P({name} = {response.labels[1]})" if response.labels else f"P({name})"
    means = {"binary": chance, "ordinal": f"P({name})"}
    return {
        "mean": means.get(response.kind, f"Expected {name}"),
        "response": f"P({name})" if response.kind == "ordinal" else f"A new {name}",
        "linear": "Linear predictor",
        "probability": "Chance of success in a trial",
        "zi": "P(structural zero)",
        "count_mean": f"Expected {name}, if not a structural zero",
        "structural": "P(the zero is structural)",
    }[kind]


def _spelled(setting: Mapping[str, Any]) -> str:
    def spelled(value: Any) -> str:
        return (
            "given values" if np.ndim(value) else f"{value:.4g}" if isinstance(value, float) else str(value)
        )

    return ", ".join(f"{name} = {spelled(value)}" for name, value in setting.items())
