"""The steps of the coin study: what do a few flips say about each coin, and about their mint?"""

import numpy as np
import pandas as pd

from pystanmodels.models.coins import CoinHierarchy
from pystanmodels.priors import Beta
from pystanmodels.results.fit import Fit

SEED = 11111


def model(coins: pd.DataFrame) -> CoinHierarchy:
    """The hierarchy with a Beta(2, 2) prior on the mint's mode, and concentration 5."""
    return CoinHierarchy(
        coins["heads"], coins["flips"], names=coins["coin"].tolist(), omega=Beta(2, 2), concentration=5
    )


def shrinkage(fit: Fit) -> pd.DataFrame:
    """Each coin's raw share of heads, its posterior mean, and the weight of the mint in that mean.

    Given the mint, a coin's mean is a weighted average of its own share and the mint's mean, in which the
    mint counts as K flips.
    """
    coins = fit.model.data.set_index("coin")
    assert isinstance(fit.model, CoinHierarchy)
    draws = fit.draws()
    concentration = np.asarray(draws.get("concentration", fit.model.concentration), dtype=float)
    return coins.assign(
        raw_share=coins["heads"] / coins["flips"],
        posterior_mean=[draws[f"theta[{coin}]"].mean() for coin in coins.index],
        mint_weight=[np.mean(concentration / (concentration + flips)) for flips in coins["flips"]],
    )
