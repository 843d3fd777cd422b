"""The expected log predictive density (elpd) of new observations, as cross-validation estimates it."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pystanmodels.analysis.folds import Fold
from pystanmodels.arrays import Floats, Ints
from pystanmodels.contracts import Response
from pystanmodels.messages import listed


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Elpd:
    """How well a model predicts observations that it has not seen. Higher is better.

    Attributes
    ----------
    pointwise
        By the table's rows, for one observation of the row: its `elpd`, its part `p` of the effective
        number of parameters, and for `loo` its `pareto_k`. `weight` is the number of its observations.
    k_limit
        The largest Pareto k that can be trusted, given the number of draws.
    groups
        Each row's group, if whole groups were left out.
    """

    method: str
    pointwise: pd.DataFrame
    response: Response
    observed: Floats
    k_limit: float = np.inf
    groups: Ints | None = None
    folds: tuple[Fold, ...] = ()
    problems: tuple[str, ...] = ()  # of the fits behind it

    @property
    def elpd(self) -> float:
        return self.total(self.pointwise["elpd"].to_numpy())[0]

    @property
    def se(self) -> float:
        """The standard error of `elpd`."""
        return self.total(self.pointwise["elpd"].to_numpy())[1]

    @property
    def p(self) -> float:
        """The effective number of parameters: how much better the model predicts the rows that it saw."""
        return self.total(self.pointwise["p"].to_numpy())[0]

    @property
    def pareto_k(self) -> pd.Series:
        """By row; NaN for `kfold`, which needs no importance sampling."""
        return self.pointwise.reindex(columns=["pareto_k"])["pareto_k"]

    @property
    def unreliable(self) -> pd.Index:
        """The rows whose Pareto k is above `k_limit`."""
        return self.pointwise.index[self.pareto_k > self.k_limit]

    @property
    def ok(self) -> bool:
        """Whether the estimate can be trusted."""
        return not (self.problems or len(self.unreliable))

    def total(self, values: Floats) -> tuple[float, float]:
        """The sum of a value by row over all observations, and its standard error."""
        weights = self.pointwise["weight"].to_numpy()
        values, counts = values[weights > 0], weights[weights > 0]
        if self.groups is not None:  # a group's rows share their errors, so the group is the unit
            codes = np.unique(self.groups[weights > 0], return_inverse=True)[1]
            values = np.bincount(codes, counts * values)
            counts = np.ones(len(values))
        total, count = counts @ values, counts.sum()
        with np.errstate(invalid="ignore", divide="ignore"):
            return float(total), float(np.sqrt(counts @ (values - total / count) ** 2 * count / (count - 1)))

    def __repr__(self) -> str:
        count = self.pointwise["weight"].sum()
        lines = [
            f"Predictive accuracy for {self.response.name} by {self.method}, on {count:,.0f} observations",
            f"  elpd {self.elpd:,.1f}, standard error {self.se:,.1f} (higher is better)",
        ]
        if self.groups is None:  # otherwise p is mostly the worth of knowing the group
            lines.append(f"  effective number of parameters {self.p:,.1f}")
        notes = [*self.problems, *([self._explain_k()] if "pareto_k" in self.pointwise else [])]
        return "\n".join([*lines, *(textwrap.fill(note, 100) for note in notes)])

    def _explain_k(self) -> str:
        meaning = "Pareto k measures how far leaving a row out would move the posterior."
        worst = self.pareto_k[self.pareto_k > self.k_limit].sort_values(ascending=False)
        if worst.empty:
            return (
                f"{meaning} The largest is {self.pareto_k.max():.2f}, within the limit of "
                f"{self.k_limit:.2f}, so every row's estimate is reliable."
            )
        return (
            f"{meaning} It is above {self.k_limit:.2f} in {len(worst):,} of {len(self.pointwise):,} rows, "
            f"up to {worst.iloc[0]:.2f}, so their estimates are unreliable and elpd is probably too high. "
            f"Look at those rows ({listed(worst.index.tolist())}), which sway the fit, and use kfold()."
        )
