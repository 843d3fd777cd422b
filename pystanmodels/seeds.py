"""Seeds for Stan and NumPy."""

import secrets

from pystanmodels.engine import check_options


def choose_seed(seed: int | None) -> int:
    """The user's seed, checked; or a new one, which the result records."""
    check_options({"seed": seed})
    return secrets.randbits(31) if seed is None else int(seed)
