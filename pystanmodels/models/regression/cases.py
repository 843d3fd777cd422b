"""The response's distribution on some rows, under each draw."""

from dataclasses import dataclass

import numpy as np

from pystanmodels.arrays import Floats, Ints
from pystanmodels.families import Distribution, Link, Parameters
from pystanmodels.formula import GroupArrays, Rows
from pystanmodels.messages import listed
from pystanmodels.models.regression.layout import GroupLayout, Layout
from pystanmodels.models.regression.prior_set import PriorSet
from pystanmodels.models.regression.reporting import group_roots
from pystanmodels.posterior import Posterior
from pystanmodels.seeds import named_generator


@dataclass(frozen=True, kw_only=True)
class _Effects:
    """One group term's draws."""

    group: GroupLayout
    known: list[Floats]  # by column: (draws, levels), a view of the posterior
    root: Floats  # (draws, columns, columns)
    seed: int

    def add_to(self, linear: Floats, arrays: GroupArrays) -> None:
        levels, codes = np.unique(arrays.codes, return_inverse=True)
        for column, effects in zip(arrays.design.T, self._of(levels, arrays.new_levels), strict=True):
            linear += effects[codes] if (column == 1).all() else column[:, None] * effects[codes]

    def _of(self, levels: Ints, new_levels: tuple[str, ...]) -> Floats:
        """As (columns, levels, draws)."""
        count = len(self.group.term.levels)
        known = np.array([column[:, levels[levels < count]].T for column in self.known])
        new = [self._draw(new_levels[level - count])[:, None] for level in levels[levels >= count]]
        return np.concatenate([known, *new], axis=1) if new else known

    def _draw(self, level: str) -> Floats:
        standard = named_generator(self.seed, f"{self.group.sds[0]} {level}").standard_normal(
            self.root.shape[:2]
        )
        return np.einsum("dab,db->ad", self.root, standard)


class RowModel:
    """A posterior laid out for some rows. Calling it on a slice of them gives their distribution."""

    def __init__(
        self,
        layout: Layout,
        link: Link,
        priors: PriorSet,
        posterior: Posterior,
        rows: Rows,
        *,
        groups: bool,
        seed: int,
    ) -> None:
        self._layout, self._link, self._rows = layout, link, rows
        self._first = int(bool(layout.thresholds))  # an ordinal model's intercept is in its thresholds
        self._coefficients = [posterior.select(labels[self._first :]) for labels in layout.coefficients]
        self._auxiliary = dict(zip(layout.auxiliary, posterior.select(layout.auxiliary), strict=True))
        self._thresholds = posterior.select(layout.thresholds.labels) if layout.thresholds else None
        draws = len(posterior.flat)
        roots = group_roots(layout, priors, posterior.flat_unconstrained)
        self._effects = [
            _Effects(
                group=group,
                known=[posterior.array(variable).reshape(draws, -1) for variable in group.effects],
                root=root,
                seed=seed,
            )
            for group, root in zip(layout.groups, roots, strict=True)
            if groups
        ]

    def notes(self) -> tuple[str, ...]:
        new = {
            own.group.term.factor: self._rows.predictors[own.group.predictor]
            .groups[own.group.position]
            .new_levels
            for own in self._effects
        }
        return tuple(
            f"The fit has not seen {factor} = {listed(levels)}. Each gets effects drawn from the population, "
            "shared by its rows."
            for factor, levels in new.items()
            if levels
        )

    def __call__(self, rows: slice) -> Distribution:
        predictors = [arrays.take(rows) for arrays in self._rows.predictors]
        linear = [
            own.design[:, self._first :] @ draws
            for own, draws in zip(predictors, self._coefficients, strict=True)
        ]
        for own, eta in zip(predictors, linear, strict=True):
            if own.offset.any():
                eta += own.offset[:, None]
        for effects in self._effects:
            group = effects.group
            effects.add_to(linear[group.predictor], predictors[group.predictor].groups[group.position])
        parameters = Parameters(
            link=self._link,
            linear=linear[0],
            zi_linear=linear[1] if len(linear) > 1 else None,
            trials=None if self._rows.trials is None else self._rows.trials[rows, None],
            auxiliary=self._auxiliary,
            thresholds=self._thresholds,
        )
        return Distribution(self._layout.family, parameters)
