"""A multilevel regression's group effects, and the share of variance at each level."""

import numpy as np
import pandas as pd

from pystanmodels.analysis.blocks import map_blocks
from pystanmodels.analysis.regressions import GroupLabels, RegressionModel
from pystanmodels.analysis.summaries import COLUMNS, describe
from pystanmodels.arrays import Floats
from pystanmodels.contracts import Cases, Model
from pystanmodels.errors import DataError, ModelError
from pystanmodels.posterior import Posterior

_LATENT_VARIANCE = {"logit": np.pi**2 / 3, "probit": 1.0, "cloglog": np.pi**2 / 6}


def group_effects(model: Model, posterior: Posterior, *, prob: float) -> pd.DataFrame:
    """`mean sd lower upper` by `factor`, `term` and `level`: each group's departure from the coefficient."""
    keys, values = [], []
    for group in _multilevel(model).layout.groups:
        for column, variable in zip(group.columns, group.effects, strict=True):
            keys += [(group.term.factor, column, level) for level in group.term.levels]
            values.append(describe(posterior.array(variable).reshape(len(posterior.flat), -1).T, prob))
    # Codes in order of appearance keep the levels' own order, and let .loc[factor, term] search quickly.
    codes, labels = zip(*(pd.factorize(pd.Index(part)) for part in zip(*keys, strict=True)), strict=True)
    index = pd.MultiIndex(labels, codes, names=["factor", "term", "level"])
    return pd.DataFrame(np.concatenate(values), index=index, columns=COLUMNS).iloc[np.lexsort(codes[::-1])]


def variance_shares(model: Model, posterior: Posterior, *, prob: float) -> pd.DataFrame:
    """`mean sd lower upper` of the share of each grouping factor and of the `Residual`, on the link's scale.

    A factor's variance is that of its part of the linear predictor, averaged over the rows (Johnson, 2014).
    `attrs["notes"]` says how the residual variance is defined. A `zi` formula has shares of its own.
    """
    model = _multilevel(model)
    cases = model.cases(posterior)
    shares: dict[str, Floats] = {}
    notes = []
    for predictor, prefix in enumerate(("", "zi:")):
        variances: dict[str, Floats] = {}
        for group in model.layout.groups:
            if group.predictor == predictor:
                name = prefix + group.term.factor
                variances[name] = variances.get(name, 0) + _variance(model, group, posterior, cases.weights)
        if not variances:
            continue
        residual, method = _latent("logit") if predictor else _residual(model, posterior, cases)
        explained = np.sum(list(variances.values()), axis=0)
        shares |= {name: variance / (explained + residual) for name, variance in variances.items()}
        name = f"{prefix}Residual" + " (rows)" * (f"{prefix}Residual" in variances)
        shares[name] = 1 - explained / (explained + residual)
        notes.append(f"The variance of {name} is {method}.")
    table = pd.DataFrame(describe(np.array(list(shares.values())), prob), index=list(shares), columns=COLUMNS)
    table.attrs["notes"] = tuple(notes)
    return table


def _multilevel(model: Model) -> RegressionModel:
    if not (isinstance(model, RegressionModel) and model.layout.groups):
        raise ModelError(
            "This needs a regression with a group term such as (1 | g). For any other model, "
            "summary(effects=True) lists every parameter."
        )
    return model


def _variance(model: RegressionModel, group: GroupLabels, posterior: Posterior, weights: Floats) -> Floats:
    design = model.rows.predictors[group.predictor].groups[group.position].design
    moments = design.T @ (design * weights[:, None]) / weights.sum()
    sds = posterior.select(group.sds)
    variance = uncorrelated = np.diag(moments) @ sds**2
    for (a, b), correlation in zip(group.pairs, posterior.select(group.correlations), strict=True):
        variance = variance + 2 * moments[a, b] * correlation * sds[a] * sds[b]
    if np.median(variance / uncorrelated) < 1e-13:
        raise DataError(
            f"A slope that varies by {group.term.factor} has a column so far from zero that its variance is "
            "lost in rounding. Centre the column, and fit again."
        )
    return variance


def _latent(link: str) -> tuple[float, str]:
    variance = _LATENT_VARIANCE[link]
    return variance, f"that of the {link} link's latent variable for one outcome, {variance:.3g}"


def _residual(model: RegressionModel, posterior: Posterior, cases: Cases) -> tuple[Floats | float, str]:
    """One observation's variance on the link's scale (Nakagawa, Johnson and Schielzeth, 2017), and how."""
    link = model.link
    names = [auxiliary.name for auxiliary in model.family.auxiliary]
    own = dict(zip(names, posterior.select(names), strict=True))
    if link.name in _LATENT_VARIANCE and "phi" not in own:
        return _latent(link.name)
    if link.name == "identity" and "sigma" in own:
        return _noise(own)
    totals = map_blocks(cases, lambda rows, block: cases.weights[rows] @ link.inverse(block.linear()))
    mean = sum(totals, np.zeros(cases.draws)) / cases.weights.sum()
    if "phi" in own:
        step = 1e-4 * mean * (1 - mean)
        slope = (link.apply(mean + step) - link.apply(mean - step)) / (2 * step)
        variance, method = mean * (1 - mean) / (1 + own["phi"]) * slope**2, "the beta's by the delta method"
        if not model.family.has_trials:
            return variance, f"{method}, at the rows' average mean"
        latent, latent_method = _latent(link.name)
        return latent + variance, f"{latent_method}, plus {method}"
    if "sigma" in own:
        variance = _noise(own)[0]
    else:
        variance = mean * (model.response.kind == "count") + mean**2 / own.get("shape", np.inf)
    where = "at the rows' average mean" + ", without the zero part" * bool(model.family.zero_part)
    if link.name == "identity":
        return variance, f"the response's {where}"
    return np.log1p(variance / mean**2), f"log(1 + variance / mean^2), the lognormal approximation, {where}"


def _noise(own: dict[str, Floats]) -> tuple[Floats, str]:
    if "nu" not in own:
        return own["sigma"] ** 2, "sigma^2"
    with np.errstate(divide="ignore"):
        variance = own["sigma"] ** 2 * own["nu"] / np.maximum(own["nu"] - 2, 0)
    return variance, "sigma^2 nu / (nu - 2), and infinite in the draws where nu is at most 2"
