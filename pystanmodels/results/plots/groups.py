"""Groups side by side."""

import numpy as np

from pystanmodels.analysis.means import GroupMeans
from pystanmodels.arrays import Floats
from pystanmodels.results.plots.canvas import (
    GREY,
    INK,
    MAX_LABELLED_ROWS,
    ORANGE,
    Figure,
    heading,
    interval_name,
    intervals,
    legend,
    marker_size,
    plain,
    quantiles,
    row_names,
    row_panels,
)


def caterpillar(draws: dict[str, Floats], levels: tuple[str, ...], factor: str, prob: float) -> Figure:
    """`draws` has each term's (levels, draws). The levels are in the order of the first term's medians."""
    ends = [quantiles(own, prob) for own in draws.values()]
    order = np.argsort(-ends[0][2])
    figure, grid = row_panels([levels[k] for k in order], len(draws), width=max(3.3, 7 / len(draws)))
    for axes, name, own in zip(grid, draws, ends, strict=True):
        handle = intervals(axes, own[:, order])
        axes.set_xlabel(plain(name, 40))
        if own.min() < 0:
            axes.axvline(0, color=GREY, linewidth=1, zorder=0)
    heading(figure, f"The {len(levels):,} levels of {factor}")
    legend(figure, {interval_name(prob): handle})
    return figure


def shrinkage(means: GroupMeans, quantity: str, prob: float) -> Figure:
    ends = quantiles(means.pooled, prob)
    order = np.argsort(-ends[2])
    ends, raw, rows = ends[:, order], means.raw[order], np.arange(len(order))
    names = row_names(means.groups)
    figure, (axes,) = row_panels([f"{names[k]}  (n = {means.sizes[k]:,.0f})" for k in order], lines=1.2)
    size = marker_size(len(rows))
    if len(rows) <= MAX_LABELLED_ROWS:
        axes.hlines(rows - 0.25, raw, ends[2], color=ORANGE, linewidth=1, alpha=0.6)
    (own,) = axes.plot(raw, rows - 0.25, "o", color=ORANGE, markersize=size, markeredgewidth=0, zorder=2.5)
    entries = {
        "The group's own data": own,
        f"Pooled: {interval_name(prob).lower()}": intervals(axes, ends),
        "No group effect": axes.plot(means.population[order], rows, "|", color=INK, markersize=2 * size)[0],
    }
    axes.set_xlabel(plain(quantity, 80))
    heading(figure, f"Shrinkage by {', '.join(means.groups.names)}: from each group's data toward the rest")
    legend(figure, entries)
    return figure
