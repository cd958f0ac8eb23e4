"""Derivatives of loops, branches and windows, against the same programs unrolled in Python."""

import functools
import itertools
import math
import types

import numpy
import pytest
from numpy.testing import assert_allclose

import lanewise as lw
import lanewise.numpy as np
from lanewise import lax


def unrolled_scan(step, carry, xs, length=None, reverse=False):
    rows = range(length if xs is None else len(lw.tree.leaves(xs)[0]))
    ys = []
    for row in reversed(rows) if reverse else rows:
        carry, y = step(carry, lw.tree.map(lambda x, row=row: x[row], xs))
        ys.append(y)
    return carry, lw.tree.map(lambda *items: np.stack(items), *(ys[::-1] if reverse else ys))


def unrolled_while(test, step, carry):
    while test(carry):
        carry = step(carry)
    return carry


def unrolled_fori(lower, upper, step, carry):
    for i in range(int(lower), int(upper)):
        carry = step(i, carry)
    return carry


PLAIN = types.SimpleNamespace(
    scan=unrolled_scan,
    while_loop=unrolled_while,
    fori_loop=unrolled_fori,
    cond=lambda test, yes, no, *xs: yes(*xs) if test else no(*xs),
    switch=lambda i, bodies, *xs: bodies[min(max(int(i), 0), len(bodies) - 1)](*xs),
    checkpoint=lambda f: f,
    vmap=lambda f: lambda xs: np.stack([f(x) for x in xs]),
)
STAGED = types.SimpleNamespace(
    **{name: getattr(lax, name, None) or getattr(lw, name) for name in vars(PLAIN)}
)


def rows_and_stacks(c, x):
    def step(carry, row):
        a, b, count = carry
        return (np.sin(a * row) + b * x[0], a / (2 + b * b), count + 1), (a * b, count)

    (a, b, _), (ys, counts) = c.scan(step, (x[1], 0.5, 0), x, reverse=True)
    return a * b + np.sum(ys * ys * counts)


def late_carries(c, x):
    """The tangent takes three trips to reach the last carry, and one carry is reset."""

    def step(carry, _):
        a, b, d, e, kept = carry
        return (np.cos(a) * kept, a * a, np.exp(b), 1.0, kept), d * e

    return np.sum(c.scan(step, (0.3, 0.2, 0.1, x[0], x[1]), None, length=5)[1])


def nested_scans(c, x):
    def outer(state, row):
        inner = lambda s, y: (np.tanh(s * y + row * x[0]), s[0] * state[1])
        state, ys = c.scan(inner, state, x[:2])
        return state, ys

    state, ys = c.scan(outer, x[1:], x)
    return np.sum(state) + np.sum(np.sin(ys))


def branches_in_a_scan(c, x):
    bodies = [
        lambda s: s * x[0],
        lambda s: np.sqrt(s * s + x[1] ** 2),
        lambda s: np.sin(s) / x[2],
        lambda s: 0.7,
    ]

    def step(s, i):
        s = c.switch(i, bodies, s)
        return c.cond(s > 0.6, lambda: np.log(s - 0.6) ** 2, lambda: np.sqrt(0.6 - s)), s

    return np.sum(c.scan(step, x[0], np.array([0, 1, 5, 2, -1, 1]))[1] ** 2)


def newton(c, x):
    """The error's own derivative is infinite at the end, and nothing needs it."""

    def step(carry):
        root = (carry[0] + x[0] * x[1] / carry[0]) / 2
        return root, np.sqrt((root - carry[0]) ** 2)

    return c.while_loop(lambda carry: carry[1] > 1e-3, step, (x[2] + 1, 1.0))[0]


def traced_bounds(c, x):
    step = lambda i, s: np.sin(s + x[i % 3]) * x[1] + 0.1 * i
    return c.fori_loop((x[0] * 4).astype(np.int32), (x[1] * 9).astype(np.int32), step, x[2])


