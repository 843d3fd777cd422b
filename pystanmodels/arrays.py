"""Names for the array types in signatures."""

from typing import Any

from numpy.typing import NDArray

type Floats = NDArray[Any]
type Ints = NDArray[Any]
type Bools = NDArray[Any]
