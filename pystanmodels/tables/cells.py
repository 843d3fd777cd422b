"""Give columns of text cells their types, without guessing what an ambiguous number means."""

import contextlib
from collections.abc import Collection

import pandas as pd

from pystanmodels.errors import DataError

MISSING_VALUES = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")

_MINUS, _SPACES = "\u2212", "\u00a0\u202f"  # as word processors and spreadsheets write them
_THOUSANDS = {".": ",", ",": "."}  # by decimal mark
# A leading zero, as in 007, makes a code: a number would not keep it.
_NUMBER = {
    mark: rf"[-+{_MINUS}]?(((0|[1-9]\d*|[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+)([{mark}]\d*)?"
    rf"|[{mark}]\d+)([eE][-+]?\d+)?|[iI]nf)"
    for mark, other in _THOUSANDS.items()
}
_WHOLE = r"-?(0|[1-9]\d{0,17})"
_INEXACT_AS_FLOAT = r"-?\d{16,}"


def typed(
    cells: pd.DataFrame,
    *,
    decimal: str | None,
    sep: str | None,
    missing_values: Collection[str],
    text: Collection[str],
) -> pd.DataFrame:
    """Columns as integers, floats or booleans where every cell is one; otherwise as text.

    `sep` is None for a spreadsheet, whose true numbers say nothing of the marks in its text.
    """
    columns = {name: cells[name].mask(cells[name].isin(["", *missing_values])) for name in cells.columns}
    marks = {name: _possible_marks(column) for name, column in columns.items() if name not in text}
    if decimal is None:
        certain = {possible for possible in marks.values() if len(possible) == 1}
        # In a file split by commas, a quoted "1,2" may be a list as well as a number.
        if sep and (certain == {"."} or (certain == {","} and sep != ",")):
            decimal = certain.pop()
        else:
            for name, column in columns.items():
                if len(marks.get(name, "")) == 2:
                    _refuse_ambiguous(column, "[.,]" if sep == ";" or (sep and "," in certain) else ",")
    mark = decimal or "."
    for name, possible in marks.items():
        columns[name] = _numbers(columns[name], mark) if mark in possible else _labels(columns[name])
    return pd.DataFrame(columns)


def _possible_marks(column: pd.Series) -> str:
    """The decimal marks under which every cell is a number."""
    cells = column.dropna()
    return "".join(mark for mark, pattern in _NUMBER.items() if _all_match(cells, pattern))


def _all_match(cells: pd.Series, pattern: str) -> bool:
    """The first few cells settle most columns that do not match."""
    return all(part.str.fullmatch(pattern).all() for part in (cells.head(100), cells))


def _refuse_ambiguous(column: pd.Series, doubtful: str) -> None:
    if len(marked := column[column.str.contains(doubtful)]):
        raise DataError(
            f"{marked.iloc[0]!r} in column {column.name!r}, row {marked.index[0]}, may have a decimal mark "
            'or a thousands mark. Pass decimal="." or decimal=",".'
        )


def _numbers(column: pd.Series, mark: str) -> pd.Series:
    if _all_match(column, _WHOLE):
        return _cast(column, "int64")
    if _all_match(column.dropna(), r"[^.,eE]*") and column.str.fullmatch(_INEXACT_AS_FLOAT).any():
        return column
    if mark == ".":
        with contextlib.suppress(ValueError):  # most columns need no respelling
            return _cast(column, "float64")
    plain = column.str.replace(f"[{_THOUSANDS[mark]}{_SPACES}]", "", regex=True)
    return _cast(plain.str.replace(mark, ".").str.replace(_MINUS, "-"), "float64")


def _cast(column: pd.Series, dtype: str) -> pd.Series:
    import pyarrow

    values = pyarrow.array(column).cast(dtype)
    return pd.Series(values.to_numpy(zero_copy_only=False), column.index)


def _labels(column: pd.Series) -> pd.Series:
    true, false = column.isin(["TRUE", "True", "true"]), column.isin(["FALSE", "False", "false"])
    if not (true | false | column.isna()).all():
        return column
    return true.astype("boolean").mask(column.isna()) if column.hasnans else true
