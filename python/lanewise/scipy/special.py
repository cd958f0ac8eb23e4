"""Special functions, under the names of jax.scipy.special."""

from typing import Literal, overload

from lanewise import _operations
from lanewise._core import Array
from lanewise._operations import (
    betaln,
    digamma,
    erf,
    erfc,
    gamma,
    gammasgn,
    logit,
    ndtr,
    ndtri,
    polygamma,
    xlog1py,
    xlogy,
)
from lanewise.numpy._arguments import Integers, Operand

__all__ = [
    "betaln", "digamma", "erf", "erfc", "erfinv", "expit", "gamma", "gammaln", "gammasgn", "log_ndtr",
    "log_softmax", "logit", "logsumexp", "ndtr", "ndtri", "polygamma", "softmax", "xlog1py", "xlogy",
]  # fmt: skip

erfinv = _operations.erf_inv
expit = _operations.logistic
gammaln = _operations.lgamma


def log_ndtr(x: Operand, series_order: int = 3) -> Array:
    """log(ndtr(x)), accurate in both tails. `series_order` is ignored: the series is as long as it needs."""
    return _operations.log_ndtr(x)


@overload
def logsumexp(
    a: Operand,
    axis: Integers | None = None,
    b: Operand | None = None,
    keepdims: bool = False,
    return_sign: Literal[False] = False,
    where: Operand | None = None,
) -> Array: ...
@overload
def logsumexp(
    a: Operand,
    axis: Integers | None = None,
    b: Operand | None = None,
    keepdims: bool = False,
    *,
    return_sign: Literal[True],
    where: Operand | None = None,
) -> tuple[Array, Array]: ...
def logsumexp(
    a: Operand,
    axis: Integers | None = None,
    b: Operand | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
    where: Operand | None = None,
) -> Array | tuple[Array, Array]:
    """log(sum(b * exp(a))), without overflow. With `return_sign`, that of the sum's size, and its sign."""
    return _operations.logsumexp(a, axis, keepdims, where, b, return_sign)


def softmax(x: Operand, /, *, axis: Integers | None = None) -> Array:
    """exp(x) / sum(exp(x)), by default over all axes."""
    return _operations.softmax(x, axis, None)


def log_softmax(x: Operand, /, *, axis: Integers | None = None) -> Array:
    """The logarithm of softmax, by default over all axes."""
    return _operations.log_softmax(x, axis, None)
