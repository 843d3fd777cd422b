"""Expand the operators of a formula into terms, offsets and group terms."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from pystanmodels.errors import FormulaError
from pystanmodels.formula.expressions import Expression, column_expression, function_of, parse_expression
from pystanmodels.formula.functions import FACTORS
from pystanmodels.formula.limits import MAX_COLUMNS
from pystanmodels.formula.tokens import Token, spelled, tokenize, unquote

type Term = tuple[Expression, ...]  # the product of its expressions; () is the intercept
type _Terms = dict[frozenset[Expression], Term]  # a:b and b:a are one term


@dataclass(frozen=True, kw_only=True)
class Grouping:
    """`(terms | variables)`."""

    terms: tuple[Term, ...]
    variables: tuple[str, ...]
    correlated: bool


@dataclass(frozen=True, kw_only=True)
class Side:
    """The right-hand side of a formula."""

    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...]
    groupings: tuple[Grouping, ...]
    removed: tuple[str, ...]  # columns named after a minus sign

    def expressions(self, *, groups: bool = True) -> list[Expression]:
        """What the terms are made of, each once."""
        slopes = (grouping.terms for grouping in self.groupings if groups)
        return list(dict.fromkeys(chain.from_iterable(chain(self.terms, *slopes))))

    def variables(self, *, groups: bool = True) -> list[str]:
        """The table's columns that are used, perhaps with repeats."""
        users: list[Expression | Grouping] = [*self.expressions(groups=groups), *self.offsets]
        users += self.groupings if groups else ()
        return [name for user in users for name in user.variables]


@dataclass(frozen=True, kw_only=True)
class Parsed:
    """A model's formulas."""

    response: Expression
    sides: tuple[Side, ...]  # the main formula, then zi
    uses_dot: bool


def parse(formula: str, zi: str | None, dot: Sequence[str] | None) -> Parsed:
    """Parse a model's formulas. `dot` lists the columns that `.` stands for, once they are known."""
    left, right = _split(formula)
    if not left:
        raise FormulaError(f'{formula!r} has no response. Write it as "y ~ x".')
    rights = [right]
    if zi is not None:
        zi_left, zi_right = _split(zi)
        if zi_left:
            raise FormulaError(f'zi={zi!r} must have nothing before the "~". Write it as "~ x".')
        rights.append(zi_right)
    response = _response(left)
    sides = tuple(_Parser(tokens, dot).side() for tokens in rights)
    if any(response in side.expressions() for side in sides):
        raise FormulaError(f"The response {response.label!r} is also a predictor. Remove it from the right.")
    return Parsed(response=response, sides=sides, uses_dot=any(token.text == "." for token in chain(*rights)))


def _response(tokens: list[Token]) -> Expression:
    """Other libraries give + and | on the left a meaning that arithmetic would silently replace."""
    response = parse_expression(tokens)
    operators = {token.text for token in tokens if not token.depth}
    if len(response.variables) > 1 and operators & {"+", "|"}:
        raise FormulaError(
            f"The response {spelled(tokens)!r} is ambiguous. For successes and failures, write "
            f'"successes ~ x" with trials="n", their sum. To compute it, write I({spelled(tokens)}).'
        )
    return response


def _split(formula: str) -> tuple[list[Token], list[Token]]:
    tokens = tokenize(formula)
    tildes = [position for position, token in enumerate(tokens) if token.text == "~" and not token.depth]
    if len(tildes) > 1:
        raise FormulaError(f'{formula!r} has more than one "~".')
    return (tokens[: tildes[0]], tokens[tildes[0] + 1 :]) if tildes else ([], tokens)


@dataclass
class _Sum:
    """Part of a right-hand side."""

    terms: _Terms = field(default_factory=dict)
    intercept: bool | None = None
    offsets: list[Expression] = field(default_factory=list)
    groupings: list[Grouping] = field(default_factory=list)

    def ordered(self) -> tuple[Term, ...]:
        """The intercept unless it was removed, then main effects, then interactions by degree."""
        return (*([] if self.intercept is False else [()]), *sorted(self.terms.values(), key=len))


