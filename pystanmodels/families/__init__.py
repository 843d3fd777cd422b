"""The families of response distributions, one record each."""

import re

from pystanmodels.errors import ModelError
from pystanmodels.families import binomial, continuous, counts, ordinal, zeros
from pystanmodels.families.distribution import Distribution
from pystanmodels.families.links import LINKS, Link
from pystanmodels.families.record import Family, Parameters
from pystanmodels.messages import guess

__all__ = ["FAMILIES", "LINKS", "Distribution", "Family", "Link", "Parameters", "find_family", "find_link"]

FAMILIES = {
    family.name: family
    for module in (continuous, binomial, counts, zeros, ordinal)
    for family in vars(module).values()
    if isinstance(family, Family)
}


def find_family(name: str) -> Family:
    if not isinstance(name, str) or name not in FAMILIES:
        spelled_out = re.sub(r"neg(?!ative)_?", "negative_", str(name).lower())
        raise ModelError(
            f"Unknown family {name!r}.{guess(spelled_out, FAMILIES)} The families are {', '.join(FAMILIES)}."
        )
    return FAMILIES[name]


def find_link(family: Family, name: str | None) -> Link:
    if name is not None and name not in family.links:
        raise ModelError(f"The {family.name} family has no link {name!r}. Use {' or '.join(family.links)}.")
    return LINKS[name or family.links[0]]
