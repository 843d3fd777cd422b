"""Models of the same observations, ranked by how well they predict new ones."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from pystanmodels.analysis.elpd import Elpd
from pystanmodels.analysis.folds import Fold
from pystanmodels.arrays import Floats
from pystanmodels.errors import ModelError

_MIXED_METHODS = "kfold() fits fewer rows than loo(), so it scores a little lower. Use one for all."


def compare(fits: Mapping[Any, Any]) -> pd.DataFrame:
    """Rank models by their expected log predictive density, the best first.

    Parameters
    ----------
    fits
        By name: a `Fit`, whose `loo()` is used, or the result of its `loo()` or `kfold()`. All must have the
        same rows, response values and weights.

    Returns
    -------
    DataFrame
        `elpd` and its `se`; `elpd_diff` from the best and its `se_diff`, from the paired rows; `p`, the
        effective number of parameters; `weight`, the model's share in the mixture that predicts best
        (stacking); and `ok`, which is False if the estimate cannot be trusted. `attrs["notes"]` says why.

    Examples
    --------
    >>> import pystanmodels as psm
    >>> wine = psm.datasets.wine()
    >>> fits = {x: psm.fit(f"good ~ {x}", wine, family="bernoulli", seed=1) for x in ("pH", "alcohol")}
    >>> list(psm.compare(fits).index)
    ['alcohol', 'pH']
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise ModelError('compare() needs two or more fits by name, such as {"small": fit1, "large": fit2}.')
    results = {name: _as_elpd(name, fit) for name, fit in fits.items()}
    for first, second in itertools.combinations(results, 2):
        if reason := _mismatch(results[first], results[second]):
            raise ModelError(f"{first!r} and {second!r} cannot be compared: {reason}")
    results = dict(sorted(results.items(), key=lambda item: -np.nan_to_num(item[1].elpd, nan=-np.inf)))
    pointwise = np.array([result.pointwise["elpd"] for result in results.values()])
    best = next(iter(results.values()))
    weights = best.pointwise["weight"].to_numpy()
    shares = _stacking(pointwise[:, weights > 0], weights[weights > 0])
    table = pd.DataFrame(
        [
            (result.elpd, result.se, *result.total(own - pointwise[0]), result.p, share, result.ok)
            for result, own, share in zip(results.values(), pointwise, shares, strict=True)
        ],
        index=list(results),
        columns=["elpd", "se", "elpd_diff", "se_diff", "p", "weight", "ok"],
    )
    if best.groups is not None:  # p is then mostly the worth of knowing the group
        table["p"] = np.nan
    notes = [f"{name}: {note}" for name, result in results.items() for note in _doubts(result)]
    is_mixed = len({bool(result.folds) for result in results.values()}) > 1
    table.attrs["notes"] = (*notes, *[_MIXED_METHODS] * is_mixed)
    return table


def _as_elpd(name: Any, fit: Any) -> Elpd:
    if isinstance(fit, Elpd):
        return fit
    if not callable(getattr(fit, "loo", None)):
        raise ModelError(
            f"{name!r} is a {type(fit).__name__}. Pass a Fit, or the result of loo() or kfold()."
        )
    return fit.loo()


def _doubts(result: Elpd) -> list[str]:
    count = len(result.unreliable)
    high_k = f"Pareto k is too high in {count:,} of the rows, so elpd is probably too high. Use kfold()."
    return [*result.problems, *([high_k] if count else [])]


def _mismatch(first: Elpd, second: Elpd) -> str | None:
    if not first.pointwise.index.equals(second.pointwise.index):
        return (
            f"their rows differ in number ({len(first.pointwise):,} and {len(second.pointwise):,}), labels "
            "or order. Fit both to one table, with the incomplete rows dropped beforehand."
        )
    if (first.response.kind == "continuous") != (second.response.kind == "continuous"):
        return (
            "one gives densities and the other probabilities, which are not on one scale. Use continuous "
            "families for both, or discrete ones for both."
        )
    if not (
        np.array_equal(first.observed, second.observed) or np.array_equal(_values(first), _values(second))
    ):
        return (
            f"the values of their responses, {first.response.name} and {second.response.name}, differ. Model "
            'the same response in both: for log(y), fit y with family="lognormal".'
        )
    if not np.array_equal(first.pointwise["weight"], second.pointwise["weight"]):
        return "their rows have different weights. Give both the same."
    if not np.array_equal(_partition(first), _partition(second)):
        return (
            "they leave out different groups, and predicting a new group is another task than predicting a "
            "new row. Call kfold() with the same `group` on both."
        )
    same_folds = len(first.folds) == len(second.folds) and all(map(Fold.equals, first.folds, second.folds))
    if first.folds and second.folds and not same_folds:
        return (
            "their folds differ, and the luck of the folds can outweigh the models. Call kfold() with the "
            "same arguments on both."
        )
    return None


def _values(result: Elpd) -> Floats:
    """Categories that are numbers count as those numbers, so that ordered ones compare with counts."""
    numbers = result.response.numbers
    return numbers[result.observed.astype(int)] if len(numbers) else result.observed


def _partition(result: Elpd) -> Floats:
    return np.arange(len(result.observed)) if result.groups is None else pd.factorize(result.groups)[0]


def _stacking(pointwise: Floats, weights: Floats) -> Floats:
    """The mixture with the highest elpd (Yao, Vehtari, Simpson and Gelman, 2018), from (models, rows)."""
    pointwise = np.nan_to_num(pointwise, nan=-np.inf).clip(-1e300)
    densities, shares = np.exp(pointwise - pointwise.max(axis=0)), weights / weights.sum()

    # The penalty's minimum is where the mixture sums to 1, so bounds are the only constraint.
    def loss(mixture: Floats) -> tuple[float, Floats]:
        mixed = mixture @ densities
        return mixture.sum() - shares @ np.log(mixed), 1 - densities @ (shares / mixed)

    count = len(densities)
    best = minimize(loss, np.full(count, 1 / count), jac=True, bounds=[(1e-12, None)] * count, tol=1e-12).x
    return (best / best.sum()).round(6)
