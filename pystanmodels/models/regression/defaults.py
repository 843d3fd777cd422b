"""Default priors: weakly informative, and independent of the columns' units and origins."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.families import Link
from pystanmodels.families.continuous import PROBABILITY_LINKS
from pystanmodels.geometry.observations import Observations
from pystanmodels.models.regression.layout import THRESHOLD, GroupLayout, Layout
from pystanmodels.models.regression.moments import NEGLIGIBLE, Moments
from pystanmodels.models.regression.prior_set import PriorSet
from pystanmodels.priors import LKJ, Cauchy, Exponential, Horseshoe, Normal, Prior, StudentT

# In sd(y) per sd(x), as in rstanarm. On a logit scale it spans nearly all probabilities.
WIDTH = 2.5
_DEFAULT = "default"
_CENTRED = "default, at the predictors' means"
_SKEWED = "default for a column with a few far values, centred on its median"
_MOST_SD_PER_CORE = 5
_AVERAGED = "default, averaged over the terms that contain it"


def constant_columns(layout: Layout, predictor: int, moments: Moments) -> list[int]:
    """The columns of the term that adds up to 1 in every row: the intercept, or the levels in `0 + f`."""
    own = layout.predictors[predictor]
    if own.has_intercept:
        return [0]
    for columns in own.terms.values():
        positions = [own.columns.index(column) for column in columns]
        total = moments.design[:, positions].sum(axis=1)
        if len(positions) > 1 and np.abs(total - moments.ones).max() < 1e-9 * abs(moments.ones[0]):
            return positions
    return []


def typical_linear(link: Link, rows: Observations, moments: Moments) -> tuple[float, float]:
    """Where the main linear predictor lies before anything is known, and a moderate change in it."""
    offset = rows.predictors[0].offset
    if link.name in PROBABILITY_LINKS:
        return -float(np.average(offset, weights=rows.sizes)) + 0.0, 1.0
    if link.name == "log":
        # A response of all zeros is taken for half an event in all.
        total = np.abs(rows.y) @ rows.weights or 0.5
        return float(np.log(total / (np.exp(offset - offset.max()) @ rows.weights)) - offset.max()), 1.0
    mean, sd = float(moments.mean(moments.response)), float(moments.sd(moments.response))
    return mean, sd if sd > NEGLIGIBLE * abs(mean) else abs(mean) or 1.0


def resolve_priors(
    given: Mapping[str, Prior], layout: Layout, link: Link, rows: Observations, moments: Sequence[Moments]
) -> PriorSet:
    """The user's priors, by label, and a default for every other parameter."""
    resolver = _Resolver(given, layout, link, rows)
    location, unit = typical_linear(link, rows, moments[0])
    if not constant_columns(layout, 0, moments[0]):
        # With no intercept, the other parameters must reach the response's level too.
        unit = float(np.hypot(location, unit))
    scales = [(location, unit), (0.0, 1.0)][: len(moments)]
    bases = tuple(resolver.coefficients(p, own, *scales[p]) for p, own in enumerate(moments))
    if layout.thresholds:
        resolver.default(THRESHOLD, StudentT(3, -location + 0.0, WIDTH), _CENTRED)
    spread = unit if link.name == "identity" else _response_spread(rows)
    for auxiliary in layout.family.auxiliary:
        resolver.default(auxiliary.name, auxiliary.default_prior(spread), _DEFAULT)
    group_bases = tuple(resolver.group(group, scales[group.predictor][1]) for group in layout.groups)
    shares = [prior.share_nonzero for prior in given.values() if isinstance(prior, Horseshoe)]
    # Piironen and Vehtari's rule, with their pseudo-sd of 2 for a binary outcome.
    noise = 2 if link.name in PROBABILITY_LINKS else 1
    return PriorSet(
        by_label=resolver.by_label,
        remarks=resolver.remarks,
        bases=bases,
        group_bases=group_bases,
        units=tuple(unit for _, unit in scales),
        slope_units=resolver.slope_units,
        global_scale=float(shares[0] / (1 - shares[0]) * noise / np.sqrt(moments[0].count))
        if shares
        else 0.0,
    )


def _response_spread(rows: Observations) -> float:
    mean = np.average(rows.y, weights=rows.weights)
    return float(np.sqrt(np.average((rows.y - mean) ** 2, weights=rows.weights))) or 1.0


