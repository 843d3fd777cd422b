"""A prediction across one column's values."""

import itertools

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from pystanmodels.results.plots.canvas import (
    COLOURS,
    GREY,
    INK,
    Figure,
    heading,
    histogram,
    legend,
    panels,
    plain,
    row_panels,
)

_MLE = "Maximum likelihood"


def curves(table: pd.DataFrame, counts: pd.Series, *, quantity: str, title: str, prob: float) -> Figure:
    figure, (top, bottom) = panels(2, size=(7, 2.3), columns=1, sharex=True, height_ratios=(5, 1))
    entries = {}
    for (label, own), colour in zip(_by_category(table, prob), itertools.cycle(COLOURS)):
        own = own.sort_index()
        top.fill_between(own.index, own["lower"], own["upper"], color=colour, alpha=0.2, linewidth=0)
        (entries[label],) = top.plot(own.index, own["mean"], color=colour, marker="o" * (len(own) < 12))
        if "mle" in own:
            top.plot(own.index, own["mle"], color=INK, linestyle="--", linewidth=1)
    if "mle" in table:
        entries[_MLE] = Line2D([], [], color=INK, linestyle="--", linewidth=1)
    histogram(bottom, counts.index.to_numpy(float), counts.to_numpy(), colour=GREY)
    top.set_ylabel(plain(quantity, 50))
    bottom.set(xlabel=plain(table.index.names[-1], 80), ylabel="Data")
    heading(figure, title)
    legend(figure, entries)
    return figure


def levels(table: pd.DataFrame, counts: pd.Series, *, quantity: str, title: str, prob: float) -> Figure:
    parts = _by_category(table, prob)
    values = parts[0][1].index
    sizes = counts.reindex(values, fill_value=0)
    labels = [f"{value}  (n = {size:,.0f})" for value, size in zip(values, sizes, strict=True)]
    figure, (axes,) = row_panels(labels, lines=len(parts))
    entries, marks = {}, {}
    for position, ((label, own), colour) in enumerate(zip(parts, itertools.cycle(COLOURS))):
        rows = np.arange(len(values)) + 0.7 * (position - (len(parts) - 1) / 2) / len(parts)
        axes.hlines(rows, own["lower"], own["upper"], color=colour)
        (entries[label],) = axes.plot(own["mean"], rows, "o", color=colour)
        if "mle" in own:
            (marks[_MLE],) = axes.plot(own["mle"], rows, "x", color=INK, markersize=5)
    axes.set(xlabel=plain(quantity, 80), ylabel=plain(table.index.names[-1], 25))
    heading(figure, title)
    legend(figure, entries | marks)
    return figure


def _by_category(table: pd.DataFrame, prob: float) -> list[tuple[str, pd.DataFrame]]:
    if table.index.nlevels == 1:
        return [(f"Mean and {100 * prob:g}% interval", table)]
    return [(str(label), own.droplevel(0)) for label, own in table.groupby(level=0, sort=False)]
