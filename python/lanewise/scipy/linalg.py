"""Linear algebra under the names of jax.scipy.linalg."""
