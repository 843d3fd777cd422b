"""A fitted model: a thin front on the analyses."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pystanmodels.analysis import prediction
from pystanmodels.analysis.diagnostics import Diagnosis, diagnose
from pystanmodels.analysis.summaries import summarise
from pystanmodels.arrays import Floats
from pystanmodels.contracts import Cases, Model
from pystanmodels.posterior import Posterior
from pystanmodels.progress import announce
from pystanmodels.results import display
from pystanmodels.seeds import choose_seed

# The rest is imported on use: ArviZ, matplotlib and statsmodels each take longer to import than a fit to run.
if TYPE_CHECKING:
    from xarray import DataTree

    from pystanmodels.analysis.elpd import Elpd
    from pystanmodels.analysis.sensitivity import PriorSweep
    from pystanmodels.results.checks import PredictiveCheck
    from pystanmodels.results.effects import Contrast, Effect
    from pystanmodels.results.plots import Plots


class Fit:
    """A model and its draws. Print it for the estimates and the checks.

    Attributes
    ----------
    model
        The model, with its data and priors.
    posterior
        The draws as arrays, with the `seed`, the `method` and the sampler's `attempts`.
    """

    def __init__(self, model: Model, posterior: Posterior, diagnosis: Diagnosis | None = None) -> None:
        self.model, self.posterior = model, posterior
        self._diagnosis = diagnosis

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.model, self.posterior, self._diagnosis)

    def __repr__(self) -> str:
        return display.as_text(self.model, self.posterior, self.summary(), self.diagnose())

    def _repr_html_(self) -> str:
        return display.as_html(self.model, self.posterior, self.summary(), self.diagnose())

    def summary(self, prob: float = 0.95, *, effects: bool = False) -> pd.DataFrame:
        """A row for each parameter: `mean sd lower upper mcse_mean ess_bulk ess_tail r_hat`.

        `lower` and `upper` bound the central interval that holds `prob`. With `effects`, single
        groups' effects have rows too. The table's `attrs["notes"]` repeats the model's notes.
        """
        table = summarise(self.posterior, self.checks.by_parameter, prob=prob, effects=effects)
        table.attrs["notes"] = self.model.notes_on(self.posterior)
        return table

    def draws(self) -> pd.DataFrame:
        """A column for each parameter, and a row for each chain and draw."""
        chains, draws, _ = self.posterior.values.shape
        index = pd.MultiIndex.from_product([range(chains), range(draws)], names=["chain", "draw"])
        return pd.DataFrame(self.posterior.flat, index=index, columns=self.posterior.labels, copy=True)

    @cached_property
    def idata(self) -> DataTree:
        """The draws, sampler statistics and observed data, for ArviZ."""
        from pystanmodels.results.idata import as_datatree

        return as_datatree(self.model, self.posterior)

    @property
    def checks(self) -> Diagnosis:
        """The sampler's checks alone: `diagnose()` without its notes, which can take longer to find."""
        self._diagnosis = self._diagnosis or diagnose(self.posterior)
        return self._diagnosis

    def diagnose(self) -> Diagnosis:
        """Whether the draws can be trusted (`.ok`), and each problem with what to do about it."""
        return replace(
            self.checks, notes=(*self.model.notes_on(self.posterior), *display.reruns(self.posterior))
        )

    def predict(
        self,
        new: Any = None,
        kind: str = "mean",
        *,
        prob: float = 0.95,
        groups: bool = True,
        seed: int | None = None,
    ) -> pd.DataFrame:
        """`mean sd lower upper` of a prediction for each row; for categories, each one's probability.

        Parameters
        ----------
        new
            A table, by default the fitted one. The result has its index, and NaN where a row lacks a value.
        kind
            "mean" is the expected response, "response" a new observation, and "linear" the linear
            predictor. "probability" is the chance of success in one trial. With a zero part, "zi" is the
            chance of a structural zero, "count_mean" the mean of the other part, and "structural" the
            chance that an observed zero is structural.
        groups
            True uses each known group's effects. A new group gets effects drawn from the population,
            shared by its rows, and `attrs["notes"]` says so. False sets all group effects to zero.
        seed
            Governs new groups and new observations. By default it is the fit's own.
        """
        seed = self._seed(seed)
        cases = self._cases_to_predict(self.posterior, new, kind, groups, seed)
        return prediction.predict(cases, self.model.response, kind=kind, prob=prob, seed=seed)

    def predict_draws(
        self,
        new: Any = None,
        kind: str = "mean",
        *,
        draws: int | None = None,
        groups: bool = True,
        seed: int | None = None,
    ) -> Any:
        """The draws behind `predict`, as an array of (draws, rows). `draws` takes a random subset.

        For ordered categories, "mean" gives (draws, rows, categories) and "response" gives their labels.
        """
        seed = self._seed(seed)
        cases = self._cases_to_predict(self.posterior.subset(draws, seed), new, kind, groups, seed)
        return prediction.predict_draws(cases, self.model.response, kind=kind, seed=seed)

    def log_likelihood(self, new: Any = None, *, seed: int | None = None) -> Floats:
        """Each row's log likelihood times its weight, as (draws, rows)."""
        cases = self.model.cases(self.posterior, new, response=True, seed=self._seed(seed))
        return prediction.log_likelihood(cases)

    def compare_mle(self) -> pd.DataFrame:
        """By coefficient: statsmodels' `mle` and `se`, the posterior `mean` and `sd`, the `shift` in SEs.

        The column `flag` marks separation, and a prior that conflicts with the data.
        """
        from pystanmodels.analysis.mle import compare_mle

        return compare_mle(self.model, self.posterior)

    def ppc(
        self,
        statistic: str | Callable[[Floats], float] = "mean",
        by: str | Sequence[str] | pd.Series | None = None,
        *,
        draws: int | None = None,
        seed: int | None = None,
    ) -> PredictiveCheck:
        """A statistic of the response, against the same statistic of data simulated from the fit.

        The result has `observed`, `replicated`, `p_greater`, `p_equal` and `plot()`. With `by`, the
        statistic is taken within each group of those columns, or of a Series.
        On a `sample_prior()` it checks the prior.
        """
        from pystanmodels.results.checks import predictive_check

        seed = self._seed(seed)
        return predictive_check(self.model, self.posterior.subset(draws, seed), statistic, by, seed=seed)

    def effect(
        self,
        column: str,
        *,
        at: Mapping[str, Any] | None = None,
        values: Sequence[Any] | None = None,
        kind: str = "mean",
        prob: float = 0.95,
    ) -> Effect:
        """The prediction across a column's range or `values`, with its band, and `plot()`.

        The other columns are held at their means or most common levels, unless `at` sets them.
        """
        from pystanmodels.results.effects import effect

        return effect(self.model, self.posterior, column, at=at, values=values, kind=kind, prob=prob)

    def contrast(
        self,
        first: Mapping[str, Any],
        second: Mapping[str, Any],
        *,
        new: Any = None,
        kind: str = "mean",
        prob: float = 0.95,
        groups: bool = True,
    ) -> Contrast:
        """The posterior of the prediction under `first` minus that under `second`, averaged over rows.

        Each setting maps columns to values: `fit.contrast({"home": 1}, {"home": 0})`.
        `groups=False` sets the group effects to zero.
        """
        from pystanmodels.results.effects import contrast

        return contrast(
            self.model, self.posterior, first, second, new=new, kind=kind, prob=prob, groups=groups
        )

    def group_effects(self, prob: float = 0.95) -> pd.DataFrame:
        """`mean sd lower upper` of each group's effects, by factor, term and level."""
        from pystanmodels.analysis.groups import group_effects

        return group_effects(self.model, self.posterior, prob=prob)

    def variance_shares(self, prob: float = 0.95) -> pd.DataFrame:
        """The share of the unexplained variance that lies with each grouping factor, and with the rows."""
        from pystanmodels.analysis.groups import variance_shares

        return variance_shares(self.model, self.posterior, prob=prob)

    def loo(self) -> Elpd:
        """Leave-one-out predictive accuracy by Pareto-smoothed importance sampling, with no refit."""
        from pystanmodels.analysis.crossvalidation import loo

        return loo(self.model, self.posterior)

    def kfold(
        self,
        folds: int = 10,
        *,
        stratify: Any = None,
        group: Any = None,
        executor: Executor | None = None,
        seed: int | None = None,
    ) -> Elpd:
        """Predictive accuracy from refits that each leave out one fold.

        `stratify` spreads a column's values evenly over the folds; `group` keeps each of its values in one.
        Each is the name of a column that the model uses, or a value for each fitted row.
        `seed` chooses the folds. By default it is 0, so that all fits of a table get the same ones.
        """
        from pystanmodels.analysis.crossvalidation import kfold

        seed = choose_seed(0 if seed is None else seed)
        return kfold(
            self.model, self.posterior, folds, stratify=stratify, group=group, executor=executor, seed=seed
        )

    def prior_sensitivity(self) -> pd.DataFrame:
        """How far each parameter moves when the prior or the likelihood is given a little more weight."""
        from pystanmodels.analysis.sensitivity import power_scaling

        return power_scaling(self.model, self.posterior)

    def prior_sweep(
        self, priors: Mapping[Any, Mapping[str, Any]], *, executor: Executor | None = None
    ) -> PriorSweep:
        """Refit under each named set of priors: `{"tight": {"*": Normal(0, 1)}, ...}`."""
        from pystanmodels.analysis.sensitivity import prior_sweep

        return prior_sweep(self.model, self.posterior, priors, executor=executor)

    @property
    def plot(self) -> Plots:
        """The figures: `plot.trace()`, `plot.pairs()`, `plot.forest()` and more."""
        from pystanmodels.results.plots import Plots

        return Plots(self)

    def save(self, path: str | PathLike[str]) -> Path:
        """Write one netCDF file, which `load` restores and ArviZ opens by itself."""
        from pystanmodels.results.storage import save

        return save(self.model, self.posterior, path, self.checks)

    def report(self, path: str | PathLike[str]) -> Path:
        """Write one self-contained HTML page."""
        from pystanmodels.results.report import write_report

        return write_report(self, path)

    def _seed(self, seed: int | None) -> int:
        return choose_seed(self.posterior.seed if seed is None else seed)

    def _cases_to_predict(self, posterior: Posterior, new: Any, kind: str, groups: bool, seed: int) -> Cases:
        prediction.check_kind(kind)
        cases = self.model.cases(posterior, new, response=kind == "structural", groups=groups, seed=seed)
        for note in cases.notes:
            announce(note)
        return cases