def nested_whiles(c, x):
    def outer(carry):
        grown = c.while_loop(lambda s: s < 2, lambda s: s * (1.2 + x[0]), carry[0])
        return np.sin(grown) ** 2 * x[1] + 0.2, carry[1] + grown

    return c.while_loop(lambda carry: carry[1] < 6, outer, (x[2], 0.0))[1]


def loops_in_a_branch(c, x):
    power = lambda s: c.scan(lambda s, y: (np.cos(s) * y, None), s, x)[0]
    halve = lambda s: c.while_loop(lambda s: s > 0.1, lambda s: s * x[0] / 2, s)
    step = lambda s, on: (c.cond(on, power, halve, s + x[1]), s)
    return c.scan(step, x[2], np.array([True, False, False, True]))[0]


def checkpoints(c, x):
    step = c.checkpoint(lambda s, y: (c.checkpoint(np.sin)(s * y) + x[0], s * s))
    return np.sum(c.checkpoint(lambda s: c.scan(step, s, x)[1])(x[1]))


def maps_in_a_scan(c, x):
    sample = lambda s: c.while_loop(lambda s: s < 1.5, lambda s: s * s + x[0], s)
    return np.sum(c.scan(lambda s, y: (np.sin(c.vmap(sample)(s)) ** 2 * y, None), x, x[:2])[0])


def updates(c, x):
    def step(i, table):
        table = table.at[(i * 37) % 100].set(np.sin(table[(i * 37 - 37) % 100]) * table[0] + x[i % 3])
        return table.at[i].add(table.reshape(10, 10)[i, 7] ** 2)

    return np.sum(c.fori_loop(0, 5, step, np.linspace(0, 1, 100) * x[0] + x[1]) ** 2)


def updates_under_branches(c, x):
    shared = np.cos(np.arange(90.0) * x[0])

    def step(carry):
        i, table = carry
        seen = c.fori_loop(0, 2, lambda k, s: s * table[i + k] + shared[np.array([1, 5, 1]) * i].sum(), x[1])
        return i + 2, c.cond(i % 4 == 0, lambda t: t.at[i + 2].set(seen), lambda t: t, table)

    return np.sum(np.sin(c.while_loop(lambda carry: carry[0] < 7, step, (0, shared * x[2]))[1]))


def look_ups_in_a_carry(c, x):
    def step(i, table):
        product = lambda j: c.fori_loop(0, 2, lambda k, s: s * table[i + j + k], x[1])
        seen = c.vmap(product)(np.array([0, 3])).sum()
        return c.checkpoint(lambda t: t.at[i + 1].set(np.sin(t[i] * seen)))(table)

    return np.sum(c.fori_loop(0, 3, step, np.cos(np.arange(2000.0) * x[0]) * x[2])[:5] ** 2)


PROGRAMS = [
    rows_and_stacks,
    late_carries,
    nested_scans,
    branches_in_a_scan,
    newton,
    traced_bounds,
    nested_whiles,
    loops_in_a_branch,
    checkpoints,
    maps_in_a_scan,
    updates,
    updates_under_branches,
    look_ups_in_a_carry,
]
POINTS = numpy.array([[0.3, 0.8, 0.5], [0.9, 0.2, 0.7], [0.55, 0.62, 0.15]])
each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.__name__)


def same(found, expected, tolerance=1e-10):
    assert numpy.isfinite(expected).all()
    assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def differences(f, x, step=1e-6):
    return numpy.array([numpy.asarray(f(x + d) - f(x - d)) / (2 * step) for d in step * numpy.eye(len(x))])


