"""The rows of a model's data, grouped by columns that the user names."""

from collections.abc import Sequence

import pandas as pd

from pystanmodels.arrays import Ints
from pystanmodels.errors import DataError, ModelError
from pystanmodels.formula.columns import listed


def require_used(data: pd.DataFrame, names: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in data.columns]:
        raise DataError(
            f"The model does not use a column {unknown[0]!r}. It uses {listed(list(data.columns))}."
        )


def group_codes(data: pd.DataFrame, by: str | Sequence[str], positions: Ints) -> tuple[Ints, pd.Index]:
    """The group of each of some rows, and the groups' labels."""
    names = [by] if isinstance(by, str) else list(by)
    if not names or not all(isinstance(name, str) for name in names):
        raise ModelError("by must be a column's name, or a list of names.")
    require_used(data, names)
    grouped = data[names].iloc[positions].reset_index(drop=True).groupby(names, dropna=False)
    return grouped.ngroup().to_numpy(), grouped.size().index
