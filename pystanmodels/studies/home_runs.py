"""The steps of the home-run study: do hitters have days without potential, and does home help?"""

from collections.abc import Sequence
from os import PathLike

import numpy as np
import pandas as pd

from pystanmodels import datasets
from pystanmodels.errors import DataError
from pystanmodels.models.regression import Regression
from pystanmodels.priors import Normal
from pystanmodels.results.effects import Contrast
from pystanmodels.results.fit import Fit
from pystanmodels.studies.metropolis import within_gibbs
from pystanmodels.studies.samplers import acceptance_rates

PRIOR = Normal(0, 5)
AT_BATS = 4
SEED = 1

_SEPARATE = "0 + batter_name + batter_name:home"
_POOLED = "home + (1 + home || batter_name)"
# Each of the source's parameters, as a sign and one of our labels. Potential is one minus `zi`.
_SOURCE_TERMS = {
    "alpha": (-1, "zi:batter_name[{}]:home"),
    "beta": (-1, "zi:batter_name[{}]"),
    "delta": (1, "batter_name[{}]"),
    "lambda": (1, "batter_name[{}]:home"),
}


def load(path: str | PathLike[str] | None = None) -> tuple[pd.DataFrame, bool]:
    """The games, and whether they are simulated because the 2012 file could not be had."""
    try:
        games = datasets.home_runs(path)
    except datasets.DataUnavailableError:
        return datasets.simulated_home_runs(), True
    # Players' numbers are labels too.
    games = games.astype({"batter_name": str}).astype({"batter_name": "category"})
    venues = games[games["n"] > 0].groupby("batter_name")["home"].nunique()
    venues = venues.reindex(games["batter_name"].unique(), fill_value=0)
    if len(venues) < 2:
        raise DataError(f"The study pools players, so it needs two or more, but {path} has {len(venues)}.")
    if (venues < 2).any():
        raise DataError(
            f"In {path}, {venues.idxmin()!r} lacks at-bats at home or away, and the study compares the two. "
            "Add games, or remove that player."
        )
    return games, False


def model(games: pd.DataFrame) -> Regression:
    """The zero-inflated binomial with four coefficients for each player."""
    return Regression(
        f"y ~ {_SEPARATE}",
        games,
        "zero_inflated_binomial",
        trials="n",
        zi=f"~ {_SEPARATE}",
        priors={"*": PRIOR, "zi:*": PRIOR},
    )


def alternatives(games: pd.DataFrame, seed: int = SEED) -> dict[str, Fit]:
    """A plain binomial, and a zero-inflated one whose players are pooled in both parts."""
    plain = Regression(f"y ~ {_SEPARATE}", games, "binomial", trials="n", priors={"*": PRIOR})
    pooled = Regression(f"y ~ {_POOLED}", games, "zero_inflated_binomial", trials="n", zi=f"~ {_POOLED}")
    # At the default step size the pooled model diverges, and that first run would be wasted.
    return {"binomial": plain.fit(seed=seed), "pooled": pooled.fit(seed=seed, adapt_delta=0.95)}


def gibbs(fit: Fit, seed: int = SEED) -> Fit:
    """The source's sampler on `fit`'s model: three chains, started from draws of the prior."""
    assert isinstance(fit.model, Regression)
    starts = PRIOR.sample(np.random.default_rng(seed), (3, len(fit.posterior.labels)))
    return within_gibbs(fit.model, starts, seed=seed)


def players(fit: Fit) -> list[str]:
    return sorted(fit.model.data["batter_name"].unique())


def source_terms(fit: Fit) -> pd.DataFrame:
    """The `sign` and `label` that give each of alpha, beta, delta and lambda, by parameter and player."""
    terms = {
        (parameter, player): (sign, label.format(player))
        for parameter, (sign, label) in _SOURCE_TERMS.items()
        for player in players(fit)
    }
    index = pd.MultiIndex.from_tuples(terms, names=["parameter", "player"])
    return pd.DataFrame(terms.values(), index=index, columns=["sign", "label"])


def draws(fit: Fit) -> pd.DataFrame:
    """The draws in the source's terms: a column for each parameter and player."""
    terms = source_terms(fit)
    return fit.draws()[terms["label"]].set_axis(terms.index, axis=1) * terms["sign"]


def summary(fit: Fit) -> pd.DataFrame:
    """`fit.summary()` in the source's terms."""
    terms = source_terms(fit)
    table = fit.summary().loc[terms["label"]].set_axis(terms.index)
    ends = np.sort(table[["lower", "upper"]].mul(terms["sign"], axis=0), axis=1)
    return table.assign(mean=table["mean"] * terms["sign"], lower=ends[:, 0], upper=ends[:, 1])


def sampler_details(fit: Fit, metropolis: Fit) -> pd.DataFrame:
    """By parameter and player: the acceptance rate of Gibbs, and each sampler's mean, R-hat and ESS."""
    terms, shown = source_terms(fit), ["mean", "sd", "r_hat", "ess_bulk"]
    rates = acceptance_rates(metropolis)[terms["label"]].to_numpy()
    tables = {"Gibbs": summary(metropolis)[shown].assign(acceptance=rates), "NUTS": summary(fit)[shown]}
    return pd.concat(tables, axis=1)


def home_effects(fit: Fit) -> pd.DataFrame:
    """Central 95% intervals of alpha and lambda, and the probability that each is positive."""
    table = summary(fit)[["mean", "lower", "upper"]].assign(p_positive=(draws(fit) > 0).mean())
    return table.loc[["alpha", "lambda"]]


def home_advantage(fit: Fit) -> Contrast:
    """The expected home runs in a game at home minus those away, averaged over the season's games."""
    return fit.contrast({"home": 1}, {"home": 0})


def typical_games(names: Sequence[str]) -> pd.DataFrame:
    """For each of these players, a game of `AT_BATS` at-bats away and one at home. The index is the venue."""
    games = {"batter_name": np.repeat(names, 2), "home": [0, 1] * len(names), "n": AT_BATS}
    return pd.DataFrame(games, index=["away", "home"] * len(names))


def by_venue(fit: Fit, player: str) -> dict[str, pd.DataFrame]:
    """Draws, away and at home, of "potential" and of "home_runs" in `AT_BATS` given potential."""
    new = typical_games([player])
    found = {"potential": 1 - fit.predict_draws(new, "zi"), "home_runs": fit.predict_draws(new, "count_mean")}
    return {name: pd.DataFrame(values, columns=new.index) for name, values in found.items()}
