"""One variable of a formula, such as `x` or `log(x + 1)`, as a checked syntax tree.

Python's parser reads the text, but Python never runs it: `evaluation` interprets the few kinds of
node that are let through here.
"""

import ast
import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field

from pystanmodels.errors import FormulaError
from pystanmodels.formula.functions import ADVICE, CONTRAST_MAKERS, FACTORS, KNOWN
from pystanmodels.formula.limits import MAX_EXPRESSION_DEPTH
from pystanmodels.formula.tokens import Token, quote, spelled, unquote

# `&` and `|` become `and` and `or` so that they bind as in R, after comparisons.
_PYTHON_SPELLING = {
    **{"^": "**", "%%": "%", "%/%": "//", "%in%": "in", "TRUE": "True", "FALSE": "False"},
    **{"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not", "np.pi": "3.141592653589793"},
    **{word: word for word in ("and", "or", "not", "in", "True", "False")},
}
_ALLOWED_NODES = (
    *(ast.Name, ast.Load, ast.Constant, ast.List, ast.Tuple, ast.Call, ast.keyword),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.UnaryOp, ast.UAdd, ast.USub, ast.Not, ast.BoolOp, ast.And, ast.Or),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)
_MODULES = ("np", "numpy", "math", "pd")


@dataclass(frozen=True)
class Expression:
    """A variable of a formula. Two are equal when they are spelled the same, spacing aside."""

    text: str
    tree: ast.expr = field(compare=False)
    variables: tuple[str, ...] = field(compare=False)

    @property
    def column(self) -> str | None:
        """The table's column, if the expression is nothing more."""
        return self.variables[0] if isinstance(self.tree, ast.Name) else None

    @property
    def label(self) -> str:
        return self.column or self.text


def column_expression(name: str) -> Expression:
    return Expression(quote(name), ast.Name(quote(name)), (name,))


