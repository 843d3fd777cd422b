"""Write a table as CSV that is safe to open in a spreadsheet."""

import os
from typing import IO, Any

import pandas as pd

from pystanmodels.errors import StorageError


def write_csv(frame: pd.DataFrame, target: str | os.PathLike[str] | IO[str], *, index: bool = True) -> None:
    """Write `frame` as UTF-8 CSV to a path or a text stream.

    A spreadsheet runs a cell that starts with =, +, - or @ as a formula. Text that does so, in cells,
    headers or the index, gets an apostrophe in front. Numbers are written in full and left alone.
    """
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iufbMm":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_as_text).array)
    safe.index, safe.columns = _safe_labels(frame.index), _safe_labels(frame.columns)
    try:
        # With this line ending, a cell that holds either of its characters is quoted.
        safe.to_csv(target, index=index, lineterminator="\r\n")
    except OSError as error:
        raise StorageError(f"Cannot write {target}: {error}") from error


def _safe_labels(labels: pd.Index) -> pd.Index:
    safe = labels if labels.dtype.kind in "iufbMm" else labels.map(_as_text)
    return safe.set_names([_as_text(name) for name in labels.names])


def _as_text(value: Any) -> Any:
    if isinstance(value, tuple):  # a label of a MultiIndex
        return tuple(map(_as_text, value))
    if isinstance(value, str) and (
        value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return value
