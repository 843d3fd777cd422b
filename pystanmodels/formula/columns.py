"""Take the columns that a model uses from a table, and check their values."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from pystanmodels.arrays import Bools, Floats
from pystanmodels.errors import DataError
from pystanmodels.formula.factors import label_of
from pystanmodels.formula.tokens import quote
from pystanmodels.messages import listed
from pystanmodels.tables.frames import native

type Columns = dict[str, pd.Series]

_KINDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal"], "number"),
    **dict.fromkeys(
        ["string", "categorical", "mixed", "mixed-integer", "bytes", "empty", "interval"], "text"
    ),
    **dict.fromkeys(["datetime64", "datetime", "date", "time", "period", "timedelta64", "timedelta"], "date"),
    "boolean": "boolean",
}
FILE_ADVICE = ' (read_table takes decimal="," and missing_values=)'


def require_columns(frame: pd.DataFrame, names: Iterable[str], advice: str = "") -> None:
    """Refuse a name that the table lacks or has twice."""
    repeated = set() if frame.columns.is_unique else set(frame.columns[frame.columns.duplicated()])
    for name in names:
        if not isinstance(name, str):
            raise DataError(
                f"Expected the name of a column, but got a {type(name).__name__}. Add it to the table."
            )
        if name not in frame.columns:
            raise DataError(f"The table has no column {name!r}. {_suggestion(name, frame, advice)}")
        if name in repeated:
            raise DataError(f"The table has more than one column named {name!r}. Rename or drop the others.")


def _suggestion(name: str, frame: pd.DataFrame, advice: str) -> str:
    if name in frame.index.names:
        return "It is in the index: call reset_index() first."
    if name == "pi":
        return "For the constant, write np.pi."
    by_lower_case = {column.lower(): column for column in frame.columns}
    # With other advice at hand, a loose match is more likely to mislead.
    if near := difflib.get_close_matches(name.lower(), by_lower_case, cutoff=0.85 if advice else 0.6):
        return f"Did you mean {' or '.join(quote(by_lower_case[match]) for match in near)}?"
    return advice or f"Its columns are {listed(list(frame.columns))}."


def select(frame: pd.DataFrame, names: Sequence[str]) -> tuple[Columns, dict[str, Bools]]:
    """The named columns, uncopied; and, for those that have missing values, where."""
    require_columns(frame, names)
    if not len(frame):
        raise DataError("The table has no rows. Check the filter or the file that it came from.")
    columns = {name: native(frame[name]) for name in names}
    gaps = {name: _gaps(column) for name, column in columns.items()}
    return columns, {name: gap for name, gap in gaps.items() if gap is not None}


def select_complete(
    frame: pd.DataFrame, names: Sequence[str], advice: str = "Fill it in, or remove the row."
) -> Columns:
    """The named columns, which must have no missing value."""
    columns, gaps = select(frame, names)
    for name, gap in gaps.items():
        refuse_rows(gap, columns[name], advice)
    return columns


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
    refuse_rows(~np.isfinite(numbers), column, f"It must hold numbers: correct the cell{FILE_ADVICE}.")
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
