"""A regression's log likelihood and its derivatives, in the coefficients and in the group effects."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.geometry.calculus import differences

# From some rows, their linear predictors and the unconstrained auxiliary parameters.
type RowDensity = Callable[[slice, Sequence[Floats], Floats], Floats]

_BLOCK_CELLS = 2**18
# Gauss-Hermite nodes and weights for a standard normal.
_NODES = [(0.0, 2 / 3), (-np.sqrt(3), 1 / 6), (np.sqrt(3), 1 / 6)]


@dataclass(frozen=True, kw_only=True)
class Slopes:
    """The gradient and the negative Hessian, in coefficients then auxiliary parameters, and by row."""

    value: float
    gradient: Floats
    curvature: Floats
    row_gradients: Floats  # (predictors, rows)
    row_curvatures: Floats  # (predictors, predictors + auxiliary, rows)


@dataclass(frozen=True, kw_only=True)
class Likelihood:
    """The linear predictors are `design @ coefficients + shift`.

    Where group effects leave one uncertain, `spreads` has its sd on each row, and the log density is
    averaged over that. The joint mode would overfit, and shrink sigma and the groups' sds.
    """

    density: RowDensity
    designs: Sequence[Floats]
    weights: Floats
    units: Floats  # a moderate change in each linear predictor
    has_sigma: bool = False  # if so, the first auxiliary parameter is a better unit for the first predictor

    def split(self, point: Floats) -> list[Floats]:
        """Each predictor's coefficients, then the auxiliary parameters."""
        return np.split(point, np.cumsum([design.shape[1] for design in self.designs]))

    def value(self, point: Floats, shifts: Sequence[Floats], spreads: dict[int, Floats]) -> float:
        blocks = self._blocks(point, shifts, spreads)
        return sum(float(density(np.zeros((1, inputs))).sum()) for _, inputs, density in blocks)

    def slopes(self, point: Floats, shifts: Sequence[Floats], spreads: dict[int, Floats]) -> Slopes:
        count = len(self.designs)
        value, gradient, curvature = 0.0, np.zeros(len(point)), np.zeros((len(point), len(point)))
        row_gradients, row_curvatures = [], []
        for rows, inputs, density in self._blocks(point, shifts, spreads):
            steps = 1e-3 * np.append(self.units, np.ones(inputs - count))
            if self.has_sigma:
                steps[0] = 1e-3 * np.exp(self.split(point)[-1][0])
            values, first, second = differences(density, steps)
            value += values.sum()
            gradient += self._collect(first, rows)
            mixed = [self.spread_out(by_input, rows) for by_input in second[:count]]
            top = np.vstack([design[rows].T @ part for design, part in zip(self.designs, mixed, strict=True)])
            curvature[: len(top)] += top
            curvature[len(top) :, : len(top)] += top[:, len(top) :].T
            curvature[len(top) :, len(top) :] += second[count:, count:].sum(axis=-1)
            row_gradients.append(first[:count])
            row_curvatures.append(second[:count].copy())
        return Slopes(
            value=value,
            gradient=gradient,
            curvature=curvature,
            row_gradients=np.concatenate(row_gradients, axis=-1),
            row_curvatures=np.concatenate(row_curvatures, axis=-1),
        )

    def spread_out(self, by_input: Floats, rows: slice) -> Floats:
        """The chain rule on each row: from (inputs, rows) to (rows, coefficients + auxiliary)."""
        parts = [design[rows] * slope[:, None] for design, slope in zip(self.designs, by_input, strict=False)]
        return np.hstack([*parts, by_input[len(parts) :].T])

    def _collect(self, by_input: Floats, rows: slice) -> Floats:
        parts = [slope @ design[rows] for design, slope in zip(self.designs, by_input, strict=False)]
        return np.concatenate([*parts, by_input[len(parts) :].sum(axis=-1)])

    def _blocks(
        self, point: Floats, shifts: Sequence[Floats], spreads: dict[int, Floats]
    ) -> Iterator[tuple[slice, int, Callable[[Floats], Floats]]]:
        *coefficients, auxiliary = self.split(point)
        inputs = len(coefficients) + len(auxiliary)
        size = max(64, _BLOCK_CELLS // max(inputs**2, len(point)))
        for start in range(0, len(self.weights), size):
            rows = slice(start, start + size)
            parts = zip(self.designs, coefficients, shifts, strict=True)
            linear = [design[rows] @ own + shift[rows] for design, own, shift in parts]
            yield rows, inputs, self._averaged(rows, linear, auxiliary, spreads)

    def _averaged(
        self, rows: slice, linear: list[Floats], auxiliary: Floats, spreads: dict[int, Floats]
    ) -> Callable[[Floats], Floats]:
        """The weighted log density at shifts in its inputs, from (points, inputs) to (points, rows)."""
        nodes = np.array(list(itertools.product(_NODES, repeat=len(spreads)))).reshape(
            3 ** len(spreads), len(spreads), 2
        )
        centres = [np.tile(eta[:, None], len(nodes)) for eta in linear]
        for axis, (predictor, spread) in enumerate(spreads.items()):
            centres[predictor] += spread[rows, None] * nodes[:, axis, 0]
        chances = nodes[..., 1].prod(axis=1)

        def at(shift: Floats) -> Floats:
            moved = [centre + step for centre, step in zip(centres, shift, strict=False)]
            return self.density(rows, moved, auxiliary + shift[len(moved) :]) @ chances

        return lambda shifts: np.array([at(shift) for shift in shifts]) * self.weights[rows]
