"""Checks of the numbers that users pass to many functions."""

from numbers import Integral, Real
from typing import Any

from pystanmodels.errors import ModelError

_LARGEST_INT = 2**31 - 1  # in Stan


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def check_whole(name: str, value: Any, lowest: int = 1, highest: int | None = None, *, of: str = "") -> None:
    """`of` says what sets the highest, such as "the number of groups"."""
    top = _LARGEST_INT if highest is None else highest
    if not (is_number(value) and isinstance(value, Integral) and lowest <= int(value) <= top):
        end = "up" if highest is None else f"to {highest:,}" + f" ({of})" * bool(of)
        raise ModelError(f"{name} must be a whole number from {lowest} {end}, but is {value!r}.")


def check_seed(name: str, value: Any) -> None:
    check_whole(name, value, 0, 2**32 - 1)


def check_prob(prob: float) -> None:
    if not (is_number(prob) and 0 < prob < 1):
        raise ModelError(f"prob must be between 0 and 1, such as 0.95, but is {prob!r}.")
