"""vmap over loops and branches, and what planning makes of them, against plain loops over the samples."""

import itertools

import numpy
import pytest

import lanewise as lw
import lanewise.numpy as np
from lanewise import lax


def uniform(seed, *shape, low=0.2, high=1.5):
    return numpy.random.default_rng(seed).uniform(low, high, shape)


def assert_close(found, expected, tolerance=1e-11):
    found, expected = lw.tree.leaves(found), lw.tree.leaves(expected)
    for ours, theirs in zip(found, expected, strict=True):
        assert numpy.shape(ours) == numpy.shape(theirs)
        numpy.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def differences(f, x, step=1e-6):
    units = numpy.eye(x.size).reshape(x.size, *x.shape) * step
    return numpy.reshape([(float(f(x + u)) - float(f(x - u))) / (2 * step) for u in units], x.shape)


# Each takes a state of 3, rows of 4 by 3 and a number, and comes with the same in plain NumPy.
def scanned(x, rows, rate):
    last, stack = lax.scan(lambda c, row: (np.sin(c) * rate + row, c * row), x, rows, reverse=True)
    return last + np.sum(stack, axis=0) + stack[1]


def plain_scanned(x, rows, rate):
    stack = numpy.empty_like(rows)
    for i in reversed(range(4)):
        x, stack[i] = numpy.sin(x) * rate + rows[i], x * rows[i]
    return x + stack.sum(axis=0) + stack[1]


def grown(x, rows, rate):
    def step(state):
        return state[0] + 1, state[1] * (1 + rate) + np.asarray(rows)[state[0] % 4]

    return lax.while_loop(lambda state: np.sum(state[1]) < 20, step, (0, x))[1]


def plain_grown(x, rows, rate):
    for i in itertools.count():
        if x.sum() >= 20:
            return x
        x = x * (1 + rate) + rows[i % 4]


def chosen(x, rows, rate):
    choices = [lambda: np.exp(x) * rate, lambda: scanned(x, rows, rate), lambda: rows[2]]
    return lax.switch((rate * 3).astype(np.int32) - 1, choices)


def plain_chosen(x, rows, rate):
    return [numpy.exp(x) * rate, plain_scanned(x, rows, rate), rows[2]][min(max(int(rate * 3) - 1, 0), 2)]


def updated(x, rows, rate):
    def step(i, table):
        return table.at[(i + (rate * 4).astype(np.int32)) % 4].add(table[i] * x)

    return lw.checkpoint(lambda table: lax.fori_loop(0, 3, step, table))(np.asarray(rows)).sum(axis=0)


def plain_updated(x, rows, rate):
    table = rows.copy()
    for i in range(3):
        table[(i + int(rate * 4)) % 4] += table[i] * x
    return table.sum(axis=0)


def mapped(x, rows, rate):
    return lw.vmap(lambda row: grown(row * x, rows, rate), out_axes=1)(rows) @ numpy.arange(4.0)


def plain_mapped(x, rows, rate):
    return sum(i * plain_grown(row * x, rows, rate) for i, row in enumerate(rows))


PLAIN = {
    scanned: plain_scanned,
    grown: plain_grown,
    chosen: plain_chosen,
    updated: plain_updated,
    mapped: plain_mapped,
}
SUBSETS = [axes for axes in itertools.product([0, None], repeat=3) if 0 in axes]


def arguments(in_axes, size):
    whole = [uniform(0, size, 3), uniform(1, size, 4, 3), uniform(2, size)]
    one = [uniform(3, 3), uniform(4, 4, 3), uniform(5)]
    return [
        shared if axis is None else numpy.moveaxis(batch, 0, axis)
        for batch, shared, axis in zip(whole, one, in_axes, strict=True)
    ]


def each_sample(f, in_axes, given, size):
    def sample(i):
        return [x if axis is None else x.take(i, axis) for x, axis in zip(given, in_axes, strict=True)]

    return numpy.reshape([f(*sample(i)) for i in range(size)], (size, 3))


def in_lockstep(f):
    """The same function inside a loop whose collective makes vmap batch it by rules."""

    def wrapped(x, rows, rate):
        def step(state):
            return state[0] + 1, f(x, rows, rate) + 0 * lax.psum(state[1], "k")

        return lax.while_loop(lambda state: state[0] < 1 + (rate > 1), step, (0, np.zeros(3)))[1]

    return wrapped


