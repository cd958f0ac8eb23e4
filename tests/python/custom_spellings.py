"""Each way of giving a function a rule, and what else the tests of custom derivatives share."""

import re

import numpy
import pytest

import lanewise as lw
from lanewise import (
    custom_gradient,
    custom_jvp,
    custom_transforms,
    custom_vjp,
    defjvp,
    defjvp_all,
    defvjp,
    defvjp_all,
    jvp,
)

XS = numpy.array([0.5, -1.5, 2.0])


def same(found, expected):
    found, expected = lw.tree.leaves(found), lw.tree.leaves(expected)
    assert len(found) == len(expected)
    for a, b in zip(found, expected, strict=True):
        assert numpy.shape(a) == numpy.shape(b)
        numpy.testing.assert_allclose(a, b, rtol=1e-12, atol=1e-13)


def forward(f):
    return lambda x: jvp(f, (x,), (1.0,))[1]


def fails(kind, message):
    return pytest.raises(kind, match=re.escape(message))


# Each spelling gives `fun`, a pointwise function of one argument, the derivative slope(x, ans).


def by_defjvp(fun, slope):
    f = custom_transforms(fun)
    defjvp(f, lambda t, ans, x: t * slope(x, ans))
    return f


def by_defvjp(fun, slope):
    f = custom_transforms(fun)
    defvjp(f, lambda g, ans, x: g * slope(x, ans))
    return f


def by_defjvp_all(fun, slope):
    f = custom_transforms(fun)
    defjvp_all(f, lambda p, t: (ans := f(*p), t[0] * slope(*p, ans)))
    return f


def by_defvjp_all(fun, slope):
    f = custom_transforms(fun)
    defvjp_all(f, lambda x: (ans := f(x), lambda g: (g * slope(x, ans),)))
    return f


def by_custom_jvp(fun, slope):
    f = custom_jvp(fun)
    f.defjvp(lambda p, t: (ans := f(*p), t[0] * slope(*p, ans)))
    return f


def by_custom_vjp(fun, slope):
    f = custom_vjp(fun)
    f.defvjp(lambda x: (ans := f(x), (x, ans)), lambda kept, g: (g * slope(*kept),))
    return f


def by_both(fun, slope):
    f = by_defvjp_all(fun, slope)
    defjvp(f, lambda t, ans, x: t * slope(x, ans))
    return f


def by_custom_gradient(fun, slope):
    return custom_gradient(lambda x: (ans := fun(x), lambda g: g * slope(x, ans)))


RECURSIVE = [by_defjvp, by_defvjp, by_defjvp_all, by_defvjp_all, by_custom_jvp, by_custom_vjp, by_both]
spellings = pytest.mark.parametrize("spell", [*RECURSIVE, by_custom_gradient])
recursive_spellings = pytest.mark.parametrize("spell", RECURSIVE)
two_spellings = pytest.mark.parametrize("spell", [by_custom_jvp, by_custom_vjp])


def twice(f):
    return lambda x: f(f(x))