@each_program
def test_first_derivatives_equal_those_of_the_unrolled_program(program):
    f = lambda x: program(STAGED, x)
    values, slopes = map(
        numpy.array, zip(*map(lw.value_and_grad(lambda x: program(PLAIN, x)), POINTS), strict=True)
    )
    same(differences(lw.jit(f), POINTS[0]), slopes[0], 1e-6)
    same(lw.grad(f)(POINTS[0]), slopes[0])
    same(lw.jvp(f, (POINTS[1],), (POINTS[2],)), (values[1], slopes[1] @ POINTS[2]))
    same(lw.vjp(f, POINTS[2])[1](2.0)[0], 2 * slopes[2])
    found = lw.jit(lw.vmap(lw.value_and_grad(f)))(POINTS)
    same(found[0], values)
    same(found[1], slopes)
    same(lw.vmap(lw.jacfwd(f))(POINTS), slopes)
    same(lw.grad(lambda xs: lw.vmap(f)(xs).sum())(POINTS), slopes)


@each_program
def test_second_derivatives_agree_in_every_mix_of_modes(program):
    f = lambda x: program(STAGED, x)
    expected = numpy.array([lw.jacrev(lw.grad(lambda x: program(PLAIN, x)))(x) for x in POINTS[:2]])
    for outer in lw.jacfwd, lw.jacrev:
        for inner in lw.jacfwd, lw.jacrev:
            same(outer(inner(f))(POINTS[0]), expected[0], 1e-9)
    along = lambda x: lw.grad(f)(x) @ POINTS[2]
    same(lw.vmap(lw.grad(along))(POINTS[:2]), expected @ POINTS[2], 1e-9)


@each_program
def test_a_shared_parameter_sums_over_the_batch(program):
    total = lambda c: lambda w: c.vmap(lambda x: program(c, x * w))(np.asarray(POINTS)).sum()
    same(lw.jit(lw.grad(total(STAGED)))(1.01), lw.grad(total(PLAIN))(1.01))


def swing(steps, x):
    """The end of a recurrence that never forgets, and its gradient, in plain floats."""
    state, slopes = x[0], numpy.array([1.0, 0.0])
    for _ in range(steps):
        gain = 1 + 1e-5 * x[1] * math.cos(state)
        slopes = gain * slopes + [0, 1e-5 * math.sin(state)]
        state += 1e-5 * x[1] * math.sin(state) + 0.01
    return state, slopes


def swing_step(state, x):
    return state + (1e-5 * x[1] * np.sin(state) + 0.01)


def swing_by_while(steps, x):
    step = lambda carry: (swing_step(carry[0], x), carry[1] - 1.0)
    return lax.while_loop(lambda carry: carry[1] > 0, step, (x[0], steps * 1.0))[0]


def swing_by_fori(steps, x):
    return lax.fori_loop(-3, steps - 3, lambda _, state: swing_step(state, x), x[0])


@pytest.mark.parametrize("loop", [swing_by_while, swing_by_fori])
def test_any_number_of_trips_reverses(loop):
    counts = numpy.array([-2, 0, 1, 2, 63, 64, 65, 255, 256, 257, 511, 512, 513, 8448, 8449, 8705, 30000])
    x = numpy.array([0.4, 0.9])
    expected = numpy.array([swing(steps, x)[1] for steps in counts])
    slopes = lw.jit(lw.grad(loop, 1))
    same([slopes(steps, x) for steps in counts], expected, 1e-9)
    same(lw.vmap(slopes, (0, None))(counts, x), expected, 1e-9)
    same(lw.grad(lambda x: lw.vmap(loop, (0, None))(counts, x).sum())(x), expected.sum(0), 1e-9)


@pytest.mark.parametrize("steps", [3, 700, 9000])
def test_a_reversed_while_differentiates_again(steps):
    f, x = lambda x: 1e3 * swing_by_while(steps, x), numpy.array([0.4, 0.9])
    expected = differences(lambda x: 1e3 * swing(steps, x)[1], x, 1e-4)
    for outer in lw.jacfwd, lw.jacrev:
        same(outer(lw.grad(f))(x), expected, 1e-5)


