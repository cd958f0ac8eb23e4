"""A custom rule lives for as long as a graph may need it, and no longer."""

import gc
import sys
import weakref

import pytest
from custom_spellings import (
    XS,
    by_both,
    by_custom_gradient,
    by_custom_jvp,
    by_custom_vjp,
    by_defjvp,
    same,
    twice,
)

import lanewise as lw
import lanewise.numpy as np
from lanewise import (
    custom_jvp,
    custom_vjp,
    grad,
    jit,
    lax,
    vjp,
    vmap,
)


class Model:
    def slope(self, x, ans):
        return ans

    def broken(self, x, ans):
        raise ValueError


def called(f):
    f(1.0)
    return f


def in_a_batched_loop(f):
    return lambda x: vmap(lambda end: lax.while_loop(lambda c: c < end, f, x))(4 * XS).sum()


def compiled_and_recursive(model):
    f = custom_jvp(np.exp)
    compiled = jit(f)
    f.defjvp(lambda p, t: (compiled(*p), model.slope(*p, compiled(*p)) * t[0]))
    grad(grad(called(compiled)))(1.0)
    return compiled


CYCLES = {
    "a rule": lambda model: by_custom_jvp(np.exp, model.slope),
    "a function that is its own rule": lambda model: by_custom_gradient(np.exp, model.slope),
    "a compiled call": lambda model: called(jit(by_custom_vjp(np.exp, model.slope))),
    "a compiled gradient": lambda model: called(jit(grad(twice(by_both(np.exp, model.slope))))),
    "a compiled loop": lambda model: called(jit(grad(in_a_batched_loop(by_defjvp(np.exp, model.slope))))),
    "a rule traced on demand": lambda model: (
        f := called(jit(by_defjvp(np.exp, model.slope))),
        grad(grad(grad(f)))(1.0),
    ),
    "a compiled function inside another": lambda model: called(jit(jit(by_defjvp(np.exp, model.slope)))),
    "a rule that calls its compiled function": compiled_and_recursive,
    "an exception": lambda model: called(jit(by_custom_jvp(np.exp, model.broken))),
    "a pullback": lambda model: vjp(grad(by_defjvp(np.exp, model.slope)), 1.0)[1],
    "a converted function": lambda model: lw.closure_convert(by_defjvp(np.exp, model.slope), 1.0),
}


@pytest.mark.parametrize("name", CYCLES)
def test_a_cycle_through_a_rule_is_collected(name):
    model = Model()
    model.held = CYCLES[name](model)
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_a_graph_keeps_the_rules_that_it_may_still_need():
    compiled = called(jit(lambda x: by_custom_jvp(np.exp, lambda x, ans: 2 * ans)(x)))
    gc.collect()
    same(grad(grad(grad(compiled)))(0.0), 8)


def test_repeated_calls_hold_on_to_nothing():
    token = object()
    f = custom_vjp(lambda how, x: x, nondiff_argnums=(0,))
    f.defvjp(lambda how, x: (f(how, x), how), lambda how, kept, g: (g,))
    before = sys.getrefcount(token), sys.getrefcount(f._function)
    for _ in range(5):
        jit(grad(f, 1), static_argnums=0)(token, 1.0)
    assert (sys.getrefcount(token), sys.getrefcount(f._function)) == before