class _Parser:
    """Recursive descent. From the loosest: `+ -`, `* /`, `: %in%`, `^`."""

    def __init__(self, tokens: list[Token], dot: Sequence[str] | None) -> None:
        self.tokens, self.dot = tokens, dot
        self.position = 0
        self.removed: list[str] = []

    def side(self) -> Side:
        whole = self._sum()
        if self._next in ("|", "||"):
            raise self._error("A group term needs its brackets: (1 | g).")
        if self._next:
            raise self._unexpected()
        return Side(
            terms=whole.ordered(),
            offsets=tuple(dict.fromkeys(whole.offsets)),
            groupings=tuple(whole.groupings),
            removed=tuple(self.removed),
        )

    def _sum(self) -> _Sum:
        total = _Sum()
        sign = self._accept("+", "-") or "+"
        while sign:
            if sign == "+":
                self._add(total, self._product())
            else:
                self._subtract(total, self._product())
            sign = self._accept("+", "-")
            if sign == "+":
                sign = self._accept("+", "-") or sign
        return total

    def _add(self, total: _Sum, part: _Sum) -> None:
        _collect(part.terms.values(), into=total.terms)
        total.offsets += part.offsets
        total.groupings += part.groupings
        if part.intercept is not None:
            total.intercept = part.intercept

    def _subtract(self, total: _Sum, part: _Sum) -> None:
        if part.offsets or part.groupings:
            raise self._error("An offset or a group term cannot be removed. To subtract x, write offset(-x).")
        if part.intercept is not None:
            total.intercept = not part.intercept
        found = [key for key in part.terms if total.terms.pop(key, None)]
        self.removed += [name for key in part.terms for factor in key for name in factor.variables]
        if part.terms and not found and all(token.text != "." for token in self.tokens):
            raise self._error(
                'A "-" removes a term, and this one is not in the formula. For a difference write I(a - b); '
                "put a name with a hyphen in backticks."
            )

    def _product(self) -> _Sum:
        result = self._interaction()
        while operator := self._accept("*", "/"):
            left, right = self._plain(result), self._plain(self._interaction())
            if operator == "*":
                result = _Sum(_collect(chain(left, right, _cross(left, right))))
            else:
                result = _Sum(_collect(chain(left, _cross([tuple(chain(*left))], right))))
        return result

    def _interaction(self) -> _Sum:
        result = self._power()
        while self._accept(":", "%in%"):
            result = _Sum(_collect(_cross(self._plain(result), self._plain(self._power()))))
        return result

    def _power(self) -> _Sum:
        result = self._atom()
        if not self._accept("^", "**"):
            return result
        terms, exponent = self._plain(result), self._take().text
        if not exponent.isdecimal() or float(exponent) < 1 or (len(terms) == 1 and self.dot is not None):
            raise self._error(
                "Outside a function, ^ expands interactions: (a + b)^2. For a power write I(x^2)."
            )
        newest = terms
        for _ in range(int(min(float(exponent), len(terms))) - 1):
            known = len(result.terms)
            newest = list(_collect(_cross(newest, terms), into=result.terms).values())[known:]
        return result

    def _atom(self) -> _Sum:
        start, token = self.position, self._take()
        if token.text == "(":
            return self._bracket()
        if token.text in ("0", "1"):
            return _Sum(intercept=token.text == "1")
        if token.text == ".":
            return _Sum(_collect((column_expression(name),) for name in self.dot or ()))
        if token.kind not in ("name", "quoted"):
            self.position = start
            raise self._unexpected()
        if self._accept("("):
            while self._take().depth > token.depth:
                pass
            if token.text == "offset":
                return _Sum(offsets=[parse_expression(self.tokens[start + 2 : self.position - 1])])
        return _Sum(_collect([(parse_expression(self.tokens[start : self.position]),)]))

    def _bracket(self) -> _Sum:
        inside = self._sum()
        if bar := self._accept("|", "||"):
            if inside.offsets or inside.groupings:
                raise self._error("A group term cannot hold an offset or another group term.")
            groupings = [
                Grouping(terms=inside.ordered(), variables=self._group_columns(term), correlated=bar == "|")
                for term in self._plain(self._sum())
            ]
            if not groupings:
                raise self._error("Name the grouping column after the bar: (1 | g).")
            inside = _Sum(groupings=groupings)
        if not self._accept(")"):
            raise self._unexpected()
        return inside

    def _group_columns(self, term: Term) -> tuple[str, ...]:
        names = []
        for expression in term:
            match expression.tree:
                case ast.Name(name):
                    names.append(unquote(name))
                case ast.Call(args=[ast.Name(name)], keywords=[]) as call if function_of(call) in FACTORS:
                    names.append(unquote(name))
                case _:
                    raise self._error(f"Groups are columns: add {expression.text} to the table as one.")
        return tuple(names)

    def _plain(self, part: _Sum) -> list[Term]:
        if part.offsets or part.groupings or part.intercept is not None:
            raise self._error(
                "0, 1, offsets and group terms can only be added with +. For arithmetic write I(1 / x)."
            )
        return list(part.terms.values())

    @property
    def _next(self) -> str:
        return self.tokens[self.position].text if self.position < len(self.tokens) else ""

    def _accept(self, *texts: str) -> str:
        return self._take().text if self._next in texts else ""

    def _take(self) -> Token:
        if not self._next:
            raise self._error("It ends where a term should come. For an intercept alone write y ~ 1.")
        self.position += 1
        return self.tokens[self.position - 1]

    def _unexpected(self) -> FormulaError:
        return self._error(
            f"{self._next!r} is unexpected. Join terms with +, put arithmetic and comparisons inside I(), "
            "and put a name with spaces or signs in backticks: `my column`."
        )

    def _error(self, advice: str) -> FormulaError:
        nearby = spelled(self.tokens[max(0, self.position - 12) : self.position + 4])
        return FormulaError(f"Cannot read the formula at {nearby!r}. {advice}")


def _cross(left: Sequence[Term], right: Sequence[Term]) -> Iterator[Term]:
    return (tuple(dict.fromkeys(first + second)) for first in left for second in right)


def _collect(terms: Iterable[Term], into: _Terms | None = None) -> _Terms:
    """Gather distinct terms, and stop as soon as there are too many."""
    collected = {} if into is None else into
    for term in terms:
        collected.setdefault(frozenset(term), term)
        if len(collected) > MAX_COLUMNS:
            raise FormulaError(
                f"The formula expands to more than the limit of {MAX_COLUMNS:,} terms. "
                "Use fewer columns or interactions."
            )
    return collected
