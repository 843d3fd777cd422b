"""Which columns a list of terms has, and the matrix that holds them."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, product
from typing import Any

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.errors import DataError, FormulaError
from pystanmodels.formula.expressions import Expression
from pystanmodels.formula.factors import Contrast
from pystanmodels.formula.limits import MAX_COLUMNS
from pystanmodels.formula.parsing import Term

_CHUNK_ROWS = 16_384  # few enough that the table's rows stay in the processor's cache

# A product of expressions, each marked True if it has a column for every level rather than contrasts.
type _Block = frozenset[tuple[Expression, bool]]


@dataclass(frozen=True, kw_only=True)
class Coding:
    """What an expression was in training: a factor, a basis of several columns, or one number."""

    levels: tuple[str, ...] = ()
    contrast: Contrast = field(default_factory=Contrast)
    basis_columns: int = 0

    @property
    def size(self) -> int:
        return len(self.levels) or self.basis_columns or 1


@dataclass(frozen=True)
class Piece:
    """One column of one expression. A design column is a product of pieces."""

    expression: Expression
    label: str
    basis_column: int | None = None
    level: int | None = None  # 1 at this level and 0 elsewhere
    by_level: tuple[float, ...] = ()  # or any other value for each level

    def of(self, values: Any) -> Floats:
        if self.level is not None:
            return values == self.level
        if self.by_level:
            return np.take(self.by_level, values)
        return values if self.basis_column is None else values[:, self.basis_column]


@dataclass(frozen=True)
class Column:
    label: str
    term: str
    pieces: tuple[Piece, ...]


def lay_out(terms: Sequence[Term], codings: Mapping[str, Coding]) -> tuple[Column, ...]:
    """The columns of the terms, with none that earlier terms make redundant."""
    blocks: list[tuple[Term, _Block]] = []
    spanned: set[_Block] = set()
    width = 0
    for term in terms:
        # With the terms that it contains, a term spans this many columns.
        _check_width(math.prod(codings[part.text].size for part in term), [term], codings)
        for block in _new_blocks(term, codings, spanned):
            blocks.append((term, block))
            width += math.prod(_width(codings[part.text], full) for part, full in block)
        _check_width(width, terms, codings)
    columns = tuple(column for term, block in blocks for column in _columns(term, dict(block), codings))
    if repeated := [
        label for label, count in Counter(column.label for column in columns).items() if count > 1
    ]:
        raise FormulaError(f"Two coefficients would be labelled {repeated[0]!r}. Rename the table's column.")
    return columns


def _width(coding: Coding, full: bool) -> int:
    return coding.size - (bool(coding.levels) and not full)


def _check_width(width: int, terms: Sequence[Term], codings: Mapping[str, Coding]) -> None:
    if width > MAX_COLUMNS:
        widest = max((part for term in terms for part in term), key=lambda part: codings[part.text].size)
        count = len(codings[widest.text].levels)
        cause = f"{widest.label!r} has {count:,} levels: pool them with a group term, (1 | g), or " * bool(
            count
        )
        raise DataError(
            f"The design would have at least {width:,} columns, above the limit of {MAX_COLUMNS:,}; "
            f"{cause}use fewer terms."
        )


def _new_blocks(term: Term, codings: Mapping[str, Coding], spanned: set[_Block]) -> list[_Block]:
    """The part of a term that `spanned` lacks, which is then added to it.

    Factors a and b span 1, a, b and a:b, all in contrasts. Of those not yet spanned, a block and the
    same block times a factor's contrasts merge into one that has all that factor's levels.
    """
    factors = [(part, False) for part in term if codings[part.text].levels]
    numbers = [(part, False) for part in term if not codings[part.text].levels]
    subsets = (subset for size in range(len(factors) + 1) for subset in combinations(factors, size))
    blocks = [block for subset in subsets if (block := frozenset([*numbers, *subset])) not in spanned]
    spanned.update(blocks)
    for factor in reversed(factors):
        present = set(blocks)
        merging = {block - {factor} for block in blocks if factor in block} & present
        blocks = [
            block - {factor} | {(factor[0], True)} if block - {factor} in merging else block
            for block in blocks
            if block not in merging
        ]
    return blocks


def _columns(term: Term, full: dict[Expression, bool], codings: Mapping[str, Coding]) -> Iterator[Column]:
    name = ":".join(part.label for part in term) or "Intercept"
    choices = [_pieces(part, codings[part.text], full[part]) for part in term if part in full]
    for backwards in product(*reversed(choices)):  # the first factor varies fastest, as in R
        pieces = backwards[::-1]
        yield Column(":".join(piece.label for piece in pieces) or "Intercept", name, pieces)


def _pieces(part: Expression, coding: Coding, full: bool) -> list[Piece]:
    if coding.basis_columns:
        return [Piece(part, f"{part.label}[{k + 1}]", basis_column=k) for k in range(coding.basis_columns)]
    if not coding.levels:
        return [Piece(part, part.label)]
    if full:
        return [Piece(part, f"{part.label}[{level}]", level=k) for k, level in enumerate(coding.levels)]
    names, matrix = coding.contrast.columns(coding.levels)
    return [
        Piece(part, f"{part.label}[{name}]", level=int(values.argmax()))
        if coding.contrast.name == "Treatment"
        else Piece(part, f"{part.label}[{name}]", by_level=tuple(values))
        for name, values in zip(names, matrix.T, strict=True)
    ]


def fill(columns: Sequence[Column], values: Mapping[Expression, Any], rows: int) -> Floats:
    """Write the columns straight into one new matrix. `values` holds numbers, or a factor's codes."""
    matrix = np.empty((rows, len(columns)), order="F")
    sources = [[(piece, values[piece.expression]) for piece in column.pieces] for column in columns]
    for start in range(0, rows, _CHUNK_ROWS):
        chunk = slice(start, start + _CHUNK_ROWS)
        for column, target, source in zip(columns, matrix[chunk].T, sources, strict=True):
            first, *others = [piece.of(value[chunk]) for piece, value in source] or [np.ones(1)]
            target[:] = first
            if others:
                _multiply(target, others, column.label)
    return matrix


def _multiply(target: Floats, others: list[Floats], label: str) -> None:
    try:
        with np.errstate(over="raise"):
            for other in others:
                target *= other
    except FloatingPointError as error:
        raise DataError(f"The product {label!r} is too large for a float. Rescale its columns.") from error
