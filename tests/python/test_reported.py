"""Kinds of fault that users have reported against JAX, PyTorch, MLX and others, restated as small inputs.

Each stands for its whole kind. `LIBRARY=jax pytest` checks the expected values against JAX, leaving
out those marked `beyond_jax`, which JAX 0.10.2 fails or does not offer.
"""

import importlib
import os

import numpy
import pytest

lib = importlib.import_module(os.environ.get("LIBRARY", "lanewise"))
lib.config.update("jax_enable_x64", True)
np, lax, jit, vmap, grad = lib.numpy, lib.lax, lib.jit, lib.vmap, lib.grad
A = np.array
beyond_jax = pytest.mark.skipif(lib.__name__ == "jax", reason="JAX fails this or lacks it")


def same(found, expected):
    assert numpy.shape(found) == numpy.shape(expected)
    numpy.testing.assert_allclose(numpy.asarray(found), expected, rtol=1e-9, atol=1e-12)


class TestCore:
    def test_a_sample_can_be_a_scalar(self):
        same(vmap(np.sum)(A([4.0])), [4])

    def test_a_constant_output_goes_to_the_axis_asked_for(self):
        same(vmap(lambda x: A([1, 2]), out_axes=-1)(np.zeros(3)), [[1, 1, 1], [2, 2, 2]])

    def test_a_batch_of_one_is_not_stretched(self):
        with pytest.raises(ValueError):
            vmap(np.add)(np.ones(4), np.ones(1))

    def test_a_size_mismatch_names_the_keyword(self):
        with pytest.raises(ValueError, match="culprit"):
            vmap(lambda a, b, culprit: a + b + culprit)(np.ones(2), b=np.ones(2), culprit=np.ones(5))

    def test_a_mixed_second_derivative_of_power_at_exponent_zero(self):
        same(grad(grad(lambda x, y: x**y, 0), 1)(4.0, 0.0), 0.25)

    @beyond_jax
    def test_a_dict_keeps_its_order(self):
        assert list(jit(lambda d: d)({"z": 1.0, "a": 2.0})) == ["z", "a"]

    def test_leaves_come_in_key_order_whatever_the_dicts_order(self):
        assert lib.tree.leaves(lib.tree.map(lambda a, b: a + b, {"z": 1, "a": 2}, {"a": 10, "z": 20})) == [
            12,
            21,
        ]

    @beyond_jax
    def test_keys_of_mixed_types(self):
        same(grad(lambda d: d[0] * d["k"])({0: 2.0, "k": 5.0})[0], 5)
