"""Coordinates in which a regression's posterior is close to a standard normal.

The searches run on `point`, with theta = transform @ point, where the designs are close to orthonormal.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from pystanmodels.arrays import Floats
from pystanmodels.families import Link, Parameters
from pystanmodels.families.continuous import GAUSSIAN, PROBABILITY_LINKS
from pystanmodels.geometry.gaussian import whiten_gaussian
from pystanmodels.geometry.groups import Blocks, Groups, Term
from pystanmodels.geometry.likelihood import Likelihood
from pystanmodels.geometry.mode import Penalty, find_centre
from pystanmodels.geometry.observations import Observations
from pystanmodels.models.regression.defaults import constant_columns, typical_linear
from pystanmodels.models.regression.layout import Layout
from pystanmodels.models.regression.moments import Moments
from pystanmodels.models.regression.penalties import penalty_of, search_priors, smooth_density
from pystanmodels.models.regression.prior_set import PriorSet
from pystanmodels.models.regression.prior_table import Entry


@dataclass(frozen=True, kw_only=True)
class Whitening:
    """theta = mode + root @ z; and the effects' centres and curvatures, as in groups.stanfunctions."""

    mode: Floats
    root: Floats
    pulls: Floats
    is_wide: bool = False  # so wide that it is probably far from normal
    curvature: Blocks = field(default_factory=lambda: Blocks([], {}))
    given_sigma: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Whitener:
    layout: Layout
    link: Link
    priors: PriorSet
    rows: Observations  # those that Stan gets
    moments: Sequence[Moments]
    typical: Observations  # with the response as it was before any rotation

    @cached_property
    def groups(self) -> Groups:
        first_scale = self.layout.auxiliary_positions.stop
        return Groups(
            [
                Term(
                    arrays=self.rows.predictors[group.predictor].groups[group.position],
                    predictor=group.predictor,
                    levels=len(group.term.levels),
                    first_effect=group.first_effect,
                    first_scale=group.first_scale - first_scale,
                )
                for group in sorted(self.layout.groups, key=lambda group: group.first_effect)
            ]
        )

    @cached_property
    def anchor(self) -> int:
        """The threshold nearest the median. In an ordinal model's `mode`, the intercept stands for it."""
        return int(np.abs(self._shares_below - 0.5).argmin())

    @cached_property
    def _shares_below(self) -> Floats:
        assert self.layout.thresholds
        counts = (
            np.bincount(self.rows.y.astype(int), self.rows.weights, self.layout.thresholds.shape[0] + 1) + 0.5
        )
        return np.cumsum(counts)[:-1] / counts.sum()

    def run(self) -> Whitening:
        with np.errstate(all="ignore"):
            if self.layout.groups:
                return self._multilevel()
            if self.layout.family.to_gaussian and self.link.name == "identity":
                return self._gaussian()
            point, root, is_wide = find_centre(
                self._likelihood(), self._penalty(), self._start(), self._offsets
            )
        return Whitening(
            mode=self._transform @ point, root=self._transform @ root, pulls=self._no_pulls, is_wide=is_wide
        )

    def _gaussian(self) -> Whitening:
        size = self.layout.size - 1
        transform = self._transform[:size, :size]
        found = whiten_gaussian(
            self._likelihood().designs[0],
            self.rows.y - self._offsets[0],
            self.rows.weights,
            penalty=penalty_of(self._entries[:size], transform, log_scales=0),
            log_sigma_density=smooth_density(self._entries[-1]),
            start=self._start(),
        )
        return Whitening(
            mode=np.append(transform @ found.point, found.log_sigma),
            root=block_diag(transform @ found.root, found.sigma_root),
            pulls=self._no_pulls,
            given_sigma={
                "reference_sigma": found.reference,
                "data_share": found.share,
                "data_pull": found.pull,
            },
        )

    def _multilevel(self) -> Whitening:
        from pystanmodels.geometry.multilevel import MultilevelSearch

        size = self.layout.auxiliary_positions.stop
        entries = self._entries[size:]
        found = MultilevelSearch(
            self._likelihood(),
            self.groups,
            offsets=self._offsets,
            penalty=self._penalty(),
            scale_penalty=penalty_of(entries, np.eye(len(entries)), log_scales=len(entries)),
            point=self._start(),
            scales=self._start_scales(),
        ).run()
        mode = self._transform @ found.point
        slopes = np.linalg.solve(self._transform.T, found.pull_slopes.T).T
        if self.layout.family.to_gaussian:
            slopes[:, -1] = 0  # the program follows sigma exactly
        return Whitening(
            mode=np.append(mode, found.scales),
            root=block_diag(self._transform @ found.root, found.scale_root),
            pulls=np.column_stack(
                [found.pull - slopes @ mode, slopes, np.zeros((len(slopes), len(entries)))]
            ),
            curvature=found.curvature,
        )

    @property
    def _no_pulls(self) -> Floats:
        return np.empty((0, 1 + self.layout.size))

    @property
    def _offsets(self) -> list[Floats]:
        return [arrays.offset for arrays in self.rows.predictors]

    @cached_property
    def _entries(self) -> list[Entry]:
        return search_priors(self.layout, self.priors)

    @cached_property
    def _least_squares(self) -> list[tuple[Floats, Floats]]:
        """For each predictor, its block of the transform and a ridge fit of the response."""
        results = []
        parts = (self.layout.coefficient_positions, self.moments, self.priors.bases, self.priors.units)
        for positions, moments, basis, unit in zip(*parts, strict=True):
            rows = np.array([entry.stan_row() for entry in self._entries[positions]]).reshape(-1, 5)
            precisions = (rows[:, 0] != 0) / rows[:, 2]
            stacked = np.block(
                [
                    [moments.design @ basis / unit, moments.response[:, None] / unit],
                    [np.diag(precisions), (precisions * rows[:, 1])[:, None]],
                ]
            )
            factor = np.linalg.qr(stacked, mode="r")
            results.append((np.linalg.inv(factor[:-1, :-1]), factor[:-1, -1]))
        return results

    @cached_property
    def _transform(self) -> Floats:
        auxiliary = self.layout.auxiliary_positions
        return block_diag(
            *(block for block, _ in self._least_squares), np.eye(auxiliary.stop - auxiliary.start)
        )

    def _penalty(self) -> Penalty:
        auxiliary = self.layout.auxiliary_positions
        return penalty_of(self._entries[: auxiliary.stop], self._transform, auxiliary.stop - auxiliary.start)

    def _likelihood(self) -> Likelihood:
        rows, layout = self.rows, self.layout
        family = GAUSSIAN if layout.family.to_gaussian else layout.family

        def density(block: slice, linear: Sequence[Floats], auxiliary: Floats) -> Floats:
            positive = np.exp(auxiliary)
            gaps = np.cumulative_sum(positive, include_initial=True)[:, None]
            parameters = Parameters(
                link=self.link,
                linear=linear[0],
                zi_linear=linear[-1],
                trials=None if rows.trials is None else rows.trials[block, None],
                auxiliary=dict(zip(layout.auxiliary, positive, strict=False)),
                thresholds=gaps - gaps[self.anchor] if layout.thresholds else None,
            )
            return family.log_density(rows.y[block, None], parameters)

        parts = zip(rows.predictors, self.priors.bases, self._least_squares, strict=True)
        designs = [arrays.design @ (basis @ block) for arrays, basis, (block, _) in parts]
        units = np.array(self.priors.units)
        if has_sigma := self.link.name == "identity" and "sigma" in layout.auxiliary:
            units[0] = self._residual_sd()
        return Likelihood(
            density=density, designs=designs, weights=rows.weights, units=units, has_sigma=has_sigma
        )

    def _residual_sd(self) -> float:
        moments, (block, fitted) = self.moments[0], self._least_squares[0]
        squares = np.sum((moments.response - moments.design @ (self.priors.bases[0] @ (block @ fitted))) ** 2)
        spare = moments.count - len(block)
        return float(np.sqrt(squares / spare)) if spare > 2 else self.priors.units[0] / 2

    def _start(self) -> Floats:
        """Least squares for a measurement; otherwise the response's mean, with slopes of zero."""
        layout, rows = self.layout, self.typical
        theta = np.zeros(layout.auxiliary_positions.stop)
        spread = np.std(rows.y) or 1.0
        level, _ = typical_linear(self.link, rows, self.moments[0])
        if layout.thresholds:
            cuts = self.link.apply(self._shares_below)
            level, theta[layout.auxiliary_positions] = level - cuts[self.anchor], np.log(np.diff(cuts))
        elif self.link.name in PROBABILITY_LINKS:
            level += float(self.link.apply((rows.weights @ rows.y + 0.5) / (rows.sizes.sum() + 1)))
        theta[constant_columns(layout, 0, self.moments[0])] = level
        if self.link.name == "identity" and "sigma" in layout.auxiliary:
            block, fitted = self._least_squares[0]
            theta[: len(block)], spread = block @ fitted, self._residual_sd()
        for position, own in enumerate(layout.family.auxiliary, layout.auxiliary_positions.start):
            theta[position] = np.log(own.start * (spread if own.has_response_units else 1))
        return np.linalg.solve(self._transform, theta)

    def _start_scales(self) -> Floats:
        """Each term starts with about half a unit's worth of variation, and no correlation."""
        scales = np.zeros(self.layout.size)
        for group in self.layout.groups:
            design = self.typical.predictors[group.predictor].groups[group.position].design
            sizes = np.sqrt(np.mean(design**2, axis=0))
            scales[group.scales][: group.width] = np.log(
                0.5 * self.priors.units[group.predictor] / np.where(sizes, sizes, 1)
            )
        return scales[self.layout.auxiliary_positions.stop :]
