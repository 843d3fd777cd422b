"""The centre and the shape of a multilevel posterior.

Newton steps on the coefficients and effects alternate with steps on the groups' scales, for which the
effects are summed out. As in mode.py, an error here costs time, never accuracy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from pystanmodels.arrays import Floats
from pystanmodels.geometry.calculus import climb, covariance_root, spreads_along, step_length
from pystanmodels.geometry.groups import Blocks, Groups
from pystanmodels.geometry.likelihood import Likelihood, Slopes
from pystanmodels.geometry.mode import Penalty

_ITERATIONS = 30
_CELLS = 2**21
_FEW_ROWS = 3
_FEW_EFFECTS = 16
_MOST_WIDENING = 2.5


@dataclass(frozen=True, kw_only=True)
class MultilevelMode:
    point: Floats
    root: Floats  # of the covariance of `point`, with the effects summed out
    scales: Floats
    scale_root: Floats
    curvature: Blocks  # the likelihood's, in each level's effects
    pull: Floats  # the precision times the effects
    pull_slopes: Floats  # its derivatives in `point`


class MultilevelSearch:
    """The state of the search."""

    def __init__(
        self,
        likelihood: Likelihood,
        groups: Groups,
        *,
        offsets: Sequence[Floats],
        penalty: Penalty,
        scale_penalty: Penalty,
        point: Floats,
        scales: Floats,
    ) -> None:
        self.likelihood, self.groups, self.offsets = likelihood, groups, offsets
        self.penalty, self.scale_penalty = penalty, scale_penalty
        self.point, self.scales, self.effects = point, scales, np.zeros(groups.size)
        predictors = sorted({term.predictor for term in groups.terms})
        self.designs = {predictor: groups.design(predictor, len(offsets[0])) for predictor in predictors}
        self.spreads: dict[int, Floats] = {}

    def run(self) -> MultilevelMode:
        for iteration in range(_ITERATIONS):
            slopes = self.likelihood.slopes(self.point, self._shifts(self.effects), self.spreads)
            gradient: Any = sum(design.T @ slopes.row_gradients[p] for p, design in self.designs.items())
            curvature = self._effect_curvature(slopes)
            blocks = self.groups.blocks(curvature)
            before = self.scales
            # The first curvatures come from effects of zero, and say little about the scales.
            if iteration:
                marginal = self._scale_marginal(blocks, gradient)
                self.scales, scale_root = climb(marginal, self.scales, iterations=2)
            own = [
                block + prior
                for block, prior in zip(blocks.own, self.groups.precisions(self.scales), strict=True)
            ]
            covariances = [np.linalg.inv(block) for block in own]
            root, response, distance = self._move_coefficients(slopes, gradient, curvature, covariances)
            self._set_spreads(covariances)
            if iteration and distance + np.sum(np.linalg.solve(scale_root, self.scales - before) ** 2) < 0.01:
                break
        _, reduced = self.groups.sum_out(blocks, self.effects, self.scales)
        own = [
            block + prior
            for block, prior in zip(reduced.own, self.groups.precisions(self.scales), strict=True)
        ]
        precision = self.groups.matrix(Blocks(own, reduced.nested))
        return MultilevelMode(
            point=self.point,
            root=root,
            scales=self.scales,
            scale_root=scale_root * self._widening(marginal, scale_root),
            curvature=reduced,
            pull=precision @ self.effects,
            pull_slopes=-(precision @ response),
        )

    def _shifts(self, effects: Floats) -> list[Floats]:
        return [
            offset + self.designs[p] @ effects if p in self.designs else offset
            for p, offset in enumerate(self.offsets)
        ]

    def _effect_curvature(self, slopes: Slopes) -> sparse.csr_array:
        """Z'WZ, with W made positive semidefinite on each row."""
        rows = np.nan_to_num(slopes.row_curvatures, posinf=0, neginf=0)
        total = sparse.csr_array((self.groups.size, self.groups.size))
        for p, left in self.designs.items():
            for q, right in self.designs.items():
                limit = np.sqrt(np.maximum(rows[p, p], 0) * np.maximum(rows[q, q], 0))
                total += left.T @ (sparse.diags_array(np.clip(rows[p, q], -limit, limit)) @ right)
        return total

    def _scale_marginal(self, blocks: Blocks, gradient: Floats) -> Callable[[Floats], Floats]:
        """The scales' log posterior with the effects summed out, from (points, scales) to (points,)."""
        nested = self.groups.matrix(Blocks([], blocks.nested))
        pull = gradient + self.groups.matrix(blocks) @ self.effects + nested.T @ self.effects
        cells = sum(block.size for block in blocks.own)

        def marginal(points: Floats) -> Floats:
            pieces = np.array_split(points, min(len(points), 1 + len(points) * cells // _CELLS))
            evidence = np.concatenate([self.groups.sum_out(blocks, pull, piece)[0] for piece in pieces])
            return evidence + self.scale_penalty.value(points)

        return marginal

    def _widening(self, marginal: Callable[[Floats], Floats], root: Floats) -> Floats:
        """How much wider each scale's posterior is than its curvature says, and so slower to cross."""
        # A straight line sees about half of a tail that bends.
        widening = spreads_along(marginal, self.scales, root) ** 2
        for term in self.groups.terms:
            # With so few rows a level's likelihood is far from normal, and the marginal far too sure.
            if not self.likelihood.has_sigma and self.likelihood.weights.sum() < _FEW_ROWS * term.levels:
                widening[term.scales] = np.maximum(widening[term.scales], 2)
        # The other tail is steep. Only the short steps that many effects need can bear its narrowing.
        most = np.clip(np.sqrt(self.groups.size / _FEW_EFFECTS), 1, _MOST_WIDENING)
        return np.clip(np.nan_to_num(widening), 1, most)

    def _move_coefficients(
        self, slopes: Slopes, gradient: Floats, curvature: sparse.csr_array, covariances: list[Floats]
    ) -> tuple[Floats, Floats, float]:
        """One Newton step. Returns the root, how the effects fall with `point`, and its squared size."""
        prior = self.groups.matrix(Blocks(self.groups.precisions(self.scales), {}))
        precision = curvature + prior
        gradient = gradient - prior @ self.effects
        mixed: Any = sum(
            design.T @ self.likelihood.spread_out(slopes.row_curvatures[p], slice(None))
            for p, design in self.designs.items()
        )
        solved = _solve(
            precision, np.column_stack([mixed, gradient]), self.groups.matrix(Blocks(covariances, {}))
        )
        response, own_step = solved[:, :-1], solved[:, -1]
        value, prior_gradient, prior_curvature = self.penalty.slopes(self.point)
        # The Schur complement, in the form whose error is of second order in that of `response`.
        explained = response.T @ mixed
        root = covariance_root(
            slopes.curvature + prior_curvature - explained - explained.T + response.T @ (precision @ response)
        )
        whitened = root.T @ np.nan_to_num(slopes.gradient + prior_gradient - response.T @ gradient)
        step = root @ whitened
        effect_step = own_step - response @ step

        def objective(length: float) -> float:
            point, effects = self.point + length * step, self.effects + length * effect_step
            fit = self.likelihood.value(point, self._shifts(effects), self.spreads)
            return fit + float(self.penalty.value(point)) - 0.5 * effects @ (prior @ effects)

        length = step_length(objective, slopes.value + value - 0.5 * self.effects @ (prior @ self.effects))
        self.point, self.effects = self.point + length * step, self.effects + length * effect_step
        return root, response, length**2 * (whitened @ whitened + own_step @ gradient / len(gradient) ** 0.5)

    def _set_spreads(self, covariances: list[Floats]) -> None:
        variances: dict[int, Any] = dict.fromkeys(self.designs, 0.0)
        for term, covariance in zip(self.groups.terms, covariances, strict=True):
            design = term.arrays.design
            for a in range(term.width):
                variances[term.predictor] += design[:, a] * (covariance[term.arrays.codes, a] * design).sum(1)
        self.spreads = {p: np.sqrt(np.maximum(variance, 0)) for p, variance in variances.items()}


def _solve(matrix: sparse.csr_array, right: Floats, preconditioner: sparse.csr_array) -> Floats:
    """Conjugate gradients on all columns at once. A factorisation would fill in between crossed factors."""
    right = np.nan_to_num(right, posinf=0, neginf=0)
    # Equal diagonals and equal columns, so that the tolerance does not depend on units.
    units = np.sqrt(preconditioner.diagonal())[:, None]
    norms = np.maximum(np.linalg.norm(right * units, axis=0), 1e-300)

    def operator(inner: sparse.csr_array, scale: Floats) -> LinearOperator:
        return LinearOperator(
            (right.size, right.size),
            matvec=lambda flat: (scale * (inner @ (scale * flat.reshape(right.shape)))).ravel(),
            dtype=float,
        )

    solution, _ = cg(
        operator(matrix, units),
        (right * units / norms).ravel(),
        M=operator(preconditioner, 1 / units),
        rtol=1e-7,
        maxiter=300,
    )
    return solution.reshape(right.shape) * units * norms
