"""Which statsmodels model stands for a regression, and its estimate beside the posterior."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from pystanmodels.analysis.mle import glm, likelihoods
from pystanmodels.analysis.mle.estimate import NO_CONVERGENCE, Estimate, NoMleError
from pystanmodels.analysis.mle.mixed import mixed
from pystanmodels.analysis.prediction import total_log_likelihood
from pystanmodels.analysis.regressions import RegressionModel
from pystanmodels.contracts import Model
from pystanmodels.errors import ModelError
from pystanmodels.geometry.observations import Observations, merge_equal_rows
from pystanmodels.messages import listed
from pystanmodels.posterior import Posterior

CONFLICT = "prior conflict"
_CONFLICT_SHIFT = 2
_CONFLICT_P = 0.001
_SOME_DRAWS = 100

type _Estimator = Callable[[Observations, str], Estimate]

_ESTIMATORS: dict[str, _Estimator] = {
    "gaussian": glm.gaussian,
    "lognormal": glm.gaussian,
    "student_t": likelihoods.student_t,
    "gamma": glm.gamma,
    "beta": likelihoods.beta,
    "bernoulli": glm.binomial,
    "binomial": glm.binomial,
    "poisson": glm.poisson,
    "negative_binomial": glm.negative_binomial,
    "zero_inflated_poisson": partial(likelihoods.zero_inflated, has_shape=False),
    "zero_inflated_negative_binomial": partial(likelihoods.zero_inflated, has_shape=True),
    "hurdle_poisson": partial(likelihoods.hurdle, has_shape=False),
    "hurdle_negative_binomial": partial(likelihoods.hurdle, has_shape=True),
    "ordinal": likelihoods.ordinal,
}


def compare_mle(model: Model, posterior: Posterior) -> pd.DataFrame:
    """By coefficient: `mle se mean sd shift flag`, where `shift` is (mean - mle) / se.

    `flag` is "prior conflict" where the mean is further from the MLE than twice the SE and twice the sd;
    the sd alone decides if no coefficient is, and yet the draws fit the data far worse than the MLE does.
    Where the data give no MLE, its columns are NaN and `flag` is "no MLE: " and the reason. `attrs` has
    `notes`, and where they exist `log_likelihood`, `aic`, `deviance` and `null_deviance`.

    Raises
    ------
    ModelError
        If statsmodels has no such model.
    """
    model = _regression(model)
    labels = model.layout.reported_coefficients
    draws = posterior.select(labels)
    table = pd.DataFrame(
        {"mle": np.nan, "se": np.nan, "mean": draws.mean(axis=1), "sd": draws.std(axis=1, ddof=1)}, labels
    )
    try:
        found = _estimate(model)
    except NoMleError as reason:
        table = table.assign(shift=np.nan, flag=f"no MLE: {reason}")
        table.attrs["notes"] = (_no_mle(model, reason),)
        return table
    gap = table["mean"] - found.coefficients
    # A skewed likelihood moves the mean from the mode under any prior, but then the sd is large too.
    conflicts = gap.abs() > _CONFLICT_SHIFT * np.fmax(found.errors, table["sd"])
    # Near separation the SEs are too large to show a conflict, but the likelihood shows it.
    size = len(labels) + len(found.auxiliary) + len(found.thresholds) + found.variance_parameters
    if not (conflicts.any() or model.layout.groups or posterior.is_prior):
        draws_fit = total_log_likelihood(model, posterior.subset(min(_SOME_DRAWS, draws.shape[1]), 0))
        if 2 * (found.log_likelihood - np.median(draws_fit)) > stats.chi2.isf(_CONFLICT_P, size):
            conflicts = gap.abs() > _CONFLICT_SHIFT * table["sd"]
    table = table.assign(
        mle=found.coefficients,
        se=found.errors,
        shift=gap / found.errors,
        flag=np.where(conflicts, CONFLICT, ""),
    )
    figures = {"log_likelihood": found.log_likelihood, "aic": 2 * (size - found.log_likelihood)}
    note = (
        f"The priors hold {listed(list(table.index[conflicts]))} far from the MLE. Check that they suit the "
        "columns' units."
    )
    table.attrs = {name: float(value) for name, value in {**figures, **found.deviances}.items()}
    table.attrs["notes"] = (note,) if conflicts.any() else ()
    return table


def mle_posterior(model: Model, posterior: Posterior) -> Posterior:
    """The MLE as a single draw, for `model.cases(..., groups=False)`. What it does not estimate is NaN."""
    model = _regression(model)
    try:
        found = _estimate(model)
    except NoMleError as reason:
        raise ModelError(_no_mle(model, reason)) from reason
    layout = model.layout
    labels = [*layout.reported_coefficients, *(layout.thresholds.labels if layout.thresholds else ())]
    known = dict(zip(labels, [*found.coefficients, *found.thresholds], strict=True)) | dict(found.auxiliary)
    return Posterior(
        variables=posterior.variables,
        values=np.array([[[known.get(label, np.nan) for label in posterior.labels]]]),
        unconstrained=posterior.flat_unconstrained[None, :1],
        method="mle",
    )


def _no_mle(model: RegressionModel, reason: NoMleError) -> str:
    where = f" in {listed(model.separated)}" if model.separated else ""
    return f"These data give no MLE ({reason}{where}). The posterior exists because the priors are proper."


def _regression(model: Model) -> RegressionModel:
    if not isinstance(model, RegressionModel):
        raise ModelError("statsmodels has no such model: only a regression has an MLE to compare with.")
    return model


def _estimator(model: RegressionModel) -> _Estimator:
    name, link = model.family.name, model.link.name
    if model.layout.groups:
        if model.family.to_gaussian and link == "identity":
            return mixed
        missing = f"{name} regression with the {link} link and group effects"
    elif name not in _ESTIMATORS or (name, link) == ("student_t", "log"):
        missing = f"{name} regression with the {link} link"
    else:
        return _ESTIMATORS[name]
    raise ModelError(
        f"statsmodels has no maximum-likelihood model for a {missing}. Use prior_sensitivity() to see what "
        "the priors do."
    )


def _estimate(model: RegressionModel) -> Estimate:
    estimator, rows = _estimator(model), merge_equal_rows(model.observations)
    if model.separated:
        raise NoMleError("separation")
    if model.family.has_thresholds and len(np.unique(rows.y)) < len(model.response.labels):
        raise NoMleError("a category has no rows")
    # A lognormal model's observations are logs already.
    log_jacobian = -rows.weights @ rows.y if model.family.name == "lognormal" else 0.0
    # Each estimator checks its result, which says more than the warnings on the way to it.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            found = estimator(rows, model.link.name)
        except ModelError:
            raise
        except ValueError as error:  # statsmodels' and NumPy's word for a step that left the support
            raise NoMleError(NO_CONVERGENCE) from error
    return replace(found, log_likelihood=found.log_likelihood + log_jacobian)