@pytest.mark.parametrize("f", PLAIN)
class TestSamples:
    @pytest.mark.parametrize("in_axes", [*SUBSETS, (1, 2, 0), (1, 1, None)])
    def test_any_arguments_may_be_batched_along_any_axis(self, f, in_axes):
        given = arguments(in_axes, 5)
        expected = each_sample(PLAIN[f], in_axes, given, 5)
        assert_close(lw.vmap(f, in_axes, out_axes=1)(*given), expected.T)
        assert_close(lw.vmap(in_lockstep(f), in_axes, axis_name="k")(*given), expected)

    def test_one_trace_serves_every_size(self, f):
        batches = [lw.jit(lw.vmap(f)), lw.jit(lw.vmap(in_lockstep(f), axis_name="k"))]
        for size, batch in itertools.product([3, 0, 1, 19], batches):
            given = arguments((0, 0, 0), size)
            assert_close(batch(*given), each_sample(PLAIN[f], (0, 0, 0), given, size))

    def test_nested(self, f):
        x, rows, rate = uniform(0, 2, 3), uniform(1, 4, 3), uniform(2, 5)
        expected = numpy.array([[PLAIN[f](one, rows, other) for other in rate] for one in x])
        assert_close(lw.vmap(lw.vmap(f, (None, None, 0)), (0, None, None))(x, rows, rate), expected)
        inner = lw.vmap(in_lockstep(f), (None, None, 0))
        assert_close(lw.vmap(inner, (0, None, None), axis_name="k")(x, rows, rate), expected)

    def test_gradients_inside_and_outside(self, f):
        in_axes = (0, None, 0)
        x, rows, rate = arguments(in_axes, 5)
        expected = (
            differences(lambda x: (each_sample(PLAIN[f], in_axes, (x, rows, rate), 5) ** 2).sum(), x),
            differences(lambda rows: (each_sample(PLAIN[f], in_axes, (x, rows, rate), 5) ** 2).sum(), rows),
        )
        inside = lw.vmap(lw.grad(lambda *given: np.sum(f(*given) ** 2), (0, 1)), in_axes)(x, rows, rate)
        assert_close((inside[0], inside[1].sum(axis=0)), expected, 2e-5)
        for batch in lw.vmap(f, in_axes), lw.vmap(in_lockstep(f), in_axes, axis_name="k"):
            outside = lw.jit(
                lw.value_and_grad(lambda *given, batch=batch: np.sum(batch(*given) ** 2), (0, 1))
            )
            assert_close(outside(x, rows, rate)[1], expected, 2e-5)

    def test_forward_jacobian(self, f):
        x, rows, rate = uniform(0, 3), uniform(1, 4, 3), uniform(2)
        expected = [differences(lambda x, i=i: PLAIN[f](x, rows, rate)[i], x) for i in range(3)]
        assert_close(lw.jacfwd(f)(x, rows, rate), numpy.array(expected), 2e-6)


class TestSharedResults:
    def test_a_carry_that_no_sample_touches_is_not_batched(self):
        def f(x, start):
            return lax.fori_loop(0, 3, lambda i, c: (c[0] * c[1], c[1] + 1), (x, start))

        x = uniform(0, 5)
        assert_close(lw.vmap(f, (0, None), (0, None))(x, 2.0), (x * 24, 5.0))

    def test_it_does_not_run_the_loops_of_the_others(self):
        def f(x, flag):
            return lax.cond(
                flag, lambda: (lax.while_loop(lambda y: y < 9, lambda y: y * 2, x), 1.0), lambda: (x, 2.0)
            )

        found = lw.vmap(f, (0, None), (0, None))(numpy.array([1.0, 5.0]), np.asarray(True))
        assert_close(found, (numpy.array([16.0, 10.0]), 1.0))

    def test_a_carry_that_is_reached_only_in_later_steps_is_batched(self):
        def f(x):
            return lax.fori_loop(0, 3, lambda i, c: (c[1], c[2], x), (0.0, 0.0, 0.0))[0]

        with pytest.raises(ValueError, match="depends on the batch"):
            lw.vmap(f, out_axes=None)(uniform(0, 5))

    def test_a_batched_test_batches_every_result(self):
        def f(x):
            return lax.while_loop(lambda n: n < x, lambda n: n + 1, 0)

        with pytest.raises(ValueError, match="depends on the batch"):
            lw.vmap(f, out_axes=None)(uniform(0, 5))


def doubled(x):
    """Never ends unless x is positive."""
    return lax.while_loop(lambda y: y < 8, lambda y: y * 2, x)


