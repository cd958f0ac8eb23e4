"""Linear algebra under the names of jax.lax.linalg."""

from lanewise import _operations
from lanewise._core import Array
from lanewise.numpy import ndim
from lanewise.numpy._arguments import Operand

__all__ = ["cholesky", "triangular_solve"]


def cholesky(x: Operand, *, symmetrize_input: bool = True) -> Array:
    """The lower triangular L for which `L @ L.T == x`. It is NaN if there is none."""
    return _operations.cholesky(x, False, not symmetrize_input)


def triangular_solve(
    a: Operand,
    b: Operand,
    *,
    left_side: bool = False,
    lower: bool = False,
    transpose_a: bool = False,
    conjugate_a: bool = False,
    unit_diagonal: bool = False,
) -> Array:
    """Solves `x @ a == b`, or on the left side `a @ x == b`. If `b` has one axis fewer, it holds vectors."""
    options = (not lower, transpose_a, unit_diagonal, not left_side)
    if ndim(b) < 2 or ndim(b) != ndim(a) - 1:
        return _operations.solve_triangular(a, b, *options)
    axis = -1 if left_side else -2
    return _operations.squeeze(
        _operations.solve_triangular(a, _operations.expand_dims(b, axis), *options), axis
    )
