"""Several samplers' draws of one posterior, side by side."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pystanmodels.results.fit import Fit


def acceptance_rates(fit: Fit) -> pd.Series:
    """By parameter: the share of a Metropolis sampler's steps that moved, or NUTS's acceptance statistic."""
    posterior = fit.posterior
    if "acceptance_rate" in posterior.stats:
        return pd.Series(posterior.stats["acceptance_rate"].mean(), index=posterior.labels)
    return pd.Series((np.diff(posterior.values, axis=1) != 0).mean(axis=(0, 1)), index=posterior.labels)


def compare(fits: Mapping[str, Fit], parameter: str) -> pd.DataFrame:
    """A row for each sampler, with the `mean` and `sd` of one parameter.

    `r_hat` and `ess` are the worst over all parameters. `seconds` includes warm-up and any second run.
    """
    rows = {}
    for name, fit in fits.items():
        checks, draws = fit.checks, fit.posterior.select([parameter])
        seconds = sum(attempt.seconds for attempt in fit.posterior.attempts)
        rows[name] = {
            "mean": draws.mean(),
            "sd": draws.std(ddof=1),
            "acceptance": acceptance_rates(fit).mean(),
            "r_hat": checks.max_r_hat,
            "ess": checks.min_ess_bulk,
            "seconds": seconds,
            "ess_per_second": checks.min_ess_bulk / seconds,
            "checks": "passed" if checks.ok else "FAILED",
        }
    return pd.DataFrame.from_dict(rows, orient="index")


def estimates(fits: Mapping[str, Fit], statistic: str = "mean") -> pd.DataFrame:
    """Every parameter's "mean" or "std" under each sampler. Those that failed their checks are marked."""
    return pd.DataFrame(
        {name + " (FAILED)" * (not fit.checks.ok): fit.draws().agg(statistic) for name, fit in fits.items()}
    )


def verdicts(fits: Mapping[str, Fit]) -> list[str]:
    """A sentence on the samplers that passed their checks, and one on those that failed."""
    named = defaultdict(list)
    for name, fit in fits.items():
        checks = fit.checks
        figures = f"{name} (R-hat {checks.max_r_hat:.3f}, ESS {checks.min_ess_bulk:,.0f})"
        named["passed" if checks.ok else "FAILED"].append(figures)
    return [f"Samplers that {verdict} their checks: {'; '.join(own)}." for verdict, own in named.items()]
