"""A table as Arrow bytes and back, with its index and types, and with no pickle."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from pystanmodels.tables.frames import native


def pack(frame: pd.DataFrame) -> tuple[dict[str, Any], pa.Buffer]:
    """A description in plain JSON values, and the cells as a series of Arrow streams."""
    index, stream = frame.index, pa.BufferOutputStream()
    span = [index.start, index.stop, index.step] if isinstance(index, pd.RangeIndex) else None
    levels = [] if span else [_as_series(index.get_level_values(level)) for level in range(index.nlevels)]
    layout = {
        "columns": list(frame.columns),
        "index": [name if isinstance(name, str | int | None) else str(name) for name in index.names],
        "range": span,
        "types": _write([*levels, *(column for _, column in frame.items())], stream),
    }
    return layout, stream.getvalue()


def unpack(layout: dict[str, Any], cells: Any) -> pd.DataFrame:
    """The inverse of `pack`."""
    arrays, names = _read(layout["types"], pa.BufferReader(pa.py_buffer(cells))), layout["index"]
    index: pd.Index
    if layout["range"]:
        index = pd.RangeIndex(*layout["range"], name=names[0])
    else:
        levels, arrays = [_as_index(level) for level in arrays[: len(names)]], arrays[len(names) :]
        index = pd.MultiIndex.from_arrays(levels, names=names) if names[1:] else levels[0].rename(names[0])
    columns = dict(zip(layout["columns"], arrays, strict=True))
    return pd.DataFrame(columns, index=pd.RangeIndex(len(index)), copy=False).set_axis(index)


def _write(columns: Sequence[pd.Series], stream: pa.BufferOutputStream) -> list[dict[str, Any]]:
    """Write equally long columns; then each one's categories, as Arrow garbles intervals and dates there."""
    cells = {str(position): _cells(column.reset_index(drop=True)) for position, column in enumerate(columns)}
    table = pa.Table.from_pandas(pd.DataFrame(cells, copy=False), preserve_index=False)
    with pa.ipc.new_stream(stream, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write(table)
    return [
        {"ordered": column.cat.ordered, "categories": _write([_as_series(column.cat.categories)], stream)}
        if isinstance(column.dtype, pd.CategoricalDtype)
        else {"object": column.dtype == object}
        for column in columns
    ]


def _read(types: Sequence[dict[str, Any]], stream: pa.BufferReader) -> list[pd.Series]:
    table = pa.ipc.open_stream(stream).read_all()
    table.validate(full=True)
    columns = []
    for kind, (_, column) in zip(types, table.to_pandas(split_blocks=True).items(), strict=True):
        if "categories" in kind:
            categories = _as_index(_read(kind["categories"], stream)[0])
            columns.append(pd.Series(pd.Categorical.from_codes(column, categories, kind["ordered"])))
        else:
            columns.append(column.astype(object) if kind["object"] else column)
    return columns


def _as_series(values: pd.Index) -> pd.Series:
    return pd.Series(values, dtype=values.dtype)


def _as_index(values: pd.Series) -> pd.Index:
    return pd.Index(values, dtype=values.dtype).rename(None)


def _cells(column: pd.Series) -> pd.Series:
    """The values in a form that Arrow keeps. Python objects that it would change become numbers or text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes
    if column.dtype != object:
        return native(column) if isinstance(column.dtype, pd.SparseDtype) else column
    if (kind := infer_dtype(column)) == "string":
        return column
    try:
        if list(map(str, pa.array(column).to_pylist())) == list(map(str, column)):
            return column
    except (pa.ArrowException, OverflowError):
        pass
    if kind in ("decimal", "floating", "mixed-integer-float"):
        return column.astype(float)
    return column.map(lambda cell: str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell))
