"""Means, standard deviations and central intervals of draws."""

import numpy as np
import pandas as pd

from pystanmodels.analysis.convergence import Convergence, ess_mean
from pystanmodels.arguments import check_prob
from pystanmodels.arrays import Floats
from pystanmodels.posterior import Posterior
from pystanmodels.settings import one_blas_thread

COLUMNS = ["mean", "sd", "lower", "upper"]


@one_blas_thread()
def describe(draws: Floats, prob: float) -> Floats:
    """From (rows, draws) to (rows, COLUMNS)."""
    check_prob(prob)
    count = draws.shape[1]
    # A vectorised sort is faster than the partition inside `np.quantile`.
    ordered = np.array(draws, dtype=float, order="C")
    ordered.sort(axis=1)
    ends = []
    for share in ((1 - prob) / 2, (1 + prob) / 2):
        position, fraction = divmod(share * (count - 1), 1)
        below, above = ordered[:, int(position)], ordered[:, min(int(position) + 1, count - 1)]
        ends.append(below + fraction * (above - below))
    means = ordered.mean(axis=1)
    ordered -= means[:, None]
    return np.column_stack([means, np.sqrt(np.vecdot(ordered, ordered) / max(count - 1, 1)), *ends])


def summarise(posterior: Posterior, figures: Convergence, *, prob: float, effects: bool) -> pd.DataFrame:
    shown = np.flatnonzero(effects | (posterior.roles != "effect"))
    values = posterior.values if len(shown) == len(posterior.labels) else posterior.values[..., shown]
    described = describe(values.reshape(-1, len(shown)).T, prob)
    columns = {
        **dict(zip(COLUMNS, described.T, strict=True)),
        "mcse_mean": described[:, 1] / np.sqrt(ess_mean(values)),
        "ess_bulk": figures.ess_bulk[shown],
        "ess_tail": figures.ess_tail[shown],
        "r_hat": figures.r_hat[shown],
    }
    return pd.DataFrame(columns, index=[posterior.labels[position] for position in shown])
