"""Derivatives of loops, branches and windows, against the same programs unrolled in Python."""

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
