"""Phrases that many errors and notes share."""

import difflib
from collections.abc import Iterable, Sequence
from typing import Any

_SHOWN_LABELS = 12


def listed(labels: Sequence[Any]) -> str:
    """The first few labels, and how many more there are."""
    hidden = len(labels) - _SHOWN_LABELS
    return ", ".join(map(repr, labels[:_SHOWN_LABELS])) + (f" and {hidden:,} more" if hidden > 0 else "")


def guess(name: str, known: Iterable[str]) -> str:
    """A question that names what was probably meant, with a space before it; or nothing."""
    return "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(name, list(known), 1))
