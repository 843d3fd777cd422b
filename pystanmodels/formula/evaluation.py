"""Interpret checked expressions on the complete rows of a table."""

import ast
import inspect
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pystanmodels.arrays import Floats
from pystanmodels.errors import DataError, FormulaError
from pystanmodels.formula import accidents, columns
from pystanmodels.formula.expressions import Expression, function_of
from pystanmodels.formula.factors import Factor, as_factor, crossed, label_of
from pystanmodels.formula.functions import FACTORS, LEARNED, NUMERIC, PLAIN
from pystanmodels.formula.tokens import unquote
from pystanmodels.messages import listed

_OPERATORS: dict[type, np.ufunc] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.FloorDiv: np.floor_divide, ast.Mod: np.mod, ast.UAdd: np.positive, ast.USub: np.negative},
    **{ast.And: np.logical_and, ast.Or: np.logical_or},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
}


class _Operand(NamedTuple):
    value: Any
    node: ast.expr


@dataclass(kw_only=True)
class Evaluator:
    """Gives expressions their values: numbers, a matrix of them, or a factor.

    With `learning`, it fills `kinds` and `transforms`; otherwise it only replays them.
    """

    table: columns.Columns
    index: pd.Index
    kinds: dict[str, str]  # what each column held in training
    transforms: dict[str, Any]  # a call's text -> what it learned
    learning: bool = False
    weights: Floats | None = None
    _values: dict[Expression, Any] = field(default_factory=dict)
    _groups: dict[tuple[str, ...], Factor] = field(default_factory=dict)
    _labels: dict[str, Factor] = field(default_factory=dict)

    def value(self, expression: Expression) -> Any:
        if expression not in self._values:
            self._values[expression] = self._checked(expression)
        return self._values[expression]

    def labels(self, name: str) -> Factor:
        """A column read as labels, whatever its type."""
        if name not in self._labels:
            self._labels[name] = as_factor(self.table[name])
        return self._labels[name]

    def groups(self, names: tuple[str, ...]) -> Factor:
        """The groups that some columns make together."""
        if names not in self._groups:
            self._groups[names] = crossed([self.labels(name) for name in names])
        return self._groups[names]

    def numbers(self, expression: Expression) -> Floats:
        """The value of an expression that must be one number for each row."""
        value = self.value(expression)
        if isinstance(value, Factor) or value.ndim > 1:
            raise DataError(f"{expression.label!r} must be one number for each row.")
        return value

    def _checked(self, expression: Expression) -> Any:
        try:
            with np.errstate(all="ignore"):
                value = self._evaluate(expression.tree)
        except (DataError, FormulaError):
            raise
        except (TypeError, ValueError, OverflowError) as error:
            raise FormulaError(f"Cannot evaluate {expression.text}: {error}.") from error
        if not isinstance(value, Factor):
            self._require_rows(value, expression.tree)
            if expression.column is None:  # columns were checked when they were selected
                self._refuse(~np.isfinite(value), value, expression.tree)
        return value

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(name):
                return self._column(unquote(name))
            case ast.Constant(value):
                return value
            case ast.List(items) | ast.Tuple(items):
                return [self._evaluate(item) for item in items]
            case ast.BinOp(left, operator, right):
                return _OPERATORS[type(operator)](self._floats(left), self._floats(right))
            case ast.UnaryOp(ast.Not(), operand):
                return self._defined(self._operand(operand)) == 0
            case ast.UnaryOp(operator, operand):
                return _OPERATORS[type(operator)](self._floats(operand))
            case ast.BoolOp(operator, operands):
                return reduce(_OPERATORS[type(operator)], map(self._defined, map(self._operand, operands)))
            case ast.Compare(left, operators, others):
                chain = list(map(self._operand, [left, *others]))
                return reduce(np.logical_and, map(self._compare, chain, operators, chain[1:]))
        assert isinstance(node, ast.Call)
        return self._call(node)

    def _column(self, name: str) -> Any:
        column = self.table[name]
        if self.learning and name not in self.kinds:
            self.kinds[name] = columns.kind_of(column)
        match self.kinds[name]:
            case "boolean":
                return columns.as_booleans(column)
            case "text":
                return replace(self.labels(name), declared=isinstance(column.dtype, pd.CategoricalDtype))
        return columns.as_numbers(column)

    def _floats(self, node: ast.expr) -> Any:
        return self._as_floats(self._evaluate(node), node)

    def _as_floats(self, value: Any, node: ast.expr) -> Any:
        """Arithmetic is all in floats, so that no integer overflows."""
        if isinstance(value, Factor) and isinstance(node, ast.Name):
            value = columns.as_numbers(self.table[unquote(node.id)])
        if isinstance(value, Factor | str | list):
            raise ValueError(f"{ast.unparse(node)} is not a number")
        value = np.asarray(value, dtype=float)
        if value.ndim > 1:
            raise ValueError(f"{ast.unparse(node)} has several columns, so it must be a term of its own")
        return value

    def _operand(self, node: ast.expr) -> _Operand:
        return _Operand(self._evaluate(node), node)

    def _defined(self, operand: _Operand) -> Any:
        """Numbers about to become booleans or labels, where a NaN would pass unseen."""
        value = self._as_floats(*operand)
        self._refuse(np.isnan(value), value, operand.node)
        return value

    def _compare(self, left: _Operand, operator: ast.cmpop, right: _Operand) -> Any:
        if not isinstance(operator, ast.In | ast.NotIn | ast.Eq | ast.NotEq):
            return _OPERATORS[type(operator)](self._defined(left), self._defined(right))
        if isinstance(right.value, Factor) and not isinstance(left.value, Factor):
            left, right = right, left
        if isinstance(right.value, list) != isinstance(operator, ast.In | ast.NotIn):
            raise ValueError("compare with one value by ==, and with a list by `in`")
        if isinstance(left.value, Factor):
            equal = self._has_label(left.value, right.value, left.node)
        elif isinstance(right.value, list):
            equal = np.isin(self._defined(left), np.array(self._constant(right.value), dtype=float))
        else:
            equal = self._defined(left) == self._defined(right)
        return equal if isinstance(operator, ast.In | ast.Eq) else ~equal

    def _has_label(self, factor: Factor, other: Any, node: ast.expr) -> Any:
        if isinstance(other, Factor):
            return factor.codes == other.recode(factor.levels)[0]
        wanted = [label_of(item) for item in self._constant(other if isinstance(other, list) else [other])]
        if self.learning:
            if isinstance(node, ast.Name) and not factor.declared and not isinstance(other, str | list):
                accidents.refuse_mistyped(factor, self.table[unquote(node.id)])
            if absent := [label for label in wanted if label not in factor.levels]:
                raise ValueError(f"{absent[0]!r} is not among the levels {listed(factor.levels)}")
        return np.array([level in wanted for level in factor.levels], dtype=bool)[factor.codes]

    def _call(self, node: ast.Call) -> Any:
        name = function_of(node)
        if name in LEARNED or name in FACTORS:
            if not node.args:
                raise ValueError(f"the first argument of {name}() must be a column")
            return self._learned(name, node) if name in LEARNED else self._factor(name, node)
        function, evaluate = (
            (NUMERIC[name], self._floats) if name in NUMERIC else (PLAIN[name], self._evaluate)
        )
        options = {str(keyword.arg): evaluate(keyword.value) for keyword in node.keywords}
        return _apply(name, function, list(map(evaluate, node.args)), options)

    def _factor(self, name: str, node: ast.Call) -> Factor:
        first = node.args[0]
        values = self.labels(unquote(first.id)) if isinstance(first, ast.Name) else self._evaluate(first)
        if not isinstance(values, Factor):
            self._require_rows(self._defined(_Operand(values, first)), first)
        arguments, options = self._options(node)
        return _apply(name, FACTORS[name], [values, *arguments], options)

    def _learned(self, name: str, node: ast.Call) -> Any:
        x, key = self._floats(node.args[0]), ast.unparse(node)
        self._require_rows(x, node.args[0])
        if self.learning and key not in self.transforms:
            self._refuse(~np.isfinite(x), x, node.args[0])
            weights = np.ones(len(x)) if self.weights is None else self.weights
            arguments, options = self._options(node)
            state = _apply(name, LEARNED[name].learn, [x, weights, *arguments], options)
            # An infinite scale would turn the column into zeros, which no later check would notice.
            parts = state.values() if isinstance(state, dict) else [state]
            if not all(np.isfinite(part).all() for part in parts):
                raise ValueError(f"{name}() is not finite on these rows; rescale the column")
            self.transforms[key] = state
        return LEARNED[name].apply(x, self.transforms[key])

    def _options(self, node: ast.Call) -> tuple[list[Any], dict[str, Any]]:
        arguments = [self._constant(self._evaluate(argument)) for argument in node.args[1:]]
        return arguments, {
            str(item.arg): self._constant(self._evaluate(item.value)) for item in node.keywords
        }

    def _constant(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._constant(item) for item in value]
        if isinstance(value, Factor) or np.ndim(value):
            raise ValueError("an option or a list may hold constants, but not columns")
        return value

    def _require_rows(self, value: Any, node: ast.expr) -> None:
        if not isinstance(value, np.ndarray) or value.shape[:1] != (len(self.index),):
            raise FormulaError(f"{ast.unparse(node)} does not give a value for each row.")

    def _refuse(self, bad: Any, value: Any, node: ast.expr) -> None:
        if not bad.any():
            return
        self._require_rows(value, node)
        place = tuple(np.argwhere(bad)[0])
        names = [unquote(part.id) for part in ast.walk(node) if isinstance(part, ast.Name)]
        inputs = {name: self.table[name].iloc[place[0]] for name in names if name in self.table}
        raise DataError(
            f"{ast.unparse(node)} is {value[place]} in row {columns.shown(self.index[place[0]])}, where "
            + " and ".join(f"{name} is {columns.shown(cell)}" for name, cell in inputs.items())
            + ". Change the transform, or correct or remove such rows."
        )


def _apply(name: str, function: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError as error:
        takes = ", ".join(inspect.signature(function).parameters).replace("x, weights", "x") or "nothing"
        raise ValueError(f"in {name}(), {error}; it takes {takes}") from error
    return function(*arguments, **options)
