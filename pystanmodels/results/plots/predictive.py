"""The data against data simulated from a fit."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pystanmodels.analysis.checks import accumulate
from pystanmodels.analysis.grouping import group_codes
from pystanmodels.analysis.means import predicted_shares
from pystanmodels.analysis.replicates import Replicator
from pystanmodels.arrays import Floats
from pystanmodels.contracts import Model
from pystanmodels.errors import ModelError
from pystanmodels.posterior import Posterior
from pystanmodels.results.plots import bridge
from pystanmodels.results.plots.canvas import (
    BLUE,
    GREY,
    INK,
    MAX_LABELLED_ROWS,
    Figure,
    heading,
    histogram,
    interval_name,
    intervals,
    is_heavy_tailed,
    legend,
    marker_size,
    panels,
    plain,
    quantiles,
    row_names,
    row_panels,
    titled_panels,
    widen_if_heavy,
)

MAX_COUNT = 60
FEWEST_FOR_INTERVALS = 400
_MOST_CELLS = 10**7
_MOST_HISTOGRAMS = 12
_MOST_UNITS = 300
_CALIBRATION_BINS = 10


def replicator(
    model: Model, posterior: Posterior, most: int, fewest: int = FEWEST_FOR_INTERVALS
) -> Replicator:
    """With `most` draws, or down to `fewest` for very many observations."""
    observations = int(model.cases(posterior.subset(1, 0)).weights.sum())
    draws = min(most, len(posterior.flat), max(fewest, _MOST_CELLS // observations))
    return Replicator.of(model, posterior.subset(draws, posterior.fixed_seed))


def check(title: str, summary: pd.DataFrame, replicated: Floats) -> Figure:
    """`replicated` is (groups, draws)."""
    names = row_names(summary.index)
    if len(summary) > _MOST_HISTOGRAMS:
        return _by_unit(names, summary["observed"].to_numpy(), replicated, 0.95, title=title, x_label="")
    shares = [f"P(greater) {row.p_greater:.3f}, P(equal) {row.p_equal:.3f}" for row in summary.itertuples()]
    figure, grid = titled_panels(names if len(names) > 1 else [""])
    entries = {}
    for axes, observed, values, text in zip(grid, summary["observed"], replicated, shares, strict=True):
        if len(values := values[np.isfinite(values)]):
            if widen_if_heavy(axes, values):
                entries["Replicates"] = axes.ecdf(values, color=BLUE)
                axes.set_ylabel("Cumulative share")
            else:
                entries["Replicates"] = histogram(axes, values)
        entries["Observed"] = axes.axvline(observed, color=INK, linewidth=2)
        axes.set_xlabel(text, fontsize=8 if len(grid) > 1 else 9)
    heading(figure, title)
    legend(figure, entries)
    return figure


def density(source: Replicator) -> Figure:
    response = source.model.response
    observed = response.scores(source.observed)
    replicates = response.scores(source.all(source.posterior.fixed_seed))
    figure, (axes,) = panels()
    style: dict[str, Any] = {"color": BLUE, "alpha": 0.25, "linewidth": 0.8}
    together = np.concatenate([observed, replicates.ravel()])
    is_cumulative = response.kind != "continuous" or is_heavy_tailed(together)
    x_label = response.scored_name
    if is_cumulative:
        is_logarithmic = widen_if_heavy(axes, together)
        shares = np.linspace(0, 1, min(len(observed), 1000) + 1)[1:]
        for values in (*replicates, observed):
            own = style if values is not observed else {"color": INK, "linewidth": 2}
            axes.ecdf(np.quantile(values, shares - shares[0] / 2, method="inverted_cdf"), **own)
        if not is_logarithmic:
            # One replicate's far tail would squeeze all the curves to the left.
            left, right = axes.get_xlim()
            top = max(observed.max(), np.median(replicates.max(axis=1)))
            if top < (left + right) / 2 and (span := top - together.min()):
                axes.set_xlim(top - 1.05 * span, top + 0.05 * span)
    else:
        bridge.densities(list(replicates), [axes] * len(replicates), **style)
        bridge.densities([observed], [axes], color=INK, linewidth=2)
        axes.set_ylim(bottom=0)
        if len(far := observed[bridge.is_far(observed)]):
            x_label += (
                f" (the curve leaves out {len(far):,} far out, from {far.min():.4g} to {far.max():.4g})"
            )
    axes.set(xlabel=plain(x_label, 100), ylabel="Cumulative share" if is_cumulative else "Density")
    heading(figure, _title(source, f"the distribution of {response.name}"))
    legend(figure, {"Observed": axes.lines[-1], f"{len(replicates)} replicates": Line2D([], [], color=BLUE)})
    return figure


def rootogram(source: Replicator, prob: float) -> Figure:
    """From a few replicates at a time. ArviZ's version needs them all in memory."""
    response = source.model.response
    if response.kind == "continuous":
        raise ModelError("A rootogram is for counts and categories. Use plot.density().")
    labels, observed = response.labels, source.observed
    width = 1 if labels else int(np.quantile(observed, 0.95) // MAX_COUNT) + 1
    top = len(labels) - 1 if labels else int(min(observed.max() // width + 1, MAX_COUNT))

    def frequencies(y: Floats) -> Floats:
        """The last bar holds all the larger counts."""
        return np.bincount(np.minimum(y / width, top).astype(int), minlength=top + 1)

    replicated = [frequencies(y) for chunk in source.chunks(source.posterior.fixed_seed) for y in chunk]
    ends, places = quantiles(np.transpose(replicated), prob), np.arange(top + 1)
    figure, (axes,) = panels()
    bars = axes.bar(places, frequencies(observed), color=GREY, alpha=0.45)
    axes.vlines(places, ends[0], ends[-1], color=BLUE)
    (medians,) = axes.plot(places, ends[2], "o", color=BLUE, markersize=4, clip_on=False)
    if labels:
        axes.set_xticks(places, [plain(label, 80 // len(labels) + 2) for label in labels])
    else:
        step = top // 12 + 1
        ticks = range(0, top - step + 1, step)
        axes.set_xticks([*ticks, top], [*(f"{tick * width:,}" for tick in ticks), f"{top * width:,}+"])
    axes.set_yscale("function", functions=(lambda count: np.sqrt(np.maximum(count, 0)), np.square))
    axes.set_yticks(np.square(MaxNLocator(6, integer=True).tick_values(0, np.sqrt(axes.get_ylim()[1]))[:-1]))
    x_label = response.name + f", in bins of {width:,}" * (width > 1)
    axes.set(xlabel=plain(x_label, 80), ylabel="Observations, on a square-root scale")
    heading(figure, _title(source, f"how often {response.name} takes each value"))
    legend(figure, {"Observed": bars, f"Replicates: median and {100 * prob:g}% interval": medians})
    return figure


def calibration(source: Replicator, prob: float) -> Figure:
    """By bins of the predicted chance. ArviZ's version estimates it from replicates, and needs thousands."""
    response, trials = source.model.response, source.cases.trials
    if response.kind != "binary" and trials is None:
        raise ModelError("Calibration is for binary and binomial responses. Use plot.predictive().")
    predicted = predicted_shares(source.cases)
    sizes = np.ones(len(predicted)) if trials is None else trials
    edges = np.quantile(predicted, np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1], method="inverted_cdf")
    codes = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    ((observed, replicated),) = accumulate(source, ["share"], codes, source.posterior.fixed_seed)
    with np.errstate(invalid="ignore"):
        centres = np.bincount(codes, predicted * sizes) / np.bincount(codes, sizes)
    ends = quantiles(replicated, prob)
    figure, (axes,) = panels(size=(6, 4.4))
    axes.axline((centres[-1], centres[-1]), slope=1, color=GREY, linestyle="--", linewidth=1)
    entries = {
        f"Replicates: {100 * prob:g}% interval": axes.vlines(
            centres, ends[0], ends[-1], color=BLUE, alpha=0.5, linewidth=4
        ),
        "Observed": axes.plot(centres, observed, "o", color=INK)[0],
    }
    axes.set(xlabel=f"Predicted chance, in {len(centres)} bins of observations", ylabel="Share of successes")
    heading(figure, _title(source, f"calibration of {response.name}"))
    legend(figure, entries)
    return figure


def units(source: Replicator, by: str | Sequence[str] | None, prob: float) -> Figure:
    model, cases, seed = source.model, source.cases, source.posterior.fixed_seed
    statistic = "mean" if cases.trials is None else "share"
    x_label = model.response.scored_name + " as a share of the trials" * (statistic == "share")
    if by is not None:
        codes, groups = group_codes(model.data, by, source.positions)
        ((observed, replicated),) = accumulate(source, [statistic], codes, seed)
        title = _title(source, f"{statistic} of {model.response.name} by {', '.join(groups.names)}")
        return _by_unit(row_names(groups), observed, replicated, prob, title=title, x_label=x_label)
    rng, sizes = (
        np.random.default_rng(seed),
        np.ones(len(cases.index)) if cases.trials is None else cases.trials,
    )
    possible = np.flatnonzero(sizes)
    rows = np.sort(rng.permutation(possible)[:_MOST_UNITS])
    replicated = np.vstack([cases.distribution(slice(row, row + 1)).sample(rng) for row in rows])
    some = (
        f"{len(rows)} random observations of {len(possible):,}" if len(rows) < len(possible) else "each row"
    )
    return _by_unit(
        row_names(_unit_names(source)[rows]),
        model.response.scores(source.observed[rows]) / sizes[rows],
        model.response.scores(replicated) / sizes[rows, None],
        prob,
        title=_title(source, some),
        x_label=x_label,
    )


def _unit_names(source: Replicator) -> pd.Index:
    """From a column of text that names each row, if there is one."""
    for _, column in source.model.data.select_dtypes(exclude=["number", "bool"]).items():
        if column.is_unique:
            return pd.Index(column.iloc[source.positions])
    return source.cases.index.to_flat_index().rename("Row")


def _by_unit(
    names: list[str], observed: Floats, replicated: Floats, prob: float, *, title: str, x_label: str
) -> Figure:
    ends, order = quantiles(replicated, prob), np.arange(len(names))
    if len(names) > MAX_LABELLED_ROWS:
        order = np.argsort(-replicated.mean(axis=1))
    figure, (axes,) = row_panels(names)
    entries = {f"Replicates: {interval_name(prob).lower()}": intervals(axes, ends[:, order])}
    size = 1.3 * marker_size(len(names))
    (entries["Observed"],) = axes.plot(
        observed[order], np.arange(len(names)), "x", color=INK, markersize=size, zorder=4
    )
    widen_if_heavy(axes, ends)
    axes.set(xlabel=plain(x_label, 80), ylabel="In order of prediction" * (len(names) > MAX_LABELLED_ROWS))
    heading(figure, title)
    legend(figure, entries)
    return figure


def _title(source: Replicator, subject: str) -> str:
    return f"{source.posterior.name} predictive check: {subject}"
