"""The errors that tracing can raise. Their names and their built-in base classes are JAX's."""

__all__ = [
    "ConcretizationTypeError",
    "TracerArrayConversionError",
    "TracerBoolConversionError",
    "TracerIntegerConversionError",
    "UnexpectedTracerError",
]


class ConcretizationTypeError(TypeError):
    """The contents of a traced value were needed, as for `float(x)` or a shape."""


class TracerBoolConversionError(ConcretizationTypeError):
    """A traced value was used as a bool. Use `where`, or make the argument static."""


class TracerArrayConversionError(TypeError):
    """A traced value was given to NumPy. Use the function of that name in `lanewise.numpy`."""


class TracerIntegerConversionError(TypeError):
    """A traced value was used as a Python index, as in `range(n)` or `items[i]`."""


class UnexpectedTracerError(TypeError):
    """A traced value was kept by a side effect, and used after its function had returned."""
