"""One linear predictor: its fixed columns, offsets and group terms, and their arrays for some rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pystanmodels.errors import FormulaError
from pystanmodels.formula.accidents import refuse_respelled_groups
from pystanmodels.formula.evaluation import Evaluator
from pystanmodels.formula.expressions import Expression
from pystanmodels.formula.layout import Coding, Column, fill, lay_out
from pystanmodels.formula.limits import MAX_GROUP_COLUMNS
from pystanmodels.formula.parsing import Grouping, Side
from pystanmodels.formula.records import GroupArrays, GroupTerm, Predictor, PredictorArrays
from pystanmodels.formula.tokens import quote


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to compute the arrays that `predictor` labels."""

    predictor: Predictor
    columns: tuple[Column, ...]
    offsets: tuple[Expression, ...]
    group_columns: tuple[tuple[Column, ...], ...]  # one entry for each of predictor.groups

    def width(self, *, groups: bool) -> int:
        return len(self.columns) + groups * sum(map(len, self.group_columns))

    def arrays(
        self, evaluator: Evaluator, values: Mapping[Expression, Any], *, groups: bool
    ) -> PredictorArrays:
        rows = len(evaluator.index)
        offset = np.zeros(rows)
        for expression in self.offsets:
            offset += evaluator.numbers(expression)
        return PredictorArrays(
            design=fill(self.columns, values, rows),
            offset=offset,
            groups=tuple(self._group_arrays(evaluator, values)) if groups else (),
        )

    def _group_arrays(self, evaluator: Evaluator, values: Mapping[Expression, Any]) -> Iterator[GroupArrays]:
        for term, columns in zip(self.predictor.groups, self.group_columns, strict=True):
            codes, new_levels = evaluator.groups(term.variables).recode(term.levels)
            refuse_respelled_groups(new_levels, term.levels, term.factor)
            yield GroupArrays(
                design=fill(columns, values, len(codes)), codes=codes.astype(np.intp), new_levels=new_levels
            )


def group_key(variables: tuple[str, ...]) -> str:
    return ":".join(map(quote, variables))


def make_plan(side: Side, codings: Mapping[str, Coding], group_levels: Mapping[str, tuple[str, ...]]) -> Plan:
    """Lay out a right-hand side, given what was learned from the training rows."""
    if not (side.terms or side.offsets or side.groupings):
        raise FormulaError("The formula has no terms. For an intercept alone write y ~ 1.")
    columns = lay_out(side.terms, codings)
    terms: dict[str, tuple[str, ...]] = {}
    for column in columns:
        terms[column.term] = (*terms.get(column.term, ()), column.label)
    blocks = [(grouping, block) for grouping in side.groupings for block in _group_blocks(grouping, codings)]
    _refuse_repeats(blocks)
    groups = tuple(
        GroupTerm(
            factor=":".join(grouping.variables),
            variables=grouping.variables,
            columns=tuple(column.label for column in block),
            levels=group_levels[group_key(grouping.variables)],
        )
        for grouping, block in blocks
    )
    labels = tuple(column.label for column in columns)
    if () not in side.terms and "Intercept" in labels:
        raise FormulaError("A predictor cannot be named 'Intercept'. Rename the table's column.")
    return Plan(
        predictor=Predictor(
            columns=labels,
            terms=terms,
            contained=_contained_terms(columns),
            groups=groups,
            has_intercept=() in side.terms,
        ),
        columns=columns,
        offsets=side.offsets,
        group_columns=tuple(block for _, block in blocks),
    )


def _contained_terms(columns: tuple[Column, ...]) -> dict[str, tuple[str, ...]]:
    """For each term, those that a shift of its variables could mix in: x and 1 for I(x**2)."""
    parts = {column.term: [piece.expression for piece in column.pieces] for column in columns}
    variables = {term: {name for part in own for name in part.variables} for term, own in parts.items()}
    order = sorted(
        parts, key=lambda term: (len(variables[term]), sum(not part.column for part in parts[term]))
    )
    return {
        term: tuple(other for other in order[:position] if variables[other] <= variables[term])
        for position, term in enumerate(order)
    }


def _group_blocks(grouping: Grouping, codings: Mapping[str, Coding]) -> list[tuple[Column, ...]]:
    """The sets of columns whose effects are correlated."""
    columns, factor = lay_out(grouping.terms, codings), group_key(grouping.variables)
    if not columns:
        raise FormulaError(
            f"The group term for {factor} has no effects. For intercepts write (1 | {factor})."
        )
    if len(columns) > MAX_GROUP_COLUMNS:
        raise FormulaError(
            f"The group term for {factor} has {len(columns):,} columns, above the limit of "
            f"{MAX_GROUP_COLUMNS}. For a factor f with many levels, write (1 | {factor}:f) in place of "
            f"(f | {factor})."
        )
    return [columns] if grouping.correlated else [(column,) for column in columns]


def _refuse_repeats(blocks: list[tuple[Grouping, tuple[Column, ...]]]) -> None:
    seen = set()
    for grouping, columns in blocks:
        for column in columns:
            effect = frozenset(grouping.variables), frozenset(column.pieces)
            if effect in seen:
                factor = group_key(grouping.variables)
                raise FormulaError(
                    f"{column.label!r} varies by {factor} twice. A group term has an intercept unless it "
                    f"starts with 0: write (1 + x | {factor}), or (1 | {factor}) + (0 + x | {factor})."
                )
            seen.add(effect)
