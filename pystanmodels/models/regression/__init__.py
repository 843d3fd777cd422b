"""Regression from a formula, for every family, with or without group effects."""

from pystanmodels.models.regression.model import Regression, fit

__all__ = ["Regression", "fit"]
