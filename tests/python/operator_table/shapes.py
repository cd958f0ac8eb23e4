"""Operations that rearrange elements, make new arrays, or ask about a shape."""

import numpy

import lanewise.numpy as np
from lanewise.testing import Failing, Sample
from operator_table.entries import FLOATS, SOME, entry


def rearranging(name, rows, wrong=(), reference=None, dtypes=SOME):
    """A row is the array's shape and then the other arguments."""

    def samples(draw):
        return [(draw(*shape), *others) for shape, *others in (rows if draw.dtype == "float64" else rows[:1])]

    def errors(draw):
        """The message shows the array's shape."""
        shown = lambda shape: f"[{','.join(map(str, shape))}]"
        return [Failing(error, shown(shape), draw(*shape), *others) for error, shape, *others in wrong]

    return entry(name, reference or getattr(numpy, name.rpartition(".")[2]), samples, dtypes, errors=errors)


def method(name, *rows):
    attribute = getattr(numpy.ndarray, name)
    reference = attribute if callable(attribute) else attribute.__get__
    return rearranging(f"Array.{name}", rows, reference=reference, dtypes=["float64"])


def creating(name, error, *rows, dtypes=SOME):
    """A new array is added to a sample, or there would be nothing to batch."""

    def through(module):
        return lambda x, *args: x + getattr(module, name)(*args, dtype=x.dtype)

    samples = lambda draw: [(draw(), *row) for row in rows]
    errors = lambda draw: [Failing(error, "negative", draw(), -1)] if error else []
    return entry(f"numpy.{name}", through(numpy), samples, dtypes, through(np), errors=errors)


def joining(name, error, samples):
    errors = lambda draw: [
        Failing(error, "same shape", [draw(2, 2), draw(3, 3)]),
        Failing(ValueError, "one array", []),
    ]
    return entry(f"numpy.{name}", getattr(numpy, name), samples, errors=errors)


ENTRIES = [
    rearranging(
        "numpy.reshape",
        [((2, 3), (3, 2)), ((2, 1, 3), -1), ((), (1, 1)), ((0, 3), (3, 0))],
        [(TypeError, (2, 3), 4), (TypeError, (2, 3), (-1, -1))],
    ),
    rearranging("numpy.ravel", [((2, 3),), ((),)]),
    rearranging(
        "numpy.broadcast_to",
        [((3,), (2, 3)), ((2, 1), (2, 2, 3)), ((), 2), ((1,), 0)],
        [(ValueError, (2,), 3)],
    ),
    rearranging("numpy.expand_dims", [((2, 3), 1), ((), (0, -1))], [(ValueError, (2,), 2)]),
    rearranging("numpy.squeeze", [((1, 3, 1),), ((2, 1), -1), ((),)], [(ValueError, (2,), 0)]),
    rearranging(
        "numpy.transpose", [((2, 3),), ((2, 3, 2), (1, -1, 0)), ((),)], [(TypeError, (2, 3), (0, 0))]
    ),
    rearranging("numpy.permute_dims", [((2, 3, 2), (2, 0, 1))], reference=numpy.transpose),
    rearranging("numpy.matrix_transpose", [((2, 2, 3),)], [(ValueError, (2,))]),
    rearranging("numpy.swapaxes", [((2, 3, 2), 0, -2)], [(ValueError, (2, 3), 0, 2)]),
    rearranging(
        "numpy.moveaxis", [((2, 3, 2), 0, -1), ((2, 3, 2), (0, 1), (2, 0))], [(ValueError, (2,), 1, 0)]
    ),
    rearranging("numpy.diag", [((2,), -1), ((2, 3), 1)], [(ValueError, (2, 2, 2))]),
    rearranging("numpy.diagonal", [((2, 3),), ((2, 3, 2), -1, 1, 2), ((2, 2), 3)], [(ValueError, (2,))]),
    rearranging("numpy.linalg.diagonal", [((2, 2, 3),)], [(ValueError, (2,))], numpy.linalg.diagonal),
    *(rearranging(f"numpy.{x}", [((2, 3),), ((),)], dtypes=["float64"]) for x in ["shape", "ndim"]),
    rearranging("numpy.size", [((2, 3),), ((2, 3), -1)], dtypes=["float64"]),
    method("reshape", ((2, 3), 3, 2), ((2, 3), (6,))),
    method("transpose", ((2, 3, 2), 1, 0, 2), ((2, 3),)),
    joining(
        "stack", ValueError, lambda draw: [([draw(), draw(), draw()],), Sample((draw(2), draw(2)), axis=-1)]
    ),
    joining(
        "concatenate", TypeError, lambda draw: [([draw(2), draw(0), draw(1)],), ([draw(2, 1), draw(2, 2)], 1)]
    ),
    joining("concat", TypeError, lambda draw: [Sample([draw(2, 2), draw(1)], axis=None)]),
    creating("zeros", TypeError, (2,), ((),)),
    creating("ones", TypeError, ((2, 3),)),
    creating("eye", ValueError, (2, 3, 1)),
    creating("identity", ValueError, (2,)),
    creating("arange", None, (3,), (7, 1, -2), dtypes=["int16", *FLOATS]),
    *(
        entry(
            f"numpy.{name}", getattr(numpy, name), lambda draw: [(draw(2),), Sample(draw(), "int8", shape=2)]
        )
        for name in ["zeros_like", "ones_like"]
    ),
    entry(
        "numpy.full",
        numpy.full,
        lambda draw: [((2, 3), draw()), ((2, 3), draw(3))],
        errors=lambda draw: [Failing(ValueError, "broadcast", (2,), draw(3))],
    ),
    entry(
        "numpy.vectorize",
        lambda x, y: x * y[..., None],
        lambda draw: [(draw(2, 1, 3), draw(2)), (draw(3), draw())],
        FLOATS,
        np.vectorize(lambda x, y: x * y, signature="(n),()->(n)"),
        errors=lambda draw: [Failing(ValueError, "broadcast", draw(2, 3), draw(3))],
    ),
    entry("numpy.full_like", numpy.full_like, lambda draw: [(draw(2, 3), draw())]),
    entry(
        "numpy.linspace",
        lambda start, *args, **kwargs: numpy.linspace(start, *args, **kwargs, dtype=start.dtype),
        lambda draw: [(draw(), draw(), 4), Sample(draw(2), draw(), 3, endpoint=False, axis=1)],
        FLOATS,
        errors=lambda draw: [Failing(ValueError, "linspace", draw(), draw(), -1)],
    ),
]
