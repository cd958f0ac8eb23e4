"""Operations under the names of jax.lax.

The elementwise ones broadcast and promote as those of lanewise.numpy do, so they also accept the operands of
mixed types that JAX's refuse.
"""

from lanewise import _operations
from lanewise._operations import (
    add,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    cbrt,
    ceil,
    cos,
    cosh,
    digamma,
    div,
    erf,
    erf_inv,
    erfc,
    exp,
    exp2,
    expm1,
    floor,
    lgamma,
    log,
    log1p,
    logistic,
    polygamma,
    reciprocal,
    rem,
    rsqrt,
    sign,
    sin,
    sinh,
    sqrt,
    square,
    tan,
    tanh,
)
from lanewise.lax import linalg
from lanewise.lax._basic import clamp, convert_element_type, integer_pow, select, stop_gradient
from lanewise.lax._collectives import axis_index, pmax, pmean, pmin, psum
from lanewise.lax._control import cond, fori_loop, map, scan, switch, while_loop
from lanewise.lax._slicing import (
    dynamic_index_in_dim,
    dynamic_slice,
    dynamic_slice_in_dim,
    dynamic_update_index_in_dim,
    dynamic_update_slice,
    dynamic_update_slice_in_dim,
)

abs = _operations.absolute
acos = _operations.arccos
acosh = _operations.arccosh
asin = _operations.arcsin
asinh = _operations.arcsinh
atan = _operations.arctan
atan2 = _operations.arctan2
atanh = _operations.arctanh
bitwise_not = _operations.invert
eq = _operations.equal
ge = _operations.greater_equal
gt = _operations.greater
is_finite = _operations.isfinite
le = _operations.less_equal
lt = _operations.less
max = _operations.maximum
min = _operations.minimum
mul = _operations.multiply
ne = _operations.not_equal
neg = _operations.negative
pow = _operations.power
shift_left = _operations.left_shift
sub = _operations.subtract

__all__ = [
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "axis_index", "bitwise_and",
    "bitwise_not", "bitwise_or", "bitwise_xor", "cbrt", "ceil", "clamp", "convert_element_type", "cos",
    "cosh", "div", "eq", "erf", "exp", "exp2", "expm1", "floor", "ge", "gt", "integer_pow", "is_finite", "le",
    "log", "log1p", "lt", "max", "min", "mul", "ne", "neg", "pmax", "pmean", "pmin", "pow", "psum",
    "reciprocal", "rem", "rsqrt", "select", "shift_left", "sign", "sin", "sinh", "sqrt", "square",
    "stop_gradient", "sub", "tan", "tanh", "linalg",
    "digamma", "erf_inv", "erfc", "lgamma", "logistic", "polygamma",
    "cond", "fori_loop", "map", "scan", "switch", "while_loop",
    "dynamic_index_in_dim", "dynamic_slice", "dynamic_slice_in_dim", "dynamic_update_index_in_dim",
    "dynamic_update_slice", "dynamic_update_slice_in_dim",
]  # fmt: skip
