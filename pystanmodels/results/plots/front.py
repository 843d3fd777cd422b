"""What `fit.plot` offers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pystanmodels.analysis.means import group_means
from pystanmodels.analysis.replicates import Replicator
from pystanmodels.errors import DataError, ModelError
from pystanmodels.results.effects import quantity_name
from pystanmodels.results.plots import chains, groups, predictive, selection
from pystanmodels.results.plots import parameters as estimates
from pystanmodels.results.plots.canvas import COLOURS, MAX_LABELLED_ROWS, MAX_PANELS, Figure
from pystanmodels.results.plots.predictive import FEWEST_FOR_INTERVALS
from pystanmodels.results.plots.selection import Names
from pystanmodels.tables import as_frame

if TYPE_CHECKING:
    from pystanmodels.results.fit import Fit


class Plots:
    """A fit's figures. Each method returns a matplotlib figure: `.savefig(path)` or `.show()` it.

    `parameters` is a label, an array's or factor's name, a pattern such as `"zi:*"`, or a list of those.
    By default it is all the parameters but single groups' effects.
    """

    def __init__(self, fit: Fit) -> None:
        self._fit, self._model, self._posterior = fit, fit.model, fit.posterior
        self._name = fit.posterior.name

    def __repr__(self) -> str:
        return f"Plots: {', '.join(f'{name}()' for name in vars(Plots) if not name.startswith('_'))}"

    def trace(self, parameters: Names = None) -> Figure:
        """Each chain's draws in order, with divergences marked. Good chains overlap and have no trend."""
        draws, remark = selection.choose(self._posterior, parameters, MAX_PANELS)
        return chains.trace(
            draws, self._posterior.stats.get("diverging"), title=f"Draws of each chain{remark}"
        )

    def rank(self, parameters: Names = None) -> Figure:
        """How each chain's ranks among all the draws depart from uniform."""
        return chains.rank(*selection.choose(self._posterior, parameters, MAX_PANELS))

    def autocorrelation(self, parameters: Names = None, *, lags: int = 30) -> Figure:
        """The correlation between draws that are up to `lags` apart, by chain."""
        return chains.autocorrelation(*selection.choose(self._posterior, parameters, MAX_PANELS), lags)

    def ess(self, parameters: Names = None) -> Figure:
        """The ratio of effective draws to draws, in the bulk and in the tails."""
        draws, remark = selection.choose(self._posterior, parameters, MAX_LABELLED_ROWS)
        figures = self._fit.checks.by_parameter
        sizes = pd.DataFrame({"Bulk": figures.ess_bulk, "Tail": figures.ess_tail}, self._posterior.labels)
        return chains.ess(sizes.loc[list(draws)], remark, len(self._posterior.flat))

    def pairs(self, parameters: Names = None) -> Figure:
        """Up to six parameters against each other, with divergences marked."""
        draws, remark = selection.choose(self._posterior, parameters, chains.MAX_PAIRS)
        return chains.pairs(
            draws, self._posterior.stats.get("diverging"), title=f"{self._name} draws{remark}"
        )

    def areas(self, parameters: Names = None, *, prob: float = 0.95) -> Figure:
        """Each parameter's density, with its median and its central interval shaded."""
        draws, remark = selection.choose(self._posterior, parameters, MAX_PANELS)
        return estimates.areas(draws, prob, title=self._name + remark)

    def forest(self, parameters: Names = None, *, prob: float = 0.95) -> Figure:
        """Each parameter's median and intervals, with the figures beside them."""
        draws, remark = selection.choose(self._posterior, parameters, MAX_LABELLED_ROWS)
        return estimates.forest(draws, prob, title=f"{self._name} intervals{remark}")

    def mle(self, parameters: Names = None, *, prob: float = 0.95) -> Figure:
        """The coefficients' posterior intervals, beside their MLEs and confidence intervals."""
        table = self._fit.compare_mle()
        names = list(table.index[:MAX_LABELLED_ROWS]) if parameters is None else parameters
        draws, _ = selection.choose(self._posterior, names, MAX_LABELLED_ROWS)
        is_cut = parameters is None and len(draws) < len(table)
        title = f"{self._name} against maximum likelihood" + f" (the first {len(draws)})" * is_cut
        return estimates.forest(draws, prob, title=title, mle=table.reindex(list(draws)))

    def prior_posterior(self, parameters: Names = None) -> Figure:
        """Each parameter's prior and posterior density. Where they are alike, the data said little."""
        if self._posterior.is_prior:
            raise ModelError("These are draws from the prior. Use plot.areas(), or fit the model.")
        draws, remark = selection.choose(self._posterior, parameters, MAX_PANELS)
        prior = self._model.sample_prior(seed=self._posterior.seed).posterior
        before = dict(zip(draws, prior.select(list(draws)), strict=True))
        return estimates.prior_posterior(before, draws, title=f"Prior and posterior{remark}")

    def ecdf(
        self,
        parameters: Names = None,
        *,
        new: Any = None,
        kind: str = "mean",
        labels: Sequence[str] | None = None,
    ) -> Figure:
        """The cumulative distribution of parameters; or, as in `prediction`, of the predictions for `new`."""
        if new is None:
            draws, remark = selection.choose(self._posterior, parameters, MAX_PANELS)
            return estimates.ecdf(draws, title=self._name + remark)
        if parameters is not None:
            raise ModelError("Give either parameters or new rows, not both.")
        return self._predictions(new, kind, labels, cumulative=True)

    def prediction(self, new: Any, kind: str = "mean", *, labels: Sequence[str] | None = None) -> Figure:
        """The distribution of a `kind` of prediction for up to eight rows, which `labels` may name."""
        return self._predictions(new, kind, labels, cumulative=False)

    def caterpillar(self, factor: str | None = None, *, prob: float = 0.95) -> Figure:
        """Each group's effects in order, for one grouping factor: by default the first."""
        factor, variables = selection.grouping(self._posterior, factor)
        size = len(self._posterior.flat)
        draws = {own.name: self._posterior.array(own).reshape(size, -1).T for own in variables}
        (levels,) = variables[0].coords.values()
        return groups.caterpillar(draws, levels, factor, prob)

    def shrinkage(self, by: str | Sequence[str] | None = None, *, prob: float = 0.95) -> Figure:
        """Each group's observed mean or share, the fit's pooled estimate, and the one without group effects.

        `by` names the columns that make the groups. By default they are those of the first grouping factor.
        """
        factor, _ = selection.grouping(self._posterior, None)
        if not (columns := selection.columns_of(factor, self._model)):
            raise ModelError("This model's groups are not columns of its data. Use plot.caterpillar().")
        some = self._posterior.subset(min(1000, len(self._posterior.flat)), self._posterior.fixed_seed)
        means = group_means(self._model, some, columns if by is None else by)
        return groups.shrinkage(means, f"{means.statistic.title()} of {self._model.response.name}", prob)

    def predictive(self) -> Figure:
        """The one of `density`, `rootogram`, `calibration` and `intervals` that suits the response."""
        kind, source = self._model.response.kind, self._replicator(1)
        has_trials = source.cases.trials is not None
        if kind == "binary" and self._posterior.is_prior:
            return self._fit.ppc("share", draws=self._replicator(1000).cases.draws).plot()
        if kind == "binary":
            return self.calibration()
        is_wide = source.observed.max() > predictive.MAX_COUNT
        if has_trials and (is_wide or len(source.observed) <= MAX_LABELLED_ROWS):
            return self.intervals()
        return self.density() if kind == "continuous" or is_wide else self.rootogram()

    def density(self) -> Figure:
        """The response's density and that of 40 replicates; ECDFs, for counts or very long tails."""
        return predictive.density(self._replicator(40, 5))

    def rootogram(self, *, prob: float = 0.95) -> Figure:
        """How often each count or category occurs, in the data and in replicates."""
        return predictive.rootogram(self._replicator(1000), prob)

    def calibration(self, *, prob: float = 0.95) -> Figure:
        """The share of successes against the predicted chance, in the data and in replicates."""
        return predictive.calibration(self._replicator(1000), prob)

    def intervals(self, by: str | Sequence[str] | None = None, *, prob: float = 0.95) -> Figure:
        """Each row's response, or each group's mean, against its replicates. With trials, they are shares."""
        source = Replicator.of(self._model, self._posterior) if by is None else self._replicator(4000)
        return predictive.units(source, by, prob)

    def _replicator(self, most: int, fewest: int = FEWEST_FOR_INTERVALS) -> Replicator:
        return predictive.replicator(self._model, self._posterior, most, fewest)

    def _predictions(self, new: Any, kind: str, labels: Sequence[str] | None, *, cumulative: bool) -> Figure:
        table, response = as_frame(new), self._model.response
        if len(table) > len(COLOURS):
            raise DataError(
                f"This plot takes at most {len(COLOURS)} rows, but got {len(table):,}. Use predict()."
            )
        by_category = self._model.response.is_by_category(kind)
        draws = self._fit.predict_draws(table, "mean" if by_category else kind)
        if np.isnan(draws).any():
            raise DataError("A new row lacks a value, so it has no prediction. Fill it in, or leave it out.")
        names = [f"P({response.name} = {label})" for label in response.labels]
        quantities = names if by_category else [quantity_name(response, kind)]
        rows = selection.row_labels(table, labels)
        by_panel = {
            quantity: dict(zip(rows, own, strict=True))
            for quantity, own in zip(quantities, np.atleast_3d(draws).T, strict=True)
        }
        return estimates.overlaid(by_panel, cumulative=cumulative, title=f"{self._name} of the prediction")
