"""The data of a user's Stan program: checked against its data block, and as plain JSON values."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pystanmodels.engine.data import as_numbers
from pystanmodels.errors import DataError

_INTEGER_LIMIT = 2**31


def declared_values(data: Any, declared: Mapping[str, Any], program: str) -> dict[str, Any]:
    """A copy of each variable that the data block declares: an array, or for Stan's tuples a tuple."""
    given = _read_json(data) if isinstance(data, str | PathLike) else {} if data is None else data
    if not isinstance(given, Mapping | pd.DataFrame):
        raise DataError(f"data must be a dict or the path of a JSON file, not a {type(given).__name__}.")
    if absent := [name for name in declared if name not in given]:
        raise DataError(
            f"{program} needs {', '.join(absent)}, which the data lacks. It has "
            f"{', '.join(map(str, given)) or 'nothing'}. Give [] for a variable of size zero."
        )
    return {name: _value(name, given[name], own["type"], own["dimensions"]) for name, own in declared.items()}


def as_plain(value: Any) -> Any:
    """As in CmdStan's JSON, where a dict holds a tuple's slots."""
    if isinstance(value, tuple):
        return {str(slot): as_plain(part) for slot, part in enumerate(value, 1)}
    return [as_plain(part) for part in value] if isinstance(value, list) else value.tolist()


def _read_json(path: str | PathLike[str]) -> Any:
    try:
        text = Path(path).expanduser().read_bytes()
        return json.loads(text)
    except (OSError, ValueError) as error:
        raise DataError(f"Cannot read {path} as JSON: {error}. Give a JSON file or a dict.") from error


def _value(name: str, value: Any, kind: str | list[Any], dimensions: int) -> Any:
    if isinstance(kind, str):
        return _array(name, value, kind, dimensions)
    try:
        if dimensions:
            return [_value(name, part, kind, dimensions - 1) for part in value]
        slots = [value[str(slot + 1)] for slot in range(len(value))] if isinstance(value, Mapping) else value
        pairs = list(zip(slots, kind, strict=True))
    except DataError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise DataError(f"{name} needs tuples of {len(kind)} parts, but holds {value!r:.60}.") from error
    return tuple(_value(name, slot, own["type"], own["dimensions"]) for slot, own in pairs)


def _array(name: str, value: Any, kind: str, dimensions: int) -> Any:
    array = as_numbers(name, value)
    if array.size and array.ndim != dimensions + (kind == "complex"):
        raise DataError(
            f"{name} is declared with {dimensions} dimension{'s' * (dimensions != 1)}, but its value has the "
            f"shape {array.shape}. Reshape it."
        )
    if kind != "int":
        return array.astype(float)
    if (bad := ~(np.abs(array) < _INTEGER_LIMIT) | (array != np.floor(array))).any():
        raise DataError(
            f"{name} is declared int, but holds {array[bad][0]}. Give whole numbers below 2^31, "
            "or declare it real."
        )
    return array.astype(np.int64)
