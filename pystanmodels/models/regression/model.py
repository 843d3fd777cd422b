"""The regression model: a formula, a table, a family and priors."""

import copy
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from pystanmodels.arrays import Floats
from pystanmodels.contracts import Cases, ColumnRoles, Response
from pystanmodels.errors import DataError, FormulaError, ModelError
from pystanmodels.families import Family, Link, find_family, find_link
from pystanmodels.families.supports import code_response
from pystanmodels.formula import Design, Rows, learn_design
from pystanmodels.geometry.observations import Observations, merge_equal_rows
from pystanmodels.messages import listed
from pystanmodels.models.base import StanModel
from pystanmodels.models.escalation import Plan
from pystanmodels.models.regression import identification, prior_table, reporting
from pystanmodels.models.regression.cases import RowModel
from pystanmodels.models.regression.defaults import resolve_priors
from pystanmodels.models.regression.layout import Layout
from pystanmodels.models.regression.moments import Moments
from pystanmodels.models.regression.prior_keys import match_priors
from pystanmodels.models.regression.prior_set import PriorSet
from pystanmodels.models.regression.stan_data import prepare
from pystanmodels.posterior import Posterior
from pystanmodels.priors import Flat, Prior
from pystanmodels.resources import STAN_FOLDER
from pystanmodels.results.fit import Fit
from pystanmodels.settings import one_blas_thread


