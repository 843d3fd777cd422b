"""Phrases that the three reports share."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from pystanmodels.results.fit import Fit
from pystanmodels.results.page import Alert


def titled(title: str, path: str | PathLike[str] | None) -> str:
    return title if path is None else f"{title} ({Path(path).name})"


def estimate(row: pd.Series, digits: int = 2) -> str:
    return f"{row['mean']:.{digits}f} (95% interval {row['lower']:.{digits}f} to {row['upper']:.{digits}f})"


def checks(fit: Fit) -> str:
    """A fit's diagnosis, as a paragraph that stands out if it failed."""
    diagnosis = fit.diagnose()
    text = " ".join(str(diagnosis).splitlines())
    return text if diagnosis.ok else Alert(text)


def failures(fits: Mapping[str, Fit]) -> list[str]:
    """An alert for each fit that failed its checks."""
    return [Alert(f"{name}: {checks(fit)}") for name, fit in fits.items() if not fit.checks.ok]


def excluding_zero(table: pd.DataFrame) -> pd.DataFrame:
    return table[(table["lower"] > 0) | (table["upper"] < 0)]
