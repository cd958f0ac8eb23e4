"""A seeded generator of random programs, for any library with JAX's names.

A program is Python source, so a failure prints as its own reproduction. Each step is tried on NumPy as it is
written, which gives its type. To cover something new, add a template or a function to rules.py
or control.py.

Programs are well conditioned, so that libraries can be compared closely: values stay near 1, every function
is kept inside its domain, and nothing that jumps is applied to a value with float32's rounding in it.
"""

from .control import BEYOND_JAX
from .generator import generate, shrink
from .program import DOUBLE, ROUNDING, Program, data

__all__ = ["BEYOND_JAX", "DOUBLE", "ROUNDING", "Program", "data", "generate", "shrink"]
