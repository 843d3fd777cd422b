"""A fit's report, and the page that it is built on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pystanmodels.analysis.checks import accumulate
from pystanmodels.analysis.diagnostics import ESS_PER_CHAIN, MAX_PARETO_K, MAX_R_HAT
from pystanmodels.analysis.regressions import RegressionModel
from pystanmodels.errors import DataError, ModelError
from pystanmodels.results import display
from pystanmodels.results.checks import as_check
from pystanmodels.results.page import Alert, Item, Page, Preformatted, Section
from pystanmodels.results.plots import predictive, selection
from pystanmodels.results.storage import versions

if TYPE_CHECKING:
    from pystanmodels.results.fit import Fit

__all__ = ["Alert", "Page", "Preformatted", "Section", "fit_page", "write_report"]

_RARE = 0.01
_STATISTICS = {
    "continuous": ["mean", "sd", "min", "max"],
    "count": ["mean", "sd", "zeros", "max"],
    "binary": ["share"],
    "ordinal": ["mean", "sd"],
}


def write_report(fit: Fit, path: str | PathLike[str]) -> Path:
    return fit_page(fit).write(path)


def fit_page(fit: Fit) -> Page:
    is_prior, diagnosis = fit.posterior.is_prior, fit.diagnose()
    is_regression = isinstance(fit.model, RegressionModel)
    parts = (
        ("Model and priors", _model, True),
        ("Estimates", _estimates, True),
        ("Against maximum likelihood", _mle, is_regression and not is_prior),
        ("Diagnostics", _diagnostics, not is_prior),
        (f"{fit.posterior.name} predictive checks", _checks, True),
        ("Group effects", _groups, _factors(fit)),
        ("Versions", _versions, True),
    )
    introduction = [f"{display.sampling_line(fit.posterior)}.", *diagnosis.notes]
    if not diagnosis.ok:
        introduction.insert(0, Alert("This fit FAILED its checks. Do not trust it: see Diagnostics."))
    sections = [Section(title, _items(part, fit)) for title, part, applies in parts if applies]
    return Page(fit.model.title, sections, introduction)


def _items(part: Callable[[Fit], Iterable[Item]], fit: Fit) -> list[Item]:
    """A section's items, ending with the reason if the model cannot give them all."""
    items: list[Item] = []
    try:
        items.extend(part(fit))
    except (ModelError, DataError) as reason:
        items.append(f"Not shown: {reason}")
    return items


def _model(fit: Fit) -> Iterator[Item]:
    yield Preformatted(fit.model)


def _estimates(fit: Fit) -> Iterator[Item]:
    yield (
        "Each parameter lies between lower and upper with 95% probability, given the model. mcse_mean is the "
        "error in the mean that comes from having only so many draws."
    )
    yield display.formatted(fit.summary())
    yield fit.plot.forest()
    if not fit.posterior.is_prior:
        yield fit.plot.prior_posterior()


def _mle(fit: Fit) -> Iterator[Item]:
    table = fit.compare_mle()
    yield "shift is the distance from the MLE to the posterior mean, in standard errors: the priors' pull."
    yield from map(Alert, table.attrs.get("notes", ()))
    yield table
    if table["mle"].notna().any():
        yield fit.plot.mle()


def _diagnostics(fit: Fit) -> Iterator[Item]:
    diagnosis, chains = fit.diagnose(), len(fit.posterior.values)
    verdict = str(diagnosis).partition("\nNote: ")[0]
    yield verdict if diagnosis.ok else Alert(verdict)
    last = (
        "A divergence is a step at which the sampler lost its way, and there should be none."
        if diagnosis.pareto_k is None
        else f"Pareto k measures the approximation's error, and should be at most {MAX_PARETO_K}."
    )
    yield (
        f"R-hat compares the chains with each other, and should be at most {MAX_R_HAT}. Effective draws say "
        "how many independent draws these are worth, and should be at least "
        f"{ESS_PER_CHAIN * chains:,}. {last}"
    )
    yield fit.plot.trace()
    yield fit.plot.ess()
    if diagnosis.divergences:
        yield fit.plot.pairs()


def _checks(fit: Fit) -> Iterator[Item]:
    source, names = (
        predictive.replicator(fit.model, fit.posterior, 4000),
        _STATISTICS[fit.model.response.kind],
    )
    found = accumulate(source, names, np.zeros_like(source.positions), fit.posterior.fixed_seed)
    table = pd.concat(as_check(source, name, *own).summary() for name, own in zip(names, found, strict=True))
    yield (
        f"These are statistics of {fit.model.response.name} in the data, and in {source.cases.draws:,} "
        "data sets simulated from the model. p_greater and p_equal are the shares of those above the data "
        "and equal to it."
    )
    tails = np.minimum(table["p_greater"] + table["p_equal"], 1 - table["p_greater"])
    if source.cases.draws * _RARE >= 1 and (rare := tails < _RARE).any():
        yield Alert(
            f"Fewer than {_RARE:.0%} of the simulated data sets are as extreme as the data in: "
            f"{', '.join(table.index[rare])}. The model does not describe that side of the data."
        )
    yield table
    yield fit.plot.predictive()


def _factors(fit: Fit) -> list[str]:
    return [
        factor for factor in selection.groupings(fit.posterior) if selection.columns_of(factor, fit.model)
    ]


def _groups(fit: Fit) -> Iterator[Item]:
    for factor in _factors(fit):
        yield fit.plot.caterpillar(factor)
        if not fit.posterior.is_prior:
            yield fit.plot.shrinkage(selection.columns_of(factor, fit.model))
    if isinstance(fit.model, RegressionModel):
        yield "Each group's effect is its departure from the coefficient of the same name."
        yield fit.group_effects()
        shares = fit.variance_shares()
        yield " ".join(["These are the shares of the unexplained variance.", *shares.attrs.get("notes", ())])
        yield shares


def _versions(fit: Fit) -> Iterator[Item]:
    found = (f"{name.removesuffix('_version')} {number}" for name, number in versions().items())
    yield f"This report was written with {', '.join(found)}."
