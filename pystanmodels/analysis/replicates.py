"""Data sets simulated from a fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from pystanmodels.analysis.blocks import block_generator, map_blocks
from pystanmodels.arrays import Floats, Ints
from pystanmodels.contracts import Cases, Model
from pystanmodels.errors import DataError
from pystanmodels.posterior import Posterior

MAX_OBSERVATIONS = 2 * 10**7
_CHUNK_CELLS = 2**24


@dataclass(frozen=True)
class Replicator:
    """A model's observations, a row of weight 3 being three of them, each with replicates of its own."""

    model: Model
    posterior: Posterior
    cases: Cases
    positions: Ints  # each observation's row in the model's data
    repeated: pd.DataFrame | None  # those rows, unless each row is one observation

    @classmethod
    def of(cls, model: Model, posterior: Posterior) -> Self:
        cases = model.cases(posterior, response=True)
        if (cases.weights == 1).all():
            return cls(model, posterior, cases, np.arange(len(cases.index)), None)
        if (total := cases.weights.sum()) > MAX_OBSERVATIONS:
            raise DataError(
                f"The weights stand for {total:,.0f} observations, and a check can simulate at most "
                f"{MAX_OBSERVATIONS:,}. Give the counts as a binomial's trials, or compare with predict()."
            )
        positions = np.repeat(np.arange(len(cases.index)), cases.weights.astype(int))
        repeated = model.data.iloc[positions]
        cases = replace(model.cases(posterior, repeated, response=True), weights=np.ones(len(positions)))
        return cls(model, posterior, cases, positions, repeated)

    @property
    def observed(self) -> Floats:
        return self.cases.require_observed()

    def all(self, seed: int) -> Floats:
        """Every replicate, as (draws, observations)."""
        return _simulate(self.cases, seed)

    def chunks(self, seed: int) -> Iterator[Floats]:
        """Whole replicates, a few draws at a time, as (draws, observations)."""
        size, posterior = max(1, _CHUNK_CELLS // len(self.positions)), self.posterior
        if size >= self.cases.draws:
            yield self.all(seed)
            return
        for start in range(0, self.cases.draws, size):
            some = (None, slice(start, start + size))
            unconstrained = None if posterior.unconstrained is None else posterior.flat_unconstrained[some]
            part = replace(posterior, values=posterior.flat[some], unconstrained=unconstrained, stats={})
            yield _simulate(self.model.cases(part, self.repeated), seed + (start << 32))


def _simulate(cases: Cases, seed: int) -> Floats:
    result = np.empty((cases.draws, len(cases.index)))
    for rows, values in map_blocks(cases, lambda rows, own: (rows, own.sample(block_generator(seed, rows)))):
        result[:, rows] = values.T
    return result