def parse_expression(tokens: Sequence[Token]) -> Expression:
    """Parse tokens, and refuse anything but columns, constants, arithmetic and the known functions."""
    if len(tokens) == 1 and tokens[0].kind in ("name", "quoted"):
        return column_expression(unquote(tokens[0].text))
    source = spelled(tokens)
    _refuse_unclear_order(tokens, source)
    names: dict[str, str] = {}
    try:
        tree = ast.parse(" ".join(_as_python(token, names) for token in tokens), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise FormulaError(
            f"Cannot read {source!r}. Put a name with spaces or signs in backticks: `my column`."
        ) from error
    _check_depth(tree, source)
    reader = _Reader(names, source)
    tree = reader.visit(tree)
    if not reader.variables:
        raise FormulaError(f"{source!r} uses no column of the table.")
    return Expression(ast.unparse(tree), tree, tuple(reader.variables))


def function_of(call: ast.Call) -> str:
    """The name that a call has in the tables of `functions`."""
    assert isinstance(call.func, ast.Name)
    module, _, rest = call.func.id.partition(".")
    if module not in _MODULES or not rest:
        return call.func.id
    return f"np.{rest}" if f"np.{rest}" in KNOWN else rest


def _as_python(token: Token, names: dict[str, str]) -> str:
    """Names get stand-ins, as Python cannot read `Sepal.Length` or `yield`, and would respell `µ`."""
    if token.text in _PYTHON_SPELLING:
        return _PYTHON_SPELLING[token.text]
    if token.kind not in ("name", "quoted"):
        return "?" if token.text == "#" else token.text
    stand_in = f"v{len(names)}"
    is_method = token.text.startswith(".") and token.text[1:] in KNOWN
    names[stand_in] = token.text[1:] if is_method else unquote(token.text)
    return f".{stand_in}" if is_method else stand_in


def _refuse_unclear_order(tokens: Sequence[Token], source: str) -> None:
    """R reads a * b %% c as a * (b %% c), and Python would read it as (a * b) %% c."""
    latest: dict[int, str] = {}  # the last operator at each depth
    for token in tokens:
        if token.text in ("%%", "%/%", "%in%") and latest.get(token.depth) in ("*", "/"):
            raise FormulaError(f"Add brackets to {source!r}, to show what {token.text} applies to.")
        if token.text in ("(", "["):
            latest.pop(token.depth + 1, None)
        elif token.kind == "operator" and token.text not in (")", "]", "^", "**"):
            latest[token.depth] = token.text


def _check_depth(tree: ast.AST, source: str) -> None:
    layer = [tree]
    for _ in range(MAX_EXPRESSION_DEPTH):
        if not (layer := [child for node in layer for child in ast.iter_child_nodes(node)]):
            return
    raise FormulaError(
        f"{source[:40]}... chains more than the limit of {MAX_EXPRESSION_DEPTH} operations. "
        "Compute it as a column of the table."
    )


class _Reader(ast.NodeTransformer):
    """Puts the real names back, turns methods into functions, and applies the allow-list."""

    def __init__(self, names: dict[str, str], source: str) -> None:
        self.names, self.source = names, source
        self.variables: dict[str, None] = {}

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _ALLOWED_NODES):
            raise self._refusal()
        return super().generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, int | float | str):
            raise self._refusal()
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._column(self.names[node.id])

    def visit_keyword(self, node: ast.keyword) -> ast.AST:
        if node.arg is None:
            raise self._refusal()
        if (letter := self._name_of(node.value)) in ("T", "F"):
            return ast.keyword(self.names[node.arg], ast.Constant(letter == "T"))
        if self.names[node.arg] == "contrast" and letter in CONTRAST_MAKERS:
            return ast.keyword("contrast", ast.Constant(_ContrastName(letter)))
        return ast.keyword(self.names[node.arg], self.visit(node.value))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name, arguments = self._callee(node.func)
        match name, node.args, node.keywords:
            case "Q", [ast.Constant(str(column))], []:
                return self._column(column)
        call = ast.Call(ast.Name(name), arguments, [])
        if (function := function_of(call)) not in KNOWN:
            raise FormulaError(
                f"{function}() in {self.source!r} is not a formula function. {_advice(function)}"
            )
        for position, argument in enumerate(node.args):
            if function in FACTORS and position and (contrast := self._name_of(argument)) in CONTRAST_MAKERS:
                call.args.append(ast.Constant(_ContrastName(contrast)))
            else:
                call.args.append(self.visit(argument))
        call.keywords = [self.visit(keyword) for keyword in node.keywords]
        return call

    def _callee(self, node: ast.expr) -> tuple[str, list[ast.expr]]:
        """The function's name and, for a method, the value that it is called on."""
        if isinstance(node, ast.Attribute):
            return self.names[node.attr], [self.visit(node.value)]
        if not (name := self._name_of(node)):
            raise self._refusal()
        owner, _, method = name.rpartition(".")
        if not owner or owner in _MODULES or name in KNOWN or name in ADVICE:
            return name, []
        return (method, [self._column(owner)]) if method in KNOWN or method in ADVICE else (name, [])

    def _name_of(self, node: ast.expr) -> str:
        return self.names[node.id] if isinstance(node, ast.Name) else ""

    def _column(self, name: str) -> ast.Name:
        self.variables[name] = None
        return ast.Name(quote(name))

    def _refusal(self) -> FormulaError:
        return FormulaError(
            f"{self.source!r} may hold only columns, constants, arithmetic, comparisons and formula "
            "functions. Compute anything else as a column of the table."
        )


class _ContrastName(str):
    """The `Sum` of `C(f, Sum)`: text that is spelled with no quotes."""

    def __repr__(self) -> str:
        return str(self)


def _advice(function: str) -> str:
    if function in ADVICE:
        return ADVICE[function]
    if near := difflib.get_close_matches(function, KNOWN, n=1, cutoff=0.7):
        return f"Did you mean {near[0]}()?"
    return "Compute it as a column of the table first."
