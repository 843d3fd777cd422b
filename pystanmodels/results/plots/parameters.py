"""Parameters' distributions. Draws come by label, as (chain, draw)."""

import itertools
from collections.abc import Mapping
from statistics import NormalDist

import arviz_plots
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pystanmodels.arrays import Floats
from pystanmodels.results.plots import bridge
from pystanmodels.results.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    ORANGE,
    Figure,
    heading,
    histogram,
    interval_name,
    legend,
    panels,
    plain,
    quantiles,
    row_panels,
    titled_panels,
)

type Draws = Mapping[str, Floats]

_MAX_SCALE_RATIO = 30  # between the axis and the narrowest interval


def areas(draws: Draws, prob: float, *, title: str, reference: float | None = None) -> Figure:
    figure, grid = titled_panels(list(draws))
    lines = bridge.densities(list(draws.values()), grid, color=BLUE)
    for axes, line, ends in zip(grid, lines, quantiles(_rows(draws), prob).T, strict=True):
        x, y = line.get_data()
        inside = np.linspace(max(ends[0], x[0]), min(ends[-1], x[-1]), 200)
        axes.fill_between(inside, np.interp(inside, x, y), color=BLUE, alpha=0.25, linewidth=0)
        axes.vlines(ends[2], 0, np.interp(ends[2], x, y), color=BLUE)
        axes.set_ylim(bottom=0)
        if reference is not None:
            axes.axvline(reference, color=INK, linestyle=":", linewidth=1)
    heading(figure, f"{title}: median and {100 * prob:g}% interval")
    return figure


def ecdf(draws: Draws, *, title: str) -> Figure:
    figure, grid = titled_panels(list(draws), sharey=True)
    bridge.distribution(bridge.as_tree(list(draws.values())), grid, "ecdf", {"color": BLUE})
    heading(figure, f"{title}: the probability of a value up to x")
    return figure


def prior_posterior(prior: Draws, posterior: Draws, *, title: str) -> Figure:
    figure, grid = titled_panels(list(posterior))
    entries = {}
    for name, draws, colour in (("Prior", prior, ORANGE), ("Posterior", posterior, BLUE)):
        for axes, line in zip(grid, bridge.densities(list(draws.values()), grid, color=colour), strict=True):
            line.set_ydata(line.get_ydata() / np.max(line.get_ydata()))
            axes.fill_between(*line.get_data(), color=colour, alpha=0.12, linewidth=0)
            entries[name] = line
    before, after = (quantiles(_rows(draws), 0.995).T for draws in (prior, posterior))
    for axes, wide, narrow in zip(grid, before, after, strict=True):
        # A vague prior would leave the posterior a spike: show its middle and the posterior's surroundings.
        reach = narrow[-1] - narrow[0]
        low = min(narrow[0], max(wide[0], min(wide[2], narrow[0]) - reach))
        high = max(narrow[-1], min(wide[-1], max(wide[2], narrow[-1]) + reach))
        axes.set(xlim=(low - 0.1 * reach, high + 0.1 * reach), ylim=(0, 1.05))
    heading(figure, f"{title}, each scaled to the same height")
    legend(figure, entries)
    return figure


def overlaid(by_panel: Mapping[str, Draws], *, cumulative: bool, title: str) -> Figure:
    """A panel for each quantity, with a distribution for each label."""
    size = (7, 3.5) if len(by_panel) == 1 else (3.2, 2.2)
    figure, grid = panels(len(by_panel), size=size, columns=3)
    entries = {}
    for axes, (quantity, draws) in zip(grid, by_panel.items(), strict=True):
        for (label, own), colour in zip(draws.items(), itertools.cycle(COLOURS)):
            if cumulative:
                entries[label] = axes.ecdf(own.ravel(), color=colour)
            elif (own % 1 == 0).all():
                entries[label] = histogram(axes, own.ravel(), colour=colour)
            else:
                (entries[label],) = bridge.densities([own], [axes], color=colour)
                axes.fill_between(*entries[label].get_data(), color=colour, alpha=0.15, linewidth=0)
        axes.set(xlabel=plain(quantity, int(12 * size[0])), ylabel="Cumulative probability" * cumulative)
        axes.set_ylim(bottom=0)
    heading(figure, title)
    if len(entries) > 1:
        legend(figure, entries)
    return figure


