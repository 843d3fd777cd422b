"""A table as CSV that is safe to open in a spreadsheet."""

from typing import Any

import pandas as pd


def as_csv(frame: pd.DataFrame) -> bytes:
    """The table and its index as UTF-8 CSV.

    A spreadsheet runs a cell that starts with =, +, - or @ as a formula. Text that does so, in cells,
    headers or the index, gets an apostrophe in front. Numbers are written in full and left alone.
    """
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "iufbMm":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_as_text).array)
    safe.index, safe.columns = _safe_labels(frame.index), _safe_labels(frame.columns)
    # With this line ending, a cell that holds either of its characters is quoted.
    return safe.to_csv(lineterminator="\r\n").encode()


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
