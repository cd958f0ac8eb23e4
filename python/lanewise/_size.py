"""Symbolic sizes as Python numbers.

They are no subclasses of int and float, whose values C code would read unseen, but `isinstance` says that
they are. What the library can compute stays symbolic. All else reads the plain number, which leaves a guard.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy

from lanewise import _core

# The values of lw_expr_op.
_ADD, _SUB, _MUL, _TRUE_DIV, _FLOOR_DIV, _FLOOR_MOD, _POW = 0, 1, 2, 3, 6, 7, 9
_EQ, _NE, _LT, _LE, _GT, _GE, _NEG, _ABS = 13, 14, 15, 16, 17, 18, 23, 24

# These have the last word on an operator, as they do beside an int, and an array takes a size as it is.
_NOT_NUMBERS = (_core.Array, list, tuple, str, type(None))


def plain(x: Any) -> Any:
    """x with each symbolic number in it, or in its lists and tuples, replaced by its value."""
    if type(x) in (list, tuple):
        return type(x)(map(plain, x))
    return x._plain() if isinstance(x, _core.Symbolic) else x


def _call_plainly(function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    return function(*plain(args), **{name: plain(value) for name, value in kwargs.items()})


class _Number(_core.Symbolic):
    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        getattr(self.__class__, name)  # Probing for an attribute that numbers lack must leave no guard.
        return getattr(self._plain(), name)

    def __bool__(self) -> bool:
        return bool(operator.ne(self, 0))

    def __pos__(self) -> Any:
        return self

    def __divmod__(self, other: Any) -> Any:
        return operator.floordiv(self, other), operator.mod(self, other)

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: object) -> Any:
        return self

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.__class__, (self._plain(),)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> numpy.ndarray[Any, Any]:
        return numpy.array(self._plain(), dtype)

    # Through __array__ alone, NumPy would promote it as an int64 and not as a Python number.
    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
        return _call_plainly(getattr(ufunc, method), args, kwargs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return _call_plainly(getattr(function, "_implementation", function), args, kwargs)


class Size(_Number):
    """An integer that follows the sizes of each call to a function under `jit`."""

    __slots__ = ()
    __class__ = int  # type: ignore[assignment]

    def __index__(self) -> int:
        return int(self._plain())


class RealSize(_Number):
    """A float that is computed from sizes, as 1 / n is."""

    __slots__ = ()
    __class__ = float  # type: ignore[assignment]


def _is_number(x: Any) -> bool:
    return type(x) in (Size, RealSize, float) or (type(x) is int and x.bit_length() < 63)


def _compute(op: int | None, function: Callable[..., Any], *operands: Any) -> Any:
    if op is not None and all(map(_is_number, operands)):
        result = _core.compute_size(op, *operands)
        # A plain float comes of reading the operands, and then Python has the last word on errors.
        if result is not None and type(result) is not float:
            return result
    return function(*(x._plain() if isinstance(x, _core.Symbolic) else x for x in operands))


def _binary(op: int | None, function: Callable[..., Any], reflected: bool) -> Callable[..., Any]:
    def method(self: _Number, other: Any, *modulus: Any) -> Any:
        if type(other) in _NOT_NUMBERS:
            return NotImplemented
        operands = (other, self) if reflected else (self, other)
        return _compute(None if modulus else op, function, *operands, *modulus)

    return method


def _unary(op: int | None, function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *others: _compute(op, function, self, *others)


_ARITHMETIC = {
    "add": _ADD, "sub": _SUB, "mul": _MUL, "truediv": _TRUE_DIV, "floordiv": _FLOOR_DIV, "mod": _FLOOR_MOD,
    "pow": _POW, "and": None, "or": None, "xor": None, "lshift": None, "rshift": None,
}  # fmt: skip
_COMPARISONS = {"eq": _EQ, "ne": _NE, "lt": _LT, "le": _LE, "gt": _GT, "ge": _GE}
_READERS: list[Callable[..., Any]] = [
    int, float, complex, hash, repr, str, format, round, math.floor, math.ceil, math.trunc, operator.invert,
]  # fmt: skip

for _name, _op in _ARITHMETIC.items():
    _function = pow if _op == _POW else getattr(operator, f"__{_name}__")
    setattr(_Number, f"__{_name}__", _binary(_op, _function, reflected=False))
    setattr(_Number, f"__r{_name}__", _binary(_op, _function, reflected=True))
for _name, _op in _COMPARISONS.items():
    setattr(_Number, f"__{_name}__", _binary(_op, getattr(operator, _name), reflected=False))
for _name, _op in {"neg": _NEG, "abs": _ABS}.items():
    setattr(_Number, f"__{_name}__", _unary(_op, getattr(operator, _name)))
for _function in _READERS:
    setattr(_Number, f"__{_function.__name__}__", _unary(None, _function))

_core.set_size_classes(Size, RealSize)
