"""The steps of the wine study: which laboratory measurements mark a good red wine?"""

import numpy as np
import pandas as pd

from pystanmodels.analysis.sensitivity import PriorSweep
from pystanmodels.datasets import WINE_MEASUREMENTS
from pystanmodels.models.regression import Regression
from pystanmodels.priors import Normal
from pystanmodels.results.fit import Fit
from pystanmodels.studies.metropolis import random_walk

FORMULA = "good ~ " + " + ".join(WINE_MEASUREMENTS)
CURVES = ("total_sulfur_dioxide", "sulphates", "alcohol", "volatile_acidity")
PRIOR_SD = 10
SWEPT_SDS = (0.5, 1, 5, 10, 20, 50)
TRACED = ("alcohol", "density")
SEED = 1


def model(wines: pd.DataFrame, prior_sd: float | None = PRIOR_SD) -> Regression:
    """Logistic regression on all the measurements, with Normal(0, `prior_sd`) or else default priors."""
    priors = None if prior_sd is None else {"*": Normal(0, prior_sd)}
    return Regression(FORMULA, wines, "bernoulli", priors=priors)


def new_wine() -> pd.DataFrame:
    """The wine that the study predicts."""
    measurements = [7.5, 0.6, 0.0, 1.7, 0.085, 5, 45, 0.9965, 3.4, 0.63, 12]
    return pd.DataFrame([measurements], columns=list(WINE_MEASUREMENTS), index=["new wine"])


def describe(wines: pd.DataFrame) -> pd.DataFrame:
    """Each column's missing values, mean, sd and quartiles."""
    table = wines.describe().T.drop(columns="count").rename(columns={"std": "sd"})
    table.insert(0, "missing", wines.isna().sum())
    return table


def by_quality(wines: pd.DataFrame) -> pd.DataFrame:
    """The number of wines, by `good` and taste score."""
    return pd.crosstab(wines["good"], wines["quality"])


def deviances(comparison: pd.DataFrame) -> pd.DataFrame:
    """The null and residual deviance and the AIC behind a `compare_mle()` table."""
    figures = {name: comparison.attrs.get(name, np.nan) for name in ("null_deviance", "deviance", "aic")}
    return pd.DataFrame(figures, index=["maximum likelihood"])


def sweep(fit: Fit) -> PriorSweep:
    """Refit under each of `SWEPT_SDS`."""
    return fit.prior_sweep({f"sd {sd:g}": {"*": Normal(0, sd)} for sd in SWEPT_SDS})


def swept_means(sweep: PriorSweep) -> pd.DataFrame:
    """A column for each prior: the posterior means, and the new wine's probability of being good."""
    return pd.DataFrame(
        {
            name: pd.concat([fit.summary(), fit.predict(new_wine())])["mean"]
            for name, fit in sweep.fits.items()
        }
    )


def metropolis(fit: Fit, seed: int = SEED) -> dict[str, Fit]:
    """Random-walk Metropolis with four proposals, and NUTS on the same posteriors.

    One chain starts at the MLE, or at the posterior mean if there is no MLE. Three start between 100 and 200
    in every coefficient. Proposal (c) has the Normal(0, 2) prior, as in the source; the rest, `fit`'s.
    """
    wide = fit.model
    assert isinstance(wide, Regression)
    narrow, comparison = wide.with_priors({"*": Normal(0, 2)}), fit.compare_mle()
    far = np.random.default_rng(seed).uniform(100, 200, (3, len(comparison)))
    starts = np.vstack([comparison["mle"].fillna(comparison["mean"]), far])
    independent = np.eye(len(comparison))
    # With X = QR, the inverse of R is a root of (X'X)^-1.
    least_squares = np.linalg.pinv(np.linalg.qr(wide.rows.predictors[0].design, mode="r"))
    whitened = wide.stan_data()["root"]

    def walk(model: Regression, root: np.ndarray, iterations: int, discard: int, rate: float | None) -> Fit:
        return random_walk(
            model, starts, root, iterations=iterations, discard=discard, acceptance=rate, seed=seed
        )

    return {
        "(a) steps of sd 5": walk(wide, 5 * independent, 10_000, 5_000, None),
        "(b) 1.5 (X'X)^-1": walk(wide, np.sqrt(1.5) * least_squares, 20_000, 10_000, None),
        "(c) tuned scale, prior sd 2": walk(narrow, independent, 10_000, 5_000, 0.2),
        # The far chains need about 7,000 iterations to arrive.
        "(d) tuned and whitened": walk(wide, whitened, 36_000, 12_000, 0.234),
        "NUTS": fit,
        "NUTS, prior sd 2": narrow.fit(seed=seed),
    }
