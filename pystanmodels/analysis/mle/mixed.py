"""Gaussian models with group effects, by statsmodels' MixedLM."""

import contextlib
from typing import Any

import numpy as np
from statsmodels.regression.mixed_linear_model import MixedLM, VCSpec

from pystanmodels.analysis.mle.estimate import (
    NO_CONVERGENCE,
    Estimate,
    NoMleError,
    Whitened,
    standard_errors,
)
from pystanmodels.arrays import Floats, Ints
from pystanmodels.errors import ModelError
from pystanmodels.formula import GroupArrays
from pystanmodels.geometry.observations import Observations

# MixedLM loops over independent blocks of rows in Python, and is dense within each.
_MOST_BLOCKS = 1000
_MOST_EFFECTS_IN_BLOCK = 300
_MOST_CELLS = 5_000_000  # rows times the effects in their block


def mixed(rows: Observations, link: str) -> Estimate:
    """By maximum likelihood, not REML."""
    _refuse_size(rows.weights.sum() > _MOST_CELLS)
    rows = rows.take(np.repeat(np.arange(len(rows.y)), rows.weights.astype(int)))
    arrays, ones = rows.predictors[0], np.ones(len(rows.y))
    blocks = _independent_blocks(arrays.groups)
    correlated = [term for term in arrays.groups if term.design.shape[1] > 1]
    if len(correlated) > 1 or (correlated and not _is_nested(blocks, correlated[0].codes)):
        raise ModelError(
            "statsmodels' MixedLM allows correlated effects only in one term, whose groups contain those of "
            "all the others, so there is no MLE to compare with."
        )
    main = next(iter(correlated or [term for term in arrays.groups if _is_nested(blocks, term.codes)]), None)
    others = [term for term in arrays.groups if term is not main]
    _refuse_size(blocks.max() >= _MOST_BLOCKS)
    members = [np.flatnonzero(blocks == block) for block in range(blocks.max() + 1)]
    widest = max(sum(len(np.unique(term.codes[own])) for term in others) for own in members)
    _refuse_size(widest > _MOST_EFFECTS_IN_BLOCK or widest * len(ones) > _MOST_CELLS)

    white = Whitened(arrays.design, ones)
    residuals, start, unit = white.standardise(rows.y - arrays.offset)
    model = MixedLM(
        residuals,
        white.columns,
        blocks,
        exog_re=Whitened(main.design, ones).columns if main else None,
        exog_vc=_components(others, members) if others else None,
    )
    result = _best_fit(model)
    # Given the variances, as in lme4: the whole Hessian is singular where one of them is zero.
    information = -model.hessian(result.params_object)[0][: model.k_fe, : model.k_fe]
    return Estimate(
        coefficients=white.basis @ result.fe_params,
        errors=standard_errors(white.basis, np.linalg.inv(information)),
        log_likelihood=result.llf,
        auxiliary={"sigma": np.sqrt(result.scale)},
        variance_parameters=model.k_re2 + model.k_vc,
    ).rescaled(start, unit, len(ones))


def _best_fit(model: MixedLM) -> Any:
    """BFGS is quick, but fails near a singular covariance, where no one optimiser is always the best."""
    found = []
    for methods in (["bfgs"], ["bfgs", "powell"], ["powell"]):
        with contextlib.suppress(np.linalg.LinAlgError):
            result = model.fit(reml=False, method=methods)
            if result.converged and np.isfinite(result.llf):
                if methods == ["bfgs"]:
                    return result
                found.append(result)
    if not found:
        raise NoMleError(NO_CONVERGENCE)
    return max(found, key=lambda result: result.llf)


def _refuse_size(is_too_large: bool) -> None:
    if is_too_large:
        raise ModelError(
            "This model has too many groups or rows for statsmodels' MixedLM to fit in reasonable time, so "
            "there is no MLE to compare with. Use prior_sensitivity() to see what the priors do."
        )


def _is_nested(inner: Ints, outer: Ints) -> bool:
    """Whether each inner level lies within one outer level."""
    parents = np.zeros(inner.max() + 1, dtype=outer.dtype)
    parents[inner] = outer
    return bool((parents[inner] == outer).all())


def _independent_blocks(terms: tuple[GroupArrays, ...]) -> Ints:
    """The levels of the factor that contains all the others; or, if they are crossed, one block."""
    for outer in terms:
        if all(_is_nested(term.codes, outer.codes) for term in terms):
            return np.unique(outer.codes, return_inverse=True)[1]
    return np.zeros_like(terms[0].codes)


def _components(terms: list[GroupArrays], members: list[Ints]) -> VCSpec:
    def columns(term: GroupArrays) -> list[Floats]:
        values = Whitened(term.design, np.ones(len(term.codes))).columns
        return [values[own] * (term.codes[own, None] == np.unique(term.codes[own])) for own in members]

    matrices = [columns(term) for term in terms]
    names = [[list(map(str, range(block.shape[1]))) for block in own] for own in matrices]
    return VCSpec(list(map(str, range(len(terms)))), names, matrices)
