"""The list operations. One that writes in place is given clones, as any transform would need."""

import math

import foreach_loop
import numpy

from lanewise import foreach
from lanewise.testing import Failing, Sample
from operator_table.entries import FLOATS, entry

DOMAINS = {
    **dict.fromkeys(["acos", "asin", "tan"], (-0.8, 0.8)),
    **dict.fromkeys(["log", "log10", "log1p", "log2", "sqrt", "rsqrt", "reciprocal", "lgamma"], (0.5, 3)),
    **dict.fromkeys(["div", "addcdiv", "pow"], (0.5, 2)),
}


def pointwise(name):
    base = name.rstrip("_")
    low, high = DOMAINS.get(base, (-3, 3))
    lists = 3 if base in foreach_loop.TERNARY else 2 if base in foreach_loop.BINARY or base == "copy" else 1
    operation, in_place = getattr(foreach, name), name != base

    def samples(draw):
        operands = [[draw(*shape, low=low, high=high) for shape in [(2,), ()]] for _ in range(lists)]
        option = {foreach_loop.OPTION[base]: draw(2)} if base in foreach_loop.OPTION else {}
        return [Sample(*operands, **option)]

    def function(inputs, *operands, **options):
        return operation(foreach.clone(inputs) if in_place else inputs, *operands, **options)

    def reference(inputs, *operands, **options):
        return tuple(foreach_loop.loop(name, [numpy.array(x) for x in inputs], *operands, **options))

    errors = lambda _: [Failing(ValueError, "empty", *[[]] * lists)]
    # A form in place shares all its arithmetic with the other.
    dtypes, order = (FLOATS[1:], 1) if in_place else (FLOATS, 2)
    return entry(f"foreach.{name}", reference, samples, dtypes, function, errors=errors, order=order)


def norm_samples(draw):
    orders = [2, 1, 3, 0.5, -2, math.inf]
    return [Sample([draw(2, 2, low=0.5), -draw(low=0.5)], ord=ord) for ord in orders]


ENTRIES = [
    *[pointwise(name) for name in foreach.__all__ if name not in ("max", "norm", "mm")],
    entry(
        "foreach.max", lambda xs: tuple(x.max() for x in xs), lambda draw: [([draw(2, 2), draw()],)], FLOATS
    ),
    entry("foreach.norm", foreach_loop.norms, norm_samples, FLOATS),
    entry(
        "foreach.mm",
        lambda xs, ys: tuple(map(numpy.matmul, xs, ys)),
        lambda draw: [([draw(2, 3), draw(1, 1)], [draw(3, 1), draw(1, 2)])],
        FLOATS,
    ),
]