class Regression(StanModel):
    """A regression, with or without group effects. Print it to see every prior.

    Parameters
    ----------
    formula
        Such as `"y ~ x + f + offset(log(t)) + (1 + x | g)"`.
    data
        A pandas or Polars table, or a dict of arrays. It is never altered.
    family, link
        The response's distribution, and its link if not the usual one.
    priors
        By a parameter's label or a term's name, or for all of a kind: `"*"`, `"zi:*"`, `"sd(*)"`, `"cor(*)"`.
        The most specific key wins. A prior given here applies to the parameter as reported.
    trials
        The column with each row's number of trials, for the binomial families.
    weights
        A column of frequencies: a weight of 3 counts as three equal rows.
    zi
        The formula of the logit of P(structural zero), for the zero-inflated and hurdle families.
        It is `"~ 1"` by default.
    missing
        "raise", or "drop" to leave out rows that lack a value in a column that the model uses.
    """

    def __init__(
        self,
        formula: str,
        data: Any,
        family: str = "gaussian",
        *,
        link: str | None = None,
        priors: Mapping[str, Prior] | None = None,
        trials: str | None = None,
        weights: str | None = None,
        zi: str | None = None,
        missing: str = "raise",
    ) -> None:
        self._family, self._link = family, link
        _check_arguments(self.family, self.link, trials, zi)
        zi = "~ 1" if zi is None and self.family.zero_part else zi
        self.design, self._table, self.rows = learn_design(
            formula, data, zi=zi, trials=trials, weights=weights, missing=missing
        )
        _check_design(self.design, self.family)
        assert self.rows.response is not None
        self._categories = self.family.support.find_labels(self.rows.response)
        self._weights: Floats | None = None
        self._resolve(match_priors({} if priors is None else priors, self.layout))

    @property
    def family(self) -> Family:
        return find_family(self._family)

    @property
    def link(self) -> Link:
        return find_link(self.family, self._link)

    @property
    def data(self) -> pd.DataFrame:
        return self._table.copy(deep=False)

    @cached_property
    def rows(self) -> Rows:
        """The fitted rows, as arrays."""
        return self.design.rows(self._table, response=True)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.design.predictors, self.family, self._categories)

    @property
    def source(self) -> Path:
        return STAN_FOLDER / self.family.program

    @property
    def response(self) -> Response:
        return Response(name=self.design.response, kind=self.family.support.kind, labels=self._categories)

    @property
    def column_roles(self) -> ColumnRoles:
        fixed = self.design.fixed_variables
        return ColumnRoles(
            predictors=fixed,
            groups=tuple(name for name in self.design.variables if name not in fixed),
            trials=self.design.trials,
            weights=self.design.weights,
        )

    @property
    def title(self) -> str:
        zi = f", zi {self.design.zi}" if self.design.zi else ""
        kind = f"{self.family.name}, {self.link.name} link{zi}"
        total = f", {self._frequencies.sum():,.0f} observations" if self.design.weights else ""
        return f"{self.design.formula}  ({kind}; {len(self._table):,} rows{total})"

    @cached_property
    def separated(self) -> tuple[str, ...]:
        """The coefficients that have no finite MLE, as when their columns split successes from failures."""
        return self._separated_among({label for labels in self.layout.coefficients for label in labels})

    @property
    def notes(self) -> tuple[str, ...]:
        notes = list(self._column_notes)
        if self.response.kind == "binary" and self._categories:
            notes.insert(0, f"The success is {self.response.name} = {self._categories[1]!r}.")
        if self.design.dropped:
            notes.append(f"Rows left out for missing values: {self.design.dropped:,}.")
        if self.separated:
            notes.append(
                f"Separation: the data put no bound on {listed(self.separated)}, so there is no MLE, and the "
                "prior decides how large the estimate is."
            )
        return tuple(notes)

    def notes_on(self, posterior: Posterior) -> tuple[str, ...]:
        strained = prior_table.strained_defaults(self.layout, self.priors, posterior.flat_unconstrained)
        if not (strained := [label for label in strained if label not in self.separated]):
            return self.notes
        advice = "See prior_sensitivity(), and give a wider prior or transform the column."
        return (
            *self.notes,
            f"The default prior pulls {listed(strained)} away from what the data say. {advice}",
        )

    def __str__(self) -> str:
        roles = {"Trials": self.design.trials, "Weights": self.design.weights}
        columns = [f"{role}: {name}" for role, name in roles.items() if name]
        priors = [f"  {line}" for line in self.priors.lines(self.layout)]
        return "\n".join(
            [self.title, *columns, "Priors:", *priors, *(f"Note: {note}" for note in self.notes)]
        )

    def stan_data(self) -> dict[str, Any]:
        return dict(self._prepared[0])

    def cases(
        self,
        posterior: Posterior,
        new: Any = None,
        *,
        response: bool = False,
        groups: bool = True,
        seed: int = 0,
    ) -> Cases:
        if not isinstance(groups, bool | np.bool_):
            raise ModelError(f"groups must be True, or False for the population level, but is {groups!r}.")
        is_fitted = new is None
        rows = self.rows if is_fitted else self.design.rows(new, response=response, groups=groups)
        model = RowModel(self.layout, self.link, self.priors, posterior, rows, groups=groups, seed=seed)
        return Cases(
            index=rows.index,
            complete=rows.complete,
            distribution=model,
            draws=len(posterior.flat),
            weights=self._frequencies if is_fitted else _weights_of(rows),
            observed=None if rows.response is None else self._coded(rows),
            trials=rows.trials,
            notes=model.notes(),
        )

    def log_prior(self, posterior: Posterior) -> Floats:
        return prior_table.log_prior(self.layout, self.priors, posterior.flat_unconstrained)

    def with_priors(self, priors: Mapping[str, Any]) -> Self:
        model = copy.copy(self)
        model._resolve(self._given | match_priors(priors, self.layout))
        return model

    def with_weights(self, weights: Floats) -> Self:
        model = copy.copy(self)
        model._weights = np.array(weights, dtype=float)
        model._refuse_improper()
        return model

    def state(self) -> dict[str, Any]:
        return {
            "design": self.design.to_dict(),
            "family": self.family.name,
            "link": self.link.name,
            "categories": list(self._categories),
            "priors": self.priors.to_dict(),
            "column_notes": self._column_notes,
            "weights": None if self._weights is None else self._weights.tolist(),
        }

    @classmethod
    def restore(cls, state: Mapping[str, Any], data: pd.DataFrame) -> Self:
        model = cls.__new__(cls)
        model.design, model._table = Design.from_dict(state["design"]), data
        model._family, model._link, model._categories = (
            state["family"],
            state["link"],
            tuple(state["categories"]),
        )
        model.priors, model._column_notes = PriorSet.from_dict(state["priors"]), list(state["column_notes"])
        model._weights = None if state["weights"] is None else np.array(state["weights"], dtype=float)
        return model

    def _plan(self) -> Plan:
        return self._prepared[1]

    @one_blas_thread()
    def _label(self, variables: Mapping[str, Floats], rng: np.random.Generator) -> Posterior:
        return reporting.report(self.layout, self.priors, variables)

    def _draw_prior(self, shape: tuple[int, int], rng: np.random.Generator) -> Posterior:
        return reporting.draw_prior(self.layout, self.priors, shape, rng)

    @property
    def _given(self) -> dict[str, Prior]:
        return {
            label: prior for label, prior in self.priors.by_label.items() if label not in self.priors.remarks
        }

    @one_blas_thread()
    def _resolve(self, given: dict[str, Prior]) -> None:
        self._column_notes = [
            *identification.check_columns(
                given, self.layout, self.link, self._moments, is_weighted=not self._frequencies.all()
            ),
            *identification.check_rows(self.layout, self.link, self.observations, self._categories),
        ]
        self.priors = resolve_priors(given, self.layout, self.link, self.observations, self._moments)
        self._refuse_improper()

    def _refuse_improper(self) -> None:
        flat = {label for label, prior in self.priors.by_label.items() if isinstance(prior, Flat)}
        if flat and (unbounded := self._separated_among(flat)):
            raise ModelError(
                f"The data put no bound on {listed(unbounded)} (separation), so a Flat prior leaves the "
                "posterior improper. Use the default prior, or another proper one."
            )

    @one_blas_thread()
    def _separated_among(self, labels: set[str]) -> tuple[str, ...]:
        if not (self.family.can_separate or self.response.kind == "count"):
            return ()
        return tuple(identification.separated(self.layout, self.observations, self._moments, labels))

    def _coded(self, rows: Rows) -> Floats:
        """The response as numbers, with a valid placeholder in incomplete rows."""
        assert rows.response is not None
        y = code_response(
            self.family, rows.response, labels=self._categories, trials=rows.trials, complete=rows.complete
        )
        return y if rows.complete.all() else np.where(rows.complete, y, y[rows.complete.argmax()])

    @property
    def _frequencies(self) -> Floats:
        return _weights_of(self.rows) if self._weights is None else self._weights

    @cached_property
    def observations(self) -> Observations:
        """The rows that count, with equal ones merged; or, if least squares will reduce them, as they are."""
        rows, to_gaussian = self.rows, self.family.to_gaussian
        y = to_gaussian(self._coded(rows)) if to_gaussian else self._coded(rows)
        found = Observations(predictors=rows.predictors, y=y, weights=self._frequencies, trials=rows.trials)
        if to_gaussian and self.link.name == "identity":
            found = found if found.weights.all() else found.take(found.weights > 0)
        else:
            found = merge_equal_rows(found)
        if not len(found.y):
            raise DataError(
                "No row has both a weight and a number of trials above 0, so there is nothing to fit."
            )
        return found

    @cached_property
    def _moments(self) -> list[Moments]:
        rows = self.observations
        return [Moments.of(arrays, rows.y, rows.sizes) for arrays in rows.predictors]

    @cached_property
    @one_blas_thread()
    def _prepared(self) -> tuple[dict[str, Any], Plan]:
        return prepare(self.layout, self.link, self.priors, self.observations, self._moments)


