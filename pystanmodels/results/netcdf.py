"""A DataTree as netCDF-4, written with h5py.

xarray's writers take time that grows with the square of the number of variables, and every coefficient
is one: 500 take six seconds. netCDF-4 is HDF5 with a dimension scale for each axis, which is quick to make.
"""

import io
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from xarray import DataTree

# How netCDF marks a dimension that has no labels.
_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable."


def as_netcdf(tree: "DataTree") -> memoryview:
    """The bytes of the file. HDF5 cannot recover from a failed write, so it is never given a disk."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", libver=("v108", "v108"), track_order=True) as file:
        _set_attributes(file, tree.attrs)
        for name, node in tree.children.items():
            _write_group(file.create_group(name, track_order=True), node.to_dataset())
    return buffer.getbuffer()


def read_array(group: h5py.Group, name: str) -> NDArray[Any]:
    """The numbers or booleans of a variable."""
    variable = group[_allowed(name)]
    return variable[()].astype(bool) if "dtype" in variable.attrs else variable[()]


def _write_group(group: h5py.Group, dataset: Any) -> None:
    _set_attributes(group, dataset.attrs)
    scales = {}
    for name, size in dataset.sizes.items():
        if name in dataset.coords:
            scales[name] = _write_array(group, name, dataset[name].values)
            scales[name].make_scale(_allowed(name))
        else:
            scales[name] = group.create_dataset(_allowed(name), (size,), "f4", track_order=True)
            scales[name].make_scale(f"{_BARE_DIMENSION}{size:10}")
    for name, variable in dataset.variables.items():
        if name not in scales:
            written = _write_array(group, name, variable.values)
            for axis, dimension in zip(written.dims, variable.dims, strict=True):
                axis.attach_scale(scales[dimension])


def _write_array(group: h5py.Group, name: str, values: NDArray[Any]) -> h5py.Dataset:
    is_boolean = values.dtype == bool
    if values.dtype.kind in "OUT":
        values = np.array([_allowed(text) for text in values.tolist()], dtype=h5py.string_dtype())
    data = values.astype(np.int8) if is_boolean else values
    written = group.create_dataset(_allowed(name), data=data, track_order=True)
    if is_boolean:
        written.attrs["dtype"] = "bool"  # xarray's convention, as netCDF has no booleans
    return written


def _set_attributes(target: h5py.Group, attributes: dict[Any, Any]) -> None:
    for name, value in attributes.items():
        target.attrs[name] = _allowed(value) if isinstance(value, str) else value


def _allowed(text: str) -> str:
    """HDF5 ends text at a NUL, and takes the name "." for the group itself."""
    return "\N{ONE DOT LEADER}" if text == "." else text.replace("\0", "\N{SYMBOL FOR NULL}")
