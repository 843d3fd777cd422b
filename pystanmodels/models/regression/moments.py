"""The means and spreads of a design's columns, from one pass over the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.formula import PredictorArrays
from pystanmodels.geometry.least_squares import triangle

# A column whose residual is this small a share of its size has nothing left but rounding error.
NEGLIGIBLE = 1e-13


@dataclass(frozen=True)
class Moments:
    """A few rows with the same weighted cross-products as the columns 1, X, and y - offset."""

    factor: Floats

    @classmethod
    def of(cls, arrays: PredictorArrays, y: Floats, weights: Floats) -> Self:
        ones = np.broadcast_to(1.0, len(y))
        return cls(triangle([ones, arrays.design, y - arrays.offset], weights))

    @property
    def ones(self) -> Floats:
        return self.factor[:, 0]

    @property
    def design(self) -> Floats:
        return self.factor[:, 1:-1]

    @property
    def response(self) -> Floats:
        return self.factor[:, -1]

    @cached_property
    def count(self) -> float:
        return round(float(self.factor[0, 0] ** 2))

    @cached_property
    def sizes(self) -> Floats:
        """Each column's norm."""
        return np.linalg.norm(self.design, axis=0)

    def mean(self, columns: Floats) -> Floats:
        return columns[0] / self.factor[0, 0]

    def sd(self, columns: Floats) -> Floats:
        return self.spread(columns[1:])

    def spread(self, residuals: Floats) -> Floats:
        return np.linalg.norm(residuals, axis=0) / np.sqrt(max(self.count - 1, 1))

    def regress(self, columns: Sequence[int], on: Sequence[int]) -> tuple[Floats, Floats]:
        """The least-squares coefficients, as (on, columns), and the residuals."""
        units = np.maximum(self.sizes[list(on)], 1e-300)
        inputs, targets = self.design[:, list(on)] / units, self.design[:, list(columns)]
        coefficients = np.linalg.lstsq(inputs, targets, rcond=NEGLIGIBLE)[0]
        return coefficients / units[:, None], targets - inputs @ coefficients

    def unexplained(self, order: Sequence[int]) -> tuple[list[int], Floats]:
        """The columns that earlier ones determine, and the response's residuals on them all."""
        directions, dependent = np.empty((0, len(self.factor))), []
        diagonal = np.abs(np.diag(rotated := np.linalg.qr(self.factor[:, [*np.add(order, 1), -1]], mode="r")))
        if (diagonal[:-1] > NEGLIGIBLE * self.sizes[list(order)]).all():
            return [], rotated[-1:, -1]

        def residual(column: Floats) -> Floats:
            once = column - (directions @ column) @ directions
            return once - (directions @ once) @ directions

        # Past a dependent column, Householder's diagonal no longer measures what is new in each.
        for position in order:
            left = residual(self.design[:, position])
            if (size := np.linalg.norm(left)) > NEGLIGIBLE * self.sizes[position]:
                directions = np.vstack([directions, left / size])
            else:
                dependent.append(position)
        return dependent, residual(self.response)
