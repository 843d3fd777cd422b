"""Split a formula into names, numbers, quoted text and operators."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pystanmodels.errors import FormulaError
from pystanmodels.formula.limits import MAX_FORMULA_LENGTH, MAX_NESTING

# Any non-ASCII character but a space may be in a name: \w alone leaves out the vowel signs of many scripts.
_LETTER = r"[^\x00-\x7f\s]"
NAME = re.compile(rf"\.?(?:[A-Za-z_]|{_LETTER})(?:[\w.]|{_LETTER})*")
_TOKEN = re.compile(
    rf"""(?P<package>\b(?:splines|stats|base)::)
    |(?P<name>{NAME.pattern})
    |(?P<quoted>`[^`]+`)
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<operator>%in%|%/%|%%|\*\*|//|\|\||&&|[<>=!]=|\S)""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    spaced: bool  # whether a space comes before it
    depth: int  # brackets around it; a bracket itself counts as outside


def tokenize(formula: str) -> list[Token]:
    """The tokens of a formula whose brackets balance and whose size is within the limits."""
    if not isinstance(formula, str):
        raise FormulaError(f'A formula is text such as "y ~ x", not a {type(formula).__name__}.')
    if len(formula) > MAX_FORMULA_LENGTH:
        raise FormulaError(
            f"The formula has {len(formula):,} characters, above the limit of {MAX_FORMULA_LENGTH:,}. "
            'Write "y ~ ." to use every column.'
        )
    tokens, depth = [], 0
    for match in _TOKEN.finditer(formula):
        if match.lastgroup == "package":  # R's splines::ns(x) is our ns(x)
            continue
        text = match.group()
        depth -= text in (")", "]")
        if depth < 0:
            break
        tokens.append(Token(str(match.lastgroup), text, formula[match.start() - 1].isspace(), depth))
        depth += text in ("(", "[")
        if depth > MAX_NESTING:
            raise FormulaError(f"The formula nests brackets deeper than the limit of {MAX_NESTING}.")
    if depth:
        raise FormulaError(f"The brackets in {formula!r} do not balance.")
    return tokens


def quote(name: str) -> str:
    """A column's name as it is written in a formula."""
    return name if NAME.fullmatch(name) else f"`{name}`"


def unquote(text: str) -> str:
    return text[1:-1] if text.startswith("`") else text


def spelled(tokens: Sequence[Token]) -> str:
    """Tokens as the user wrote them."""
    return "".join(" " * token.spaced + token.text for token in tokens).strip()
