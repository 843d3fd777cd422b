"""The algebra of group effects: sparse, or a small matrix for each level."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from pystanmodels.arrays import Floats, Ints
from pystanmodels.formula.records import GroupArrays


def scale_count(width: int) -> int:
    return width * (width + 1) // 2


def population_root(scales: Floats, width: int) -> Floats:
    """The Cholesky factor of a level's covariance, as `covariance_root` in groups.stanfunctions.

    The last axis of `scales` has the log sds, then atanh of the partial correlations, row by row.
    """
    root = np.zeros((*scales.shape[:-1], width, width))
    partials = iter(np.moveaxis(scales[..., width:], -1, 0))
    for a in range(width):
        remaining = np.exp(scales[..., a])
        for b, partial in zip(range(a), partials, strict=False):
            root[..., a, b] = remaining * np.tanh(partial)
            remaining = remaining / np.cosh(partial)
        root[..., a, a] = remaining
    return root


@dataclass(frozen=True, kw_only=True)
class Term:
    """One group term, with its places among all the effects and all the scales."""

    arrays: GroupArrays
    predictor: int
    levels: int
    first_effect: int
    first_scale: int

    @property
    def width(self) -> int:
        return self.arrays.design.shape[1]

    @property
    def scales(self) -> slice:
        return slice(self.first_scale, self.first_scale + scale_count(self.width))

    @cached_property
    def effects(self) -> Ints:
        """Positions, as (levels, width). A column's levels lie together."""
        return self.first_effect + np.arange(self.width * self.levels).reshape(self.width, self.levels).T


@dataclass(frozen=True)
class Blocks:
    """The part of a matrix over effects that links a level with itself and with those that contain it."""

    own: list[Floats]  # by term: (..., levels, width, width)
    nested: dict[tuple[int, int], Floats]  # by inner and outer term: (..., inner levels, width, width)


class Groups:
    """Group terms, from the fewest levels to the most, so that outer ones precede those nested in them."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = list(terms)
        self.size = sum(term.levels * term.width for term in terms)
        self.parents: dict[tuple[int, int], Ints] = {}
        for outer, inner in itertools.combinations(range(len(terms)), 2):
            # Rows that hold only zeros belong to no level.
            used = terms[inner].arrays.design.any(axis=1) & terms[outer].arrays.design.any(axis=1)
            inside, outside = terms[inner].arrays.codes[used], terms[outer].arrays.codes[used]
            parents = np.zeros(terms[inner].levels, dtype=np.intp)
            parents[inside] = outside
            if (parents[inside] == outside).all():
                self.parents[inner, outer] = parents

    def design(self, predictor: int, rows: int) -> sparse.csr_array:
        """Z, from all the effects to one linear predictor."""
        terms = [term for term in self.terms if term.predictor == predictor]
        if not terms:
            return sparse.csr_array((rows, self.size))
        values = np.hstack([term.arrays.design for term in terms])
        columns = np.hstack([term.effects[term.arrays.codes] for term in terms])
        starts = np.arange(rows + 1) * values.shape[1]
        design = sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(rows, self.size))
        design.eliminate_zeros()
        return design

    def blocks(self, matrix: sparse.csr_array) -> Blocks:
        def read(inner: Ints, outer: Ints) -> Floats:
            rows, columns = np.broadcast_arrays(inner[:, :, None], outer[:, None, :])
            return matrix[rows.ravel(), columns.ravel()].reshape(rows.shape)

        nested = {pair: read(self.terms[pair[0]].effects, self._outer_effects(pair)) for pair in self.parents}
        return Blocks([read(term.effects, term.effects) for term in self.terms], nested)

    def matrix(self, blocks: Blocks) -> sparse.csr_array:
        """The inverse of `blocks`, with nested blocks below the diagonal only."""
        pieces = [
            (block, term.effects, term.effects) for term, block in zip(self.terms, blocks.own, strict=False)
        ]
        pieces += [
            (block, self.terms[pair[0]].effects, self._outer_effects(pair))
            for pair, block in blocks.nested.items()
        ]
        if not pieces:
            return sparse.csr_array((self.size, self.size))
        spread = [
            np.broadcast_arrays(block, inner[:, :, None], outer[:, None, :]) for block, inner, outer in pieces
        ]
        values, rows, columns = (np.concatenate(part, axis=None) for part in zip(*spread, strict=True))
        return sparse.csr_array((values, (rows, columns)), shape=(self.size, self.size))

    def precisions(self, scales: Floats) -> list[Floats]:
        """Each term's prior precision, as (..., 1, width, width)."""
        inverses = (
            np.linalg.inv(population_root(scales[..., term.scales], term.width)) for term in self.terms
        )
        return [(inverse.mT @ inverse)[..., None, :, :] for inverse in inverses]

    def sum_out(self, curvature: Blocks, pull: Floats, scales: Floats) -> tuple[Floats, Blocks]:
        """Integrate the effects out of exp(pull'u - u' curvature u / 2) times their prior, inner terms first.

        Returns the log of the integral at each of `scales`, and each term's curvature once the terms
        inside it are gone.
        """
        own, nested = list(curvature.own), dict(curvature.nested)
        pulls = [pull[term.effects][..., None] for term in self.terms]
        total = np.zeros(scales.shape[:-1])
        for inner, prior in reversed(list(enumerate(self.precisions(scales)))):
            if any(outer == inner for _, outer in nested):
                own[inner] = _without_negative_part(own[inner])
            precision = own[inner] + prior
            covariance = np.linalg.inv(precision)
            explained = (pulls[inner].mT @ covariance @ pulls[inner])[..., 0, 0]
            total += 0.5 * (explained + np.linalg.slogdet(prior)[1] - np.linalg.slogdet(precision)[1]).sum(-1)
            outers = [outer for term, outer in nested if term == inner]
            for outer in outers:
                gain = nested[inner, outer].mT @ covariance
                pulls[outer] = pulls[outer] - self._by_parent(gain @ pulls[inner], inner, outer)
                own[outer] = own[outer] - self._by_parent(gain @ nested[inner, outer], inner, outer)
                for top in (top for top in outers if (outer, top) in nested):
                    removed = self._by_parent(gain @ nested[inner, top], inner, outer)
                    nested[outer, top] = nested[outer, top] - removed
        return total, Blocks(own, nested)

    def _outer_effects(self, pair: tuple[int, int]) -> Ints:
        return self.terms[pair[1]].effects[self.parents[pair]]

    def _by_parent(self, blocks: Floats, inner: int, outer: int) -> Floats:
        totals = np.zeros((*blocks.shape[:-3], self.terms[outer].levels, *blocks.shape[-2:]))
        np.add.at(totals, (..., self.parents[inner, outer], slice(None), slice(None)), blocks)
        return totals


def _without_negative_part(blocks: Floats) -> Floats:
    """Crossed terms inside one outer term can take away more curvature than it had."""
    values, vectors = np.linalg.eigh(blocks)
    return vectors * np.maximum(values, 0)[..., None, :] @ vectors.mT
