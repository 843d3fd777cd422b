"""Learn a design from formulas and a training table."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from pystanmodels.arrays import Bools, Floats
from pystanmodels.errors import DataError, ModelError
from pystanmodels.formula import accidents, columns
from pystanmodels.formula.design import WEIGHTS_ROLE, Design
from pystanmodels.formula.evaluation import Evaluator
from pystanmodels.formula.expressions import Expression
from pystanmodels.formula.factors import Factor, as_factor
from pystanmodels.formula.layout import Coding
from pystanmodels.formula.limits import MAX_IDENTIFIER_LEVELS
from pystanmodels.formula.parsing import Parsed, parse
from pystanmodels.formula.plans import group_key
from pystanmodels.formula.records import Rows
from pystanmodels.messages import listed
from pystanmodels.tables import as_frame


def learn_design(
    formula: str,
    data: Any,
    *,
    zi: str | None = None,
    trials: str | None = None,
    weights: str | None = None,
    missing: str = "raise",
) -> tuple[Design, pd.DataFrame, Rows]:
    """Check a table against formulas, and freeze what the formulas learn from it.

    Parameters
    ----------
    formula, zi
        The model's formula, and a right-hand side for the probability of a structural zero.
    data
        A pandas or Polars table, or a dict of arrays. It is never altered.
    trials, weights
        Names of columns of whole numbers. Weights are frequencies.
    missing
        "raise", or "drop" to leave out rows with a missing value in a column that is used.

    Returns
    -------
    design, table, rows
        The design; the columns and rows that were used; and their arrays.
    """
    frame = as_frame(data)
    counts = [name for name in (trials, weights) if name is not None]
    columns.require_columns(frame, counts)
    dot = _dot_columns(parse(formula, zi, None), frame, counts)
    parsed = parse(formula, zi, dot)
    columns.require_columns(frame, (name for side in parsed.sides for name in side.removed))
    names = [
        *parsed.response.variables,
        *(name for side in parsed.sides for name in side.variables()),
        *counts,
    ]
    selected, gaps = columns.select(frame, names)
    kept = columns.keep(selected, _rows_to_keep(selected, gaps, missing, len(frame)))
    # pandas copies a table's columns when either side is edited, but nothing guards a bare array.
    table = pd.DataFrame(kept, copy=isinstance(data, Mapping))
    evaluator = Evaluator(
        table={name: table[name] for name in kept},
        index=table.index,
        kinds={},
        transforms={},
        learning=True,
        weights=None if weights is None else _weights(kept[weights]),
    )
    _check_text(parsed.response, evaluator)
    groupings = [grouping.variables for side in parsed.sides for grouping in side.groupings]
    for name in dict.fromkeys(name for key in groupings for name in key):
        if table[name].dtype.kind == "O":
            accidents.refuse_lookalike_groups(evaluator.labels(name), name)
    design = Design(
        formula=formula,
        zi=zi,
        trials=trials,
        weights=weights,
        dropped=len(frame) - len(table),
        dot=dot,
        kinds=evaluator.kinds,
        transforms=evaluator.transforms,
        codings={part.text: _coding(part, evaluator) for side in parsed.sides for part in side.expressions()},
        group_levels={group_key(key): _levels(evaluator.groups(key), ":".join(key)) for key in groupings},
    )
    return design, table, design.evaluate(evaluator, response=True, groups=True)


def _dot_columns(parsed: Parsed, frame: pd.DataFrame, counts: list[str]) -> tuple[str, ...]:
    if not parsed.uses_dot:
        return ()
    grouping = (name for side in parsed.sides for grouping in side.groupings for name in grouping.variables)
    taken = {*parsed.response.variables, *counts, *grouping}
    return tuple(name for name in frame.columns if name not in taken)


def _rows_to_keep(table: columns.Columns, gaps: dict[str, Bools], missing: str, rows: int) -> Bools:
    if missing not in ("raise", "drop"):
        raise ModelError(f'missing must be "raise" or "drop", not {missing!r}.')
    if missing == "raise":
        for name, gap in gaps.items():
            advice = 'Fill it in, or pass missing="drop" to leave such rows out.'
            columns.refuse_rows(gap, table[name], advice)
    complete = columns.complete_rows(gaps, rows)
    if not complete.any():
        raise DataError(f"No rows are left: every row has a missing value in {listed(list(gaps))}.")
    return complete


def _weights(column: pd.Series) -> Floats:
    weights = columns.as_counts(column, WEIGHTS_ROLE)
    if not weights.any():
        raise DataError(f"The weights in column {column.name!r} are all 0, so no row would count.")
    return weights


def _check_text(part: Expression, evaluator: Evaluator) -> None:
    value = evaluator.value(part)
    if not isinstance(value, Factor):
        return
    name = part.variables[0]
    if not value.declared:
        accidents.refuse_mistyped(value, evaluator.table[name])
        accidents.refuse_respellings(value, name)
    elif part.column and len(value.levels) > MAX_IDENTIFIER_LEVELS:
        # Some readers make a categorical of any text, and so of numbers with a stray cell.
        accidents.refuse_strays(value, evaluator.table[name])


def _coding(part: Expression, evaluator: Evaluator) -> Coding:
    _check_text(part, evaluator)
    value = evaluator.value(part)
    if not isinstance(value, Factor) and value.dtype != bool:
        return Coding(basis_columns=value.shape[1] if value.ndim > 1 else 0)
    factor = as_factor(value)
    if not factor.declared:
        accidents.refuse_identifier(factor, part.variables[0])
    if (reference := factor.contrast.reference) not in (None, *factor.levels):
        raise DataError(
            f"The reference {reference!r} of {part.label} is not among its levels, {listed(factor.levels)}."
        )
    return Coding(levels=_levels(factor, part.label), contrast=factor.contrast)


def _levels(factor: Factor, label: str) -> tuple[str, ...]:
    if len(factor.levels) < 2:
        raise DataError(
            f"{label!r} has the one level {factor.levels[0]!r} in these rows, so there is nothing to "
            "compare. Remove it from the formula."
        )
    return factor.levels
