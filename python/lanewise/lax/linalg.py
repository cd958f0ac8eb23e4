"""Linear algebra under the names of jax.lax.linalg."""
