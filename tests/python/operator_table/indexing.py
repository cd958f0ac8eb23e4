"""Reading and updating by an index, which may be traced."""

import operator

import numpy
from reference import window

from lanewise.testing import Failing, Sample
from operator_table.entries import FLOATS, SOME, SOME_NUMBERS, entry, positions


def index_samples(draw):
    at = lambda *shape, reach: positions(draw, *shape, reach=reach)
    few = [(draw(4), at(reach=4)), (draw(3, 2), at(4, reach=3))]
    more = [
        (draw(4, 3), (slice(None, None, -2), -1)),
        (draw(2, 3), (None, ..., slice(1, None))),
        (draw(2, 3), (slice(None), at(2, reach=3))),
        (draw(3, 2, 2), (at(2, reach=3), slice(None), at(reach=2))),
    ]
    return few + more * (draw.dtype == "float64")


def wrong_indices(draw, *values):
    return [
        Failing(IndexError, "too many", draw(2), (0, 0), *values),
        Failing(TypeError, "integers", draw(2), draw(), *values),
    ]


def is_inside(x, index):
    return (-len(x) <= index) & (index < len(x))


def clipped(x, index):
    return numpy.clip(index + len(x) * (index < 0), 0, len(x) - 1)


def get(x, index, mode=None, fill_value=None):
    found = x[clipped(x, index)]
    return numpy.where(is_inside(x, index), found, fill_value).astype(x.dtype) if mode == "fill" else found


def updating(name, combine, dtypes, low=-3):
    def reference(x, index, values, mode=None):
        if isinstance(index, numpy.ndarray) and index.ndim == 1 == x.ndim:
            kept = is_inside(x, index) | (mode == "clip")
            index, values = clipped(x, index)[kept], values[kept]
        result = x.copy()
        combine(result, index, values)
        return result

    def samples(draw):
        value = lambda *shape: draw(*shape, low=low)
        few = [(draw(3), positions(draw, 4, reach=4), value(4))]
        more = [
            (draw(3, 2), positions(draw, reach=3), value(2)),
            (draw(4), slice(None, None, -2), value()),
            (draw(2, 3), (slice(None), positions(draw, 2, reach=3)), value()),
            Sample(draw(2), positions(draw, 2, reach=4), value(2), mode="clip"),
        ]
        return few + more[: 4 if name in ("set", "add") else 2] * (draw.dtype == "float64")

    def function(x, index, values, **options):
        return getattr(x.at[index], name)(values, **options)

    errors = lambda draw: [
        *wrong_indices(draw, 1),
        Failing(ValueError, "broadcast", draw(3), slice(2), draw(3)),
    ]
    return entry(f"at.{name}", reference, samples, dtypes, function, errors=errors)


def dynamic_slice(x, starts, sizes):
    return x[window(x, starts, sizes)]


def dynamic_update_slice(x, update, starts):
    result = x.copy()
    result[window(x, starts, update.shape)] = update
    return result


def along(axis, item, others):
    return [item if i == axis else other for i, other in enumerate(others)]


def slice_in_dim(x, start, size, axis=0):
    return dynamic_slice(x, along(axis, start, [0] * x.ndim), along(axis, size, x.shape))


def update_in_dim(x, update, start, axis):
    return dynamic_update_slice(x, update, along(axis, start, [0] * x.ndim))


def start(draw, *shape):
    """Some are out of range."""
    return positions(draw, *shape, reach=5)


ENTRIES = [
    entry("Array.__getitem__", operator.getitem, index_samples, errors=wrong_indices),
    entry("Array.__iter__", list, lambda draw: [(draw(3, 2),)], FLOATS, list),
    entry(
        "Array.__reversed__",
        lambda x: list(x[::-1]),
        lambda draw: [(draw(3),)],
        FLOATS,
        lambda x: [*reversed(x)],
    ),
    entry(
        "at.get",
        get,
        lambda draw: [(draw(3), start(draw, 2)), Sample(draw(3), start(draw, 2), mode="fill", fill_value=1)],
        SOME_NUMBERS,
        lambda x, index, **options: x.at[index].get(**options),
        errors=wrong_indices,
    ),
    entry(
        "numpy.take",
        numpy.take,
        lambda draw: [
            (draw(2, 2), positions(draw, 3, reach=4)),
            Sample(draw(2, 3), start(draw), axis=1, mode="wrap"),
            Sample(draw(3), start(draw, 2), axis=0, mode="clip"),
        ],
        errors=lambda draw: [Failing(ValueError, "take", draw(2), 0, 1)],
    ),
    updating("set", operator.setitem, SOME),
    updating("add", numpy.add.at, SOME),
    updating("subtract", numpy.subtract.at, SOME_NUMBERS),
    updating("multiply", numpy.multiply.at, SOME_NUMBERS),
    updating("divide", numpy.divide.at, FLOATS, low=0.5),
    updating("min", numpy.minimum.at, SOME_NUMBERS),
    updating("max", numpy.maximum.at, SOME_NUMBERS),
    entry(
        "lax.dynamic_slice",
        dynamic_slice,
        lambda draw: [(draw(4), (start(draw),), (2,)), (draw(3, 3), start(draw, 2), (2, 1))],
        errors=lambda draw: [Failing(TypeError, "dynamic_slice", draw(2), (0,), (3,))],
    ),
    entry(
        "lax.dynamic_update_slice",
        dynamic_update_slice,
        lambda draw: [(draw(4), draw(2), (start(draw),)), (draw(3, 3), draw(2, 1), start(draw, 2))],
        errors=lambda draw: [Failing(TypeError, "dynamic_update_slice", draw(2), draw(3), (0,))],
    ),
    entry("lax.dynamic_slice_in_dim", slice_in_dim, lambda draw: [(draw(2, 4), start(draw), 2, 1)], FLOATS),
    entry(
        "lax.dynamic_index_in_dim",
        lambda x, index, axis, keepdims: slice_in_dim(x, index, 1, axis).squeeze(() if keepdims else axis),
        lambda draw: [(draw(2, 3), start(draw), 1, False), (draw(3), start(draw), 0, True)],
        FLOATS,
    ),
    entry(
        "lax.dynamic_update_slice_in_dim",
        update_in_dim,
        lambda draw: [(draw(2, 4), draw(2, 2), start(draw), 1)],
        FLOATS,
    ),
    entry(
        "lax.dynamic_update_index_in_dim",
        lambda x, update, index, axis: update_in_dim(x, numpy.expand_dims(update, axis), index, axis),
        lambda draw: [(draw(3, 2), draw(2), start(draw), 0)],
        FLOATS,
    ),
]
