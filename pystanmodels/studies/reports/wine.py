"""The wine study's report."""

from os import PathLike

import pandas as pd

from pystanmodels import datasets
from pystanmodels.errors import DataError
from pystanmodels.results.fit import Fit
from pystanmodels.results.page import Item, Page, Preformatted, Section
from pystanmodels.studies import figures, samplers, wine
from pystanmodels.studies.reports import wording


def page(path: str | PathLike[str] | None) -> Page:
    wines = datasets.wine(path)
    if wines["good"].nunique() < 2:
        raise DataError(f"The study needs wines with a quality above 6 and others, but {path} has one kind.")
    fit, default = (wine.model(wines, sd).fit(seed=wine.SEED) for sd in (wine.PRIOR_SD, None))
    comparison, default_comparison, walks = fit.compare_mle(), default.compare_mle(), wine.metropolis(fit)
    predictions = pd.concat(
        [own.predict(wine.new_wine()) for own in (fit, default)], ignore_index=True
    ).set_axis([f"prior sd {wine.PRIOR_SD}", "default priors"])
    findings = [
        f"{wines['good'].sum():,} of {len(wines):,} wines are good (quality above 6).",
        _directions(default),
        _conflict(comparison, f"the Normal(0, {wine.PRIOR_SD}) prior"),
        _conflict(default_comparison, "the default priors"),
        f"P(good) of the new wine is {wording.estimate(predictions.iloc[0], 3)} under the sd {wine.PRIOR_SD} "
        f"prior, and {wording.estimate(predictions.iloc[1], 3)} under the defaults.",
        *samplers.verdicts(walks),
        *wording.failures({"default priors": default}),
    ]
    sections = [
        Section("The data", [wine.describe(wines), "Wines by taste score:", wine.by_quality(wines)]),
        Section(
            "Maximum likelihood",
            [
                "The statsmodels GLM, on all the measurements.",
                comparison[["mle", "se"]],
                wine.deviances(comparison).map("{:.2f}".format, na_action="ignore"),
            ],
        ),
        Section(
            "One measurement at a time",
            [
                f"P(good) with the other measurements at their means, under the sd {wine.PRIOR_SD} prior.",
                *(fit.effect(column).plot() for column in wine.CURVES),
            ],
        ),
        Section(
            "The posterior beside the MLE",
            [*_beside_mle(fit, comparison), *_beside_mle(default, default_comparison)],
        ),
        _sensitivity(fit),
        _samplers(walks),
        Section(
            "A new wine",
            [
                wine.new_wine().T,
                "Its probability of being good:",
                predictions,
                fit.plot.prediction(wine.new_wine()),
            ],
        ),
    ]
    return Page(wording.titled("Wine: Bayesian logistic regression", path), sections, findings)


def _directions(fit: Fit) -> str:
    slopes = wording.excluding_zero(fit.summary().drop("Intercept"))["mean"]
    rising, falling = (", ".join(slopes.index[own]) or "nothing" for own in (slopes > 0, slopes < 0))
    return (
        f"By 95% intervals under the default priors, and with the rest held fixed, P(good) rises with "
        f"{rising}. It falls with {falling}."
    )


def _conflict(comparison: pd.DataFrame, priors: str) -> str:
    if comparison["mle"].isna().all():
        return f"Under {priors} there is a posterior, but {comparison['flag'].iloc[0]}."
    moves = [
        f"{row.Index} from {row.mle:.4g} to {row.mean:.3g}"
        for row in comparison[comparison["flag"] != ""].itertuples()
    ]
    if not moves:
        return f"No coefficient is in conflict with {priors}."
    return f"The data conflict with {priors}, which moves the estimate of {', and '.join(moves)}."


def _beside_mle(fit: Fit, comparison: pd.DataFrame) -> list[Item]:
    table = comparison.join(fit.summary()[["lower", "upper", "ess_bulk", "r_hat"]])
    return [
        Preformatted(fit.model),
        table[["mle", "se", "mean", "sd", "lower", "upper", "ess_bulk", "r_hat", "shift", "flag"]],
        wording.checks(fit),
        *comparison.attrs["notes"],
        *([fit.plot.mle()] if comparison["mle"].notna().any() else []),
    ]


def _sensitivity(fit: Fit) -> Section:
    sweep = wine.sweep(fit)
    return Section(
        "Prior sensitivity",
        [
            "Posterior means under Normal(0, sd) priors, and the new wine's P(good).",
            wine.swept_means(sweep),
            *wording.failures(sweep.fits),
            *(f"There is no fit under {name}: {failure}" for name, failure in sweep.failures.items()),
            figures.sweep(sweep),
            f"Power-scaling at sd {wine.PRIOR_SD}, with no refit. From 0.05, a parameter is sensitive.",
            fit.prior_sensitivity(),
        ],
    )


def _samplers(walks: dict[str, Fit]) -> Section:
    return Section(
        "Random-walk Metropolis beside NUTS",
        [
            "Each random walk has four chains: one starts at the MLE, and three between 100 and 200 in every "
            f"coefficient. The prior sd is {wine.PRIOR_SD} unless named. The mean and sd are those of "
            f"{wine.TRACED[0]}; R-hat and ESS are the worst of all coefficients. No estimate of a sampler "
            "that FAILED means anything.",
            samplers.compare(walks, wine.TRACED[0]),
            figures.traces(walks, wine.TRACED),
            "Means of all the coefficients:",
            samplers.estimates(walks),
            "Their standard deviations:",
            samplers.estimates(walks, "std"),
        ],
    )
