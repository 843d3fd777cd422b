"""A fit as the DataTree that ArviZ takes."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from pystanmodels.analysis.prediction import log_likelihood
from pystanmodels.analysis.replicates import Replicator
from pystanmodels.contracts import Cases, Model
from pystanmodels.errors import ModelError
from pystanmodels.posterior import Posterior

MAX_POINTWISE_CELLS = 10**7
_SAMPLE = ("chain", "draw")


def tree_name(label: str) -> str:
    """A label as a name in a DataTree, where "/" would be a path: a division slash takes its place."""
    return label.replace("/", "\N{DIVISION SLASH}")


def as_datatree(model: Model, posterior: Posterior, *, pointwise: bool = True) -> xr.DataTree:
    """The groups `posterior` (or `prior`), `sample_stats`, `log_prior`, `observed_data` and `constant_data`.

    With `pointwise`, and up to MAX_POINTWISE_CELLS observations x draws, it has `log_likelihood` and
    `posterior_predictive` (or `prior_predictive`) too. ArviZ knows no frequency weights, so in such a tree
    a row of weight 3 is three rows. In any other, rows are as given and `constant_data` has the weights.
    """
    is_prior = posterior.is_prior
    sample = {name: np.arange(size) for name, size in zip(_SAMPLE, posterior.values.shape, strict=False)}
    groups = {"prior" if is_prior else "posterior": _parameters(posterior).assign_coords(sample)}
    if posterior.stats:
        groups["sample_stats"] = xr.Dataset(
            {k: (_SAMPLE, v.copy()) for k, v in posterior.stats.items()}, sample
        )
    # A user's own Stan program may have no separate prior, and no replicates.
    with contextlib.suppress(ModelError):
        if not is_prior:
            log_prior = model.log_prior(posterior).reshape(posterior.values.shape[:2])
            groups["log_prior"] = xr.Dataset({"log_prior": (_SAMPLE, log_prior)}, sample)
    with contextlib.suppress(ModelError):
        cases = model.cases(posterior, response=True)
        groups |= _data(model, cases)
        if pointwise and cases.weights.sum() * cases.draws <= MAX_POINTWISE_CELLS:
            groups |= _pointwise(Replicator.of(model, posterior), sample)
    tree = xr.DataTree.from_dict(groups)
    for node in tree.children.values():
        node.attrs["inference_library"] = "pystanmodels"
        if "draw" in node.dims:
            node.attrs["sample_dims"] = list(_SAMPLE)
    return tree


def _parameters(posterior: Posterior) -> xr.Dataset:
    arrays = {
        tree_name(variable.name): ((*_SAMPLE, *map(tree_name, variable.coords)), posterior.array(variable))
        for variable in posterior.variables
    }
    coords = {tree_name(k): list(v) for variable in posterior.variables for k, v in variable.coords.items()}
    # A copy, so that work on the tree cannot alter the fit.
    return xr.Dataset(arrays, coords).copy(deep=True)


def _data(model: Model, cases: Cases) -> dict[str, xr.Dataset]:
    row = _row_dimension(model)
    constants = {"trials": cases.trials, "weights": None if (cases.weights == 1).all() else cases.weights}
    groups = {"observed_data": {_response_name(model): cases.observed}, "constant_data": constants}
    return {
        group: xr.Dataset(found, {row: np.arange(len(cases.index))})
        for group, arrays in groups.items()
        if (found := {name: (row, _typed(model, own)) for name, own in arrays.items() if own is not None})
    }


def _pointwise(replicator: Replicator, sample: Mapping[str, Any]) -> dict[str, xr.Dataset]:
    model, posterior, cases = replicator.model, replicator.posterior, replicator.cases
    row, shape = _row_dimension(model), (*posterior.values.shape[:2], len(cases.index))

    def group(values: Any) -> xr.Dataset:
        arrays = {_response_name(model): ((*_SAMPLE, row), values.reshape(shape))}
        return xr.Dataset(arrays, {**sample, row: np.arange(shape[-1])})

    groups = _data(model, cases)
    if replicator.repeated is not None:
        constants = groups.get("constant_data", xr.Dataset(coords={row: np.arange(shape[-1])}))
        groups["constant_data"] = constants.assign(data_row=(row, replicator.positions))
    is_prior = posterior.is_prior
    with contextlib.suppress(ModelError):
        replicates = _typed(model, replicator.all(posterior.fixed_seed))
        groups["prior_predictive" if is_prior else "posterior_predictive"] = group(replicates)
    with contextlib.suppress(ModelError):
        if not is_prior and cases.observed is not None:
            groups["log_likelihood"] = group(log_likelihood(cases))
    return groups


def _typed(model: Model, values: Any) -> Any:
    """ArviZ tells discrete data from continuous by its type."""
    is_whole = model.response.kind != "continuous" and np.abs(values).max() < 2**53
    return values.astype(np.int64 if is_whole else float)


def _response_name(model: Model) -> str:
    name = tree_name(model.response.name)
    return name + "_" * (name in _SAMPLE)


def _row_dimension(model: Model) -> str:
    return "row" + "_" * (model.response.name == "row")
