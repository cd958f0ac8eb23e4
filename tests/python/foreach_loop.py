"""The list operations as loops in NumPy, with PyTorch's promotion."""

import math

import numpy

KINDS = {"b": 0, "i": 1, "u": 1, "f": 2}


def lgamma(x):
    return math.inf if x <= 0 and x == numpy.floor(x) else math.lgamma(x) if x < 1e305 else abs(x) * 1e305


def in_doubles(function):
    return lambda x: numpy.vectorize(function, otypes=[float])(x.astype(float))


def unless_integer(function):
    return lambda x: function(x) if x.dtype.kind == "f" else x


OF_FLOATS = {
    "acos": numpy.arccos,
    "asin": numpy.arcsin,
    "atan": numpy.arctan,
    "erf": in_doubles(math.erf),
    "erfc": in_doubles(math.erfc),
    "frac": lambda x: x - numpy.trunc(x),
    "lgamma": in_doubles(lgamma),
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / numpy.sqrt(x),
    "sigmoid": lambda x: numpy.exp(-numpy.logaddexp(0, -x.astype(float))),
    **{
        name: getattr(numpy, name)
        for name in [
            "cos",
            "cosh",
            "exp",
            "expm1",
            "log",
            "log10",
            "log1p",
            "log2",
            "sin",
            "sinh",
            "sqrt",
            "tan",
            "tanh",
        ]
    },
}
UNARY = {
    **OF_FLOATS,
    "abs": numpy.abs,
    "neg": numpy.negative,
    "sign": lambda x: (x > 0).astype(int) - (x < 0),
    **{name: unless_integer(getattr(numpy, name)) for name in ["ceil", "floor", "round", "trunc"]},
}


def power(x, y):
    if x.dtype.kind == "b":
        return x | ~y
    if x.dtype.kind == "f":
        return x**y
    return numpy.where(y >= 0, x ** numpy.maximum(y, 0), numpy.where(abs(x) == 1, x ** (y & 1), 0))


def lerp(x, end, weight):
    inside = numpy.where(abs(weight) < 0.5, x + weight * (end - x), end - (end - x) * (1 - weight))
    return numpy.where(weight == 0, x, numpy.where(weight == 1, end, inside))


BINARY = {
    "add": lambda x, y, alpha: x + alpha * y,
    "sub": lambda x, y, alpha: x - alpha * y,
    "mul": numpy.multiply,
    "div": numpy.divide,
    "clamp_min": numpy.maximum,
    "clamp_max": numpy.minimum,
    "maximum": numpy.maximum,
    "minimum": numpy.minimum,
    "pow": power,
}
TERNARY = {
    "addcmul": lambda x, y, z, value: x + value * y * z,
    "addcdiv": lambda x, y, z, value: x + value * y / z,
    "lerp": lerp,
}
POINTWISE = {**UNARY, **BINARY, **TERNARY, "clone": numpy.copy, "zero": numpy.zeros_like}
OPTION = {"add": "alpha", "sub": "alpha", "addcmul": "value", "addcdiv": "value"}


def promoted(operands):
    """Arrays with axes decide. 0-D arrays, and then numbers, count only where their kind is higher."""
    numbers = {bool: "bool", int: "int64", float: "float32"}
    levels = [
        [x.dtype for x in operands if type(x) not in numbers and x.ndim],
        [x.dtype for x in operands if type(x) not in numbers and not x.ndim],
        [numpy.dtype(numbers[type(x)]) for x in operands if type(x) in numbers],
    ]
    highest = max(KINDS[dtype.kind] for level in levels for dtype in level)
    deciding = [[dtype for dtype in level if KINDS[dtype.kind] == highest] for level in levels]
    return numpy.result_type(*next(level for level in deciding if level))


def at_position(name, operands, option):
    if name == "copy":
        return numpy.broadcast_to(numpy.asarray(operands[1]).astype(operands[0].dtype), operands[0].shape)
    dtype = promoted(operands)
    if dtype.kind != "f" and (name in OF_FLOATS or name in ("div", "lerp")):
        dtype = numpy.dtype("float32")
    if name in OPTION:
        operands = [*operands, option]
    with numpy.errstate(all="ignore"):
        return numpy.asarray(POINTWISE[name](*[numpy.asarray(x).astype(dtype) for x in operands])).astype(
            dtype
        )


def loop(name, *operands, **options):
    """A pointwise operation, in place or not, on NumPy arrays and numbers."""
    count = len(next(x for x in operands if isinstance(x, list | tuple)))
    option = next(iter(options.values()), 1)
    item = lambda x, i: x[i] if isinstance(x, list | tuple) else x
    results = []
    for i in range(count):
        own = option[i] if isinstance(option, numpy.ndarray) and option.ndim else item(option, i)
        results.append(at_position(name.rstrip("_"), [item(x, i) for x in operands], own))
        if name.endswith("_"):
            with numpy.errstate(all="ignore"):
                operands[0][i][...] = results[i].astype(operands[0][i].dtype)
    return operands[0] if name.endswith("_") else tuple(results)


def norms(inputs, ord=2):
    """In long doubles, after scaling by the element that matters most."""
    found = []
    for x in inputs:
        sizes = abs(x.astype(numpy.longdouble)).ravel()
        with numpy.errstate(all="ignore"):
            extreme = sizes.min() if ord < 0 else sizes.max(initial=0)
            if ord == 0:
                norm = numpy.count_nonzero(sizes)
            elif math.isinf(ord) or not 0 < extreme < math.inf:
                norm = extreme
            else:
                norm = extreme * ((sizes / extreme) ** ord).sum() ** (1 / numpy.longdouble(ord))
            found.append(numpy.asarray(norm).astype(x.dtype))
    return tuple(found)


def assert_same(found, expected):
    assert len(found) == len(expected)
    for position, (x, y) in enumerate(
        zip(map(numpy.asarray, found), map(numpy.asarray, expected), strict=True)
    ):
        assert (x.dtype.name, x.shape) == (y.dtype.name, y.shape), position
        if y.dtype.kind == "f":
            rounding = 16 * numpy.finfo(y.dtype).eps
            numpy.testing.assert_allclose(x, y, rtol=rounding, atol=rounding, err_msg=f"at {position}")
        else:
            numpy.testing.assert_array_equal(x, y, err_msg=f"at {position}")
