"""Linear algebra under the names of jax.scipy.linalg. As there, the overwrite and check flags do nothing."""

import warnings
from collections.abc import Callable

from lanewise import _operations
from lanewise._core import Array
from lanewise.numpy import ndim, shape
from lanewise.numpy._arguments import Operand

__all__ = ["cho_factor", "cho_solve", "cholesky", "det", "inv", "solve", "solve_triangular"]

_TRANSPOSED = {0: False, "N": False, 1: True, "T": True, 2: True, "C": True}


def _solve_for(solver: Callable[[Operand], Array], b: Operand, vectors: bool) -> Array:
    return _operations.squeeze(solver(_operations.expand_dims(b, -1)), -1) if vectors else solver(b)


def _is_batch_of_vectors(name: str, a: Operand, b: Operand) -> bool:
    if ndim(b) < 2 or ndim(a) != ndim(b) + 1 or shape(a)[-1] != shape(b)[-1]:
        return False
    advice = (
        f"{name}: a batch of vectors is deprecated, as in JAX. Give b[..., None], and squeeze the result."
    )
    warnings.warn(advice, FutureWarning, stacklevel=3)
    return True


def cholesky(a: Operand, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The upper triangular U for which `U.T @ U == a`, or its transpose. It reads only that triangle."""
    return _operations.cholesky(a, not lower, True)


def cho_factor(
    a: Operand, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """Cholesky's factor, as `cho_solve` takes it."""
    return cholesky(a, lower), lower


def cho_solve(
    c_and_lower: tuple[Operand, bool], b: Operand, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """The x for which `a @ x == b`, given `cho_factor(a)`."""
    factor, lower = c_and_lower
    vectors = _is_batch_of_vectors("cho_solve", factor, b)
    return _solve_for(lambda right: _operations.cho_solve(factor, right, not lower), b, vectors)


def solve_triangular(
    a: Operand,
    b: Operand,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    debug: object = None,
    check_finite: bool = True,
) -> Array:
    """The x for which `a @ x == b`, or `a.T @ x == b` if `trans` says so. It reads one triangle of `a`."""
    if trans not in _TRANSPOSED:
        raise ValueError(f"solve_triangular: trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    options = (not lower, _TRANSPOSED[trans], unit_diagonal, False)
    vectors = _is_batch_of_vectors("solve_triangular", a, b)
    return _solve_for(lambda right: _operations.solve_triangular(a, right, *options), b, vectors)


def solve(
    a: Operand,
    b: Operand,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    debug: bool = False,
    check_finite: bool = True,
    assume_a: str = "gen",
) -> Array:
    """The x for which `a @ x == b`. If `assume_a` is 'pos', it reads one triangle, and `b` holds vectors
    whenever it has one axis fewer than `a`."""
    if assume_a not in ("gen", "sym", "her", "pos"):
        raise ValueError(f"solve: assume_a must be 'gen', 'sym', 'her' or 'pos', not {assume_a!r}")
    definite = assume_a == "pos"
    vectors = definite and 1 < ndim(b) == ndim(a) - 1
    return _solve_for(lambda right: _operations.solve(a, right, definite, not lower), b, vectors)


def inv(a: Operand, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The inverse."""
    return _operations.inv(a)


def det(a: Operand, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The determinant."""
    return _operations.det(a)
