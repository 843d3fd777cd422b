"""Have ArviZ draw on our panels."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import arviz_plots
import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from pystanmodels.arrays import Bools, Floats

SAMPLE = ("chain", "draw")
_MOST_POINTS = 4000


@contextmanager
def quietly() -> Iterator[None]:
    """ArviZ's advice is about arguments that our users do not pass, and its deprecations are its own."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="arviz")
        yield


def as_tree(
    arrays: Sequence[Floats], dims: Sequence[str] = SAMPLE, diverging: Bools | None = None
) -> xr.DataTree:
    """The arrays as a posterior. They go by their positions, because we write the labels ourselves."""
    coords = {dim: np.arange(size) for dim, size in zip(dims, arrays[0].shape, strict=True)}
    groups = {"posterior": xr.Dataset({f"v{k}": (dims, array) for k, array in enumerate(arrays)}, coords)}
    if diverging is not None:
        groups["sample_stats"] = xr.Dataset({"diverging": (dims, diverging.astype(bool))}, coords)
    return xr.DataTree.from_dict(groups)


def draw(
    plot: Callable[..., Any],
    tree: xr.DataTree,
    grid: Sequence[Axes],
    *,
    aesthetics: Mapping[str, Any] | None = None,
    **options: Any,
) -> None:
    """Call one of ArviZ's plots, with each variable of the tree's first group on a panel of its own."""
    data = next(iter(tree.children.values())).dataset
    targets = {name: np.array(axes, dtype=object) for name, axes in zip(data, grid, strict=True)}
    viz = {"/": xr.Dataset({"figure": np.array(grid[0].figure, dtype=object)}), "plot": xr.Dataset(targets)}
    with quietly():
        collection = arviz_plots.PlotCollection(
            data, xr.DataTree.from_dict(viz), backend="matplotlib", **(aesthetics or {})
        )
        plot(tree, plot_collection=collection, **options)


def densities(draws: Sequence[Floats], grid: Sequence[Axes], **style: Any) -> list[Any]:
    """Draw a density on each panel, and return the lines. A constant is a vertical line."""
    size = min(draws[0].size, _MOST_POINTS)
    bulks = [_bulk(own.ravel(), size) for own in draws]
    if varying := [position for position, own in enumerate(bulks) if own[-1] > own[0]]:
        tree = as_tree([bulks[position][None] for position in varying])
        distribution(tree, [grid[position] for position in varying], "kde", style)
    for position in set(range(len(draws))) - set(varying):
        grid[position].plot(bulks[position][[0, 0]], [0, 1], **style)
    for axes in grid:
        axes.set_yticks([])
        axes.spines["left"].set_visible(False)
    return [axes.lines[-1] for axes in grid]


def distribution(tree: xr.DataTree, grid: Sequence[Axes], kind: str, style: Mapping[str, Any]) -> None:
    hidden = ("credible_interval", "point_estimate", "point_estimate_text", "title", "remove_axis")
    visuals = {"dist": dict(style), **dict.fromkeys(hidden, False)}
    draw(arviz_plots.plot_dist, tree, grid, kind=kind, visuals=visuals, sample_dims=list(SAMPLE))


def is_far(values: Floats) -> Bools:
    """The outliers that a density leaves out, because they would leave the rest one point of its grid."""
    low, high = np.quantile(values, [0.1, 0.9])
    reach = 5 * (high - low) or np.inf
    return (values < low - reach) | (values > high + reach)


def _bulk(values: Floats, size: int) -> Floats:
    """Evenly spaced quantiles of the values that are not far out."""
    values = values[np.isfinite(values)]
    values = values[~is_far(values)]
    return np.sort(values)[np.linspace(0, len(values) - 1, size).round().astype(int)]
