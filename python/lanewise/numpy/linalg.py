"""Linear algebra under the names of jax.numpy.linalg."""