def test_third_derivatives_go_through_nested_loops():
    def power(x):
        inner = lambda s, _: (
            lax.while_loop(lambda c: c[0] < 2, lambda c: (c[0] + 1, c[1] * x), (0, s))[1],
            None,
        )
        return lax.scan(inner, 1.0, None, length=3)[0]

    for modes in itertools.product([lw.grad, lw.jacfwd], repeat=3):
        same(functools.reduce(lambda f, mode: mode(f), modes, power)(1.1), 120 * 1.1**3)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("steps", [40_000, 40_009])
def test_a_long_scan_reverses_in_blocks(steps, reverse):
    def cost(gains, forces):
        def step(state, force):
            return state + 1e-4 * gains * np.sin(state + force), np.sum(state * state) * force

        state, ys = lax.scan(step, np.linspace(0, 1, 64), forces, reverse=reverse)
        return np.sum(state) + np.mean(ys * np.linspace(0, 1, steps))

    random = numpy.random.default_rng(0)
    primals, tangents = ((random.normal(size=64), random.normal(size=steps)) for _ in range(2))
    assert "checkpoint" in str(lw.make_graph(lw.grad(cost))(*primals))
    value, slopes = lw.jit(lw.value_and_grad(cost, (0, 1)))(*primals)
    same((value, slopes[0] @ tangents[0] + slopes[1] @ tangents[1]), lw.jvp(cost, primals, tangents))


def test_a_loop_that_takes_no_step_has_the_derivative_of_its_start():
    step = lambda s, x: s * np.sqrt(x)
    loops = [
        lambda x: lax.scan(lambda s, y: (step(s, x * y), s), 3 * x, np.zeros(0))[0],
        lambda x: lax.while_loop(lambda s: s > 0, lambda s: step(s, x), 3 * x),
        lambda x: lax.fori_loop(5, x.astype(int), lambda _, s: step(s, x), 3 * x),
    ]
    for loop, mode in itertools.product(loops, [lw.grad, lw.jacfwd]):
        same(lw.vmap(mode(loop))(np.array([-1.0, -2.0])), [3, 3])
        same(lw.grad(mode(loop))(-1.0), 0)


def test_a_branch_not_taken_leaks_no_nan_at_any_order():
    f = lambda x: lax.scan(
        lambda s, _: (lax.cond(s > 0, np.sqrt, lambda s: s**3, s), None), x, None, length=2
    )[0]
    xs = np.array([16.0, -1.0, 0.0])
    for outer, inner in itertools.product([lw.grad, lw.jacfwd], repeat=2):
        same(lw.vmap(outer(inner(f)))(xs), [-3 / 16 / 2**7, -72, 0])


def test_an_index_out_of_range_has_the_derivative_of_what_was_done():
    x = np.arange(1.0, 5.0)
    window = lambda x, i: np.sum(lax.dynamic_slice(x, (i,), (2,)) ** 2)
    same(lw.vmap(lw.grad(window), (None, 0))(x, np.array([1, 9])), [[0, 4, 6, 0], [0, 0, 6, 8]])
    dropped = lambda x, i: np.sum(x.at[i].set(5 * x[0]))
    same(lw.vmap(lw.grad(dropped), (None, 0))(x, np.array([2, 9])), [[6, 1, 0, 1], [1, 1, 1, 1]])


def with_rule(linear):
    f = lw.custom_jvp(lambda x: 2 * x)
    f.defjvp(lambda primals, tangents: (2 * primals[0], linear(primals[0], tangents[0])))
    return f


LINEAR_RULES = {
    "div": lambda x, t: t / x + 1,
    "stop_gradient": lambda x, t: lax.stop_gradient(t) * x,
    "scan": lambda x, t: lax.scan(lambda c, y: ((c[0] * 1.5, c[1] * c[0] + y), c[1]), (x[0], 0.0), t)[1],
    "cond": lambda x, t: lax.cond(x[0] > 0, lambda: (t[::-1] * np.exp(x), x), lambda: (x, x))[0],
    "while": lambda x, t: lax.while_loop(
        lambda c: c[0] < 9, lambda c: (c[0] * 2, c[1] / c[0] + t[::-1]), (x[0], np.zeros(3))
    )[1],
    "update": lambda x, t: t.at[x[2].astype(int)].set(t[x[1].astype(int) + 1] * x[0]),
    "map": lambda x, t: lw.vmap(lambda y: lax.fori_loop(0, 3, lambda i, s: s * y + t[i], 0.0))(x),
}


