"""Figures that pyplot does not hold, and the marks that our plots share."""

import io
import math
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib.figure
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pystanmodels.arguments import check_prob
from pystanmodels.arrays import Floats

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
BLUE, ORANGE, GREY, INK = "#0072b2", "#d55e00", "#999999", "#222222"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK, GREY)
MAX_PANELS = 40
MAX_LABELLED_ROWS = 60


class Figure(matplotlib.figure.Figure):
    """A matplotlib figure that is freed like any object. Jupyter shows it when it is a cell's value."""

    def png(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=self.dpi)
        return buffer.getvalue()

    _repr_png_ = png

    def show(self, warn: bool = True) -> None:
        """Hand the figure to pyplot, and show it."""
        from matplotlib import pyplot

        pyplot.figure(FigureClass=lambda **_: self)  # type: ignore[arg-type]
        pyplot.show()


def plain(text: Any, width: int = 0) -> str:
    """A user's text, wrapped to `width` and kept from being read as mathtext."""
    if width:
        # A marked space lets a long label break at its punctuation, and goes again afterwards.
        breakable = re.sub(r"(?<=[(|:,])(?=\S)|(?<=\S)(?=\[)", "\0 ", str(text))
        lines = textwrap.wrap(breakable, width + 2, max_lines=3, placeholder="…")
        text = re.sub("\0 ?", "", "\n".join(lines))
    return str(text).replace("$", r"\$")


def panels(
    count: int = 1, *, size: tuple[float, float] = (7, 4), columns: int = 4, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with a grid of panels, each of `size` inches."""
    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows + 0.3), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.08)  # type: ignore[union-attr, call-arg]
    grid = figure.subplots(rows, columns, squeeze=False, **shared).ravel()
    for spare in grid[count:]:
        spare.remove()
    for axes in grid[:count]:
        tidy(axes, ticks=8 if size[0] > 5 else 5)
    return figure, list(grid[:count])


def titled_panels(titles: Sequence[str], **shared: Any) -> tuple[Figure, list[Axes]]:
    """A small panel for each title."""
    width = max(2.6, 7 / len(titles))
    figure, grid = panels(len(titles), size=(width, 1.75 if len(titles) > 4 else 2.8), **shared)
    for axes, title in zip(grid, titles, strict=True):
        # With a place given, matplotlib does not measure the axes to find one, which is slow.
        axes.set_title(plain(title, int(12 * width)), fontsize=9, y=1)
    return figure, grid


def row_panels(
    labels: Sequence[Any], count: int = 1, *, width: float = 7, lines: float = 1
) -> tuple[Figure, list[Axes]]:
    """Panels with room for `lines` lines by each label, from the top. Too many labels are left out."""
    is_labelled = len(labels) <= MAX_LABELLED_ROWS
    height = 1.1 + (0.12 + 0.12 * lines) * max(len(labels), 4) if is_labelled else 5
    figure, grid = panels(count, size=(width, height), columns=3, sharey=True)
    shown = map(str, labels) if is_labelled else ()
    names = [plain(name if len(name) <= 60 else f"{name[:28]}…{name[-30:]}") for name in shown]
    grid[0].set_yticks(range(len(names)), names)
    grid[0].set_ylim(len(labels) - 0.4, -0.6)
    for axes in grid:
        axes.tick_params(axis="y", length=0, labelsize=9)
    return figure, grid


def tidy(axes: Axes, ticks: int = 4) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=8)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10]))
        axis.get_offset_text().set_fontsize(8)
        axis.label.set_fontsize(9)


def heading(figure: Figure, text: str) -> None:
    figure.suptitle(plain(text, int(12.5 * figure.get_figwidth())), fontsize=10)


def legend(figure: Figure, entries: dict[str, Any]) -> None:
    """Below the panels, where it hides nothing."""
    needed = sum(len(label) + 8 for label in entries) / (14 * figure.get_figwidth())  # in lines
    figure.legend(
        list(entries.values()),
        [plain(label, 80) for label in entries],
        loc="outside lower center",
        ncols=len(entries) if needed <= 1 else max(1, int(0.8 * len(entries) / needed)),
        frameon=False,
        fontsize=9,
    )


def quantiles(draws: Floats, prob: float) -> Floats:
    """From (rows, draws) to (5, rows): the median between the ends of the 50% interval and of a wider one."""
    check_prob(prob)
    inner = min(prob, 0.5)
    shares = 0.5 + np.array([-prob, -inner, 0, inner, prob]) / 2
    return np.quantile(draws, shares, axis=1, method="inverted_cdf")


def interval_name(prob: float) -> str:
    return f"Median, {'50% and ' * (prob > 0.5)}{100 * prob:g}% intervals"


def row_names(index: pd.Index) -> list[str]:
    """Labels that make sense by themselves: a bare number gets its column's name."""
    levels = index.to_frame(index=False)
    parts = [
        [f"{name} {value}" if _is_bare(value) else str(value) for value in column]
        for name, column in levels.items()
    ]
    return [", ".join(row) for row in zip(*parts, strict=True)]


def _is_bare(value: Any) -> bool:
    return str(value) in ("True", "False") or not any(map(str.isalpha, str(value)))


def marker_size(rows: int) -> float:
    return 5.5 if rows <= MAX_LABELLED_ROWS else 2.2


def intervals(axes: Axes, ends: Floats) -> Any:
    """Draw `quantiles` as a thin line, a thick line and a dot on each row. Returns a handle for a legend."""
    rows, size = np.arange(ends.shape[1]), marker_size(ends.shape[1])
    # Many rows merge into bands, which only their shades keep apart.
    outer, inner = (BLUE, BLUE) if len(rows) <= MAX_LABELLED_ROWS else ("#cce3f0", "#80b8d8")
    axes.hlines(rows, ends[0], ends[4], color=outer, linewidth=1.2)
    axes.hlines(rows, ends[1], ends[3], color=inner, linewidth=size / 1.8)
    return axes.plot(ends[2], rows, "o", color=BLUE, markersize=size, zorder=3)[0]


def histogram(axes: Axes, values: Floats, weights: Floats | None = None, colour: str = BLUE) -> Any:
    """A histogram whose bins each hold equally many of the possible values, where those are evenly spaced."""
    distinct = np.unique(values)
    if len(distinct) > 1:
        distinct = distinct[np.diff(distinct, prepend=-np.inf) > 1e-9 * np.ptp(distinct)]
    span = distinct[-1] - distinct[0]
    step = np.diff(distinct).min() if len(distinct) > 1 else max(1, 1e-6 * abs(distinct[0]))
    step = max(step, span / 10_000)
    width = step * max(1, round(span / step / 35))
    edges = distinct[0] - step / 2 + width * np.arange(math.ceil((span + 0.9 * step) / width) + 1)
    if (distinct % 1 == 0).all():
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    return axes.stairs(
        np.histogram(values, edges, weights=weights, density=True)[0],
        edges,
        fill=True,
        color=colour,
        alpha=0.45,
    )


def is_heavy_tailed(values: Floats) -> bool:
    """Whether a few values would crowd the rest into a line."""
    if not (finite := values[np.isfinite(values)]).size:
        return False
    lowest, low, high, highest = np.quantile(finite, [0.005, 0.25, 0.75, 0.995])
    return bool(highest - lowest > 50 * ((high - low) or 1))


def widen_if_heavy(axes: Axes, values: Floats) -> bool:
    """Give heavy-tailed values an x axis that is logarithmic on both sides of zero."""
    if not is_heavy_tailed(values):
        return False
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    axes.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(np.quantile(sizes, 0.1))))
    axes.locator_params("x", numticks=8)
    return True
