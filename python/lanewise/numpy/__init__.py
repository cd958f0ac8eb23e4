"""Operations on arrays, with the names and signatures of jax.numpy."""

from math import e, inf, nan, pi

from numpy import (
    dtype,
    finfo,
    floating,
    generic,
    iinfo,
    inexact,
    integer,
    issubdtype,
    newaxis,
    number,
    signedinteger,
    unsignedinteger,
)

from lanewise._core import Array as ndarray
from lanewise._operations import (
    absolute,
    add,
    arccos,
    arccosh,
    arcsin,
    arcsinh,
    arctan,
    arctan2,
    arctanh,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    cbrt,
    ceil,
    copysign,
    cos,
    cosh,
    divide,
    equal,
    exp,
    exp2,
    expm1,
    floor,
    floor_divide,
    fmod,
    greater,
    greater_equal,
    hypot,
    invert,
    isfinite,
    isinf,
    isnan,
    left_shift,
    less,
    less_equal,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    not_equal,
    positive,
    power,
    reciprocal,
    remainder,
    right_shift,
    rint,
    sign,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    trunc,
)
from lanewise.numpy import _methods as _methods
from lanewise.numpy import linalg
from lanewise.numpy._conversion import array, asarray, astype, copy, ndim, real, shape, size
from lanewise.numpy._creation import (
    arange,
    eye,
    full,
    full_like,
    identity,
    linspace,
    ones,
    ones_like,
    zeros,
    zeros_like,
)
from lanewise.numpy._dtypes import (
    bool_,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    promote_types,
    result_type,
    uint8,
    uint16,
    uint32,
    uint64,
)
from lanewise.numpy._elementwise import clip, divmod, isclose, round, where
from lanewise.numpy._indexing import take
from lanewise.numpy._products import cross, diag, diagonal, dot, matmul, outer, trace
from lanewise.numpy._reductions import all, allclose, any, array_equal, max, mean, min, prod, std, sum, var
from lanewise.numpy._shapes import (
    broadcast_to,
    concat,
    concatenate,
    expand_dims,
    matrix_transpose,
    moveaxis,
    permute_dims,
    ravel,
    reshape,
    squeeze,
    stack,
    swapaxes,
    transpose,
)
from lanewise.numpy._vectorize import vectorize

abs = absolute
acos = arccos
acosh = arccosh
amax = max
amin = min
around = round
asin = arcsin
asinh = arcsinh
atan = arctan
atan2 = arctan2
atanh = arctanh
bitwise_invert = invert
bitwise_left_shift = left_shift
bitwise_not = invert
bitwise_right_shift = right_shift
bool = bool_
double = float64
float_ = float64
int_ = int64
mod = remainder
pow = power
single = float32
true_divide = divide
uint = uint64

__all__ = [
    "linalg",
    "abs", "absolute", "acos", "acosh", "add", "all", "allclose", "amax", "amin", "any", "arange", "arccos",
    "arccosh", "arcsin", "arcsinh", "arctan", "arctan2", "arctanh", "around", "array", "array_equal",
    "asarray", "asin", "asinh", "astype", "atan", "atan2", "atanh", "bitwise_and", "bitwise_invert",
    "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor", "bool", "bool_",
    "broadcast_to", "cbrt", "ceil", "clip", "concat", "concatenate", "copy", "copysign", "cos", "cosh",
    "cross", "diag", "diagonal", "divide", "divmod", "dot", "double", "dtype", "e", "equal", "exp", "exp2",
    "expand_dims", "expm1", "eye", "finfo", "float32", "float64", "float_", "floating", "floor",
    "floor_divide", "fmod", "full", "full_like", "generic", "greater", "greater_equal", "hypot", "identity",
    "iinfo", "inexact", "inf", "int16", "int32", "int64", "int8", "int_", "integer", "invert", "isclose",
    "isfinite", "isinf", "isnan", "issubdtype", "left_shift", "less", "less_equal", "linspace", "log",
    "log10", "log1p", "log2", "logaddexp", "logical_and", "logical_not", "logical_or", "logical_xor",
    "matmul", "matrix_transpose", "max", "maximum", "mean", "min", "minimum", "mod", "moveaxis", "multiply",
    "nan", "ndarray", "ndim", "negative", "newaxis", "not_equal", "number", "ones", "ones_like", "outer",
    "permute_dims", "pi", "positive", "pow", "power", "prod", "promote_types", "ravel", "real", "reciprocal",
    "remainder", "reshape", "result_type", "right_shift", "rint", "round", "shape", "sign", "signedinteger",
    "sin", "single", "sinh", "size", "sqrt", "square", "squeeze", "stack", "std", "subtract", "sum",
    "swapaxes", "take", "tan", "tanh", "trace", "transpose", "true_divide", "trunc", "uint", "uint16",
    "uint32", "uint64", "uint8", "unsignedinteger", "var", "vectorize", "where", "zeros", "zeros_like",
]  # fmt: skip
