"""Whether the rows identify the coefficients: collinear columns, exact fits and separation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pystanmodels.arrays import Floats
from pystanmodels.errors import DataError, ModelError
from pystanmodels.families import Link
from pystanmodels.geometry.observations import Observations
from pystanmodels.geometry.separation import separating_direction
from pystanmodels.messages import listed
from pystanmodels.models.regression.layout import GroupLayout, Layout
from pystanmodels.models.regression.moments import NEGLIGIBLE, Moments
from pystanmodels.priors import Flat, Prior

_WIDEST_LOG_OFFSET = 30  # a ratio of 10 ** 13


def check_columns(
    given: Mapping[str, Prior], layout: Layout, link: Link, moments: Sequence[Moments], *, is_weighted: bool
) -> list[str]:
    """Refuse a column that adds nothing to the others, unless its prior is the user's. Return notes."""
    notes = []
    for predictor, (labels, own) in enumerate(zip(layout.coefficients, moments, strict=True)):
        flat = [position for position, label in enumerate(labels) if isinstance(given.get(label), Flat)]
        if flat and (free := own.unexplained(flat)[0]):
            raise ModelError(
                f"The data do not determine {labels[free[0]]!r}, so its Flat prior leaves the posterior "
                "improper. Remove the column, or give it a proper prior."
            )
        dependent, residuals = own.unexplained(range(len(labels)))
        is_wide = len(labels) > own.count
        if is_wide:
            notes.append(f"There are {len(labels):,} coefficients and {own.count:,} rows: the priors matter.")
        for position in dependent:
            if not is_wide or _is_constant(own, position):
                finding = _explain(own, position, labels, dependent)
                if labels[position] not in given:
                    raise DataError(
                        f"{finding} Remove it from the formula, or give it a prior of your own."
                        + " If a level has only weights of 0, drop its rows." * is_weighted
                    )
                notes.append(f"{finding} Only the priors decide its coefficient.")
        has_sigma = not predictor and "sigma" in layout.auxiliary and link.name == "identity"
        is_exact = np.linalg.norm(residuals) <= NEGLIGIBLE * np.linalg.norm(own.response)
        if has_sigma and is_exact and own.count > len(labels) - len(dependent):
            raise DataError(
                "The predictors give the response exactly, or it is constant, so sigma would be 0. Check "
                "that the response varies, and that no predictor was computed from it."
            )
    return notes


def check_rows(layout: Layout, link: Link, rows: Observations, categories: Sequence[str]) -> list[str]:
    """Notes on what the rows leave to the prior, and on an offset that is probably a mistake."""
    notes = []
    if layout.thresholds and (empty := np.setdiff1d(np.arange(len(categories)), rows.y)).size:
        unseen = [categories[code] for code in empty.tolist()]
        notes.append(
            f"No row has the response {listed(unseen)}, so the prior decides "
            "much of the thresholds beside it. To leave it out, use cat.remove_unused_categories()."
        )
    for group in layout.groups:
        factor, label = group.term.factor, group.sds[0]
        if group.term.columns[0] != "Intercept":
            continue
        if "sigma" in layout.auxiliary and len(group.term.levels) >= rows.weights.sum():
            notes.append(f"Each {factor} has one row, so the data cannot tell {label} from sigma.")
        elif "sigma" in layout.auxiliary and _is_constant_within(rows, group):
            raise DataError(
                f"The response is the same in all the rows of each {factor}, so sigma would be 0. Keep one "
                f"row for each {factor}, and leave out its group term."
            )
        terms = layout.predictors[group.predictor].terms
        if any(len(terms.get(name, ())) >= len(group.term.levels) - 1 for name in (factor, f"C({factor})")):
            notes.append(f"Each {factor} has a coefficient too, so the data say nothing about {label}.")
    if link.name == "log" and (span := np.ptp(rows.predictors[0].offset)) > _WIDEST_LOG_OFFSET:
        notes.append(
            f"The offset spans {span:,.0f} on the log scale. For an exposure t, write offset(log(t))."
        )
    return notes


def _is_constant_within(rows: Observations, group: GroupLayout) -> bool:
    """Whether the response is constant in each level, in more rows than a few ties could explain."""
    codes = rows.predictors[0].groups[group.position].codes
    examples = np.empty(len(group.term.levels))
    examples[codes] = rows.y
    return bool(rows.weights.sum() > 1.5 * len(examples) and (examples[codes] == rows.y).all())


def _is_constant(moments: Moments, position: int) -> bool:
    column = moments.design[:, position]
    return bool(moments.sd(column) <= NEGLIGIBLE * moments.spread(column))


def _explain(moments: Moments, position: int, labels: Sequence[str], dependent: list[int]) -> str:
    if _is_constant(moments, position):
        value = moments.mean(moments.design[:, position]) + 0
        return f"The column {labels[position]!r} is constant: it is {value:.6g} in every row."
    earlier = [other for other in range(position) if other not in dependent]
    parts = np.abs(moments.regress([position], earlier)[0][:, 0]) * moments.sizes[earlier]
    sources = [labels[other] for other, part in zip(earlier, parts, strict=True) if part > 1e-6 * parts.max()]
    return f"The column {labels[position]!r} is collinear: it is an exact combination of {listed(sources)}."


def separated(layout: Layout, rows: Observations, moments: Sequence[Moments], among: set[str]) -> list[str]:
    """The coefficients, `among` those given, in which the likelihood rises without end."""
    found = []
    for predictor, (labels, own) in enumerate(zip(layout.coefficients, moments, strict=True)):
        positions = [position for position, label in enumerate(labels) if label in among]
        if predictor and layout.family.zero_part == "hurdle":
            outcome = replace(rows, y=1.0 * (rows.y == 0), trials=None)
        elif not predictor and layout.family.can_separate:
            outcome = rows
        elif not predictor and layout.family.support.kind == "count":
            # A rate can fall without end where all counts are 0. Any other count bounds it on both sides.
            outcome = replace(rows, y=1.0 * (rows.y > 0), trials=1.0 + (rows.y > 0))
        else:
            continue
        if positions:
            sizes = _separation(outcome, rows.predictors[predictor].design, own, positions)
            found += [
                labels[position] for position, size in zip(positions, sizes, strict=True) if size > 0.05
            ]
    return found


def _separation(rows: Observations, design: Floats, moments: Moments, positions: list[int]) -> Floats:
    """Each column's part in a separating direction, with 1 for the largest; zeros if there is none."""
    columns, units = moments.design[:, positions], np.maximum(moments.sizes[positions], 1e-300)
    _, lengths, axes = np.linalg.svd(columns / units, full_matrices=False)
    kept = lengths > NEGLIGIBLE * lengths[0]
    rotation = np.zeros((design.shape[1], kept.sum()))
    rotation[positions] = axes[kept].T / lengths[kept] / units[:, None]
    failures = (1 if rows.trials is None else rows.trials) - rows.y
    direction = separating_direction(design @ rotation, rows.weights * rows.y, rows.weights * failures)
    if direction is None:
        return np.zeros(len(positions))
    steps = np.abs(rotation @ direction)[positions]
    # The intercept is named only when no varying column takes part.
    parts = steps * moments.sd(columns)
    if parts.max() <= 1e-6 * moments.spread(moments.design @ rotation @ direction):
        parts = steps * units
    return parts / parts.max()
