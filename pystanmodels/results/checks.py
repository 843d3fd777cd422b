"""The result of a predictive check."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pystanmodels.analysis.checks import Statistic, replicate, tail_shares
from pystanmodels.analysis.grouping import group_codes
from pystanmodels.analysis.replicates import Replicator
from pystanmodels.arguments import check_prob
from pystanmodels.arrays import Floats
from pystanmodels.contracts import Model
from pystanmodels.posterior import Posterior
from pystanmodels.results.display_table import TableDisplay

if TYPE_CHECKING:
    from pystanmodels.results.plots.canvas import Figure


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PredictiveCheck(TableDisplay):
    """A statistic of the data, and of data sets simulated from the fit.

    Attributes
    ----------
    observed
        The data's statistic: a number, or a Series by group.
    replicated
        One for each draw: an array, or a DataFrame with a column for each group.
    p_greater, p_equal
        The shares of replicates above the observed value, and equal to it. The model fails the check
        when `p_greater + p_equal` is near 0 or `p_greater` is near 1.
    """

    title: str
    observed: Any
    replicated: Any
    p_greater: Any
    p_equal: Any
    statistic: str

    def summary(self, prob: float = 0.95) -> pd.DataFrame:
        """A row for each group: `observed`, the replicates' `median lower upper`, `p_greater p_equal`."""
        check_prob(prob)
        shares = [0.5, (1 - prob) / 2, (1 + prob) / 2]
        # NaN statistics, such as the sd of one row, are left out, as they are from the p-values.
        ends = pd.DataFrame(self.replicated).quantile(shares, interpolation="nearest").to_numpy()
        columns = {
            "observed": self.observed,
            **dict(zip(("median", "lower", "upper"), ends, strict=True)),
            "p_greater": self.p_greater,
            "p_equal": self.p_equal,
        }
        is_grouped = isinstance(self.observed, pd.Series)
        return pd.DataFrame(columns, index=self.observed.index if is_grouped else pd.Index([self.statistic]))

    def plot(self) -> Figure:
        """Histograms of the replicates with the observed value; intervals, for more than 12 groups."""
        from pystanmodels.results.plots.predictive import check

        return check(
            self.title, self.summary(), np.asarray(self.replicated).T.reshape(-1, len(self.replicated))
        )

    def _shown(self) -> tuple[str, pd.DataFrame]:
        return f"{self.title}; 95% intervals of {len(self.replicated):,} replicates", self.summary()


def predictive_check(
    model: Model,
    posterior: Posterior,
    statistic: Statistic,
    by: str | Sequence[str] | pd.Series | None,
    *,
    seed: int,
) -> PredictiveCheck:
    replicator = Replicator.of(model, posterior)
    codes, groups = np.zeros_like(replicator.positions), None
    if by is not None:
        codes, groups = group_codes(model.data, by, replicator.positions)
    name = statistic if isinstance(statistic, str) else getattr(statistic, "__name__", "statistic")
    found = replicate(replicator, statistic, codes, seed)
    return as_check(replicator, "statistic" if name == "<lambda>" else name, *found, groups)


def as_check(
    replicator: Replicator, name: str, observed: Floats, replicated: Floats, groups: pd.Index | None = None
) -> PredictiveCheck:
    response = replicator.model.response
    greater, equal = tail_shares(observed, replicated, discrete=response.kind != "continuous")

    def labelled(values: Floats) -> Any:
        return float(values[0]) if groups is None else pd.Series(values, groups)

    by = "" if groups is None else f" by {', '.join(groups.names)}"
    return PredictiveCheck(
        title=f"{replicator.posterior.name} predictive check: {name} of {response.scored_name}{by}",
        statistic=name,
        observed=labelled(observed),
        replicated=replicated[0] if groups is None else pd.DataFrame(replicated.T, columns=groups),
        p_greater=labelled(greater),
        p_equal=labelled(equal),
    )
