"""Operations on lists of arrays, each as one launch, under PyTorch's names and with its promotion.

`op(inputs, ...)` applies `op` at each position and returns a tuple of Arrays. `op_` writes into the Arrays,
NumPy arrays or CPU PyTorch tensors of `inputs`, and returns that container. Another operand is a list as long
as `inputs`, of arrays or numbers; or one number or 0-D array for all positions.
"""

from typing import Any

from lanewise._lists import Inputs, Number, Operand, Results, Targets, binary, giving, unary, writing

__all__ = [
    "abs", "abs_", "acos", "acos_", "asin", "asin_", "atan", "atan_", "ceil", "ceil_", "cos", "cos_", "cosh",
    "cosh_", "erf", "erf_", "erfc", "erfc_", "exp", "exp_", "expm1", "expm1_", "floor", "floor_", "frac",
    "frac_", "lgamma", "lgamma_", "log", "log_", "log10", "log10_", "log1p", "log1p_", "log2", "log2_", "neg",
    "neg_", "reciprocal", "reciprocal_", "round", "round_", "rsqrt", "rsqrt_", "sigmoid", "sigmoid_", "sign",
    "sign_", "sin", "sin_", "sinh", "sinh_", "sqrt", "sqrt_", "tan", "tan_", "tanh", "tanh_", "trunc",
    "trunc_", "mul", "mul_", "div", "div_", "clamp_min", "clamp_min_", "clamp_max", "clamp_max_", "minimum",
    "minimum_", "maximum", "maximum_", "add", "add_", "sub", "sub_", "pow", "pow_", "addcmul", "addcmul_",
    "addcdiv", "addcdiv_", "lerp", "lerp_", "clone", "zero_", "copy_", "max", "norm", "mm",
]  # fmt: skip

abs, abs_ = unary("abs")
acos, acos_ = unary("acos")
asin, asin_ = unary("asin")
atan, atan_ = unary("atan")
ceil, ceil_ = unary("ceil")
cos, cos_ = unary("cos")
cosh, cosh_ = unary("cosh")
erf, erf_ = unary("erf")
erfc, erfc_ = unary("erfc")
exp, exp_ = unary("exp")
expm1, expm1_ = unary("expm1")
floor, floor_ = unary("floor")
frac, frac_ = unary("frac", "x - trunc(x)")
lgamma, lgamma_ = unary("lgamma", "log(abs(gamma(x)))")
log, log_ = unary("log")
log10, log10_ = unary("log10")
log1p, log1p_ = unary("log1p")
log2, log2_ = unary("log2")
neg, neg_ = unary("neg", "-x")
reciprocal, reciprocal_ = unary("reciprocal", "1 / x")
round, round_ = unary("round", "the nearest whole number, with ties to even")
rsqrt, rsqrt_ = unary("rsqrt", "1 / sqrt(x)")
sigmoid, sigmoid_ = unary("sigmoid", "1 / (1 + exp(-x))")
sign, sign_ = unary("sign", "-1, 0 or 1, with 0 for NaN")
sin, sin_ = unary("sin")
sinh, sinh_ = unary("sinh")
sqrt, sqrt_ = unary("sqrt")
tan, tan_ = unary("tan")
tanh, tanh_ = unary("tanh")
trunc, trunc_ = unary("trunc")

mul, mul_ = binary("mul", "x * other")
div, div_ = binary("div", "x / other")
clamp_min, clamp_min_ = binary("clamp_min", "x raised to at least other")
clamp_max, clamp_max_ = binary("clamp_max", "x lowered to at most other")
minimum, minimum_ = binary("minimum", "the lesser of x and other")
maximum, maximum_ = binary("maximum", "the greater of x and other")


def add(inputs: Inputs, other: Operand, /, *, alpha: Operand = 1) -> Results:
    """For each x of inputs, x + alpha * other."""
    return giving("foreach.add", inputs, other, alpha)


def add_(inputs: Targets, other: Operand, /, *, alpha: Operand = 1) -> Targets:
    """Replaces each x of inputs by x + alpha * other."""
    return writing("foreach.add_", inputs, other, alpha)


def sub(inputs: Inputs, other: Operand, /, *, alpha: Operand = 1) -> Results:
    """For each x of inputs, x - alpha * other."""
    return giving("foreach.sub", inputs, other, alpha)


def sub_(inputs: Targets, other: Operand, /, *, alpha: Operand = 1) -> Targets:
    """Replaces each x of inputs by x - alpha * other."""
    return writing("foreach.sub_", inputs, other, alpha)


def pow(inputs: Operand, exponent: Operand, /) -> Results:
    """For each x of inputs, x ** exponent. If exponent is a list of arrays, inputs may be one number."""
    return giving("foreach.pow", inputs, exponent)


def pow_(inputs: Targets, exponent: Operand, /) -> Targets:
    """Replaces each x of inputs by x ** exponent."""
    return writing("foreach.pow_", inputs, exponent)


def addcmul(inputs: Inputs, tensor1: Operand, tensor2: Operand, /, *, value: Operand = 1) -> Results:
    """For each x of inputs, x + value * tensor1 * tensor2. value may be a 1-D array."""
    return giving("foreach.addcmul", inputs, tensor1, tensor2, value)


def addcmul_(inputs: Targets, tensor1: Operand, tensor2: Operand, /, *, value: Operand = 1) -> Targets:
    """Replaces each x of inputs by x + value * tensor1 * tensor2."""
    return writing("foreach.addcmul_", inputs, tensor1, tensor2, value)


def addcdiv(inputs: Inputs, tensor1: Operand, tensor2: Operand, /, *, value: Operand = 1) -> Results:
    """For each x of inputs, x + value * tensor1 / tensor2. value may be a 1-D array."""
    return giving("foreach.addcdiv", inputs, tensor1, tensor2, value)


def addcdiv_(inputs: Targets, tensor1: Operand, tensor2: Operand, /, *, value: Operand = 1) -> Targets:
    """Replaces each x of inputs by x + value * tensor1 / tensor2."""
    return writing("foreach.addcdiv_", inputs, tensor1, tensor2, value)


def lerp(inputs: Inputs, end: Operand, weight: Operand, /) -> Results:
    """For each x of inputs, x + weight * (end - x). It is exact at weights 0 and 1."""
    return giving("foreach.lerp", inputs, end, weight)


def lerp_(inputs: Targets, end: Operand, weight: Operand, /) -> Targets:
    """Replaces each x of inputs by x + weight * (end - x)."""
    return writing("foreach.lerp_", inputs, end, weight)


def clone(inputs: Inputs, /, *, memory_format: object = None) -> Results:
    """A copy of each array. It is in row-major order, whatever memory_format says."""
    return giving("foreach.clone", inputs)


def zero_(inputs: Targets, /) -> Targets:
    """Fills each array with zeros."""
    return writing("foreach.zero_", inputs)


def copy_(inputs: Targets, src: Operand, /, *, non_blocking: bool = False) -> Targets:
    """Fills each array from src, cast and broadcast. It has finished when it returns."""
    return writing("foreach.copy_", inputs, src)


def max(inputs: Inputs, /) -> Results:
    """The greatest element of each array, or NaN if it has one."""
    return giving("foreach.max", inputs)


def norm(inputs: Inputs, /, *, ord: Number = 2, dtype: Any = None) -> Results:
    """The norm of each array as a vector. Nothing overflows or underflows on the way."""
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    return giving("foreach.norm", inputs, ord, dtype)


def mm(inputs: Inputs, mat2: Inputs, /) -> Results:
    """The product of each pair of matrices."""
    return giving("foreach.mm", inputs, mat2)
