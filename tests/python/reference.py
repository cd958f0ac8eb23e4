"""What lanewise is compared with: JAX, and NumPy under JAX's names with vmap as a plain loop."""

import contextlib
import functools
import math
import types

import numpy

import lanewise


@functools.cache
def load_jax():
    """Importing JAX takes a second or two, which a test that does not need it should not pay."""
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_disable_most_optimizations", True)  # Compiling is nearly all of its time here.
    return jax


def without_axis(shape, axis):
    if axis is None:
        return tuple(shape)
    axis %= len(shape)
    return (*shape[:axis], *shape[axis + 1 :])


def vmap(function, in_axes, out_axes, axis_size=None):
    """The law of batching, for a function from arrays to a tuple of arrays."""

    def looped(*args):
        pairs = [(numpy.asarray(x), axis) for x, axis in zip(args, in_axes, strict=True)]
        size = next((x.shape[axis] for x, axis in pairs if axis is not None), axis_size)
        if size:
            columns = [[x] * size if axis is None else numpy.moveaxis(x, axis, 0) for x, axis in pairs]
        else:  # A made-up sample gives the results' types.
            columns = [[numpy.ones(without_axis(x.shape, axis), x.dtype)] for x, axis in pairs]
        results = list(zip(*(function(*sample) for sample in zip(*columns, strict=True)), strict=True))
        axes = [out_axes] * len(results) if isinstance(out_axes, int) else out_axes
        return tuple(
            numpy.moveaxis(numpy.stack(slices)[:size], 0, axis)
            for slices, axis in zip(results, axes, strict=True)
        )

    return looped


def erf(x):
    x = numpy.asarray(x)
    return numpy.fromiter(map(math.erf, x.ravel().tolist()), x.dtype, x.size).reshape(x.shape)


lax = types.SimpleNamespace(erf=erf, rsqrt=lambda x: 1 / numpy.sqrt(x), stop_gradient=lambda x: x)
library = types.SimpleNamespace(numpy=numpy, lax=lax, vmap=vmap, jit=lambda function: function)


@contextlib.contextmanager
def x64(enabled):
    """Sets x64 in both lanewise and JAX."""
    configurations = [lanewise.config, load_jax().config]
    for configuration in configurations:
        configuration.update("jax_enable_x64", enabled)
    try:
        yield
    finally:
        for configuration in configurations:
            configuration.update("jax_enable_x64", True)


def type_of(array):
    """JAX marks some bools as weak, which changes no promotion."""
    return array.dtype, array.weak_type and array.dtype != bool, array.shape


def assert_same_values(found, expected):
    """Floats agree to a few roundings, and in their infinities and NaNs. Other elements are equal."""
    found, expected = numpy.asarray(found), numpy.asarray(expected)
    if found.dtype.kind == "f":
        epsilon = numpy.finfo(found.dtype).eps
        numpy.testing.assert_allclose(found, expected, rtol=8 * epsilon, atol=epsilon)
    else:
        numpy.testing.assert_array_equal(found, expected)
