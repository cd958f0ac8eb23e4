"""A large batch runs in chunks: the right values, in scratch memory that does not grow with it."""

import re

import numpy as np
import pytest

import lanewise as lw
import lanewise.numpy as lnp
from lanewise import lax

MEGABYTE = 1 << 20
WIDE = 2048


def draw(*shape, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype(np.float32)


def plan_of(jitted, *args):
    return jitted.lower(*args).as_text("plan")


def stored_bytes(jitted, *args):
    return sum(
        {n: int(b) for n, b in re.findall(r"temporary(\d+)\((\d+) bytes", plan_of(jitted, *args))}.values()
    )


def close(found, wanted):
    np.testing.assert_allclose(found, wanted, rtol=2e-5, atol=2e-5 * np.abs(wanted).max())


def hidden(lib, weights, xs):
    return lib.tanh(xs @ weights[0]) @ weights[1]


WEIGHTS = [draw(16, WIDE, seed=1), draw(WIDE, 16, seed=2) / 32]


def in_blocks(f, xs):
    """NumPy's result in float64, for a function that keeps the samples apart."""
    return np.concatenate([f(xs[i : i + 2048].astype(float)) for i in range(0, len(xs), 2048)])


def mean_loss(weights, xs):
    return lnp.mean(lw.vmap(lambda x: lnp.sum(hidden(lnp, weights, x) ** 2))(xs))


def gradients(xs):
    first, second = (w.astype(float) for w in WEIGHTS)
    h = np.tanh(xs @ first)
    back = 2 * (h @ second) / len(xs)
    return xs.T @ (back @ second.T * (1 - h * h)), h.T @ back


def test_the_gradient_of_a_mean_loss():
    xs, f = draw(9001, 16), lw.jit(lw.grad(mean_loss))
    for found, wanted in zip(f(WEIGHTS, xs), gradients(xs), strict=True):
        close(found, wanted)
    assert stored_bytes(f, WEIGHTS, xs) < 24 * MEGABYTE
    assert stored_bytes(f, WEIGHTS, lw.ShapeDtypeStruct((1_000_003, 16), np.float32)) < 24 * MEGABYTE


@pytest.mark.parametrize("axis", [0, 1])
def test_each_sample_keeps_its_place_at_any_batch_size(axis):
    f = lw.jit(lw.vmap(lambda x: hidden(lnp, WEIGHTS, x), in_axes=axis, out_axes=axis))
    xs = draw(10241, 16)
    wanted = in_blocks(lambda x: hidden(np, WEIGHTS, x), xs)
    for size in (10241, 10240, 10239, 9000):
        close(np.moveaxis(f(np.moveaxis(xs[:size], 0, axis)), axis, 0), wanted[:size])
    assert f.history().compilations == 1
    assert stored_bytes(f, np.moveaxis(xs, 0, axis)) < 32 * MEGABYTE


def test_extremes_over_the_batch_and_a_second_pass():
    def spread(xs):
        h = lnp.tanh(xs @ WEIGHTS[0])
        return lnp.max(h, axis=0), lnp.min(h, axis=0), lnp.mean(lnp.abs(h - lnp.mean(h, axis=0)), axis=0)

    xs, f = draw(9001, 16) / 8, lw.jit(spread)
    h = np.tanh(xs.astype(float) @ WEIGHTS[0])
    for found, wanted in zip(f(xs), (h.max(0), h.min(0), np.abs(h - h.mean(0)).mean(0)), strict=True):
        close(found, wanted)
    assert stored_bytes(f, xs) < 32 * MEGABYTE


def test_all_pairs_of_one_set():
    def smoothed(lib, some, points):
        weights = lib.exp(some @ points.T)
        return weights @ points / lib.sum(weights, axis=1, keepdims=True)

    f = lw.jit(lambda points: smoothed(lnp, points, points), in_shapes=("n, 32",))
    for size in (4300, 4301):
        points = draw(size, 32) / 4
        close(f(points), in_blocks(lambda some, points=points: smoothed(np, some, points), points))
        assert stored_bytes(f, points) < 40 * MEGABYTE


def test_samples_too_wide_for_many_to_a_chunk():
    def sign_votes(left, right):
        def one(a, b):
            product = lnp.tanh(a @ b)
            return product @ product.T

        return lnp.sum(lw.vmap(one)(left, right), axis=0)

    f = lw.jit(sign_votes, in_shapes=("n, 16, 16", "n, 16, 16384"))
    for size in (70, 77):
        left, right = draw(size, 16, 16), draw(size, 16, 16384, seed=1)
        products = (np.tanh(a.astype(float) @ b) for a, b in zip(left, right, strict=True))
        close(f(left, right), sum(p @ p.T for p in products))
        assert stored_bytes(f, left, right) < 32 * MEGABYTE
    assert f.history().compilations == 1


def test_a_batch_inside_a_loop():
    def descend(weights, xs):
        step = lambda _, w: lw.tree.map(lambda w, g: w - g / 64, w, lw.grad(mean_loss)(w, xs))
        return lax.fori_loop(0, 2, step, weights)

    xs, f = draw(9001, 16), lw.jit(descend)
    wanted = WEIGHTS
    for _ in range(2):
        halves = [lw.grad(mean_loss)(wanted, part) for part in np.array_split(xs, [3000, 6000])]
        shares = np.array([3000, 3000, 3001]) / 9001
        wanted = [
            w - sum(s * np.asarray(g[i]) for s, g in zip(shares, halves, strict=True)) / 64
            for i, w in enumerate(wanted)
        ]
        wanted = [w.astype(np.float32) for w in wanted]
    for found, one in zip(f(WEIGHTS, xs), wanted, strict=True):
        close(found, one)
    assert stored_bytes(f, WEIGHTS, xs) < 24 * MEGABYTE
