"""Writing data in CmdStan's JSON format."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from pystanmodels.errors import DataError

# A large array is written this many numbers at a time, so that its text is never all in memory.
_BLOCK = 1 << 16


def write_data(path: Path, data: Mapping[str, Any]) -> None:
    """Write a file of data or initial values for CmdStan, with every digit kept.

    Values are numbers, booleans, and arrays or lists of them. As in cmdstanpy, a Python tuple is a
    Stan tuple.
    """
    with Path(path).open("wb") as file:
        file.writelines(_object((name, name, value) for name, value in data.items()))


def _object(members: Iterable[tuple[str, str, Any]]) -> Iterator[bytes]:
    """Each member is its key, the variable that it belongs to, and its value."""
    yield b"{"
    for position, (key, name, value) in enumerate(members):
        yield (b",\n" if position else b"") + orjson.dumps(str(key)) + b":"
        yield from _value(name, value)
    yield b"}"


def _value(name: str, value: Any) -> Iterator[bytes]:
    if isinstance(value, tuple):
        yield from _object((str(slot), name, part) for slot, part in enumerate(value, 1))
    elif _holds_tuples(value):
        yield b"[" + b",".join(b"".join(_value(name, part)) for part in value) + b"]"
    else:
        yield from _array(as_numbers(name, value))


def _holds_tuples(value: Any) -> bool:
    return (
        isinstance(value, list) and bool(value) and (isinstance(value[0], tuple) or _holds_tuples(value[0]))
    )


def as_numbers(name: str, value: Any) -> NDArray[Any]:
    try:
        array = np.asarray(value)
        if array.dtype == object:
            array = np.asarray(array.tolist())
    except ValueError as error:
        raise DataError(f"The Stan variable {name!r} has rows of different lengths. Pad them.") from error
    if array.dtype.kind == "c":
        return np.stack([array.real, array.imag], axis=-1)
    if array.dtype.kind not in "biuf":
        found = next((item for item in array.ravel().tolist() if not isinstance(item, int | float)), value)
        raise DataError(f"The Stan variable {name!r} holds {found!r:.60}. Stan takes only numbers.")
    return array


def _array(array: NDArray[Any]) -> Iterator[bytes]:
    if array.size <= _BLOCK:
        yield _dumps(array)
        return
    rows = max(1, _BLOCK * len(array) // array.size)
    for start in range(0, len(array), rows):
        yield (b"," if start else b"[") + _dumps(array[start : start + rows])[1:-1]
    yield b"]"


def _dumps(array: NDArray[Any]) -> bytes:
    array = np.asarray(array, dtype=np.float64 if array.dtype.kind == "f" else np.int64, order="C")
    if array.ndim and array.size and np.isfinite(array).all():
        return orjson.dumps(array, option=orjson.OPT_SERIALIZE_NUMPY)
    # orjson writes null for NaN and infinity; CmdStan reads the standard library's spelling.
    return json.dumps(array.tolist()).encode()
