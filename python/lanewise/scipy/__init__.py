"""Functions under the names of jax.scipy."""

from lanewise.scipy import linalg

__all__ = ["linalg"]
