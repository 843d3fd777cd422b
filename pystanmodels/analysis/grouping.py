"""The rows of a model's data, grouped by columns that the user names."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pystanmodels.arrays import Ints
from pystanmodels.errors import DataError, ModelError
from pystanmodels.messages import listed


def require_used(data: pd.DataFrame, names: Sequence[str], advice: str = "") -> None:
    if unknown := [name for name in names if name not in data.columns]:
        raise DataError(
            f"The model does not use a column {unknown[0]!r}. It uses {listed(list(data.columns))}.{advice}"
        )


def one_for_each_row(data: pd.DataFrame, values: Any, name: str) -> pd.Series:
    """Values for the rows. A Series is matched by its index, so it may still have rows that were dropped."""
    if isinstance(values, pd.Series) and not values.index.equals(data.index):
        if not (values.index.is_unique and data.index.isin(values.index).all()):
            raise DataError(f"The index of {name} does not match the fitted rows. Take it from their table.")
        values = values.loc[data.index]
    if np.shape(values) != (len(data),):
        raise DataError(f"{name} needs one value for each of the {len(data):,} rows.")
    return pd.Series(values).set_axis(data.index)


def group_codes(
    data: pd.DataFrame, by: str | Sequence[str] | pd.Series, positions: Ints
) -> tuple[Ints, pd.Index]:
    """The group of each of some rows, and the groups' labels."""
    if isinstance(by, pd.Series):
        data = one_for_each_row(data, by, "by").to_frame(str(by.name))
        by = str(by.name)
    names = [by] if isinstance(by, str) else list(by)
    if not names or not all(isinstance(name, str) for name in names):
        raise ModelError("by must be a column's name, a list of names, or a Series.")
    require_used(data, names, advice=" To group by another, pass it as a Series.")
    grouped = data[names].iloc[positions].reset_index(drop=True).groupby(names, dropna=False)
    return grouped.ngroup().to_numpy(), grouped.size().index
