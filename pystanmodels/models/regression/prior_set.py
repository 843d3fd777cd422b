"""A regression's priors as resolved, and the coordinates in which they hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.models.regression.layout import THRESHOLD, Layout
from pystanmodels.priors import Horseshoe, prior_from_dict


@dataclass(frozen=True, kw_only=True, eq=False)
class PriorSet:
    """A prior for every parameter.

    A default prior holds for a coefficient of the centred design, so that it does not depend on where a
    column's zero lies. A basis takes those coefficients to the reported ones. A user's prior holds for the
    reported coefficient, whose row of the basis is that of the identity.
    """

    by_label: Mapping[str, Any]
    remarks: Mapping[str, str]  # only the defaults have one
    bases: tuple[Floats, ...]  # by predictor
    group_bases: tuple[Floats, ...]  # by group term
    units: tuple[float, ...]  # a moderate change in each linear predictor
    slope_units: Mapping[str, float]  # sd(y) / sd(x) of the slopes that have a horseshoe
    global_scale: float  # of the horseshoe

    @property
    def horseshoe(self) -> Horseshoe | None:
        return next((self.by_label[label] for label in self.slope_units), None)

    def lines(self, layout: Layout) -> list[str]:
        """A line for each prior."""
        names = {label: label for label in [*layout.reported_coefficients, THRESHOLD, *layout.auxiliary]}
        for group in layout.groups:
            names |= {label: label for label in group.sds}
            names |= {
                label: f"cor({','.join(group.columns)}|{group.term.factor})" for label in group.correlations
            }
        shown = {name: label for label, name in names.items() if label in self.by_label}
        width = max(map(len, shown), default=0)
        return [
            f"{name:{width}} ~ {self.by_label[label]}"
            + (f"  ({self.remarks[label]})" if label in self.remarks else "")
            for name, label in shown.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            **vars(self),
            "by_label": {label: prior.to_dict() for label, prior in self.by_label.items()},
            "bases": list(map(_pack, self.bases)),
            "group_bases": list(map(_pack, self.group_bases)),
            "units": list(self.units),
        }

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> Self:
        changes = {
            "by_label": {label: prior_from_dict(prior) for label, prior in state["by_label"].items()},
            "bases": tuple(map(_unpack, state["bases"])),
            "group_bases": tuple(map(_unpack, state["group_bases"])),
            "units": tuple(state["units"]),
        }
        return cls(**{**state, **changes})


def _pack(basis: Floats) -> dict[str, Any]:
    """A basis is the identity but for a few entries."""
    rows, columns = np.nonzero(basis - np.eye(len(basis)))
    return {
        "size": len(basis),
        "rows": rows.tolist(),
        "columns": columns.tolist(),
        "values": basis[rows, columns].tolist(),
    }


def _unpack(packed: Mapping[str, Any]) -> Floats:
    basis = np.eye(packed["size"])
    basis[packed["rows"], packed["columns"]] = packed["values"]
    return basis
