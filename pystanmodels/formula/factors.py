"""Categorical values: their labels, and the contrasts that turn them into columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pystanmodels.arrays import Floats, Ints
from pystanmodels.errors import FormulaError

# A contrast's name -> its name in formulaic, and the mark before the level in a column's label.
CONTRASTS = {
    "Treatment": ("treatment", "T."),
    "Sum": ("sum", "S."),
    "Helmert": ("helmert", "H."),
    "Diff": ("diff", "D."),
    "Poly": ("poly", ""),
}


@dataclass(frozen=True)
class Contrast:
    """How a factor's levels are compared."""

    name: str = "Treatment"
    reference: str | None = None

    def columns(self, levels: Sequence[str]) -> tuple[list[str], Floats]:
        """The names of the contrasts, and a (levels, levels - 1) matrix of their values."""
        formulaic_name, mark = CONTRASTS[self.name]
        if self.name == "Treatment":  # the default is spared formulaic's import
            reference = levels[0] if self.reference is None else self.reference
            others = [position for position, level in enumerate(levels) if level != reference]
            return [mark + levels[position] for position in others], np.eye(len(levels))[:, others]
        from formulaic.transforms import ContrastsRegistry

        matrix = getattr(ContrastsRegistry, formulaic_name)().get_coding_matrix(list(levels))
        return [mark + name for name in matrix.columns], matrix.to_numpy(dtype=float)


@dataclass(frozen=True)
class Factor:
    """A categorical value for each row, as a position in `levels`."""

    codes: Ints
    levels: tuple[str, ...]
    contrast: Contrast = Contrast()
    declared: bool = True  # False for plain text, which may be a factor by accident

    def recode(self, known: Sequence[str]) -> tuple[Ints, tuple[str, ...]]:
        """Codes into `known` followed by the levels that it lacks; and those levels."""
        if self.levels == tuple(known):
            return self.codes, ()
        positions = {level: position for position, level in enumerate(known)}
        unknown = tuple(level for level in self.levels if level not in positions)
        positions.update((level, len(known) + position) for position, level in enumerate(unknown))
        return np.array([positions[level] for level in self.levels], dtype=np.intp)[self.codes], unknown

    def in_order(self, order: Sequence[str]) -> "Factor":
        """The same values, with the levels that occur put in the given order."""
        if left_out := [level for level in self.levels if level not in order]:
            raise FormulaError(f"`levels` leaves out {left_out[0]!r}, which is in the table.")
        levels = tuple(level for level in dict.fromkeys(order) if level in self.levels)
        return replace(self, codes=self.recode(levels)[0], levels=levels)


def label_of(value: Any) -> str:
    """A level's label, which is the same for 308, 308.0 and "308"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def as_factor(values: Any) -> Factor:
    """Code values with none missing. Levels are the values that occur, sorted or in their declared order."""
    if isinstance(values, Factor):
        return values
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, distinct = values.array.codes, values.dtype.categories
        used = np.bincount(codes, minlength=len(distinct)) > 0
        if not used.all():
            codes, distinct = (np.cumsum(used) - 1)[codes], distinct[used]
    else:
        codes, distinct = pd.factorize(values, sort=True)
    is_float = distinct.dtype.kind == "f"  # tolist() would widen a float32 and so change its label
    labels = tuple(map(label_of, np.asarray(distinct) if is_float else distinct.tolist()))
    levels = tuple(dict.fromkeys(labels))  # 1 and "1" in one column are one level
    return Factor(Factor(codes, labels).recode(levels)[0], levels)


def crossed(factors: Sequence[Factor]) -> Factor:
    """One level for each combination that occurs, labelled "a1:b2"."""
    if len(factors) == 1:
        return factors[0]
    codes = np.zeros(len(factors[0].codes), dtype=np.intp)
    combinations: list[tuple[str, ...]] = [()]
    for factor in factors:
        # Quoting keeps ("a:b", "c") apart from ("a", "b:c").
        labels = [repr(level) if ":" in level else level for level in factor.levels]
        codes, pairs = pd.factorize(codes * len(labels) + factor.codes, sort=True)
        combinations = [(*combinations[pair // len(labels)], labels[pair % len(labels)]) for pair in pairs]
    return Factor(codes, tuple(map(":".join, combinations)))
