"""The few figures that the studies need and a `Fit` does not draw."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pystanmodels.analysis.sensitivity import PriorSweep
from pystanmodels.results.fit import Fit
from pystanmodels.results.plots import canvas
from pystanmodels.results.plots.canvas import Figure
from pystanmodels.results.plots.parameters import overlaid
from pystanmodels.studies import home_runs

_TRACE_POINTS = 500


def traces(fits: Mapping[str, Fit], parameters: Sequence[str]) -> Figure:
    """A row for each sampler, with its chains' kept draws of each parameter, and its verdict."""
    width = len(parameters)
    figure, grid = canvas.panels(len(fits) * width, size=(8.4 / width, 1.35), columns=width)
    for row, (name, fit) in enumerate(fits.items()):
        checks, draws = fit.checks, fit.draws()
        own = grid[row * width : (row + 1) * width]
        for axes, parameter in zip(own, parameters, strict=True):
            chains = draws[parameter].unstack("chain")
            axes.set_prop_cycle(color=canvas.COLOURS)
            axes.plot(chains.iloc[:: max(1, len(chains) // _TRACE_POINTS)], linewidth=0.7, alpha=0.85)
        verdict = "passed" if checks.ok else "FAILED"
        own[0].set_title(
            canvas.plain(f"{name}: {verdict}, R-hat {checks.max_r_hat:.3f}"),
            loc="left",
            fontsize=9,
            color=canvas.INK if checks.ok else canvas.ORANGE,
        )
    for axes, parameter in zip(grid[-width:], parameters, strict=True):
        axes.set_xlabel(canvas.plain(f"draws of {parameter}", 50))
    canvas.heading(figure, f"Traces of {' and '.join(parameters)} after warm-up, a colour for each chain")
    return figure


def histograms(draws: pd.DataFrame, heading: str) -> Figure:
    """A histogram of each column."""
    figure, grid = canvas.titled_panels(list(draws.columns))
    for axes, (_, values) in zip(grid, draws.items(), strict=True):
        canvas.histogram(axes, values.to_numpy(float))
    canvas.heading(figure, heading)
    return figure


def home_effects(fit: Fit) -> Figure:
    """Each player's intervals of alpha and lambda."""
    draws = home_runs.draws(fit)
    figure, grid = canvas.row_panels(home_runs.players(fit), 2, width=4)
    for axes, (parameter, part) in zip(
        grid, {"alpha": "potential", "lambda": "ability"}.items(), strict=True
    ):
        axes.axvline(0, color=canvas.GREY, linewidth=0.8)
        canvas.intervals(axes, canvas.quantiles(draws[parameter].to_numpy().T, 0.95))
        axes.set_xlabel(f"{parameter}: change in the log odds of {part}")
    canvas.heading(figure, "The effect of playing at home: medians, 50% and 95% intervals")
    return figure


def venue_ecdfs(fit: Fit, player: str) -> Figure:
    """A player's ECDFs, away and at home, of potential and of expected home runs given potential."""
    names = ("potential", f"expected home runs in {home_runs.AT_BATS} at-bats, given potential")
    panels = {
        name: {venue: draws[venue].to_numpy() for venue in draws}
        for name, draws in zip(names, home_runs.by_venue(fit, player).values(), strict=True)
    }
    figure = overlaid(panels, cumulative=True, title=player)
    figure.set_size_inches(8, 3.2)
    return figure


def pooling(separate: Fit, pooled: Fit) -> Figure:
    """Each player's expected home runs, away and at home, with the players apart and pooled."""
    new = home_runs.typical_games(home_runs.players(separate))
    figure, grid = canvas.row_panels(list(new["batter_name"] + ", " + new.index), 2, width=4)
    grid[1].sharex(grid[0])
    for axes, (name, fit) in zip(
        grid, {"players apart": separate, "players pooled": pooled}.items(), strict=True
    ):
        canvas.intervals(axes, canvas.quantiles(fit.predict_draws(new).T, 0.95))
        axes.set_xlabel(name)
    canvas.heading(
        figure, f"Expected home runs in {home_runs.AT_BATS} at-bats: medians, 50% and 95% intervals"
    )
    return figure


def sweep(swept: PriorSweep) -> Figure:
    """Each parameter's mean and 95% interval under each prior."""
    by_parameter = swept.summary().groupby("parameter", sort=False)
    figure, grid = canvas.titled_panels([str(name) for name, _ in by_parameter])
    for axes, (_, own) in zip(grid, by_parameter, strict=True):
        places = np.arange(len(own))
        axes.axhline(0, color=canvas.GREY, linewidth=0.8)
        axes.vlines(places, own["lower"], own["upper"], color=canvas.BLUE)
        axes.plot(places, own["mean"], "o", color=canvas.BLUE, markersize=4)
        axes.set_xticks(places, list(own["prior"]), fontsize=7, rotation=40)
    canvas.heading(figure, "Posterior means and 95% intervals, by prior")
    return figure