def forest(draws: Draws, prob: float, *, title: str, mle: pd.DataFrame | None = None) -> Figure:
    """Intervals on one axis; or, if that would shrink some to a dot, each on its own scale about zero."""
    figure, (axes,) = row_panels(list(draws), width=9 if mle is not None else 8, lines=1 + (mle is not None))
    values, rows = _rows(draws), np.arange(len(draws))
    ends = quantiles(values, prob)
    texts = [f"{_rounded(m, b - a)}  [{_rounded(a, b - a)}, {_rounded(b, b - a)}]" for a, m, b in ends[::2].T]
    extent = ends
    if mle is not None:
        margin = NormalDist().inv_cdf((1 + prob) / 2) * mle["se"].to_numpy()
        others = mle["mle"].to_numpy() + np.outer([-1, 0, 1], margin)
        extent = np.vstack([ends, others])
        texts = [
            f"{text};  " + (f"MLE {_rounded(value, 2 * own)}" if np.isfinite(value) else "no MLE")
            for text, value, own in zip(texts, others[1], margin, strict=True)
        ]
    is_shared = np.nanmax(extent) - np.nanmin(extent) <= _MAX_SCALE_RATIO * (ends[-1] - ends[0]).min()
    reach = np.nanmax(np.abs(extent), axis=0)
    scale = np.ones(len(rows)) if is_shared else np.where(reach > 0, reach, 1)
    _arviz_forest(axes, values / scale[:, None], rows - 0.15 * (mle is not None), prob)
    entries = {interval_name(prob): Line2D([], [], color=BLUE, marker="o")}
    if mle is not None:
        axes.hlines(rows + 0.2, others[0] / scale, others[2] / scale, color=ORANGE, linewidth=1.2)
        name = f"MLE, with its {100 * prob:g}% confidence interval"
        (entries[name],) = axes.plot(others[1] / scale, rows + 0.2, "D", color=ORANGE, markersize=4)
    if not is_shared or np.nanmin(extent) < 0 < np.nanmax(extent):
        axes.axvline(0, color=GREY, linewidth=1, zorder=0)
    if not is_shared:
        axes.set(xticks=[0], xlabel="Each row has its own scale, with zero in line")
    figures = axes.secondary_yaxis("right")
    figures.set_ticks(rows, texts)
    figures.tick_params(length=0, labelsize=8)
    figures.spines["right"].set_visible(False)
    heading(figure, title)
    legend(figure, entries)
    return figure


def _arviz_forest(axes: Axes, values: Floats, heights: Floats, prob: float) -> None:
    bridge.draw(
        arviz_plots.plot_forest,
        bridge.as_tree([values.T[None]], (*bridge.SAMPLE, "row")),
        [axes],
        aesthetics={"aes": {"y": ["row"]}, "y": list(heights)},
        combined=True,
        labels=[],
        point_estimate="median",
        ci_kind="eti",
        ci_probs=(min(0.5, prob), prob),
        visuals={
            "twig": {"color": BLUE, "width": 1.2},
            "trunk": {"color": BLUE, "width": 3.2},
            "point_estimate": {"color": BLUE, "facecolor": BLUE, "size": 25},
            "ticklabels": False,
            "remove_axis": False,
        },
    )


def _rows(draws: Draws) -> Floats:
    return np.array([own.ravel() for own in draws.values()])


def _rounded(value: float, width: float) -> str:
    """With the digits that an interval of this width deserves."""
    if not 1e-5 < width < 1e7:
        return f"{value:.3g}"
    return f"{value:z.{max(0, 1 - int(np.floor(np.log10(width / 3))))}f}"
