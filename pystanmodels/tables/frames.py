"""Any table in memory as a pandas DataFrame."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from pystanmodels.errors import DataError


def as_frame(data: Any) -> pd.DataFrame:
    """A pandas or Polars table, or a dict of arrays, as a DataFrame whose column names are text.

    The result may share memory with `data`, which is never altered.
    """
    if isinstance(data, pd.DataFrame):
        frame = data
    elif isinstance(data, Mapping):
        frame = _from_mapping(data)
    elif hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"):
        frame = _from_arrow(data)
    else:
        raise DataError(
            f"Expected a pandas or Polars DataFrame or a dict of arrays, but got a {type(data).__name__}. "
            "For a file, use read_table; for one row, table.iloc[[0]] or {'x': [1]}."
        )
    if frame.columns.nlevels > 1:
        raise DataError("The table has several levels of column names. Give each column one name.")
    return frame if frame.columns.inferred_type == "string" else frame.rename(columns=str)


def _from_mapping(data: Mapping[Any, Any]) -> pd.DataFrame:
    lengths = {name: len(values) for name, values in data.items() if pd.api.types.is_list_like(values)}
    if len(set(lengths.values())) > 1:
        raise DataError(f"The columns must be equally long, but their lengths are {lengths}.")
    indexes = [values.index for values in data.values() if isinstance(values, pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise DataError("The Series have different indexes. Align them in a DataFrame first.")
    try:
        # Single values alone, as in {"x": 1.5}, are one row.
        return pd.DataFrame(dict(data), index=None if lengths or not data else np.arange(1), copy=False)
    except (TypeError, ValueError) as error:
        raise DataError(f"Each column must be a one-dimensional array: {error}") from error


def _from_arrow(data: Any) -> pd.DataFrame:
    import pyarrow

    frame = pyarrow.table(data).to_pandas(split_blocks=True)
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            frame.isetitem(position, _sorted_categories(frame.iloc[:, position]).array)
    return frame


def native(column: pd.Series) -> pd.Series:
    """An Arrow or sparse column in pandas' ordinary types."""
    if isinstance(column.dtype, pd.ArrowDtype):
        import pyarrow

        values = _sorted_categories(pyarrow.array(column).to_pandas(integer_object_nulls=True))
        return values.set_axis(column.index).rename(column.name)
    return column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column


def _sorted_categories(column: pd.Series) -> pd.Series:
    """Arrow lists categories as it meets them, and the order of rows must not choose the reference level."""
    if isinstance(column.dtype, pd.CategoricalDtype) and not column.dtype.ordered:
        return column.cat.reorder_categories(column.dtype.categories.sort_values())
    return column
