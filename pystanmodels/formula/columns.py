"""Take the columns that a model uses from a table, and check their values."""

import difflib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pystanmodels.arrays import Bools, Floats
from pystanmodels.errors import DataError
from pystanmodels.formula.factors import Factor, label_of
from pystanmodels.formula.limits import MAX_IDENTIFIER_LEVELS
from pystanmodels.formula.tokens import quote

type Columns = dict[str, pd.Series]

_KINDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(
        ["string", "categorical", "mixed", "mixed-integer", "bytes", "empty", "interval"], "text"
    ),
    **dict.fromkeys(["datetime64", "datetime", "date", "time", "period", "timedelta64", "timedelta"], "date"),
    "boolean": "boolean",
}
# Numbers as people write them, too: 1,5 and 1 200 and $3 and 40%.
_LIKE_A_NUMBER = re.compile(r"\s*[-+\u2212(]?[$€£¥]?\s?[-.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?[%€)]?\s*")
_LIKE_A_DATE = re.compile(r"(?:\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})(?:[ T].*)?")
_TOP_CLASS = re.compile(r"\d\d? ?(?:\+|or more)")  # the last of 0, 1, 2, 3+
_FILE_ADVICE = ' (read_table takes decimal="," and missing_values=)'


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    """Refuse a name that the table lacks or has twice."""
    repeated = set() if frame.columns.is_unique else set(frame.columns[frame.columns.duplicated()])
    for name in names:
        if not isinstance(name, str):
            raise DataError(f"Expected the name of a column, but got a {type(name).__name__}.")
        if name not in frame.columns:
            raise DataError(f"The table has no column {name!r}. {_suggestion(name, frame)}")
        if name in repeated:
            raise DataError(f"The table has more than one column named {name!r}. Rename or drop the others.")


def _suggestion(name: str, frame: pd.DataFrame) -> str:
    if name in frame.index.names:
        return "It is in the index: call reset_index() first."
    if name == "pi":
        return "For the constant, write np.pi."
    by_lower_case = {column.lower(): column for column in frame.columns}
    if near := difflib.get_close_matches(name.lower(), by_lower_case):
        return f"Did you mean {' or '.join(quote(by_lower_case[match]) for match in near)}?"
    return f"Its columns are {listed(list(frame.columns))}."


def listed(labels: Sequence[str]) -> str:
    """The first few labels, for a message."""
    return ", ".join(map(repr, labels[:12])) + (f" and {len(labels) - 12:,} more" if len(labels) > 12 else "")


def select(frame: pd.DataFrame, names: Sequence[str]) -> tuple[Columns, dict[str, Bools]]:
    """The named columns, uncopied; and, for those that have missing values, where."""
    require_columns(frame, names)
    if not len(frame):
        raise DataError("The table has no rows. Check the filter or the file that it came from.")
    columns = {name: _native(frame[name]) for name in names}
    gaps = {name: _gaps(column) for name, column in columns.items()}
    return columns, {name: gap for name, gap in gaps.items() if gap is not None}


def _native(column: pd.Series) -> pd.Series:
    """Arrow and sparse columns in pandas' ordinary types."""
    if isinstance(column.dtype, pd.ArrowDtype):
        import pyarrow

        values = pyarrow.array(column).to_pandas(integer_object_nulls=True)
        return values.set_axis(column.index).rename(column.name)
    return column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column


def _gaps(column: pd.Series) -> Bools | None:
    if column.dtype.kind == "f" or (column.dtype.kind == "O" and kind_of(column) == "number"):
        values = column.to_numpy() if column.dtype == float else column.to_numpy(float, na_value=np.nan)
        if np.isfinite(values).all():
            return None
        refuse_rows(np.isinf(values), column, "Replace it with a finite number, or remove the row.")
        return np.isnan(values)
    gaps = np.asarray(column.array.isna())
    return gaps if gaps.any() else None


def complete_rows(gaps: dict[str, Bools], rows: int) -> Bools:
    complete = np.ones(rows, dtype=bool)
    for gap in gaps.values():
        complete &= ~gap
    return complete


def keep(columns: Columns, rows: Bools) -> Columns:
    """The chosen rows, none missing, in NumPy's types or as pandas text and categories."""
    everything = rows.all()
    return {name: _plain(column if everything else column[rows]) for name, column in columns.items()}


