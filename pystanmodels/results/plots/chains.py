"""How well the chains mixed. Draws come by label, as (chain, draw)."""

from collections.abc import Callable, Mapping
from typing import Any

import arviz_plots
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pystanmodels.arguments import check_whole
from pystanmodels.arrays import Bools, Floats
from pystanmodels.errors import ModelError
from pystanmodels.results.plots import bridge
from pystanmodels.results.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    ORANGE,
    Figure,
    heading,
    legend,
    panels,
    plain,
    row_panels,
    titled_panels,
)

type Draws = Mapping[str, Floats]

MAX_PAIRS = 6
_MOST_SCATTERED = 4000


def trace(draws: Draws, diverging: Bools | None = None, *, title: str = "Draws of each chain") -> Figure:
    visuals = {"trace": {"width": 0.5, "alpha": 0.75}, "ticklabels": False, "divergence": {"color": INK}}
    marks = diverging is not None and diverging.any()
    title += "; black marks are divergences" * bool(marks)
    return _by_chain(arviz_plots.plot_trace, draws, title, "Draw", visuals, diverging=diverging)[0]


def rank(draws: Draws, remark: str) -> Figure:
    if len(next(iter(draws.values()))) < 2:
        raise ModelError("A rank plot compares chains, and this fit has only one. Use plot.trace().")
    title = f"Each chain's ECDF of ranks, minus a uniform one{remark}: chains that agree stay near 0"
    visuals = {"ecdf_lines": {"width": 1}, "remove_axis": False}
    figure, grid = _by_chain(arviz_plots.plot_rank, draws, title, "Fractional rank", visuals)
    for text in (text for axes in grid for text in axes.texts):
        text.set_fontsize(8)
    return figure


def autocorrelation(draws: Draws, remark: str, lags: int) -> Figure:
    length = next(iter(draws.values())).shape[1]
    check_whole("lags", lags)
    # ArviZ takes the width of its band from the number of lags, so we draw the band.
    visuals = {"lines": {"width": 1}, "credible_interval": False, "ref_line": False}
    title = f"Autocorrelation by chain{remark}; independent draws stay in the band 95% of the time"
    figure, grid = _by_chain(
        arviz_plots.plot_autocorr, draws, title, "Lag", visuals, max_lag=min(lags + 1, length), sharey=True
    )
    for axes in grid:
        axes.axhspan(-1.96 / np.sqrt(length), 1.96 / np.sqrt(length), color=GREY, alpha=0.3, linewidth=0)
    return figure


def ess(sizes: pd.DataFrame, remark: str, draws: int) -> Figure:
    figure, (axes,) = row_panels(sizes.index)
    rows = np.arange(len(sizes))
    entries: dict[str, Any] = {}
    for name, shift, colour in (("Bulk", -0.18, BLUE), ("Tail", 0.18, ORANGE)):
        entries[name] = axes.barh(rows + shift, sizes[name] / draws, 0.36, color=colour)
    entries["0.1: below it, sampling is inefficient"] = axes.axvline(0.1, color=INK, linestyle=":")
    heading(figure, f"Effective draws as a share of the {draws:,} draws{remark}")
    legend(figure, entries)
    return figure


def pairs(draws: Draws, diverging: Bools | None, *, title: str) -> Figure:
    count = len(draws)
    if not 2 <= count <= MAX_PAIRS:
        raise ModelError(f"A pairs plot takes 2 to {MAX_PAIRS} parameters, but got {count}. Name some.")
    flat = np.array([own.ravel() for own in draws.values()])
    diverged = np.zeros(flat.shape[1], dtype=bool) if diverging is None else diverging.ravel().astype(bool)
    kept = diverged | (np.arange(flat.shape[1]) % -(-flat.shape[1] // _MOST_SCATTERED) == 0)
    tree = bridge.as_tree(list(flat[:, None, kept]), diverging=diverged[None, kept])
    side = max(1.7, 6 / count)
    figure, cells = panels(count**2, size=(side, side * 0.9), columns=count, sharex="col")
    grid = np.reshape(np.array(cells, dtype=object), (count, count))
    visuals: Any = {
        "scatter": {"color": BLUE, "size": 4, "alpha": 0.25},
        "divergence": {"color": ORANGE, "size": 14, "alpha": 1},
        **dict.fromkeys(("label", "xlabel", "ylabel", "remove_axis"), False),
    }
    with bridge.quietly():
        # ArviZ's matrix always makes its own panels, so it gets empty ones, which ours replace.
        matrix = arviz_plots.PlotMatrix(
            tree["posterior"].dataset, ["__variable__"], aes={"overlay": ["chain"]}, backend="none"
        )
        matrix.backend, matrix.viz["plot"].values[...] = "matplotlib", grid
        arviz_plots.plot_pair(tree, plot_matrix=matrix, marginal=False, triangle="lower", visuals=visuals)
    bridge.densities(list(flat), list(grid.diagonal()), color=BLUE)
    for position, label in enumerate(draws):
        grid[-1, position].locator_params("x", nbins=int(2 * side))
        grid[-1, position].set_xlabel(plain(label, int(12 * side)))
        grid[position, 0].set_ylabel(plain(label, int(11 * side)) if position else "")
        for axes in grid[position, 1:position]:
            axes.tick_params(labelleft=False)
        for axes in grid[position, position + 1 :]:
            axes.remove()
    heading(figure, title + (f"; the {diverged.sum():,} divergences are orange" if diverged.any() else ""))
    return figure


def _by_chain(
    plot: Callable[..., Any],
    draws: Draws,
    title: str,
    x_label: str,
    visuals: dict[str, Any],
    *,
    diverging: Bools | None = None,
    sharey: bool = False,
    **options: Any,
) -> tuple[Figure, list[Axes]]:
    figure, grid = titled_panels(list(draws), sharey=sharey)
    tree = bridge.as_tree(list(draws.values()), diverging=diverging)
    colours = [COLOURS[chain % len(COLOURS)] for chain in range(tree["posterior"].sizes["chain"])]
    aesthetics = {"aes": {"color": ["chain"], "overlay": ["chain"]}, "color": colours}
    visuals = {"title": False, "xlabel": False, **visuals}
    bridge.draw(plot, tree, grid, aesthetics=aesthetics, visuals=visuals, **options)
    for axes in grid[-grid[0].get_gridspec().ncols :]:  # type: ignore[union-attr]
        axes.set_xlabel(x_label)
    heading(figure, title)
    if len(colours) <= len(COLOURS):
        legend(figure, {f"Chain {chain}": Line2D([], [], color=own) for chain, own in enumerate(colours)})
    return figure, grid
