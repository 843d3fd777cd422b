"""A regression's parameters: their labels, and their places in the Stan programs.

The programs' `theta` holds the coefficients of each predictor, the logs of the auxiliary parameters or of
the steps between thresholds, and then each group term's scales.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pystanmodels.errors import ModelError
from pystanmodels.families import Family
from pystanmodels.formula import GroupTerm, Predictor
from pystanmodels.geometry.groups import scale_count
from pystanmodels.posterior import Variable

PREFIXES = ("", "zi:")
THRESHOLD = "threshold"
HORSESHOE = (Variable("horseshoe_global"), Variable("horseshoe_slab"))


@dataclass(frozen=True, kw_only=True)
class GroupLayout:
    """One group term."""

    term: GroupTerm
    predictor: int
    position: int  # among its predictor's group terms
    first_effect: int
    first_scale: int  # in theta
    dimension: str

    @property
    def width(self) -> int:
        return len(self.term.columns)

    @property
    def columns(self) -> list[str]:
        return [PREFIXES[self.predictor] + column for column in self.term.columns]

    @property
    def scales(self) -> slice:
        return slice(self.first_scale, self.first_scale + scale_count(self.width))

    @property
    def effect_positions(self) -> slice:
        return slice(self.first_effect, self.first_effect + self.width * len(self.term.levels))

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The correlated columns, as places in a lower triangle, row by row."""
        return [(a, b) for a in range(self.width) for b in range(a)]

    @property
    def sds(self) -> list[str]:
        return [f"sd({column}|{self.term.factor})" for column in self.columns]

    @property
    def correlations(self) -> list[str]:
        return [f"cor({self.columns[b]},{self.columns[a]}|{self.term.factor})" for a, b in self.pairs]

    @property
    def effects(self) -> list[Variable]:
        coords = {self.dimension: self.term.levels}
        return [Variable(f"{column}|{self.term.factor}", coords, "effect") for column in self.columns]


class Layout:
    """Where each parameter is. An ordinal model's intercept stands for its first threshold."""

    def __init__(self, predictors: Sequence[Predictor], family: Family, categories: Sequence[str]) -> None:
        self.predictors, self.family = tuple(predictors), family
        self.coefficients = [
            [prefix + column for column in predictor.columns]
            for prefix, predictor in zip(PREFIXES, predictors, strict=False)
        ]
        self.auxiliary = [auxiliary.name for auxiliary in family.auxiliary]
        boundaries = tuple("|".join(pair) for pair in itertools.pairwise(categories))
        self.thresholds = (
            Variable(THRESHOLD, {"boundary": boundaries}, "auxiliary") if family.has_thresholds else None
        )
        ends = list(itertools.accumulate(map(len, self.coefficients), initial=0))
        self.coefficient_positions = [slice(*pair) for pair in itertools.pairwise(ends)]
        extra = len(boundaries) - 1 if self.thresholds else len(self.auxiliary)
        self.auxiliary_positions = slice(ends[-1], ends[-1] + extra)
        self.groups = self._lay_out_groups()
        self.size = self.auxiliary_positions.stop + sum(scale_count(group.width) for group in self.groups)
        self._refuse_equal_labels()

    @property
    def reported_coefficients(self) -> list[str]:
        return [label for labels in self.coefficients for label in labels][bool(self.thresholds) :]

    def variables(self, *, horseshoe: bool) -> tuple[Variable, ...]:
        return (
            *(Variable(label, role="coefficient") for label in self.reported_coefficients),
            *([self.thresholds] if self.thresholds else []),
            *(Variable(name, role="auxiliary") for name in self.auxiliary),
            *(HORSESHOE if horseshoe else ()),
            *(
                Variable(label, role=role)
                for group in self.groups
                for role, labels in (("sd", group.sds), ("cor", group.correlations))
                for label in labels
            ),
            *(variable for group in self.groups for variable in group.effects),
        )

    def _lay_out_groups(self) -> list[GroupLayout]:
        """In the formulas' order. Stan takes them from the fewest levels to the most."""
        found = [(p, k, term) for p, own in enumerate(self.predictors) for k, term in enumerate(own.groups)]
        taken = {"chain", "draw", "boundary", THRESHOLD, *self.auxiliary, *self.coefficients[0]}
        groups, first_effect, first_scale = [], 0, self.auxiliary_positions.stop
        for predictor, position, term in sorted(found, key=lambda entry: len(entry[2].levels)):
            group = GroupLayout(
                term=term,
                predictor=predictor,
                position=position,
                first_effect=first_effect,
                first_scale=first_scale,
                dimension=term.factor + "_level" * (term.factor in taken),
            )
            groups.append(group)
            first_effect, first_scale = group.effect_positions.stop, group.scales.stop
        return sorted(groups, key=lambda group: (group.predictor, group.position))

    def _refuse_equal_labels(self) -> None:
        variables = self.variables(horseshoe=True)
        names = ["chain", "draw", *(variable.name for variable in variables)]
        names += self.thresholds.coords if self.thresholds else ()
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ModelError(
                f"The results already use the name {repeated[0]!r}, so a coefficient cannot have it. "
                f"Rename the column, or write I({repeated[0]})."
            )
