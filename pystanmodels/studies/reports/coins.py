"""The coin study's report."""

from os import PathLike

from pystanmodels import datasets
from pystanmodels.results.page import Page, Preformatted, Section
from pystanmodels.studies import coins, figures
from pystanmodels.studies.reports import wording

_SHOWN_COINS = 5


def page(path: str | PathLike[str] | None) -> Page:
    table = datasets.coins(path)
    model = coins.model(table)
    prior, fit = model.sample_prior(seed=coins.SEED), model.fit(seed=coins.SEED)
    summary, shrinkage = fit.summary(effects=True), coins.shrinkage(fit)
    shown = list(summary.index[: 1 + _SHOWN_COINS])
    prior_check, check = (own.ppc("share", by="coin") for own in (prior, fit))
    replicates = check.summary()
    outside = (replicates["observed"] < replicates["lower"]) | (replicates["observed"] > replicates["upper"])
    moves = (shrinkage["posterior_mean"] - shrinkage["raw_share"]).abs()
    findings = [
        f"From {table['flips'].sum():,} flips, with K fixed at {model.concentration}, the mint's mode is "
        f"{wording.estimate(summary.loc['omega'])}.",
        *(
            f"Coin {row.Index} moves from its raw share of {row.raw_share:.2f} "
            f"({row.heads:,} of {row.flips:,}) to {wording.estimate(summary.loc[f'theta[{row.Index}]'])}."
            for row in shrinkage.loc[moves.nlargest(_SHOWN_COINS).index].itertuples()
        ),
        *([f"Those are the {_SHOWN_COINS} coins that move most."] if len(table) > _SHOWN_COINS else []),
        f"Shares of heads outside their 95% predictive intervals: {outside.sum():,} of {len(outside):,}.",
        wording.checks(fit),
    ]
    some = [f"Figures by parameter show the first {_SHOWN_COINS} coins."] * (len(table) > _SHOWN_COINS)
    sections = [
        Section(
            "The prior",
            [
                Preformatted(model),
                *some,
                figures.histograms(prior.draws()[shown], "Draws from the prior"),
                prior.plot.pairs(shown),
                "The share of heads that the prior predicts:",
                prior_check.summary(),
                prior.plot.intervals("coin"),
            ],
        ),
        Section(
            "The fit",
            [
                summary.assign(ess_ratio=summary["ess_bulk"] / len(fit.draws())),
                wording.checks(fit),
                fit.plot.trace(shown),
                fit.plot.autocorrelation(shown),
                fit.plot.ess(shown),
            ],
        ),
        Section(
            "The posterior, and shrinkage",
            [
                fit.plot.areas(shown),
                fit.plot.pairs(shown),
                "Each coin's mean is a weighted average of its raw share and the mint's mean.",
                shrinkage,
                fit.plot.shrinkage(),
            ],
        ),
        Section("Posterior predictive checks", [replicates, fit.plot.intervals("coin"), check.plot()]),
    ]
    return Page(wording.titled("Coins: several coins from one mint", path), sections, findings)
