"""Random programs over lists of arrays, with and without writes: under jit, and as NumPy's loop."""

import random
from functools import reduce

import numpy as np
import pytest

import lanewise as lw
import lanewise.numpy as lnp

SHAPES = [(), (1,), (1, 1), (3,), (17,), (17,), (4, 5), (40,), (2, 3, 7), (5000,)]


class Loop:
    xp = np

    @staticmethod
    def write(targets, sources):
        for target, source in zip(targets, [np.array(x) for x in sources], strict=True):
            target[...] = source

    @staticmethod
    def twice(function, x):
        return function(function(x))


class Traced:
    xp = lnp
    write = staticmethod(lw.foreach.copy_)

    @staticmethod
    def twice(function, x):
        return lw.lax.while_loop(lambda s: s[0] < 2, lambda s: (s[0] + 1, function(s[1])), (0, x))[1]


def pairs(function):
    return lambda way, xs, ys, s: [function(way.xp, x, y, s) for x, y in zip(xs, ys, strict=True)]


def scaled(total):
    return lambda way, xs, ys, s: [x * way.xp.cos(t) for t in [total(way.xp, ys)] for x in xs]


# Each makes a list like the two that it is given, and has a shared scalar as well.
STEPS = [
    pairs(lambda xp, x, y, s: 0.9 * x + 0.1 * y),
    pairs(lambda xp, x, y, s: xp.tanh(x) * y - s),
    pairs(lambda xp, x, y, s: xp.where(x > 0.123, y, s * x)),
    pairs(lambda xp, x, y, s: x / xp.sqrt(1 + xp.sum(y * y))),
    pairs(lambda xp, x, y, s: x - xp.max(x) * xp.sin(s + xp.min(y))),
    pairs(lambda xp, x, y, s: xp.zeros_like(x)),
    pairs(lambda xp, x, y, s: xp.ones_like(x) * s),
    pairs(lambda xp, x, y, s: x.ravel()[::-1].reshape(x.shape) + y),
    pairs(lambda xp, x, y, s: (x.ravel() * 0.5).reshape(y.shape) + y.ravel()[-1]),
    pairs(lambda xp, x, y, s: x * xp.tanh(xp.dot(x.ravel(), y.ravel()))),
    pairs(lambda xp, x, y, s: x.T.ravel().reshape(x.shape) * 0.7),
    lambda way, xs, ys, s: [x * (i % 5 * 0.25) for i, x in enumerate(xs)],
    lambda way, xs, ys, s: [x + way.xp.mean(y) for x, y in zip(xs, ys[1:] + ys[:1], strict=True)],
    lambda way, xs, ys, s: [
        x * n[i] for n in [way.xp.stack([y.mean() for y in ys])] for i, x in enumerate(xs)
    ],
    lambda way, xs, ys, s: [x * t for t in [way.twice(way.xp.cos, ys[0].sum())] for x in xs],
    lambda way, xs, ys, s: way.twice(lambda zs: [z * 0.5 + y for z, y in zip(zs, ys, strict=True)], xs),
    scaled(lambda xp, ys: sum(xp.mean(y) for y in ys)),
    scaled(lambda xp, ys: reduce(xp.maximum, [xp.min(y) for y in ys])),
]


def program(way, seed):
    def run(arguments, s):
        choose, lists = random.Random(seed), list(arguments)
        for _ in range(choose.randint(1, 7)):
            lists.append(choose.choice(STEPS)(way, choose.choice(lists[-3:]), choose.choice(lists), s))
            if seed % 2 and choose.random() < 0.5:
                way.write(choose.choice(arguments), choose.choice(lists[-4:]))
        return [[x * 1 for x in xs] for xs in (lists[-1], *choose.sample(lists, choose.randint(0, 2)))]

    return run


@pytest.mark.parametrize("seed", range(60))
def test_a_random_program_agrees_with_the_loop(seed):
    choose, numbers = random.Random(-seed), np.random.default_rng(seed)
    shapes = choose.choices(choose.sample(SHAPES, choose.randint(1, 6)), k=choose.choice([2, 5, 9, 20, 70]))
    ours = [[np.array(numbers.uniform(-1, 1, shape)) for shape in shapes] for _ in range(3)]
    theirs = lw.tree.map(np.array, ours)
    found = lw.jit(program(Traced, seed))(ours, 0.3), ours
    expected = program(Loop, seed)(theirs, 0.3), theirs
    for one, other in zip(lw.tree.leaves(found), lw.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-8, atol=1e-10, strict=True)
