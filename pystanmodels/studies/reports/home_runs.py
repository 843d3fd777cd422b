"""The home-run study's report."""

from os import PathLike

import pandas as pd

from pystanmodels.analysis.comparison import compare
from pystanmodels.results.checks import PredictiveCheck
from pystanmodels.results.page import Alert, Page, Preformatted, Section
from pystanmodels.studies import figures, home_runs, samplers
from pystanmodels.studies.reports import wording

_SHOWN_PLAYERS = 10
_SIMULATED = Alert(
    "The 2012 file could not be had, so this season is simulated and its players are invented. For the real "
    "one, set PYSTANMODELS_DATA to a folder that holds home-runs-2012.csv, or run again with a network."
)


def page(path: str | PathLike[str] | None) -> Page:
    games, is_simulated = home_runs.load(path)
    fit = home_runs.model(games).fit(seed=home_runs.SEED)
    gibbs, others = home_runs.gibbs(fit), home_runs.alternatives(games)
    chains, pooled = {"Metropolis within Gibbs": gibbs, "NUTS": fit}, others["pooled"]
    players, effects, summary = home_runs.players(fit), home_runs.home_effects(fit), home_runs.summary(fit)
    checks = [fit.ppc(statistic) for statistic in ("zeros", "range")]
    ranking = compare({"zero-inflated": fit, **others})
    advantage = home_runs.home_advantage(pooled)
    traced = home_runs.source_terms(fit).loc[[("delta", players[0]), ("beta", players[0])], "label"].tolist()
    findings = [
        *([_SIMULATED] if is_simulated else []),
        f"{len(players):,} players hit {games['y'].sum():,} home runs in {len(games):,} games.",
        _home_effects(effects),
        "With the players pooled, playing at home changes the expected home runs in a game by "
        f"{wording.estimate(advantage.summary().iloc[0], 3)}.",
        *map(_p_values, checks),
        _ranking(ranking),
        *samplers.verdicts(chains),
        *wording.failures(others),
    ]
    sections = [
        Section(
            "The zero-inflated binomial",
            [
                "In a game, a player has the potential for a home run with log odds beta + alpha home. If "
                "he has, he hits one in each at-bat with log odds delta + lambda home. The model's zi is one "
                "minus the potential, so beta and alpha are its coefficients negated.",
                Preformatted(fit.model),
                summary,
                wording.checks(fit),
            ],
        ),
        Section(
            "Metropolis within Gibbs beside NUTS",
            [
                "Three chains of 10,000 start from draws of the prior. Each step adapts toward 44% "
                "acceptance in the first 1,000, and 5,000 are discarded. The mean and sd are those of delta "
                f"for {players[0]}; R-hat and ESS are the worst of all parameters.",
                samplers.compare(chains, traced[0]),
                wording.checks(gibbs),
                figures.traces(chains, traced),
                home_runs.sampler_details(fit, gibbs),
            ],
        ),
        Section("Is there a home effect?", [effects, figures.home_effects(fit)]),
        Section(
            "At home and away",
            [
                *([f"The first {_SHOWN_PLAYERS} players."] if len(players) > _SHOWN_PLAYERS else []),
                *(figures.venue_ecdfs(fit, player) for player in players[:_SHOWN_PLAYERS]),
            ],
        ),
        Section(
            "Posterior predictive checks",
            [pd.concat(check.summary() for check in checks), *(check.plot() for check in checks)],
        ),
        Section(
            "A plain binomial, and pooled players",
            [
                "Leave-one-out accuracy, the best first. The pooled model draws each player's four "
                "coefficients from four populations, whose means and sds it learns.",
                ranking,
                *ranking.attrs["notes"],
                Preformatted(pooled.model),
                pooled.summary(),
                wording.checks(pooled),
                figures.pooling(fit, pooled),
            ],
        ),
    ]
    title = "Home runs: a zero-inflated binomial" + " (simulated season)" * is_simulated
    return Page(wording.titled(title, path), sections, findings)


def _home_effects(effects: pd.DataFrame) -> str:
    clear = wording.excluding_zero(effects)
    if clear.empty:
        return "No player has a clear home effect: every 95% interval of alpha and lambda includes zero."
    found = [
        f"{parameter} of {player}, {wording.estimate(clear.loc[parameter, player])}"
        for parameter, player in clear.index
    ]
    return f"Of {len(effects)} home effects, these have 95% intervals that exclude zero: {'; '.join(found)}."


def _p_values(check: PredictiveCheck) -> str:
    return (
        f"Predictive check of the {check.statistic}: {check.observed:,.0f} observed, P(more) = "
        f"{check.p_greater:.3f}, P(equal) = {check.p_equal:.3f}."
    )


def _ranking(ranking: pd.DataFrame) -> str:
    behind = [
        f"the {name} model by {-row.elpd_diff:.1f} (SE {row.se_diff:.1f})"
        for name, row in ranking.iloc[1:].iterrows()
    ]
    lead = f"By LOO the {ranking.index[0]} model predicts best. In elpd it leads {' and '.join(behind)}."
    return " ".join([lead, *ranking.attrs["notes"]])