def _plain(column: pd.Series) -> pd.Series:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind == "O":
        if kind_of(column) in ("number", "boolean"):
            inferred = column.infer_objects()
            return inferred.astype(float) if inferred.dtype.kind == "O" else inferred
        return column.map(label_of) if infer_dtype(column).startswith("mixed") else column
    return column.astype(dtype.numpy_dtype) if hasattr(dtype, "numpy_dtype") else column


def kind_of(column: pd.Series) -> str:
    """Whether a column holds a "number", a "boolean", "text" or a "date"."""
    inferred = "floating" if column.dtype.kind in "iuf" else infer_dtype(column)
    if inferred not in _KINDS or (inferred == "mixed" and not column.map(pd.api.types.is_hashable).all()):
        raise DataError(
            f"Column {column.name!r} holds values such as {column.iloc[0]!r}. "
            "A model needs real numbers, booleans or labels."
        )
    return _KINDS[inferred]


def refuse_rows(bad: Bools, column: pd.Series, advice: str) -> None:
    """Raise an error that names the first bad row, if there is one."""
    if bad.any():
        first, count = int(bad.argmax()), int(bad.sum())
        others = f" (the first of {count:,} such rows)" if count > 1 else ""
        value = "a missing value" if pd.isna(column.iloc[first]) else shown(column.iloc[first])
        raise DataError(
            f"Column {column.name!r} has {value} in row {shown(column.index[first])}{others}. {advice}"
        )


def shown(value: Any) -> str:
    return repr(str(value)) if isinstance(value, str) else str(value)


def as_numbers(column: pd.Series) -> Floats:
    """A column that must hold numbers, in its own numeric type."""
    if column.dtype.kind in "iufb":
        return column.to_numpy()
    if kind_of(column) == "date":
        refuse_dates(column)
    numbers = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(float)
    refuse_rows(~np.isfinite(numbers), column, f"It must hold numbers: correct the cell{_FILE_ADVICE}.")
    return numbers


def as_booleans(column: pd.Series) -> Bools:
    if column.dtype.kind == "b":
        return column.to_numpy()
    true, false = (column.isin([value, int(value), str(value)]).to_numpy() for value in (True, False))
    refuse_rows(~(true | false), column, "It must hold True or False, as it did when the model was fitted.")
    return true


def as_counts(column: pd.Series, role: str) -> Floats:
    counts = as_numbers(column).astype(float)
    refuse_rows((counts < 0) | (counts % 1 != 0), column, f"{role} must be whole numbers, 0 or more.")
    return counts


def refuse_dates(column: pd.Series) -> None:
    refuse_rows(
        np.arange(len(column)) == 0,
        column,
        "Dates and times have no natural unit: add a column of numbers, such as days since the start, "
        f"or write C({quote(str(column.name))}) to treat them as labels.",
    )


def refuse_mistyped(factor: Factor, column: pd.Series) -> None:
    """Refuse text that is really numbers or dates, so that a stray cell cannot make a factor."""
    if all(map(_LIKE_A_DATE.fullmatch, factor.levels)):
        refuse_dates(column)
    numeric = np.array([_LIKE_A_NUMBER.fullmatch(level) is not None for level in factor.levels])
    if not numeric.any():
        return
    explicit = f"or write C({quote(str(column.name))}) if it is a factor."
    if numeric.all():
        levels = pd.to_numeric(pd.Series(factor.levels), errors="coerce")
        unreadable = levels.isna().to_numpy()[factor.codes]
        advice = f"Its numbers are stored as text: convert them{_FILE_ADVICE}, {explicit}"
        refuse_rows(unreadable if unreadable.any() else ~unreadable, column, advice)
    words = [level for level, number in zip(factor.levels, numeric, strict=True) if not number]
    if (
        len(words) == 1
        and _TOP_CLASS.fullmatch(words[0])
        and numeric.sum() <= int(re.split(r"\D", words[0])[0])
    ):
        return
    stray = ~numeric[factor.codes]
    if stray.mean() <= 0.5 or numeric.sum() > len(words):
        refuse_rows(
            stray, column, f"Its other values are numbers: correct the cell or make it missing, {explicit}"
        )


def refuse_identifier(factor: Factor, name: str) -> None:
    """Refuse text with about a level for each row, which would give each row its own coefficient."""
    if len(factor.levels) > max(MAX_IDENTIFIER_LEVELS, 0.9 * len(factor.codes)):
        raise DataError(
            f"Column {name!r} has {len(factor.levels):,} values in {len(factor.codes):,} rows, so it "
            f'looks like an identifier. Leave it out ("y ~ . - {quote(name)}"), pool it with '
            f"(1 | {quote(name)}), or write C({quote(name)}) for a coefficient each."
        )