class TestCollectives:
    def test_in_a_scan(self):
        def f(x, rows):
            def step(carry, row):
                mean = lax.pmean(carry[0], "k")
                return (carry[0] * row - mean + lax.axis_index("k"), carry[1] + mean), lax.pmax(row, "k")

            return lax.scan(step, (x, 0.0), rows)

        def plain(x, rows):
            total = 0
            for row in rows:
                x, total = x * row - x.mean() + numpy.arange(5), total + x.mean()
            return (x, total), rows.max(axis=1)

        x, rows = uniform(0, 5), uniform(1, 4, 5)
        batch = lw.vmap(f, (0, 1), ((0, None), None), axis_name="k")
        assert_close(batch(x, rows), plain(x, rows))
        expected = differences(lambda x: plain(x, rows)[0][0].sum(), x)
        assert_close(lw.grad(lambda x: batch(x, rows)[0][0].sum())(x), expected, 1e-7)

    def test_gradient_inside_sums_the_cotangents(self):
        def f(x):
            return lax.fori_loop(0, 3, lambda i, c: np.sin(c) * lax.psum(c, "k"), x)

        def plain(x):
            for _ in range(3):
                x = numpy.sin(x) * x.sum()
            return x.sum()

        x = uniform(0, 4)
        assert_close(lw.vmap(lw.grad(f), axis_name="k")(x), differences(plain, x), 1e-7)

    def test_a_shared_test_keeps_results_shared(self):
        def f(x):
            return lax.while_loop(lambda c: lax.pmin(c[0], "k") < 8, lambda c: (c[0] * 2, c[1] + 1), (x, 0))

        x = numpy.array([3.0, 1.0, 5.0])
        assert_close(lw.vmap(f, out_axes=(0, None), axis_name="k")(x), (x * 8, 3))
        assert_close(lw.vmap(lw.grad(lambda x: f(x)[0]), axis_name="k")(x), numpy.full(3, 8.0))

    def test_finished_samples_still_give_to_a_sum(self):
        def f(x):
            return lax.while_loop(lambda y: y < 10, lambda y: y + lax.pmean(y, "k"), x)

        x = expected = numpy.array([0.5, 9.0, 2.0, 12.0, -30.0, 11.0])
        while (expected < 10).any():
            expected = numpy.where(expected < 10, expected + expected.mean(), expected)
        assert_close(lw.vmap(f, axis_name="k")(x), expected)

    def test_reverse_mode_inside_needs_one_number_of_steps(self):
        def f(x):
            return lax.while_loop(lambda y: y < 10, lambda y: y + lax.pmean(y * y, "k"), x)

        with pytest.raises(ValueError, match="differs between samples"):
            lw.vmap(lw.grad(f), axis_name="k")(uniform(0, 3))

    def test_axis_index_alone_leaves_each_sample_its_own_course(self):
        def f(x):
            return lax.while_loop(lambda y: y < 10, lambda y: y * (2 + lax.axis_index("k")), x)

        x = numpy.ones(3)
        assert_close(lw.vmap(lw.value_and_grad(f), axis_name="k")(x), (numpy.array([16.0, 27, 16]),) * 2)

    @pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
    def test_a_switch_clamps_its_index(self, dtype):
        def f(i, x):
            return lax.switch(i, [lambda: lax.psum(x, "k"), lambda: x, lambda: lax.pmax(x, "k")])

        limits, x = numpy.iinfo(dtype), uniform(0, 5)
        index = numpy.array([limits.min, 0, 1, 2, limits.max], dtype)
        expected = numpy.array([x.sum(), x.sum(), x[2], x.max(), x.max()])
        assert_close(lw.vmap(f, axis_name="k")(index, x), expected)

    def test_a_branch_not_taken_neither_hangs_nor_leaks(self):
        def f(x, scale):
            return lax.cond(x > 0, lambda: doubled(x) + np.sqrt(x * scale) * lax.psum(x, "k"), lambda: -x)

        def plain(x, scale):
            return numpy.where(x > 0, x * [8, 0, 4] + numpy.sqrt(abs(x) * scale) * x.sum(), -x)

        x, scale = numpy.array([1.5, -1.0, 3.0]), numpy.array(2.0)
        batch = lw.vmap(f, (0, None), axis_name="k")
        assert_close(batch(x, scale), plain(x, scale))
        expected = (
            differences(lambda x: plain(x, scale).sum(), x),
            differences(lambda s: plain(x, s).sum(), scale),
        )
        assert_close(lw.grad(lambda *given: batch(*given).sum(), (0, 1))(x, scale), expected, 1e-7)

    def test_nor_does_a_loop_beside_a_collective_deeper_inside(self):
        def f(x):
            def loop():
                return lax.fori_loop(0, 2, lambda i, c: c + doubled(x) + lax.psum(x, "k"), 0.0)

            return lax.cond(x > 0, loop, lambda: x)

        assert_close(lw.vmap(f, axis_name="k")(numpy.array([1.0, -1.0, 3.0])), numpy.array([22.0, -1, 30]))

    def test_a_finished_sample_runs_no_inner_loop(self):
        def f(x):
            def step(c):
                return c[0] - 1, c[1] + doubled(c[0]) + lax.psum(c[0], "k")

            return lax.while_loop(lambda c: c[0] > 0, step, (x, 0.0))[1]

        assert_close(lw.vmap(f, axis_name="k")(numpy.array([1.0, 2.0])), numpy.array([11.0, 20.0]))

    def test_two_axes(self):
        def f(x):
            return lax.fori_loop(0, 2, lambda i, c: lax.psum(c, "rows") * lax.pmin(c, "columns"), x)

        x = expected = uniform(0, 3, 4)
        for _ in range(2):
            expected = expected.sum(axis=0) * expected.min(axis=1, keepdims=True)
        assert_close(lw.vmap(lw.vmap(f, axis_name="columns"), axis_name="rows")(x), expected)
        assert_close(lw.vmap(lw.vmap(f, axis_name="rows"), 1, 1, axis_name="columns")(x), expected)

    def test_in_a_custom_rule_in_a_loop(self):
        @lw.custom_vjp
        def averaged(x):
            return x

        averaged.defvjp(lambda x: (x, None), lambda _, cotangent: (lax.pmean(cotangent, "k"),))

        def f(x, scale):
            return lax.fori_loop(0, 2, lambda i, c: averaged(c) * scale, x)

        x, scale = uniform(0, 4), uniform(1, 4)
        expected = numpy.full(4, scale.mean() ** 2)
        assert_close(lw.vmap(lw.grad(f), axis_name="k")(x, scale), expected)
        assert_close(lw.grad(lambda x: lw.vmap(f, axis_name="k")(x, scale).sum())(x), expected)


