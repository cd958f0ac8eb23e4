"""Products of rotations drop their terms with a factor of 0, and give NaN wherever those terms would."""

import re
from functools import reduce

import numpy
import pytest

import lanewise as lw
import lanewise.numpy as np

RNG = numpy.random.default_rng(0)


def link(xp, joint, angle, length):
    c, s, zero = xp.cos(angle), xp.sin(angle), xp.zeros_like(angle)
    turn = [[c, -s, 0], [s, c, 0], [0, 0, 1]] if joint % 2 else [[1, 0, 0], [0, c, -s], [0, s, c]]
    rows = [[*turn[0], length], [*turn[1], 0], [*turn[2], 0.25], [0, 0, 0, 1]]
    return xp.stack([xp.stack([zero + x if isinstance(x, int | float) else x for x in row]) for row in rows])


def chain(angles, lengths=None):
    lengths = [0.5] * len(angles) if lengths is None else lengths
    return reduce(np.matmul, [link(np, i, angles[i], lengths[i]) for i in range(len(angles))])


def expected_chain(angles, lengths):
    """With every term formed, which a BLAS need not do."""
    with numpy.errstate(all="ignore"):
        links = [link(numpy, i, angle, lengths[i]) for i, angle in enumerate(angles)]
        return reduce(lambda a, b: (a[:, :, None] * b).sum(axis=1), links)


def with_trouble(joints, dtype):
    """A batch in which each column has its turn at each value that is not finite."""
    values = RNG.uniform(-3, 3, (2 * joints + 5, joints)).astype(dtype)
    values[numpy.arange(2 * joints), numpy.arange(2 * joints) // 2] = [numpy.inf, numpy.nan] * joints
    return values


@pytest.mark.parametrize("dtype", [numpy.float32, numpy.float64])
@pytest.mark.parametrize("joints", [2, 3, 7, 70])
def test_an_angle_that_is_not_finite_spoils_the_entries_that_it_would(joints, dtype):
    angles = with_trouble(joints, dtype)
    expected = [expected_chain(row, [0.5] * joints) for row in angles]
    numpy.testing.assert_allclose(lw.jit(lw.vmap(chain))(angles), expected, atol=300 * numpy.finfo(dtype).eps)


@pytest.mark.parametrize("joints", [2, 5, 30])
def test_so_does_a_length(joints):
    lengths = with_trouble(joints, numpy.float64)
    angles = RNG.uniform(-3, 3, lengths.shape)
    expected = [expected_chain(*sample) for sample in zip(angles, lengths, strict=True)]
    numpy.testing.assert_allclose(lw.jit(lw.vmap(chain))(angles, lengths), expected, atol=1e-12)


def test_a_factor_that_overflows_beside_a_zero_gives_nan():
    def product(x):
        return np.stack([np.sin(x) * 1e30 * 1e30, np.cos(x)]) @ numpy.float32([0, 1])

    numpy.testing.assert_array_equal(lw.jit(lw.vmap(product))(numpy.float32([0, 1])), [1, numpy.nan])


def test_a_product_with_zero_outside_a_contraction_keeps_its_sign():
    def both(x):
        scaled = 0.0 * np.sin(x)
        return scaled, np.stack([scaled, np.cos(x)]) @ np.stack([np.cos(x), np.sin(x)])

    scaled, product = lw.jit(lw.vmap(both))(numpy.array([-1.0, 1.0]))
    assert numpy.signbit(numpy.asarray(scaled)).tolist() == [True, False]
    numpy.testing.assert_allclose(product, numpy.sin([-2.0, 2.0]) / 2)


def test_a_rotation_serves_both_inside_a_loop_and_after_it():
    def run(angles):
        fixed = link(np, 1, angles[0], 0.5)
        turn = lambda total, angle: (total + fixed @ link(np, 0, angle, 0.5), None)
        return lw.lax.scan(turn, np.zeros((4, 4)), angles)[0] + fixed @ fixed

    angles = RNG.uniform(-3, 3, (9, 20))
    for row, result in zip(angles, numpy.asarray(lw.jit(lw.vmap(run))(angles)), strict=True):
        fixed = link(numpy, 1, row[0], 0.5)
        expected = fixed @ (sum(link(numpy, 0, angle, 0.5) for angle in row) + fixed)
        numpy.testing.assert_allclose(result, expected, atol=1e-12)


def test_the_zero_terms_cost_nothing():
    def instructions(f):
        text = lw.jit(lw.vmap(f)).lower(numpy.ones((100, 8))).as_text("plan")
        return sum(int(n) for n in re.findall(r"(\d+) instructions", text))

    sinusoids = instructions(lambda x: np.stack([f(x[i]) for f in (np.sin, np.cos) for i in range(8)]))
    assert instructions(chain) - sinusoids < 7 * 32  # half of the multiplications in seven whole products