class _Resolver:
    def __init__(self, given: Mapping[str, Prior], layout: Layout, link: Link, rows: Observations) -> None:
        self.given, self.layout, self.link, self.rows = given, layout, link, rows
        self.by_label: dict[str, Any] = dict(given)
        self.remarks: dict[str, str] = {}
        self.slope_units: dict[str, float] = {}

    def default(self, label: str, prior: Prior, remark: str) -> None:
        if label not in self.by_label:
            self.by_label[label], self.remarks[label] = prior, remark

    def coefficients(self, predictor: int, moments: Moments, location: float, unit: float) -> Floats:
        """Set one predictor's priors, and return its basis.

        Each column is centred on the simpler terms that it contains, where those have default priors.
        """
        own, labels = self.layout.predictors[predictor], self.layout.coefficients[predictor]
        place = {column: position for position, column in enumerate(own.columns)}
        constant = constant_columns(self.layout, predictor, moments)
        is_free = [label not in self.given for label in labels]
        if self.layout.thresholds:
            is_free[0] = THRESHOLD not in self.given
        basis, spreads = np.eye(len(labels)), np.ones(len(labels))
        by_simpler: dict[tuple[int, ...], list[int]] = {}
        for term, names in own.terms.items():
            simpler = {
                *constant,
                *(place[name] for other in own.contained[term] for name in own.terms[other]),
            }
            if place[names[0]] not in constant:
                by_simpler.setdefault(tuple(sorted(simpler)), []).extend(place[name] for name in names)
        for on, columns in by_simpler.items():
            spreads[columns] = _spreads(moments, columns, on)
            free = [position for position in on if is_free[position]]
            basis[np.ix_(free, columns)] = -moments.regress(columns, free)[0]
        # On a probability's scale, a few far values would set the mean and sd, and the prior would then
        # forbid any slope that matters among the rest.
        if constant and (predictor or self.link.name in PROBABILITY_LINKS):
            for position in by_simpler.get(tuple(constant), []):
                column = self.rows.predictors[predictor].design[:, position]
                if core := _narrow_core(column, self.rows.sizes, spreads[position]):
                    basis[[own for own in constant if is_free[own]], position] = -core[0]
                    self.default(labels[position], Cauchy(0, WIDTH / core[1]), _SKEWED)
        is_centred = np.count_nonzero(basis, axis=1) > 1
        for position, label in enumerate(labels):
            if isinstance(self.given.get(label), Horseshoe):
                self.slope_units[label] = float(unit / spreads[position])
            elif position not in constant:
                remark = _AVERAGED if is_centred[position] else _DEFAULT
                self.default(label, Normal(0, WIDTH * unit / spreads[position]), remark)
            elif not self.layout.thresholds:
                self.default(
                    label, Normal(location, WIDTH * unit), _CENTRED if is_centred[position] else _DEFAULT
                )
        return basis

    def group(self, group: GroupLayout, unit: float) -> Floats:
        """Set one group term's priors, and return its basis."""
        rows = self.rows
        design = rows.predictors[group.predictor].groups[group.position].design
        basis, has_intercept = np.eye(group.width), group.term.columns[0] == "Intercept"
        means = rows.sizes @ design / rows.sizes.sum() * has_intercept
        means[0] = 0
        # A level's indicator changes by 1, however rare the level is.
        counts = rows.sizes @ (design != 0) if not has_intercept else rows.sizes.sum()
        spreads = np.sqrt(rows.sizes @ (design - means) ** 2 / np.maximum(counts, 1))
        spreads[spreads <= NEGLIGIBLE * np.abs(means)] = 1
        is_centred = means.any() and self.given.keys().isdisjoint([*group.sds, *group.correlations])
        if is_centred:
            basis[0] -= means
        for position, (label, spread) in enumerate(zip(group.sds, spreads, strict=True)):
            self.default(
                label, Exponential(spread / unit), _CENTRED if is_centred and not position else _DEFAULT
            )
        for label in group.correlations[:1]:
            self.default(label, LKJ(1), _CENTRED if is_centred else _DEFAULT)
        return basis


def _narrow_core(column: Floats, weights: Floats, sd: float) -> tuple[float, float] | None:
    """The median and the quartiles' estimate of the sd, if the sd itself is many times that."""
    # A quick test, which spares most columns a sort.
    if np.average(np.abs(column - np.average(column, weights=weights)), weights=weights) > 0.6 * sd:
        return None
    lower, median, upper = np.quantile(column, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf")
    spread = (upper - lower) / 1.349
    return (median, spread) if 0 < spread < sd / _MOST_SD_PER_CORE else None


def _spreads(moments: Moments, columns: list[int], simpler: Sequence[int]) -> Floats:
    """How much each column varies beyond the simpler ones; failing that its sd, its size, or 1."""
    design, spreads = moments.design[:, columns], np.ones(len(columns))
    sizes = moments.spread(design)
    for candidate in (sizes, moments.sd(design), moments.spread(moments.regress(columns, simpler)[1])):
        spreads = np.where(candidate > NEGLIGIBLE * sizes, candidate, spreads)
    return spreads
