"""Seeds for Stan and NumPy."""

import hashlib
import secrets

import numpy as np

from pystanmodels.arguments import check_seed


def choose_seed(seed: int | None) -> int:
    """The user's seed, checked; or a new one, which the result records."""
    if seed is None:
        return secrets.randbits(31)
    check_seed("seed", seed)
    return int(seed)


def named_generator(seed: int, name: str) -> np.random.Generator:
    """Random numbers that depend on a name, such as a new group's, and not on what else is drawn."""
    return np.random.default_rng([seed, int.from_bytes(hashlib.sha256(name.encode()).digest())])
