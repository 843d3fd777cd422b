"""The data block of the regression programs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.families import Link
from pystanmodels.geometry.groups import Blocks, Groups
from pystanmodels.geometry.least_squares import reduce_gaussian
from pystanmodels.geometry.observations import Observations
from pystanmodels.models.escalation import Plan
from pystanmodels.models.regression.layout import THRESHOLD, Layout
from pystanmodels.models.regression.moments import Moments
from pystanmodels.models.regression.plan import sampling_plan
from pystanmodels.models.regression.prior_set import PriorSet
from pystanmodels.models.regression.prior_table import horseshoe_priors, shrunk_positions, theta_priors
from pystanmodels.models.regression.whitening import Whitener, Whitening

_NO_ENTRIES = (np.empty(0), np.empty(0, dtype=int))


def prepare(
    layout: Layout, link: Link, priors: PriorSet, rows: Observations, moments: Sequence[Moments]
) -> tuple[dict[str, Any], Plan]:
    """The data, and the plan for sampling with them."""
    family = layout.family
    typical = rows = _with_centred_groups(rows, layout, priors)
    if family.to_gaussian and link.name == "identity":
        rows = reduce_gaussian(rows, moments[0].factor[:, 1:])
    whitener = Whitener(layout=layout, link=link, priors=priors, rows=rows, moments=moments, typical=typical)
    whitening = whitener.run()
    data = {
        "N": len(rows.y),
        "link": link.stan_code,
        **family.stan_data(rows.y, rows.trials, rows.weights),
        "D": layout.size,
        "priors": np.array([entry.stan_row() for entry in theta_priors(layout, priors)]),
        **_whitening_data(layout, priors, whitening),
        **_group_data(layout, whitener.groups, whitening),
    }
    for predictor, prefix in enumerate(("", "zi_")):
        own = _predictor_data(rows, priors, whitener.groups, predictor)
        if predictor < len(rows.predictors) or "is_hurdle" in data:
            data |= {prefix + name: value for name, value in own.items()}
    if family.to_gaussian:
        nothing = np.zeros(data["K"])
        sigma = np.exp(whitening.mode[data["K"]])
        data |= {"reference_sigma": sigma, "data_share": nothing, "data_pull": nothing}
        data |= {} if priors.horseshoe else whitening.given_sigma
    if layout.thresholds:
        categories = layout.thresholds.shape[0] + 1
        data |= {
            "C": categories,
            "anchor": whitener.anchor + 1,
            "rows_before": np.searchsorted(rows.y, np.arange(categories + 1)),
            "threshold_prior": np.array(priors.by_label[THRESHOLD].stan_row()),
        }
    return data, sampling_plan(data, moments[0].count, whitening.is_wide)


def _with_centred_groups(rows: Observations, layout: Layout, priors: PriorSet) -> Observations:
    groups = [list(arrays.groups) for arrays in rows.predictors]
    for group, basis in zip(layout.groups, priors.group_bases, strict=True):
        arrays = groups[group.predictor][group.position]
        groups[group.predictor][group.position] = replace(arrays, design=arrays.design @ basis)
    predictors = (
        replace(arrays, groups=tuple(own)) for arrays, own in zip(rows.predictors, groups, strict=True)
    )
    return replace(rows, predictors=tuple(predictors))


def _predictor_data(rows: Observations, priors: PriorSet, groups: Groups, predictor: int) -> dict[str, Any]:
    """One linear predictor; an empty one if the family lacks it."""
    exists = predictor < len(rows.predictors)
    design = rows.predictors[predictor].design if exists else np.empty((len(rows.y), 0))
    offsets = rows.predictors[predictor].offset if exists else np.empty(0)
    offsets = offsets if offsets.any() else offsets[:0]
    has_groups = exists and rows.predictors[predictor].groups
    effects = groups.design(predictor, len(design)) if has_groups else None
    return {
        "K": design.shape[1],
        "X": design,
        "basis": priors.bases[predictor] if exists else np.empty((0, 0)),
        "offset_rows": len(offsets),
        "offsets": offsets,
        "Z_size": effects.nnz if effects is not None else 0,
        "Z": _sparse(effects) if effects is not None and effects.nnz else (*_NO_ENTRIES, _NO_ENTRIES[1]),
    }


def _sparse(matrix: Any) -> tuple[Floats, ...]:
    return matrix.data, matrix.indices + 1, matrix.indptr + 1


def _whitening_data(layout: Layout, priors: PriorSet, whitening: Whitening) -> dict[str, Any]:
    mode, root = whitening.mode, whitening.root
    shrunk = shrunk_positions(layout, priors)
    horseshoe = np.array([(*entry.stan_row(), 1, 0) for entry in horseshoe_priors(priors)], float).reshape(
        -1, 7
    )
    if shrunk:
        # The program scales these slopes by itself, and the others keep their marginal shape.
        horseshoe[:-2, 5] = [priors.slope_units[layout.coefficients[0][position]] for position in shrunk]
        horseshoe[:-2, 6] = np.sum(np.linalg.inv(root)[:, shrunk] ** 2, axis=0)
        others = np.setdiff1d(np.arange(len(mode)), shrunk)
        marginal = np.linalg.qr(root[others].T, mode="r").T
        mode, root = mode.copy(), np.eye(len(mode))
        mode[shrunk], root[np.ix_(others, others)] = 0, marginal
    return {
        "mode": mode,
        "root": root,
        "H": len(shrunk),
        "shrunk": np.add(shrunk, 1).astype(int),
        "horseshoe": horseshoe,
    }


def _group_data(layout: Layout, groups: Groups, whitening: Whitening) -> dict[str, Any]:
    first = layout.auxiliary_positions.stop + 1
    lower = [block[:, *np.tril_indices(block.shape[-1])].T.ravel() for block in whitening.curvature.own]
    curvature = np.concatenate([np.empty(0), *lower])
    nested = whitening.curvature.nested
    nesting = (
        _sparse(groups.matrix(Blocks([], nested)))
        if nested
        else (*_NO_ENTRIES, np.ones(groups.size + 1, int))
    )
    return {
        "Q": groups.size,
        "T": len(groups.terms),
        "terms": np.array(
            [(term.levels, term.width, first + term.first_scale) for term in groups.terms], int
        ),
        "pulls": whitening.pulls,
        "curvature_size": len(curvature),
        "curvature": curvature,
        "nesting_size": len(nesting[0]),
        "nesting": nesting,
    }
