"""The priors of `theta` in the forms that their users need: rows for Stan, densities, and draws."""

from dataclasses import dataclass

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.models.regression.layout import THRESHOLD, Layout
from pystanmodels.models.regression.prior_set import PriorSet
from pystanmodels.priors import Flat, Gamma, HalfCauchy, Horseshoe, Normal, RegressionPrior

_LKJ_KERNEL = 5


@dataclass(frozen=True)
class Plain:
    """The prior of one of `theta`, which is a coefficient."""

    prior: RegressionPrior

    def stan_row(self) -> tuple[float, ...]:
        return (*self.prior.stan_row(), 0)

    def log_density(self, theta: Floats) -> Floats:
        """Of the parameter that the prior was given for."""
        return self.prior.log_density(theta)

    def log_jacobian(self, theta: Floats) -> Floats:
        return np.zeros_like(theta)

    def sample(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return self.prior.sample(rng, size)


class Logarithm(Plain):
    """The prior of one of `theta` that is the log of a positive parameter."""

    def stan_row(self) -> tuple[float, ...]:
        return (*self.prior.stan_row(), 1)

    def log_density(self, theta: Floats) -> Floats:
        return self.prior.log_density(np.exp(theta))

    def log_jacobian(self, theta: Floats) -> Floats:
        return theta

    def sample(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return np.log(np.maximum(self.prior.sample(rng, size), 1e-300))


@dataclass(frozen=True)
class Partial:
    """The prior of atanh of a partial correlation, which under LKJ is a symmetric beta."""

    eta: float
    shape: float

    def stan_row(self) -> tuple[float, ...]:
        return _LKJ_KERNEL, 0, 1, self.shape, 0

    def log_density(self, theta: Floats) -> Floats:
        return -2 * (self.eta - 1) * np.log(np.cosh(theta))

    def log_jacobian(self, theta: Floats) -> Floats:
        return -2 * (self.shape - self.eta + 1) * np.log(np.cosh(theta))

    def sample(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return np.arctanh(np.clip(2 * rng.beta(self.shape, self.shape, size) - 1, -1 + 1e-15, 1 - 1e-15))


type Entry = Plain | Partial


def theta_priors(layout: Layout, priors: PriorSet) -> list[Entry]:
    """One for each of `theta`. Thresholds and a horseshoe's slopes have joint priors, and are flat here."""
    own = [priors.by_label.get(label, Flat()) for labels in layout.coefficients for label in labels]
    entries: list[Entry] = [Plain(Flat() if isinstance(prior, Horseshoe) else prior) for prior in own]
    entries += [Logarithm(priors.by_label[name]) for name in layout.auxiliary]
    entries += [Logarithm(Flat())] * (layout.auxiliary_positions.stop - len(entries))
    for group in sorted(layout.groups, key=lambda group: group.first_scale):
        entries += [Logarithm(priors.by_label[label]) for label in group.sds]
        for _, column in group.pairs:
            eta = priors.by_label[group.correlations[0]].eta
            entries.append(Partial(eta, eta + (group.width - 2 - column) / 2))
    return entries


def shrunk_positions(layout: Layout, priors: PriorSet) -> list[int]:
    """Where the slopes that have a horseshoe are in `theta`."""
    return [position for position, label in enumerate(layout.coefficients[0]) if label in priors.slope_units]


def horseshoe_priors(priors: PriorSet) -> list[Logarithm]:
    """Those of the local scales, the global scale and the slab's precision."""
    if not (horseshoe := priors.horseshoe):
        return []
    slab = Gamma(horseshoe.slab_df / 2, horseshoe.slab_df / 2 * horseshoe.slab_scale**2)
    local = [HalfCauchy(1)] * len(priors.slope_units)
    return [Logarithm(prior) for prior in (*local, HalfCauchy(priors.global_scale), slab)]


def centred_thresholds(layout: Layout, theta: Floats) -> Floats:
    """The thresholds in the coordinates of their prior, along the last axis."""
    steps = np.exp(theta[..., layout.auxiliary_positions])
    return np.cumulative_sum(steps, axis=-1, include_initial=True) - theta[..., :1]


def log_prior(layout: Layout, priors: PriorSet, unconstrained: Floats) -> Floats:
    """The top-level priors at (draws, theta then the horseshoe's two shared scales)."""
    entries = [*theta_priors(layout, priors), *horseshoe_priors(priors)[-2:]]
    total = np.zeros(len(unconstrained))
    for entry, column in zip(entries, unconstrained.T, strict=True):
        total += entry.log_density(column)
    if layout.thresholds:
        total += (
            priors.by_label[THRESHOLD].log_density(centred_thresholds(layout, unconstrained)).sum(axis=-1)
        )
    return total


def strained_defaults(layout: Layout, priors: PriorSet, theta: Floats) -> list[str]:
    """The coefficients that lie far out in a default prior, and that it moves by over half their sd."""
    strained = []
    for position, label in enumerate(label for labels in layout.coefficients for label in labels):
        if label in priors.remarks and isinstance(prior := priors.by_label[label], Normal):
            distance = abs(theta[:, position].mean() - prior.location) / prior.scale
            if distance > 2 and distance * theta[:, position].std() / prior.scale > 0.5:
                strained.append(label)
    return strained
