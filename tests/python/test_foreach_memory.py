"""Results that are recycled, and those so large that they are written around the cache."""

import os

import numpy
import pytest

import lanewise
from lanewise import foreach

SIZES = [0, 1, 127, 128, 129, 3_000_001, 70_003, 5_500_000]  # over 32 MB of float32


@pytest.fixture
def native():
    lanewise.set_backend("native")
    yield
    lanewise.set_backend(os.environ.get("LANEWISE_BACKEND") or "auto")


def large_list():
    return [numpy.arange(size + 1, dtype=numpy.float32)[1:] for size in SIZES]


def check(found, expected):
    assert all(numpy.array_equal(x, y) for x, y in zip(found, expected, strict=True))


def test_results_larger_than_the_cache_are_right_to_the_last_element(native):
    xs, scalars = large_list(), [float(i) for i in range(len(SIZES))]
    expected = [x + scalar for x, scalar in zip(xs, scalars, strict=True)]
    check(foreach.add(xs, scalars), expected)
    foreach.add_(xs, scalars)
    check(xs, expected)


def test_a_large_step_may_both_write_in_place_and_give_new_arrays(native):
    def step(xs):
        above = lanewise.tree.map(lambda x: x > 100, xs)
        foreach.mul_(xs, 2)
        return above, foreach.add(xs, 1)

    xs, before = large_list(), large_list()
    above, odd = lanewise.jit(step)(xs)
    check(xs, [2 * x for x in before])
    check(above, [x > 100 for x in before])
    check(odd, [2 * x + 1 for x in before])


def test_a_result_that_is_held_is_not_recycled_with_the_rest():
    xs = [numpy.ones(size, numpy.float32) for size in (1, 15, 16, 17, 1000, 4096, 4097) * 3]
    held = [foreach.mul(xs, i)[i] for i in range(len(xs))]
    check(held, [x * i for i, x in enumerate(xs)])