class TestSimplified:
    def test_a_long_float32_sum_of_rows_keeps_its_digits(self):
        def f(x):
            return np.sum(lax.scan(lambda c, _: (-c, c * c), x, length=1_000_000)[1])

        assert_close(lw.jit(f)(numpy.float32(0.3)), numpy.float32(0.09e6), 1e-6)

    def test_carries_that_start_alike_and_part_late_stay_apart(self):
        def f(x):
            return lax.fori_loop(0, 50, lambda i, c: (*c[1:], c[-1] + x), (0.0,) * 48)

        assert_close(lw.jit(f)(1.0), tuple(numpy.arange(3.0, 51.0)))

    def test_carries_that_differ_only_in_inner_loops_stay_apart(self):
        def f(x, limit):
            def step(i, c):
                return tuple(
                    lax.while_loop(lambda y: y < limit * (i + 1), lambda y, k=k: y * k, y)
                    for k, y in zip((2, 3), c, strict=True)
                )

            return lax.fori_loop(0, 2, step, (x, x))

        assert_close(lw.jit(f)(1.0, 10.0), (32.0, 27.0))

    def test_a_carry_that_is_reset_to_another_value_changes(self):
        def f(x, y, steps):
            return lax.fori_loop(0, steps, lambda i, c: (y, c[0] + c[1]), (x, 0.0))

        assert_close([lw.jit(f)(1.0, 2.0, steps) for steps in (0, 3)], [(1.0, 0.0), (2.0, 5.0)])

    def test_an_endless_loop_stays_in_the_loop_or_branch_that_never_runs_it(self):
        def f(x, steps, shared):
            first = lax.fori_loop(0, steps, lambda i, c: c + doubled(shared), x)
            return lax.cond(x < 0, lambda: doubled(shared), lambda: first)

        x = uniform(0, 20)
        assert_close(lw.jit(lw.vmap(f, (0, None, None)))(x, 0, -1.0), x)

    def test_a_recursion_that_samples_share_inside_a_scan(self):
        def run(np, scan, spread, readings):
            def step(carry, reading):
                gain = np.linalg.solve(carry[0] @ carry[0].T + np.eye(3), carry[0])
                return (np.sin(gain) + spread, np.tanh(gain @ carry[1] + reading)), gain[0] @ carry[1]

            (last, mean), stack = scan(step, (spread, np.ones(3)), readings)
            return last[0] * mean + stack[1:4]

        def plain_scan(step, carry, rows):
            stack = numpy.empty(len(rows))
            for i, row in enumerate(rows):
                carry, stack[i] = step(carry, row)
            return carry, stack

        def plain(spread):
            return numpy.array([run(numpy, plain_scan, spread, one) for one in readings])

        spread, readings = uniform(0, 3, 3), uniform(1, 70, 4, 3)
        batch = lw.vmap(lambda *given: run(np, lax.scan, *given), (None, 0))
        assert_close(lw.jit(batch)(spread, readings), plain(spread))
        found = lw.jit(lw.value_and_grad(lambda spread: batch(spread, readings).sum()))(spread)
        assert_close(found, (plain(spread).sum(), differences(lambda s: plain(s).sum(), spread)), 1e-6)
