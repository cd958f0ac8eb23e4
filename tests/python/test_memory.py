"""What is no longer reachable is freed, and repeated calls hold on to nothing."""

import contextlib
import gc
import sys
import weakref
from collections import defaultdict, namedtuple

import numpy
import pytest

import lanewise as lw
from lanewise import numpy as np

Point = namedtuple("Point", "x y")


class Model:
    def loss(self, x):
        return x * x


def static_self(model):
    jitted = lw.jit(Model.loss, static_argnums=0)
    jitted(model, 1.0)
    return jitted


def called(function, argument):
    function(argument)
    return function


CYCLES = {
    "a bound method": lambda model: called(lw.jit(model.loss), 1.0),
    "nested transforms": lambda model: called(lw.jit(lw.vmap(lw.grad(model.loss))), numpy.ones(2)),
    "a static argument": static_self,
    "an inner static argument": lambda model: lw.grad(static_self(model), 1),
    "a key in a cached tree": lambda model: called(lw.jit(lambda d: d), {model: 1.0}),
    "a node's data": lambda model: called(lw.jit(lambda d: d), defaultdict(model.loss, a=1.0)),
    "a structure": lambda model: lw.tree.structure({model: 1}),
    "a pullback": lambda model: lw.vjp(lambda d: d[model], {model: 1.0})[1],
}


@pytest.mark.parametrize("name", CYCLES)
def test_a_cycle_is_collected_but_only_when_it_is_unreachable(name):
    model = Model()
    held = model.held = CYCLES[name](model)
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive().held is held
    del held
    gc.collect()
    assert alive() is None


def test_a_cache_dies_with_its_function():
    static = Model()
    alive, jitted = weakref.ref(static), static_self(static)
    del static
    assert alive() is not None
    del jitted
    assert alive() is None


def test_a_call_keeps_no_argument():
    x = numpy.ones(3)
    alive = weakref.ref(x)
    kept = lw.jit(lambda x: x)(x), lw.vjp(np.sin, x), lw.tree.structure([x])
    del x
    assert kept and alive() is None


def exercise(jitted, x, token):
    result = jitted({"p": Point(x, 2.0), token: x[::-1]}, static=token)
    numpy.asarray(result["p"].x).sum(), repr(result), float(result["p"].y)
    lw.vmap(lw.grad(lambda a, b: a * a), (0, None))(x, token)
    lw.vjp(np.sin, x)[1](x)
    lw.tree.map(lambda a, b: a, [x, {token: token}], [token, {token: [x]}])
    for fault in (lambda: jitted(x, static=[token]), lambda: lw.jit(lambda x: token.missing)(x)):
        with contextlib.suppress(ValueError, AttributeError):
            fault()
    with contextlib.suppress(TypeError):
        jitted([x, x.astype("float16"), token], static=token)


def test_repeated_calls_leave_no_python_objects_behind():
    jitted, x, token = lw.jit(lambda tree, static: tree, static_argnames="static"), numpy.ones(3), object()

    def census():
        for _ in range(300):
            exercise(jitted, x, token)
        gc.collect()
        watched = (x, token, jitted, Point, x.dtype, lw.Array, type(jitted), lw.tree_util.PyTreeDef)
        return [sys.getrefcount(item) for item in watched], sys.getallocatedblocks()

    census()
    (counts, blocks), (later_counts, later_blocks) = census(), census()
    assert later_counts == counts
    assert later_blocks - blocks < 150


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_repeated_calls_do_not_grow_the_process(run_python):
    script = """
        import os, numpy, lanewise as lw
        lw.set_backend("interpreter")
        x, jitted = numpy.ones(1000), lw.jit(lambda x: {"y": x + 1})
        def resident_after(calls):
            for i in range(calls):
                jitted(x)["y"].shape
                if i % 50 == 0:
                    lw.jit(lw.vmap(lw.grad(lambda a: a * a * i)))(x)
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        before = resident_after(5_000)
        print(resident_after(40_000) - before)
    """
    assert int(run_python(script)) < 500_000
