"""Linear algebra under the names of jax.numpy.linalg. A matrix is the last two axes of an array."""

from typing import NamedTuple, SupportsIndex

from lanewise import _operations
from lanewise._core import Array
from lanewise.numpy._arguments import Integers, Operand

__all__ = ["cholesky", "det", "diagonal", "inv", "norm", "slogdet", "solve"]

# The values of lw_norm_kind.
_NUMBERED_NORM = 1
_NAMED_NORMS = {None: 0, "f": 2, "fro": 2, "nuc": 3}


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


def solve(a: Operand, b: Operand) -> Array:
    """The x for which `a @ x == b`. `b` is one vector, or else a stack of matrices."""
    return _operations.solve(a, b, False, False)


def inv(a: Operand) -> Array:
    """The inverse."""
    return _operations.inv(a)


def det(a: Operand) -> Array:
    """The determinant."""
    return _operations.det(a)


def slogdet(a: Operand, *, method: str | None = None) -> SlogdetResult:
    """The determinant's sign, and the logarithm of its size. Every method is computed by LU."""
    if method not in (None, "lu", "qr"):
        raise ValueError(f"slogdet: the method must be 'lu', 'qr' or None, not {method!r}")
    return SlogdetResult(*_operations.slogdet(a))


def cholesky(a: Operand, *, upper: bool = False, symmetrize_input: bool = True) -> Array:
    """The lower triangular L for which `L @ L.T == a`, or its transpose. It is NaN if there is none."""
    if upper and not symmetrize_input:  # it is still the lower triangle that is read
        return _operations.swapaxes(_operations.cholesky(a, False, True), -1, -2)
    return _operations.cholesky(a, upper, not symmetrize_input)


def norm(
    x: Operand, ord: float | str | None = None, axis: Integers | None = None, keepdims: bool = False
) -> Array:
    """The norm of vectors along one axis, or of matrices along two. By default, of all the elements."""
    if ord is not None and not isinstance(ord, str):
        return _operations.norm(x, _NUMBERED_NORM, ord, axis, keepdims)
    if ord not in _NAMED_NORMS:
        raise ValueError(f"norm: the order must be a number, 'fro', 'nuc' or None, not {ord!r}")
    return _operations.norm(x, _NAMED_NORMS[ord], 0, axis, keepdims)


def diagonal(x: Operand, /, *, offset: SupportsIndex = 0) -> Array:
    """The diagonal of the last two axes."""
    return _operations.diagonal(x, offset, (-2, -1), None)