def _weights_of(rows: Rows) -> Floats:
    return np.ones(len(rows.index)) if rows.weights is None else rows.weights


def _check_arguments(family: Family, link: Link, trials: str | None, zi: str | None) -> None:
    if family.has_trials and trials is None:
        raise ModelError(
            f'The {family.name} family needs the column of trials: pass trials="n". For single outcomes of 0 '
            'or 1, use family="bernoulli".'
        )
    if trials is not None and not family.has_trials:
        raise ModelError(f'The {family.name} family has no trials. Leave them out, or use family="binomial".')
    if zi is not None and not family.zero_part:
        raise ModelError(f"The {family.name} family has no zi formula. Use a zero-inflated or hurdle family.")


def _check_design(design: Design, family: Family) -> None:
    main = design.predictors[0]
    if family.has_thresholds and not main.has_intercept:
        raise FormulaError("An ordinal model's thresholds stand for its intercept. Remove the 0 or -1.")
    if not all(predictor.columns for predictor in design.predictors):
        raise FormulaError("Each formula needs a coefficient. Remove the 0 or -1 to keep the intercept.")


def fit(
    formula: str,
    data: Any,
    family: str = "gaussian",
    *,
    link: str | None = None,
    priors: Mapping[str, Prior] | None = None,
    trials: str | None = None,
    weights: str | None = None,
    zi: str | None = None,
    missing: str = "raise",
    **options: Any,
) -> Fit:
    """Fit a regression: short for `Regression(formula, data, ...).fit(**options)`.

    Examples
    --------
    >>> import pystanmodels as psm
    >>> fit = psm.fit("good ~ alcohol + sulphates", psm.datasets.wine(), family="bernoulli", seed=1)
    >>> fit.diagnose().ok
    True
    """
    model = Regression(
        formula,
        data,
        family,
        link=link,
        priors=priors,
        trials=trials,
        weights=weights,
        zi=zi,
        missing=missing,
    )
    return model.fit(**options)
