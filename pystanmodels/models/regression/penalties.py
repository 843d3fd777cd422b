"""The priors as the search for a whitening sees them.

The search does not change the posterior, so a prior may be replaced by a simpler or smoother one.
"""

from collections.abc import Callable, Sequence

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.geometry.mode import Penalty
from pystanmodels.models.regression.layout import THRESHOLD, Layout
from pystanmodels.models.regression.prior_set import PriorSet
from pystanmodels.models.regression.prior_table import Entry, Logarithm, Plain, shrunk_positions, theta_priors
from pystanmodels.priors import Exponential, Flat, Laplace, Normal


def search_priors(layout: Layout, priors: PriorSet) -> list[Entry]:
    """Independent priors, in place of the joint ones of thresholds and of a horseshoe."""
    entries = theta_priors(layout, priors)
    for position in shrunk_positions(layout, priors):
        entries[position] = Plain(Normal(0, priors.slope_units[layout.coefficients[0][position]] / 2))
    if layout.thresholds and not isinstance(prior := priors.by_label[THRESHOLD], Flat):
        _, location, scale, _ = prior.stan_row()
        steps = layout.auxiliary_positions
        entries[0] = Plain(Normal(-location, 2 * scale))
        entries[steps] = [Logarithm(Exponential(1 / scale))] * (steps.stop - steps.start)
    return entries


def penalty_of(entries: Sequence[Entry], transform: Floats, log_scales: int) -> Penalty:
    steps = [1e-2 * (entry.stan_row()[2] if type(entry) is Plain else 1) for entry in entries]
    densities = list(map(smooth_density, entries))
    return Penalty(densities=densities, steps=np.array(steps), transform=transform, log_scales=log_scales)


def smooth_density(entry: Entry) -> Callable[[Floats], Floats]:
    if type(entry) is Plain and isinstance(prior := entry.prior, Laplace):
        return lambda theta: -np.hypot(1, (theta - prior.location) / prior.scale)
    if type(entry) is Plain:
        return entry.log_density
    return lambda theta: entry.log_density(theta) + entry.log_jacobian(theta)
