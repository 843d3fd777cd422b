"""From Stan's coordinates to labelled draws on the user's scale, for the posterior and for the prior."""

from collections.abc import Mapping

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.geometry.groups import population_root
from pystanmodels.models.regression import prior_table
from pystanmodels.models.regression.layout import THRESHOLD, Layout
from pystanmodels.models.regression.prior_set import PriorSet
from pystanmodels.posterior import Posterior

KEPT_VARIABLES = ("theta", "effects", "shrinkage")


def group_roots(layout: Layout, priors: PriorSet, theta: Floats) -> list[Floats]:
    """For each group term, A such that A A' is the covariance of a level's reported effects."""
    return [
        basis @ population_root(theta[..., group.scales], group.width)
        for group, basis in zip(layout.groups, priors.group_bases, strict=True)
    ]


def report(layout: Layout, priors: PriorSet, variables: Mapping[str, Floats]) -> Posterior:
    """From the programs' variables, as (chain, draw, ...)."""
    theta = variables["theta"]
    coefficients = [
        theta[..., positions] @ basis.T
        for positions, basis in zip(layout.coefficient_positions, priors.bases, strict=True)
    ]
    if layout.thresholds:
        intercept, slopes = coefficients[0][..., :1], coefficients[0][..., 1:]
        parts = [slopes, prior_table.centred_thresholds(layout, theta) + theta[..., :1] - intercept]
    else:
        parts = [*coefficients, np.exp(theta[..., layout.auxiliary_positions])]
    shared = variables["shrinkage"][..., -2:] if priors.horseshoe else theta[..., :0]
    if priors.horseshoe:
        parts.append(np.exp(shared * [1, -0.5]))
    for group, root in zip(layout.groups, group_roots(layout, priors, theta), strict=True):
        sds = np.linalg.norm(root, axis=-1)
        directions = root / sds[..., None]
        parts += [
            sds,
            *(np.vecdot(directions[..., a, :], directions[..., b, :])[..., None] for a, b in group.pairs),
        ]
    for group, basis in zip(layout.groups, priors.group_bases, strict=True):
        effects = variables["effects"][..., group.effect_positions]
        if group.width > 1:
            effects = (basis @ effects.reshape(*theta.shape[:2], group.width, -1)).reshape(effects.shape)
        parts.append(effects)
    return Posterior(
        variables=layout.variables(horseshoe=bool(priors.horseshoe)),
        values=np.concatenate(parts, axis=-1),
        unconstrained=np.concatenate([theta, shared], axis=-1),
    )


def draw_prior(
    layout: Layout, priors: PriorSet, shape: tuple[int, int], rng: np.random.Generator
) -> Posterior:
    joint: dict[int, Floats] = {}
    variables = {}
    if layout.thresholds:
        thresholds = np.sort(
            priors.by_label[THRESHOLD].sample(rng, (*layout.thresholds.shape, *shape)), axis=0
        )
        joint = {0: -thresholds[0]} | dict(
            enumerate(np.log(np.diff(thresholds, axis=0)), layout.auxiliary_positions.start)
        )
    if entries := prior_table.horseshoe_priors(priors):
        *local, shared, slab = logs = [entry.sample(rng, shape) for entry in entries]
        variables["shrinkage"] = np.stack(logs, axis=-1)
        for position, own in zip(prior_table.shrunk_positions(layout, priors), local, strict=True):
            unit = priors.slope_units[layout.coefficients[0][position]]
            joint[position] = rng.normal(0, unit / np.sqrt(np.exp(-2 * (own + shared)) + np.exp(slab)))
    columns = [
        joint[position] if position in joint else entry.sample(rng, shape)
        for position, entry in enumerate(prior_table.theta_priors(layout, priors))
    ]
    variables["theta"] = theta = np.stack(columns, axis=-1)
    effects = [theta[..., :0]]
    for group in sorted(layout.groups, key=lambda group: group.first_effect):
        standard = rng.standard_normal((*shape, group.width, len(group.term.levels)))
        effects.append(
            (population_root(theta[..., group.scales], group.width) @ standard).reshape(*shape, -1)
        )
    return report(layout, priors, variables | {"effects": np.concatenate(effects, axis=-1)})
