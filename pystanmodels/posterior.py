"""Labelled draws, and the record of how they were made."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pystanmodels.arguments import check_whole
from pystanmodels.arrays import Floats


@dataclass(frozen=True)
class Variable:
    """A parameter, or an array of them such as `Days|Subject` over the subjects."""

    name: str
    coords: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # each dimension's labels
    # "coefficient", "auxiliary", "sd", "cor", "effect" (a single group's), or "other"
    role: str = "other"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.coords.values()))

    @property
    def labels(self) -> list[str]:
        if not self.coords:
            return [self.name]
        return [f"{self.name}[{','.join(cell)}]" for cell in itertools.product(*self.coords.values())]


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """One run of the sampler. A fit has several if it escalated."""

    options: Mapping[str, Any]
    seconds: float
    problems: tuple[str, ...]


@dataclass(frozen=True, kw_only=True, eq=False)
class Posterior:
    """Draws on the user's scale."""

    variables: tuple[Variable, ...]
    values: Floats  # (chain, draw, parameter), in the order of `labels`
    # (chain, draw, ...): the same draws in the coordinates that have the priors, if those differ
    unconstrained: Floats | None = None
    stats: Mapping[str, Floats] = field(default_factory=dict)  # (chain, draw), under ArviZ's names
    method: str = "nuts"  # or "laplace", "prior", or the name of another sampler
    seed: int | None = None
    attempts: tuple[Attempt, ...] = ()

    @cached_property
    def labels(self) -> list[str]:
        return [label for variable in self.variables for label in variable.labels]

    @cached_property
    def roles(self) -> Any:
        """Each parameter's role, as an array."""
        sizes = [math.prod(variable.shape) for variable in self.variables]
        return np.repeat([variable.role for variable in self.variables], sizes)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.labels)}

    @cached_property
    def _starts(self) -> dict[str, int]:
        ends = itertools.accumulate((math.prod(variable.shape) for variable in self.variables), initial=0)
        return {variable.name: start for variable, start in zip(self.variables, ends, strict=False)}

    @property
    def is_prior(self) -> bool:
        return self.method == "prior"

    @property
    def name(self) -> str:
        """For titles."""
        return "Prior" if self.is_prior else "Posterior"

    @property
    def fixed_seed(self) -> int:
        """For analyses that take no seed, so that they give the same result each time."""
        return self.seed or 0

    @property
    def flat(self) -> Floats:
        """(draws, parameters), chain after chain."""
        return self.values.reshape(-1, self.values.shape[-1])

    @property
    def flat_unconstrained(self) -> Floats:
        assert self.unconstrained is not None
        return self.unconstrained.reshape(-1, self.unconstrained.shape[-1])

    def select(self, labels: Sequence[str]) -> Floats:
        """Some parameters, as (parameters, draws)."""
        return np.ascontiguousarray(self.flat[:, [self._positions[label] for label in labels]].T)

    def subset(self, draws: int | None, seed: int) -> Self:
        """A random subset of the draws, as one chain; or all of them, for None."""
        if draws is None:
            return self
        total = len(self.flat)
        check_whole("draws", draws, 1, total, of="the number that the fit has")
        chosen = np.sort(np.random.default_rng(seed).choice(total, draws, replace=False))
        cells = np.unravel_index(chosen[None], self.values.shape[:2])
        return replace(
            self,
            values=self.values[cells],
            unconstrained=None if self.unconstrained is None else self.unconstrained[cells],
            stats={name: values[cells] for name, values in self.stats.items()},
        )

    def array(self, variable: Variable) -> Floats:
        """A view of one variable, as (chain, draw, ...)."""
        start = self._starts[variable.name]
        columns = self.values[..., start : start + math.prod(variable.shape)]
        return columns.reshape(*self.values.shape[:2], *variable.shape)


def side_by_side(arrays: Iterable[Floats]) -> Floats:
    """Variables of shape (chain, draw, ...) as one array of (chain, draw, parameter)."""
    return np.concatenate([array.reshape(*array.shape[:2], -1) for array in arrays], axis=-1)