@pytest.mark.parametrize("name", LINEAR_RULES)
def test_a_rule_with_loops_on_its_tangents_transposes(name):
    rule, x = LINEAR_RULES[name], np.array([0.5, 1.5, 0.75])
    columns = [rule(x, np.asarray(t)) - rule(x, np.zeros(3)) for t in numpy.eye(3)]
    same(lw.jacrev(with_rule(rule))(x), numpy.transpose(columns))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda x, t: t * t, "mul multiplies two tangents"),
        (lambda x, t: x / t, "div divides by a tangent"),
        (lambda x, t: np.clip(t, -1, 1), "(min|max) is applied to a tangent"),
        (lambda x, t: np.where(t > 0, t, 0.0), "select has a condition that depends on a tangent"),
        (lambda x, t: (t > 0) * x, "makes a bool of a tangent"),
        (lambda x, t: t.astype(int) * x, "cast rounds a tangent"),
        (lambda x, t: np.stack([x, 2 * x])[t.astype(int)], "has an index that depends on a tangent"),
        (lambda x, t: lax.cond(t > 0, lambda: t, lambda: -t), "chooses its branch by a tangent"),
        (lambda x, t: lax.while_loop(lambda s: s < 5, lambda s: 2 * s, t), "test that depends on a tangent"),
        (
            lambda x, t: lax.fori_loop(0, t.astype(int), lambda _, s: 2 * s, x),
            "test that depends on a tangent",
        ),
        (lambda x, t: lax.fori_loop(0, 3, lambda _, s: np.sin(s), t), "sin is applied to a tangent"),
    ],
)
def test_a_rule_that_is_not_linear_runs_forwards_but_does_not_transpose(rule, message):
    same(lw.jacfwd(with_rule(rule))(2.0), rule(np.array(2.0), np.array(1.0)))
    with pytest.raises(TypeError, match=message):
        lw.grad(with_rule(rule))(2.0)


@pytest.mark.parametrize("through", ["directly", "in a branch"])
def test_a_reverse_rule_on_an_invariant_runs_on_every_trip(through):
    clip = lw.custom_vjp(lambda x: x)
    clip.defvjp(lambda x: (x, None), lambda _, g: (np.clip(g, -1, 1),))
    use = clip if through == "directly" else lambda w: lax.cond(w > 0, clip, np.sin, w)
    step = lambda w: lambda _, s: s + 5 * use(w)
    same(lw.grad(lambda w: lax.fori_loop(0, 3, step(w), 0.0))(2.0), 3)
    same(lw.grad(lambda w: lax.fori_loop(0, w.astype(int), step(w), 0.0))(3.0), 3)


def test_a_rule_that_ignores_its_cotangent_fills_the_jacobian():
    f = lw.custom_vjp(lambda x: np.stack([x[0], x[1], x[0]]))
    f.defvjp(lambda x: (f(x), None), lambda _, g: (np.array([4.0, 5.0]),))
    same(lw.jacrev(f)(np.ones(2)), [[4, 5]] * 3)


@pytest.mark.parametrize("traced_bound", [False, True])
def test_the_float32_gradient_of_a_parameter_keeps_its_digits_over_a_million_steps(traced_bound):
    def f(w, steps):
        step = lambda _, c: np.abs(c) + w * np.float32(0.1)
        return lax.fori_loop(0, steps if traced_bound else 1_000_000, step, w * w)

    assert_allclose(lw.jit(lw.grad(f))(np.float32(1), 1_000_000), 100_002, rtol=1e-4)
