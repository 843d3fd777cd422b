"""A design: formulas with all that they learned from the training rows, replayed on any rows."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pystanmodels.arrays import Bools, Floats
from pystanmodels.errors import DataError, StorageError
from pystanmodels.formula import columns
from pystanmodels.formula.evaluation import Evaluator
from pystanmodels.formula.expressions import Expression
from pystanmodels.formula.factors import Contrast, Factor, as_factor
from pystanmodels.formula.layout import Coding
from pystanmodels.formula.limits import check_cells
from pystanmodels.formula.parsing import Parsed, parse
from pystanmodels.formula.plans import Plan, make_plan
from pystanmodels.formula.records import GroupArrays, Predictor, PredictorArrays, Rows
from pystanmodels.messages import listed
from pystanmodels.tables import as_frame

WEIGHTS_ROLE = "Weights are frequencies, so they"


@dataclass(frozen=True, kw_only=True)
class Design:
    """A model's formulas, frozen on its training rows. `learn_design` makes one.

    Levels, centres, scales and knots never change afterwards, so a row's arrays do not depend on
    the rows that come with it.
    """

    formula: str
    zi: str | None
    trials: str | None
    weights: str | None
    dropped: int  # training rows left out for missing values
    dot: tuple[str, ...] = field(repr=False)  # the columns that "." stands for
    kinds: dict[str, str] = field(repr=False)
    transforms: dict[str, Any] = field(repr=False)
    codings: dict[str, Coding] = field(repr=False)
    group_levels: dict[str, tuple[str, ...]] = field(repr=False)

    @cached_property
    def _parsed(self) -> Parsed:
        return parse(self.formula, self.zi, self.dot)

    @cached_property
    def _plans(self) -> tuple[Plan, ...]:
        return tuple(make_plan(side, self.codings, self.group_levels) for side in self._parsed.sides)

    @property
    def response(self) -> str:
        """The left-hand side."""
        return self._parsed.response.label

    @property
    def predictors(self) -> tuple[Predictor, ...]:
        """The labels of the main formula, then of `zi` if there is one."""
        return tuple(plan.predictor for plan in self._plans)

    @property
    def variables(self) -> tuple[str, ...]:
        """The table's columns that the right-hand sides use."""
        return tuple(dict.fromkeys(name for side in self._parsed.sides for name in side.variables()))

    @property
    def fixed_variables(self) -> tuple[str, ...]:
        """Those of `variables` that are used outside group terms."""
        names = (name for side in self._parsed.sides for name in side.variables(groups=False))
        return tuple(dict.fromkeys(names))

    def rows(self, data: Any, *, response: bool = False, groups: bool = True) -> Rows:
        """The arrays for new rows.

        Parameters
        ----------
        data
            A table. Rows with missing values stay, marked as not `complete`.
        response
            Also evaluate the left-hand side, and read the weights (1 if their column is absent).
        groups
            With False, group terms are left out and their columns are not needed.
        """
        frame = as_frame(data)
        if groups:
            advice = "Add it, with a new label for a new group; or pass groups=False for a typical group."
            columns.require_columns(frame, self.fixed_variables)
            columns.require_columns(frame, self.variables, advice)
        names = [name for side in self._parsed.sides for name in side.variables(groups=groups)]
        optional = [self.trials, self.weights if response else None]
        names += [name for name in optional if name is not None and name in frame.columns]
        names += self._parsed.response.variables if response else ()
        table, gaps = columns.select(frame, names)
        complete = columns.complete_rows(gaps, len(frame))
        if response and not complete.any():
            raise DataError(f"Every row has a missing value in {listed(list(gaps))}.")
        evaluator = Evaluator(
            table=columns.keep(table, complete),
            index=frame.index[complete] if gaps else frame.index,
            kinds=self.kinds,
            transforms=self.transforms,
        )
        rows = self.evaluate(evaluator, response=response, groups=groups)
        return _with_placeholders(rows, frame.index, complete) if gaps else rows

    def evaluate(self, evaluator: Evaluator, *, response: bool, groups: bool) -> Rows:
        """The arrays for an evaluator's rows, which are all complete."""
        table, size = evaluator.table, len(evaluator.index)
        check_cells(size, sum(plan.width(groups=groups) for plan in self._plans))
        trials = columns.as_counts(table[self.trials], "Trials") if self.trials in table else None
        weights = None
        if response and self.weights is not None:
            given = self.weights in table
            weights = columns.as_counts(table[self.weights], WEIGHTS_ROLE) if given else np.ones(size)
        parts = (part for side in self._parsed.sides for part in side.expressions(groups=groups))
        values = {part: self._coded(part, evaluator) for part in parts}
        return Rows(
            index=evaluator.index,
            complete=np.ones(size, dtype=bool),
            response=self._response(evaluator) if response else None,
            predictors=tuple(plan.arrays(evaluator, values, groups=groups) for plan in self._plans),
            trials=trials,
            weights=weights,
        )

    def _coded(self, part: Expression, evaluator: Evaluator) -> Any:
        """Numbers as they are; a factor as codes into its training levels."""
        value, known = evaluator.value(part), self.codings[part.text].levels
        if not known:
            return value
        codes, unseen = as_factor(value).recode(known)
        if unseen:
            columns.refuse_rows(
                codes >= len(known),
                pd.Series(np.array([*known, *unseen], dtype=object)[codes], evaluator.index, name=part.label),
                f"The model was fitted without that level: it knows {listed(known)}.",
            )
        return codes.astype(np.min_scalar_type(len(known)))

    def _response(self, evaluator: Evaluator) -> pd.Series:
        expression = self._parsed.response
        name = expression.column
        if name is not None and self.kinds[name] == "text":
            return evaluator.table[name]
        if isinstance(value := evaluator.value(expression), Factor):
            labelled = pd.Categorical.from_codes(value.codes, pd.Index(value.levels))
            return pd.Series(labelled, evaluator.index, name=expression.label)
        return pd.Series(evaluator.numbers(expression), evaluator.index, name=expression.label)

    def to_dict(self) -> dict[str, Any]:
        """The design as plain JSON values."""
        try:
            return json.loads(json.dumps(asdict(self), allow_nan=False))
        except (TypeError, ValueError) as error:
            raise StorageError(f"The formula {self.formula!r} could not be restored: {error}") from error

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """Restore `to_dict`. The formulas are parsed and checked like any other, and never run as code."""
        try:
            design = cls(**saved)
            design = replace(
                design,
                dot=tuple(design.dot),
                codings={text: _coding(**coding) for text, coding in saved["codings"].items()},
                group_levels={key: tuple(levels) for key, levels in design.group_levels.items()},
            )
            design._replay_on_no_rows()
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise StorageError(
                f"The saved design is damaged or was not written by this library: {error}"
            ) from error
        return design

    def _replay_on_no_rows(self) -> None:
        """Touch all the learned state, so that a gap in it shows now and not at some later prediction."""
        table = dict.fromkeys([*self.variables, *self._parsed.response.variables], pd.Series(dtype=float))
        evaluator = Evaluator(
            table=table, index=pd.RangeIndex(0), kinds=self.kinds, transforms=self.transforms
        )
        self.evaluate(evaluator, response=True, groups=True)


def _coding(levels: list[str], contrast: dict[str, Any], basis_columns: int) -> Coding:
    return Coding(levels=tuple(levels), contrast=Contrast(**contrast), basis_columns=basis_columns)


def _with_placeholders(rows: Rows, index: pd.Index, complete: Bools) -> Rows:
    """Put the incomplete rows back, as copies of a complete one so that they are valid for any family."""
    if complete.any():
        return replace(rows.take((np.cumsum(complete) - 1).clip(0)), index=index, complete=complete)

    def zeros(array: Floats) -> Floats:
        return np.zeros((len(index), *array.shape[1:]), dtype=array.dtype)

    predictors = tuple(
        PredictorArrays(
            design=zeros(arrays.design),
            offset=zeros(arrays.offset),
            groups=tuple(GroupArrays(design=zeros(g.design), codes=zeros(g.codes)) for g in arrays.groups),
        )
        for arrays in rows.predictors
    )
    trials = None if rows.trials is None else zeros(rows.trials)
    return replace(rows, index=index, complete=complete, predictors=predictors, trials=trials)
