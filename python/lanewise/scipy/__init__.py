"""Functions under the names of jax.scipy."""

from lanewise.scipy import linalg, special

__all__ = ["linalg", "special"]
