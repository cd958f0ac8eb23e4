"""Expressions over symbols, and their evaluator: the layer that carries every size in the compiler.

An expression is an int64, a double or a bool. It simplifies as it is built, but never in a way that
changes a result or an error. Overflow and a zero integer divisor are errors of evaluating.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy

from lanewise import _core
from lanewise._core import Evaluator, Expr, Value
from lanewise._struct import ShapeDtypeStruct
from lanewise.stages import Graph

__all__ = [
    "Evaluator", "Expr", "Value", "symbol", "constant", "function", "bind_inputs",
    "div", "mod", "floor_div", "ceil_div", "pow", "gcd", "minimum", "maximum", "clamp", "where", "cast",
]  # fmt: skip

_Number: TypeAlias = Value | float | numpy.generic
_Operand: TypeAlias = Expr | _Number

_DTYPES: dict[Any, str] = {int: "int64", float: "float64", bool: "bool"}
_DTYPES |= {alias: name for name in _DTYPES.values() for alias in (numpy.dtype(name), numpy.dtype(name).type)}


def _dtype(operation: str, type: type) -> str:
    try:
        return _DTYPES[type]
    except (KeyError, TypeError):
        raise TypeError(f"{operation}: the type must be int, float or bool, got {type!r}") from None


def symbol(name: str, type: type = int) -> Expr:
    """A new symbol of type `int`, `float` or `bool`. It differs from every other, whatever its name."""
    return _core.expr_symbol(name, _dtype("symbol", type))


def constant(value: _Number) -> Expr:
    """A number as an expression of its own type. Operations accept plain numbers too."""
    return _core.expr_constant(value)


def function(name: str, type: type, fn: Callable[..., _Number]) -> Callable[..., Expr]:
    """An operation that only an evaluator runs. The pure `fn` takes Python numbers and gives a `type`."""
    dtype = _dtype("function", type)
    if not isinstance(name, str) or not callable(fn):
        raise TypeError(f"function: expected a name and a callable, got {name!r} and {fn!r}")

    def apply(*operands: _Operand) -> Expr:
        return _core.expr_call(name, dtype, fn, operands)

    return apply


def bind_inputs(graph: Graph, /, *args: Any, **kwargs: Any) -> Evaluator:
    """An evaluator in which the dimensions and scalars of a graph from `make_graph` are those of a call.

    A `ShapeDtypeStruct` may stand for an argument that has axes.
    """
    if not isinstance(graph, Graph):
        raise TypeError(f"bind_inputs: expected a graph from make_graph, got {type(graph).__name__}")
    for leaf in _core.flatten((args, kwargs), None)[0]:
        if isinstance(leaf, ShapeDtypeStruct) and not leaf.shape:
            raise TypeError(f"bind_inputs: a scalar is bound to its value, which {leaf} lacks")
    evaluator = Evaluator()
    graph._sizes._bind_inputs(evaluator, *graph._function._examples(args, kwargs))
    return evaluator


def div(a: _Operand, b: _Operand) -> Expr:
    """The quotient as in C: integers truncate towards zero."""
    return _core.expr_apply("div", a, b)


def mod(a: _Operand, b: _Operand) -> Expr:
    """The remainder as in C, with the sign of `a`. That of `a % b` has the sign of `b`."""
    return _core.expr_apply("mod", a, b)


def floor_div(a: _Operand, b: _Operand) -> Expr:
    """The floor of the quotient, as `a // b` is."""
    return _core.expr_apply("floor_div", a, b)


def ceil_div(a: _Operand, b: _Operand) -> Expr:
    """The ceiling of the quotient, for every sign."""
    return _core.expr_apply("ceil_div", a, b)


def pow(a: _Operand, b: _Operand) -> Expr:
    """`a ** b`. Between integers, a negative exponent is an error."""
    return _core.expr_apply("pow", a, b)


def gcd(a: _Operand, b: _Operand) -> Expr:
    """The greatest common divisor of two integers, which is never negative."""
    return _core.expr_apply("gcd", a, b)


def minimum(a: _Operand, b: _Operand) -> Expr:
    """The lesser, or NaN if either is."""
    return _core.expr_apply("minimum", a, b)


def maximum(a: _Operand, b: _Operand) -> Expr:
    """The greater, or NaN if either is."""
    return _core.expr_apply("maximum", a, b)


def clamp(x: _Operand, low: _Operand, high: _Operand) -> Expr:
    """`minimum(maximum(x, low), high)`."""
    return _core.expr_apply("clamp", x, low, high)


def where(condition: _Operand, a: _Operand, b: _Operand) -> Expr:
    """`a` if the condition holds, and else `b`. The side that is not taken needs no value."""
    return _core.expr_apply("where", condition, a, b)


def cast(x: _Operand, type: type) -> Expr:
    """`x` as an `int`, `float` or `bool`. A double truncates, which is an error if it does not fit."""
    return _core.expr_cast(x, _dtype("cast", type))
