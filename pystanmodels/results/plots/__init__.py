"""The figures of a fit."""

from pystanmodels.results.plots.front import Plots

__all__ = ["Plots"]
