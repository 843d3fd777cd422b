"""A fit as one netCDF file. docs/file-format.md describes the layout."""

import contextlib
import json
import platform
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

import pystanmodels
from pystanmodels.analysis.diagnostics import Diagnosis
from pystanmodels.contracts import Model
from pystanmodels.engine.toolchain import find_toolchain
from pystanmodels.errors import PyStanModelsError, StorageError, ToolchainError
from pystanmodels.files import write_atomically
from pystanmodels.posterior import Attempt, Posterior, Variable, side_by_side
from pystanmodels.results.netcdf import as_netcdf, read_array
from pystanmodels.tables.packing import pack, unpack

FORMAT = 1
MODEL_CLASSES = ("Regression", "CoinHierarchy", "StanProgram")
_FORMAT_ATTRIBUTE = "pystanmodels_format"
_TRIAL_ROWS = 1000  # enough to show that a table comes back, without a second copy of a large one
_OWN_GROUP = "pystanmodels"
_LIBRARIES = ("numpy", "pandas", "scipy", "formulaic", "pyarrow")
# What libraries raise when a file's contents are not what they expect.
MALFORMED = (OSError, RuntimeError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@dataclass(frozen=True, kw_only=True)
class Saved:
    """A file's contents: the name of the model's class, what its `restore` takes, and the draws."""

    model_class: str
    state: dict[str, Any]
    data: pd.DataFrame
    posterior: Posterior


def save(model: Model, posterior: Posterior, path: str | PathLike[str], checks: Diagnosis) -> Path:
    """Write the file in one step, so that a failure leaves any earlier file as it was."""
    import xarray as xr

    from pystanmodels.results.idata import as_datatree, tree_name

    names = Counter(tree_name(variable.name) for variable in posterior.variables)
    if (commonest := names.most_common(1)[0])[1] > 1:
        raise StorageError(f"Two parameters would be saved as {commonest[0]!r}. Rename one of their columns.")
    description, cells = _describe(model)
    description["posterior"] = {
        "variables": [{**vars(one), "stored_as": tree_name(one.name)} for one in posterior.variables],
        "stats": list(posterior.stats),
        "method": posterior.method,
        "seed": posterior.seed,
        "attempts": [asdict(attempt) for attempt in posterior.attempts],
    }
    own = {
        "description": ("description_byte", np.frombuffer(_as_json(description).encode(), np.uint8)),
        "table": ("table_byte", np.frombuffer(cells, np.uint8)),
    }
    checksum = _checksum(own["description"][1], own["table"][1], posterior)
    extra: dict[str, Any] = {}
    if posterior.unconstrained is not None:
        extra["unconstrained"] = (("chain", "draw", "coordinate"), posterior.unconstrained)
    tree = as_datatree(model, posterior, pointwise=False)
    figures = {name: ("parameter", values) for name, values in vars(checks.by_parameter).items()}
    verdict = {"ok": int(checks.ok), "verdict": str(checks)}
    tree["diagnostics"] = xr.DataTree(xr.Dataset(figures, {"parameter": posterior.labels}, verdict))
    tree[_OWN_GROUP] = xr.DataTree(xr.Dataset(own | extra, attrs={"crc32": checksum}))
    tree.attrs = {_FORMAT_ATTRIBUTE: FORMAT, "model": model.title, **versions()}
    return write_atomically(path, as_netcdf(tree))


def read(path: str | PathLike[str]) -> Saved:
    """What `save` wrote. Only numbers, JSON and Arrow cells are read, so nothing in the file is run."""
    try:
        stream = Path(path).expanduser().open("rb")
    except OSError as error:
        raise StorageError(f"Cannot read {path}: {error.strerror}.") from error
    with stream:
        if stream.read(4) != b"\x89HDF":
            raise _foreign(path)
        try:
            with h5py.File(stream) as file:
                _check_format(file.attrs, path)
                return _read_contents(file)
        except MALFORMED as error:
            raise damaged(path, error) from error


def damaged(path: str | PathLike[str], cause: Exception) -> StorageError:
    return StorageError(f"{path} is damaged or incomplete ({cause}). Copy it again, or save the fit anew.")


def _describe(model: Any) -> tuple[dict[str, Any], Any]:
    """The model as JSON values and its table as bytes, once they are shown to give a model back."""
    kind = type(model)
    if kind.__name__ not in MODEL_CLASSES or not kind.__module__.startswith("pystanmodels."):
        raise StorageError(f"A {kind.__name__} could not be restored. Use one of {', '.join(MODEL_CLASSES)}.")
    try:
        state, (layout, cells) = model.state(), pack(model.data)
        kind.restore(json.loads(_as_json(state)), unpack(*pack(model.data.head(_TRIAL_ROWS))))
    except (PyStanModelsError, *MALFORMED) as error:
        raise StorageError(f"The model could not be restored, so it was not saved: {error}") from error
    return {"model": {"class": kind.__name__, "state": state, "table": layout}}, cells


def _as_json(values: Any) -> str:
    # A sampler option may be one of NumPy's numbers.
    return json.dumps(values, default=np.generic.item)


def versions() -> dict[str, str]:
    """Of Python, Stan and the libraries that shape a result."""
    found = {
        "pystanmodels": pystanmodels.__version__,
        "python": platform.python_version(),
        **{name: version(name) for name in _LIBRARIES},
    }
    with contextlib.suppress(ToolchainError):  # saving needs no Stan
        if toolchain := find_toolchain():
            found["cmdstan"] = toolchain.version
    return {f"{name}_version": number for name, number in found.items()}


def _checksum(description: Any, cells: Any, posterior: Posterior) -> int:
    total = 0
    for part in (description, cells, posterior.values, posterior.unconstrained, *posterior.stats.values()):
        if part is not None:
            total = zlib.crc32(np.ascontiguousarray(part).reshape(-1).view(np.uint8), total)
    return total


def _foreign(path: str | PathLike[str]) -> StorageError:
    return StorageError(f"{path} is not a saved fit. Name a file written by Fit.save or by `fit --save`.")


def _check_format(attributes: Mapping[str, Any], path: str | PathLike[str]) -> None:
    if _FORMAT_ATTRIBUTE not in attributes:
        raise _foreign(path)
    if (found := np.asarray(attributes[_FORMAT_ATTRIBUTE]).item()) > FORMAT:
        raise StorageError(
            f"{path} has format {found}, from pystanmodels {attributes.get('pystanmodels_version')}. This "
            f"version reads formats up to {FORMAT}: upgrade pystanmodels."
        )


def _read_contents(file: h5py.File) -> Saved:
    own = file[_OWN_GROUP]
    text, cells = read_array(own, "description"), read_array(own, "table")
    description = json.loads(text.tobytes())
    model, posterior = description["model"], _read_posterior(file, description["posterior"])
    if _checksum(text, cells, posterior) != own.attrs["crc32"]:
        raise ValueError("its contents do not match their checksum")
    data = unpack(model["table"], cells)
    return Saved(model_class=model["class"], state=model["state"], data=data, posterior=posterior)


def _read_posterior(file: h5py.File, saved: dict[str, Any]) -> Posterior:
    draws, own = file["prior" if saved["method"] == "prior" else "posterior"], file[_OWN_GROUP]
    arrays = [read_array(draws, variable["stored_as"]) for variable in saved["variables"]]
    return Posterior(
        variables=tuple(
            Variable(
                one["name"], {name: tuple(labels) for name, labels in one["coords"].items()}, one["role"]
            )
            for one in saved["variables"]
        ),
        values=side_by_side(arrays),
        unconstrained=read_array(own, "unconstrained") if "unconstrained" in own else None,
        stats={name: read_array(file["sample_stats"], name) for name in saved["stats"]},
        method=saved["method"],
        seed=saved["seed"],
        attempts=tuple(
            Attempt(options=one["options"], seconds=one["seconds"], problems=tuple(one["problems"]))
            for one in saved["attempts"]
        ),
    )
