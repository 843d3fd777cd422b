"""Refuse text that would become a factor by accident: numbers, dates, identifiers and misspelled labels."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from pystanmodels.errors import DataError
from pystanmodels.formula.columns import FILE_ADVICE, refuse_dates, refuse_rows
from pystanmodels.formula.factors import Factor
from pystanmodels.formula.limits import MAX_IDENTIFIER_LEVELS
from pystanmodels.formula.tokens import quote

# Numbers as people write them, too: 1,5 and 1 200 and $3 and 40%.
_LIKE_A_NUMBER = re.compile(r"\s*[-+\u2212(]?[$€£¥]?\s?[-.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?[%€)]?\s*")
_WITH_A_UNIT = re.compile(r"-?\d[\d.,]*\s?([^\d\s.,]+\d?)")
_LIKE_A_DATE = re.compile(r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?(?:[/.]\d\d?[/.]|[ -]\w{3}[ -])\d{4})(?:[ T].*)?")
_PADDING = re.compile(r"[ T]00:00:00|'|(?<=\d)\.0+(?=$|:)|(?:^|(?<=:))0+(?=\d)")
_TOP_CLASS = re.compile(r"(\d\d?) ?(?:\+|or more)")  # the last of 0, 1, 2, 3+


def refuse_mistyped(factor: Factor, column: pd.Series) -> None:
    """Refuse text that is really numbers or dates, so that a stray cell cannot make a factor."""
    if all(map(_LIKE_A_DATE.fullmatch, factor.levels)):
        refuse_dates(column)
    if _are_measurements(factor.levels):
        advice = f"Its numbers carry a unit: remove it, {_explicit(column)}"
        refuse_rows(np.ones(len(column), dtype=bool), column, advice)
    if all(map(_LIKE_A_NUMBER.fullmatch, factor.levels)):
        unreadable = pd.to_numeric(pd.Series(factor.levels), errors="coerce").isna().to_numpy()[factor.codes]
        advice = f"Its numbers are stored as text: convert them{FILE_ADVICE}, {_explicit(column)}"
        refuse_rows(unreadable if unreadable.any() else ~unreadable, column, advice)
    refuse_strays(factor, column)


def refuse_strays(factor: Factor, column: pd.Series) -> None:
    """Refuse a few words among numbers."""
    numeric = np.array([_LIKE_A_NUMBER.fullmatch(level) is not None for level in factor.levels])
    words = [level for level, number in zip(factor.levels, numeric, strict=True) if not number]
    if not words or not numeric.any():
        return
    if len(words) == 1 and (top := _TOP_CLASS.fullmatch(words[0])) and numeric.sum() <= int(top[1]):
        return
    stray = ~numeric[factor.codes]
    if stray.mean() <= 0.5 or numeric.sum() > len(words):
        advice = f"Its other values are numbers: correct the cell or make it missing, {_explicit(column)}"
        refuse_rows(stray, column, advice)


def refuse_identifier(factor: Factor, name: str) -> None:
    """Refuse text with about a level for each row, which would give each row its own coefficient."""
    if len(factor.levels) > max(MAX_IDENTIFIER_LEVELS, 0.9 * len(factor.codes)):
        raise DataError(
            f"Column {name!r} has {len(factor.levels):,} values in {len(factor.codes):,} rows, so it "
            f'looks like an identifier. Leave it out ("y ~ . - {quote(name)}"), pool it with '
            f"(1 | {quote(name)}), or write C({quote(name)}) for a coefficient each."
        )


def refuse_respellings(factor: Factor, name: str) -> None:
    """Refuse labels such as "Male" and "male ", which would split one level in two."""

    def loosely(level: str) -> str:
        plain = _as_seen(level).removesuffix(".")
        # In short codes case has a meaning, as in the genotypes AA, Aa and aa.
        return plain.casefold() if len(plain) > 2 else plain

    _refuse_twins(factor, name, loosely, f"Spell them alike, or write C({quote(name)}) if they differ.")


def refuse_lookalike_groups(factor: Factor, name: str) -> None:
    """Refuse labels such as "Kern" and "kern ", which would split one group in two."""
    _refuse_twins(factor, name, _as_group, "Spell them alike, or number the groups if they differ.")


def refuse_respelled_groups(new: Sequence[str], known: Sequence[str], name: str) -> None:
    """Refuse a new group that is a fitted one as a file would spell it, such as " 3", "3.0" or "003"."""

    def loosely(level: str) -> str:
        return _PADDING.sub("", _as_group(level))

    spellings = {loosely(level): level for level in known} if new else {}
    for level in new:
        if (fitted := spellings.get(loosely(level))) is not None:
            raise DataError(
                f"{name!r} has the new group {level!r}, which looks like the fitted group {fitted!r}. Give "
                "the column the type and spelling that it had in the fit, or give the new group another name."
            )


def _as_seen(level: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", level).split())


def _as_group(level: str) -> str:
    """Case has no meaning in a name, but may have one in a short code or in an identifier such as "x7Q"."""
    plain = _as_seen(level)
    return plain if len(plain) <= 2 or any(map(str.isdigit, plain)) else plain.casefold()


def _refuse_twins(factor: Factor, name: str, key: Callable[[str], str], advice: str) -> None:
    spellings: dict[str, str] = {}
    for level in factor.levels:
        if (first := spellings.setdefault(key(level), level)) != level:
            raise DataError(
                f"Column {name!r} has both {first!r} and {level!r}, which look like one label. {advice}"
            )


def _are_measurements(levels: tuple[str, ...]) -> bool:
    """A few doses, "5 mg" and "10 mg", are a factor; many are not."""
    if len(levels) <= MAX_IDENTIFIER_LEVELS:
        return False
    units = {match[1] if match else None for match in map(_WITH_A_UNIT.fullmatch, levels)}
    return len(units) == 1 and None not in units


def _explicit(column: pd.Series) -> str:
    return f"or write C({quote(str(column.name))}) if it is a factor."
