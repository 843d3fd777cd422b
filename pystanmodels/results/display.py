"""How a fit looks in a terminal and in Jupyter."""

from collections.abc import Callable
from html import escape
from itertools import pairwise

import numpy as np
import pandas as pd

from pystanmodels.analysis.diagnostics import Diagnosis
from pystanmodels.contracts import Model
from pystanmodels.posterior import Posterior

_SHOWN_ROWS = 60
_METHODS = {"nuts": "NUTS", "laplace": "Laplace approximation", "prior": "Draws from the prior"}


def reruns(posterior: Posterior) -> list[str]:
    """A sentence for each time that the sampler had to start again."""
    return [
        f"A run failed its checks ({', '.join(failed.problems)}), so the sampler ran again with "
        f"{', '.join(f'{name}={value}' for name, value in following.options.items())}."
        for failed, following in pairwise(posterior.attempts)
    ]


def sampling_line(posterior: Posterior) -> str:
    chains, draws, _ = posterior.values.shape
    seconds = sum(attempt.seconds for attempt in posterior.attempts)
    method = _METHODS.get(posterior.method, posterior.method)
    duration = f", {seconds:.2f} s" if seconds else ""
    return f"{method}: {chains} x {draws:,} draws, seed {posterior.seed}{duration}"


def formatted(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary as text, each row with the digits that its sd deserves."""
    rows = [
        [
            *map(_rounder(row.mean, row.sd), (row.mean, row.sd, row.lower, row.upper)),
            f"{row.mcse_mean:.1g}" if row.mcse_mean < 1 else f"{row.mcse_mean:.3g}",
            f"{row.ess_bulk:.0f}",
            f"{row.ess_tail:.0f}",
            f"{row.r_hat:.3f}",
        ]
        for row in summary.itertuples()
    ]
    return pd.DataFrame(rows, index=summary.index, columns=summary.columns)


def _rounder(mean: float, sd: float) -> Callable[[float], str]:
    if not 0 < sd < np.inf:
        return "{:.6g}".format
    place = int(np.floor(np.log10(sd)))
    if -5 < place < 9:
        return f"{{:.{max(2 - place, 0)}f}}".format
    return f"{{:.{2 + min(int(np.log10(max(abs(mean) / sd, 1))), 14)}e}}".format


def as_text(
    model: Model,
    posterior: Posterior,
    summary: pd.DataFrame,
    diagnosis: Diagnosis,
    *,
    prob: float = 0.95,
    rows: int | None = _SHOWN_ROWS,
) -> str:
    """`prob` is that of the summary's intervals, and `rows` the most to show."""
    table = formatted(summary).to_string(max_rows=rows, min_rows=rows)
    return f"{model.title}\n{sampling_line(posterior)}; {100 * prob:g}% intervals\n\n{table}\n\n{diagnosis}"


def as_html(model: Model, posterior: Posterior, summary: pd.DataFrame, diagnosis: Diagnosis) -> str:
    verdict = escape(str(diagnosis)).replace("\n", "<br>")
    style = "" if diagnosis.ok else ' style="color: #c62828; font-weight: bold"'
    return (
        f"<div><p><b>{escape(model.title)}</b><br>{escape(sampling_line(posterior))}; 95% intervals</p>"
        f"{formatted(summary).to_html(max_rows=_SHOWN_ROWS, border=0)}<p{style}>{verdict}</p></div>"
    )
