"""Reading CmdStan's CSV files into arrays."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pystanmodels.arrays import Floats, Ints
from pystanmodels.errors import StanError

_BLOCK_BYTES = 1 << 22
_INDEX = re.compile(r"\.(\d+)")


@dataclass(frozen=True, kw_only=True, eq=False)
class Chains:
    """The draws of a run of Stan.

    Attributes
    ----------
    variables
        Arrays of shape (chain, draw, *shape). A variable of size zero is absent. A tuple's slots
        are the variables ``name:1``, ``name:2``; a complex number's parts are ``name.real``, ``name.imag``.
    stats
        The algorithm's own figures, of shape (chain, draw), under ArviZ's names.
    """

    variables: dict[str, Floats]
    stats: dict[str, Floats]


class Collector:
    """Gathers output files into arrays of shape (chain, draw, *shape), with no other full copy."""

    def __init__(self, *, chains: int, draws: int, keep: Collection[str] | None) -> None:
        self._size = (chains, draws)
        self._keep = None if keep is None else frozenset(keep)
        self._arrays: dict[str, Floats] = {}

    def read(self, file: Path, *, chain: int = 0, draws: slice = slice(None)) -> None:
        """Read a file that must hold exactly these draws of this chain."""
        row, stop, _ = draws.indices(self._size[1])
        with file.open("rb") as stream:
            header = next((line for line in stream if not line.startswith(b"#")), b"")
            for block in _blocks(stream, header.count(b",") + 1):
                for name, columns in _layout(header, self._keep).items():
                    if name not in self._arrays:
                        self._arrays[name] = np.empty(self._size + columns.shape)
                    self._arrays[name][chain, row : row + len(block)] = block[:, columns]
                row += len(block)
        if row != stop:
            raise _cut_short()

    def variables(self) -> dict[str, Floats]:
        """The program's variables."""
        return {name: array for name, array in self._arrays.items() if not name.endswith("__")}

    def stats(self) -> dict[str, Floats]:
        """The algorithm's columns, without their trailing underscores."""
        return {name[:-2]: array for name, array in self._arrays.items() if name.endswith("__")}


def read_rows(file: Path) -> Floats:
    """All the numbers of a small file, by row."""
    with file.open("rb") as stream:
        header = next((line for line in stream if not line.startswith(b"#")), b"")
        return np.concatenate(list(_blocks(stream, header.count(b",") + 1)))


@functools.lru_cache(maxsize=8)
def _layout(header: bytes, keep: frozenset[str] | None) -> dict[str, Ints]:
    """For each kept variable, an array of its shape that holds the column of each element."""
    elements = defaultdict(list)
    for column, label in enumerate(header.decode().strip().split(",")):
        base = label.partition(".")[0].partition(":")[0]
        if keep is None or base in keep or base.endswith("__"):
            parts = _INDEX.split(label)
            elements["".join(parts[::2])].append([column, *map(int, parts[1::2])])
    layout = {}
    for name, found in elements.items():
        columns, *indices = np.array(found).T
        layout[name] = columns[np.lexsort([columns, *indices[::-1]])].reshape(
            [index.max() for index in indices]
        )
    return layout


def _blocks(stream: BinaryIO, width: int) -> Iterator[Floats]:
    """The numbers in the rest of a file, some rows at a time."""
    import pyarrow as pa
    from pyarrow import csv

    while lines := stream.readlines(_BLOCK_BYTES):
        rows = [line for line in lines if line[0] not in b"#\r\n"]
        if not rows:
            continue
        if not rows[-1].endswith(b"\n"):
            raise _cut_short()
        # Arrow pays for every column of every block, so it is given the numbers as a single column.
        text = b"".join(rows).replace(b",", b"\n")
        table = csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(column_names=["x"], use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(quote_char=False),
            csv.ConvertOptions(column_types={"x": pa.float64()}, null_values=[]),
        )
        if len(table) != len(rows) * width:
            raise _cut_short()
        yield np.from_dlpack(table["x"].combine_chunks()).reshape(len(rows), width)


def _cut_short() -> StanError:
    return StanError(
        "Stan's output was cut short, most likely by a full disk. "
        "Free some space, or set TMPDIR to a folder that has more."
    )
