"""Which parameters, groups and rows a plot shows."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pystanmodels.analysis.regressions import RegressionModel
from pystanmodels.arrays import Floats
from pystanmodels.contracts import Model
from pystanmodels.errors import ModelError
from pystanmodels.messages import listed
from pystanmodels.posterior import Posterior, Variable

type Names = str | Sequence[str] | None


def choose(posterior: Posterior, names: Names, most: int) -> tuple[dict[str, Floats], str]:
    """Parameters' draws as (chain, draw), and a remark for the title if some had to be left out."""
    if names is None:
        lowest, highest = posterior.flat.min(axis=0), posterior.flat.max(axis=0)
        drawable = np.isfinite(highest - lowest) & (lowest < highest)
        shared = drawable & (posterior.roles != "effect")
        positions = np.flatnonzero(shared if shared.any() else drawable).tolist()
    else:
        wanted = [names] if isinstance(names, str) else names
        positions = list(dict.fromkeys(own for name in wanted for own in _matching(posterior, name)))
        if len(positions) > most:
            raise ModelError(
                f"This plot takes at most {most} parameters, but got {len(positions):,}. Name fewer."
            )
    if not positions:
        raise ModelError("There is no parameter to plot: none was named, or none of them varies.")
    remark = f" (the first {most} of {len(positions):,} parameters)" * (len(positions) > most)
    return {posterior.labels[own]: posterior.values[..., own] for own in positions[:most]}, remark


def _matching(posterior: Posterior, name: str) -> list[int]:
    """A label, all the elements of an array or levels of a factor, or a pattern in which * is any text."""
    if name in posterior.labels:
        return [posterior.labels.index(name)]
    pattern = re.compile(".*".join(map(re.escape, str(name).split("*"))) + r"(\[[^]]*\])?", re.DOTALL)
    if found := [position for position, label in enumerate(posterior.labels) if pattern.fullmatch(label)]:
        return found
    raise ModelError(
        f"No parameter matches {name!r}. There are {listed([own.name for own in posterior.variables])}."
    )


def groupings(posterior: Posterior) -> dict[str, list[Variable]]:
    """The parameters that have a value for each group, by the name of the grouping."""
    found: dict[str, list[Variable]] = {}
    for variable in posterior.variables:
        if len(variable.coords) == 1 and variable.role in ("effect", "other"):
            (dimension,) = variable.coords
            found.setdefault(_factor(variable.name, dimension), []).append(variable)
    return found


def _factor(name: str, dimension: str) -> str:
    if dimension == f"{name}_dim_0":  # a vector of a Stan program
        return name
    # A dimension gets this ending when a parameter has the factor's name.
    return dimension if name.endswith(dimension) else dimension.removesuffix("_level")


def grouping(posterior: Posterior, factor: str | None) -> tuple[str, list[Variable]]:
    if not (found := groupings(posterior)):
        raise ModelError("This plot is for a model with group effects, such as (1 | g). Use plot.forest().")
    factor = next(iter(found)) if factor is None else factor
    if factor not in found:
        raise ModelError(f"The model has no effects by {factor!r}. It has them by {listed(list(found))}.")
    return factor, found[factor]


def columns_of(factor: str, model: Model) -> list[str]:
    """The columns behind a grouping such as `a:b`. A Stan program's vectors have none."""
    if isinstance(model, RegressionModel):
        return next(list(own.term.variables) for own in model.layout.groups if own.term.factor == factor)
    return [factor] if factor in model.data else []


def row_labels(new: pd.DataFrame, labels: Sequence[str] | None) -> list[str]:
    """The given labels, or else the values that tell the rows apart, or else the index."""
    if labels is not None:
        if isinstance(labels, str) or len(set(labels)) != len(new) or len(labels) != len(new):
            raise ModelError(f"labels needs a different name for each of the {len(new)} rows.")
        return list(map(str, labels))
    varying = new.loc[:, new.nunique() > 1]
    if 0 < varying.shape[1] <= 3 and not varying.duplicated().any():
        return [
            ", ".join(f"{name} = {value}" for name, value in row.items())
            for row in varying.to_dict("records")
        ]
    return [f"Row {label}" for label in (new.index if new.index.is_unique else range(len(new)))]
