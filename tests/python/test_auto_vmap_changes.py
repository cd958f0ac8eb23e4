"""No change to an undeclared argument gives a stale result, and the cache keeps no such argument alive."""

import abc
import array
import collections
import dataclasses
import enum
import functools
import gc
import logging
import os
import subprocess
import sys
import threading
import tracemalloc
import types
import weakref

import numpy
import pytest
from numpy.testing import assert_allclose

import lanewise as lw
import lanewise.numpy as lnp
from lanewise import auto_vmap

X = numpy.array([1.0, 2.0, 3.0])
Pair = collections.namedtuple("Pair", "k other")
Colour = enum.Enum("Colour", "RED GREEN")


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def __call__(self):
        return self.k

    def get(self):
        return self.k

    @property
    def twice(self):
        return 2 * self.get()


class Slotted:
    __slots__ = ("__hidden", "k")

    def __init__(self):
        self.k = 2.0


class Liar(Plain):
    def __eq__(self, other):
        return True

    def __hash__(self):
        return 0


class Forwarding(Plain):
    def __getattr__(self, name):
        return self.table[name] if name == "k" else object.__getattribute__(self, name)


class Tagged(dict):
    pass


@dataclasses.dataclass
class Config:
    k: object = 2.0


def cyclic():
    items = [2.0]
    items.append({"again": items})
    return items


def closure():
    k = 2.0
    return lambda: k


def local():
    made = threading.local()
    made.k = 2.0
    return made


def subclass():
    return type("Derived", (type("Base", (abc.ABC,), {"k": 2.0}),), {})


def chain():
    return functools.reduce(lambda rest, _: [rest], range(3000), [2.0])


def innermost(items):
    while isinstance(items[0], list):
        items = items[0]
    return items


# How to make an object, a statement that changes `o`, and an expression that reads it.
PROVABLE = [
    (lambda: [2.0], "o[0] = 3.0", "o[0]"),
    (lambda: [2.0], "o.append(1.0)", "len(o)"),
    (lambda: [0.0], "o[0] = -0.0", "numpy.copysign(1, o[0])"),
    (lambda: [1], "o[0] = True", "len(str(o[0]))"),
    (lambda: [float("nan"), 10**30], "o[1] += 1", "o[1] % 7"),
    (lambda: ([2.0], "text"), "o[0][0] = 3.0", "o[0][0]"),
    (lambda: {"a": 1.0, "b": 2.0}, "o['a'] = o.pop('a')", "next(iter(o.values()))"),
    (lambda: {"w": numpy.ones(2), "k": 2}, "o['k'] = 3", "o['w'].sum() * o['k']"),
    (lambda: Pair(numpy.ones(2), [1]), "o.other[0] = 2", "o.k.sum() * o.other[0]"),
    (lambda: collections.OrderedDict(a=1, b=2), "o.move_to_end('a')", "next(iter(o.values()))"),
    (lambda: collections.defaultdict(int, k=1), "o['k'] += 1", "o['k']"),
    (lambda: collections.deque([1, 2]), "o.rotate()", "o[0]"),
    (lambda: {1, 2}, "o.add(3)", "sum(o)"),
    (lambda: Tagged(k=1), "o.k = 5", "getattr(o, 'k', 1)"),
    (lambda: bytearray(b"a"), "o[0] = 1", "o[0]"),
    (lambda: array.array("d", [1]), "o[0] = 2", "o[0]"),
    (lambda: numpy.ones(3), "o[1] = 5", "o.sum()"),
    (lambda: numpy.ones(3), "o[1] = 5", "float(o[1])"),
    (lambda: numpy.ones(3, complex), "o[1] = 5j", "abs(o).sum()"),
    (lambda: numpy.array([[1.0], None], object), "o[0][0] = 2.0", "o[0][0]"),
    (lambda: numpy.array(["a"]), "o[0] = 'b'", "ord(o[0])"),
    (lambda: numpy.ma.array([1.0, 2.0], mask=[0, 0]), "o.mask[0] = True", "float(o.sum())"),
    (lambda: Plain(k=numpy.ones(1000)), "o.k[777] = 2", "o.k.sum()"),
    (lambda: Plain(k=numpy.ones((3, 4)).T), "o.k[1, 2] = 2", "o.k.sum()"),
    (lambda: Plain(k=numpy.ones(9)[::2]), "o.k.base[4] = 2", "o.k.sum()"),
    (lambda: Plain(k=numpy.eye(2, k=1)), "o.k = o.k.T", "o.k[0, 1]"),
    (lambda: Plain(k=numpy.ones(4)), "o.k = o.k.reshape(2, 2)", "len(o.k)"),
    (lambda: Plain(k=numpy.ones(4)), "o.k = o.k.view('i8')", "float(o.k[0])"),
    (lambda: Plain(k=lnp.ones(100)), "o.k = o.k + 1", "o.k.sum()"),
    (lambda: Plain(k=numpy.float32(2)), "o.k = numpy.float32(3)", "o.k"),
    (lambda: Plain(k=numpy.str_("a")), "o.k = numpy.str_('b')", "ord(o.k)"),
    (lambda: Plain(k=Colour.RED), "o.k = type(o.k).GREEN", "o.k.value"),
    (lambda: Plain(k=lnp.sin), "o.k = lnp.cos", "o.k(1.0)"),
    (lambda: Plain(k=lnp.sum), "o.k = lnp.max", "o.k(X)"),
    (lambda: Plain(k=lnp.float32), "o.k = lnp.int8", "numpy.dtype(o.k).itemsize"),
    (lambda: Plain(k=Plain(k=Config())), "o.k.k.k = 3.0", "o.k.k.k"),
    (lambda: Plain(k=2.0), "o.k = 3.0", "o.twice"),
    (lambda: Plain(k=2.0), "o.get = lambda: 7", "o.get()"),
    (lambda: Plain(k=2.0), "o.__class__ = type('New', (Plain,), {'get': lambda _: 7})", "o.get()"),
    (lambda: type("New", (Plain,), {})(k=2.0), "type(o).get = lambda _: 7", "o.twice"),
    (lambda: Plain(k=2.0), "o.k = 3.0", "vars(o)['k']"),
    (lambda: Plain(k=2.0), "o.k = 3.0", "(lambda: o.k)()"),
    (lambda: Plain(k=2.0), "o.k = 3.0", "eval('o.k')"),
    (lambda: Plain(k=2.0), "o.k = 3.0", "o()"),
    (lambda: Plain(k=2.0).get, "o.__self__.k = 3.0", "o()"),
    (lambda: Plain(), "o.k = 3.0", "o.k if hasattr(o, 'k') else 1"),
    (lambda: Liar(k=2.0), "o.k = 3.0", "o.k * (o == 1)"),
    (lambda: Forwarding(table={"k": 2.0}), "o.table['k'] = 3.0", "o.k"),
    (lambda: types.SimpleNamespace(k=2.0), "o.k = 3.0", "o.k"),
    (lambda: types.ModuleType("settings"), "o.k = 3.0", "getattr(o, 'k', 1)"),
    (Config, "o.k = 3.0", "dataclasses.astuple(o)[0]"),
    (Slotted, "o.k = 3.0", "o.k"),
    (Slotted, "o._Slotted__hidden = 3.0", "getattr(o, '_Slotted__hidden', 1)"),
    (cyclic, "o[0] = 3.0", "o[1]['again'][0]"),
    (closure, "o.__closure__[0].cell_contents = 3.0", "o()"),
    (lambda: lambda k=2.0: k, "o.__defaults__ = (3.0,)", "o()"),
    (lambda: lambda: 1, "o.k = 3.0", "getattr(o, 'k', 1)"),
    (lambda: functools.partial(sum, [1]), "o.args[0].append(1)", "o()"),
    (lambda: {"k": 1}.get, "o.__self__['k'] = 2", "o('k')"),
    (lambda: lw.vmap(lambda x, k=[1]: x * k[0]), "o.__wrapped__.__defaults__[0][0] = 2", "o(X)[0]"),
    (subclass, "o.__base__.k = 3.0", "o.k"),
    (subclass, "o.k = 3.0", "o().k"),
    (lambda: type("Meta", (type,), {"k": 2.0})("Made", (), {}), "type(o).k = 3.0", "o.k"),
    (lambda: enum.Enum("Unit", "ONE").ONE, "o.k = 3.0", "o.value * getattr(o, 'k', 1)"),
    (lambda: subclass()(), "type(o).__base__.k = 3.0", "o.k"),
    (lambda: subclass()(), "type(o).__base__.k = 3.0", "type(o).k"),
    (lambda: subclass()(), "o.k = 3.0", "o.k"),
]
OPAQUE = [
    (local, "o.k = 3.0", "o.k"),
    (lambda: numpy.random.default_rng(0), "o.random()", "o.bit_generator.state['state']['state'] % 997"),
    (chain, "innermost(o)[0] = 3.0", "innermost(o)[0]"),
]


@pytest.mark.parametrize("as_attribute", [False, True])
@pytest.mark.parametrize("case", PROVABLE + OPAQUE, ids=lambda case: f"{case[1]} | {case[2]}")
def test_a_change_is_seen_and_no_change_is_not(case, as_attribute):
    make, change, read = case
    traces, o = [], make()
    scope = globals() | {"traces": traces}
    if as_attribute:
        exec(f"def f(self, x):\n o = self.o\n traces.append(1)\n return x * ({read})", scope)
        holder = type("Holder", (), {"f": auto_vmap(x=0)(scope["f"])})()
        holder.o, call = o, holder.f
    else:
        exec(f"def f(o, x):\n traces.append(1)\n return x * ({read})", scope)
        call = functools.partial(auto_vmap(x=0)(scope["f"]), o)
    results = []
    for statement in ("pass", change):
        exec(statement, scope | {"o": o})
        results.append(X * float(eval(read, scope | {"o": o})))
        assert_allclose(call(X), results[-1])
        traces.clear()
        assert_allclose(call(X), results[-1])
        assert len(traces) == (case in OPAQUE)
    assert results[0][0] != results[1][0]


def counted(function, **options):
    """The decorated function, and a list that grows at each trace."""
    traces = []
    return auto_vmap(x=0, **options)(lambda x, o: traces.append(1) or function(x, o)), traces


def test_undeclared_arguments_arrive_as_the_same_objects():
    seen = []
    f = auto_vmap(x=0)(lambda x, o: seen.append(o) or x)
    for o in ([1], {"a": "b"}, Plain(k=X), object(), "text", 2.5, None, len, numpy.float64(1)):
        f(X, o)
        assert seen.pop() is o


def test_equal_values_share_a_trace_and_objects_with_an_identity_do_not():
    f, traces = counted(lambda x, o: x * o["config"].k * len(o["name"]))
    for _ in range(3):
        assert_allclose(f(X, {"config": Config(2.0), "name": "ab"}), 4 * X)
    assert len(traces) == 1
    first, second = Plain(), Plain()
    g = auto_vmap(x=0)(lambda x, o: x * (o is first))
    assert g(1, first) == 1 and g(1, second) == 0
    for k in range(20):  # These take one another's addresses.
        assert counted(lambda x, o: x * o())[0](1, eval(f"lambda: {k}")) == k
        assert f(1, {"config": Config(k), "name": "a"}) == k


def test_an_object_in_two_places_is_watched_in_both():
    f = auto_vmap(x=0)(lambda x, a, b: x * a[0] * b[0])
    shared = [2]
    assert f(1, shared, shared) == 4
    shared[0] = 3
    assert f(1, [2], shared) == 6


def test_undeclared_arrays_change_with_no_new_trace():
    f, traces = counted(lambda x, o: x * o["w"].sum() + o["layers"][0][0])
    for step in range(5):
        parameters = {"w": numpy.full(3, step), "layers": [lnp.full(2, step)], "name": "net"}
        assert_allclose(f(X, parameters), X * 3 * step + step)
    assert len(traces) == 1


def test_an_undeclared_array_takes_a_traced_index_inside_transforms_too():
    lookup, choose = (
        auto_vmap(i=0)(lambda i, table: table[i]),
        auto_vmap(x=1)(lambda x, ends: x[ends.tolist()[0] :]),
    )
    for wrap in (lambda f: f, lw.jit, lw.vmap):
        assert wrap(lambda i: lookup(i, X))(numpy.array([2, 0])).tolist() == [3, 1]
        assert wrap(lambda x: choose(x, numpy.array([2])))(numpy.array([X])).tolist() == [[3]]


def test_an_array_that_is_written_in_place_is_seen():
    o = Plain(k=lnp.ones(100))
    f = auto_vmap(x=0)(lambda x, o: x * o.k.sum())
    for step in range(1, 4):
        assert f(1, o) == f(1, o) == 100 * step
        lw.foreach.add_([o.k], 1.0)


def test_a_function_that_changes_its_argument_is_not_mistaken_for_another_call():
    f = auto_vmap(x=0)(lambda x, options: x * options.pop("k", 1))
    assert [f(1, options) for options in ({"k": 2}, {}, {"k": 2}, {})] == [2, 1, 2, 1]


def test_a_change_during_the_trace_is_not_kept():
    o, changes = Plain(k=1), [2]

    def interfere():
        o.k = changes.pop() if changes else o.k

    f = auto_vmap(x=0)(lambda x, o: interfere() or x * o.k)
    assert f(1, o) == 2
    o.k = 1
    assert f(1, o) == 1


class Busy:
    offset = 0.0

    def __init__(self, k=2.0):
        self.k, self.step, self.traces, self.log = k, 0, 0, []
        self.random, self.lock, self.logger = (
            numpy.random.default_rng(),
            threading.Lock(),
            logging.getLogger(),
        )

    @functools.cached_property
    def table(self):
        return numpy.ones(3)

    def helper(self, x):
        with self.lock:
            return x * self.k + Busy.offset

    @auto_vmap(x=0)
    def f(self, x):
        self.traces += 1
        self.log.append("traced")
        self.logger.debug("traced")
        return self.helper(x)

    @auto_vmap(x=0)
    def g(self, x):
        return self.f(x * self.table)


def test_only_what_a_method_can_read_makes_it_trace_again(monkeypatch):
    busy = Busy(11.0)
    for busy.step in range(5):
        assert_allclose(busy.f(X), 11 * X)
    assert busy.traces == 1
    monkeypatch.setattr(Busy, "offset", 1.0)
    assert_allclose(busy.f(X), 11 * X + 1)
    for busy.k in (3.0, 3.0, 4.0, 3.0):
        assert_allclose(busy.g(X), numpy.outer(X, numpy.ones(3)) * busy.k + 1)
    assert busy.traces == 2 + 3


def test_a_method_that_calls_its_base_sees_changes():
    class Derived(Plain):
        @auto_vmap(x=0)
        def f(self, x):
            return x * super().get()

    o = Derived()
    for o.k in (1, 2):
        assert o.f(1) == o.k


def test_a_bound_method_or_a_callable_object_can_be_decorated():
    class Scale(Plain):
        def __call__(self, x):
            return x * self.k

    o = Scale()
    decorated = [auto_vmap(x=0)(each) for each in (o, o.__call__, functools.partial(Scale.__call__, o))]
    for o.k in (1, 2):
        assert [f([1]).tolist() for f in decorated] == [[o.k]] * 3


def test_what_setters_static_methods_and_fallbacks_read_is_watched():
    class Gas(Forwarding):
        unit = 1.0
        temperature = property(None, lambda self, value: setattr(self, "energy", value * self.constant))

        @property
        def k(self):
            raise AttributeError

        @staticmethod
        def get_unit():
            return Gas.unit

        @auto_vmap(x=0)
        def heat(self, x):
            self.temperature = 2.0
            return x * self.energy

        scale = auto_vmap(x=0)(lambda self, x: x * self.get_unit())
        forward = auto_vmap(x=0)(lambda self, x: x * self.k)

    gas = Gas(table={})
    for value in (1.0, 1.0, 3.0):
        gas.constant = Gas.unit = gas.table["k"] = value
        assert (gas.heat(1), gas.scale(1), gas.forward(1)) == (2 * value, value, value)


def test_a_function_that_closes_over_self_sees_changes():
    class Model:
        def __init__(self):
            self.f = auto_vmap(x=0)(lambda x: x * self.k)

    o = Model()
    for o.k in (1, 2):
        assert o.f(1) == o.k


def test_a_cached_property_keeps_no_traced_value():
    class Model(Plain):
        @functools.cached_property
        def weights(self):
            return {"w": lnp.ones(3) * self.k}

        f = auto_vmap(x=0)(lambda self, x: x * self.weights["w"].sum())

    o = Model(k=2.0)
    assert o.f(1.0) == o.f(1.0) == o.f(X)[0] == o.weights["w"].sum() == o.f(1.0) == 6


def test_a_change_between_finding_a_trace_and_adding_a_shape_to_it_is_not_kept(monkeypatch):
    o, f = Plain(k=1), auto_vmap(x=0)(lambda x, o: x * o.k)
    f(1.0, o)
    with monkeypatch.context() as patch:  # It stands for another thread.
        find = f._find
        patch.setattr(f, "_find", lambda arguments: (find(arguments), setattr(o, "k", 2))[0])
        assert f(X, o)[0] == 2
    o.k = 1
    assert f(X, o)[0] == 1


def test_floats_that_keep_changing_are_not_compiled_in():
    script = """
import sys, numpy, lanewise as lw
def one(x, o):
    step = lambda total, _: (total * o.rate + x**2.0, None)
    return lw.lax.scan(step, x * o.w.sum() * o.rate, length=3)[0]
f, o = lw.auto_vmap(x=0)(one), type("Model", (), {})()
for i in range(9):
    o.rate, o.w = r, w = 0.1 + i / 7, numpy.array([0.3, i / 9])
    print("call", file=sys.stderr, flush=True)
    assert numpy.allclose(f(numpy.full(5, 2.0), o), 2 * w.sum() * r**4 + 4 * (1 + r + r * r))
"""
    environment = os.environ | {"LANEWISE_DEBUG": "kernel"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-1000:]
    kernels = done.stderr.split("call\n")[1:]
    assert kernels[0] != kernels[1] and kernels[-2] == kernels[-1]


def test_many_objects_take_turns_without_tracing_again():
    objects = [Busy(float(k)) for k in range(100, 200)]
    for each in objects * 2:
        assert each.f(1.0) == each.k
    assert [each.traces for each in objects] == [1] * 100


def test_gradients_reach_attributes():
    busy = Busy()
    busy.f(X)

    def loss(k):
        busy.k = k
        return busy.f(X).sum()

    assert lw.grad(loss)(2.0) == lw.jit(lw.grad(loss))(2.0) == 6
    with pytest.raises(lw.errors.UnexpectedTracerError):
        busy.f(X)


class Keeper:
    def __init__(self):
        self.k, self.inner = 2.0, Config(numpy.ones(2))

    @auto_vmap(x=0)
    def attribute(self, x):
        return x * self.k

    @auto_vmap(x=0, sample_shapes={"x": lambda bound: () * int(bound["self"].k)}, validate_shapes=True)
    def whole(self, x):
        return x * vars(self)["k"]

    @auto_vmap(x=0)
    def callback(self, x):
        return lw.pure_callback(lambda x: x * self.k, x, x, vmap_method="sequential")

    @auto_vmap(x=0)
    def rule(self, x):
        f = lw.custom_vjp(lambda x: x * self.k)
        f.defvjp(lambda x: (f(x), None), lambda _, g: (g * self.k,))
        return f(x)


@pytest.mark.parametrize("method", ["attribute", "whole", "callback", "rule"])
@pytest.mark.parametrize("in_a_cycle", [False, True])
def test_the_cache_keeps_no_self_alive(method, in_a_cycle):
    o = Keeper()
    o.me = getattr(o, method) if in_a_cycle else None
    for o.k in (2.0, 2.0, 3.0):
        assert_allclose(getattr(o, method)(X), o.k * X)
    references = [weakref.ref(each) for each in (o, o.inner, o.inner.k)]
    del o
    if in_a_cycle or method == "rule":
        gc.collect()
    assert [reference() for reference in references] == [None] * 3


def test_the_cache_keeps_no_argument_or_class_alive_and_dies_with_its_function():
    f = auto_vmap(x=0)(lambda x, a, b, c, d: x * a() * b[0].k * c().k * d.sum())
    arguments = [closure(), [Config()], subclass(), numpy.ones(1)]
    assert f(1, *arguments) == 8
    references = [weakref.ref(each) for each in (arguments[0], arguments[1][0], *arguments[2:])]
    del arguments
    gc.collect()
    assert [reference() for reference in references] == [None] * 4
    assert f(1, closure(), [Config()], Config, X) == 48
    reference = weakref.ref(f)
    del f
    gc.collect()
    assert reference() is None


def test_a_number_that_changes_at_every_call_does_not_fill_memory():
    busy = Busy()

    def memory_after(values):
        for busy.k in values:
            assert busy.f(1.0) == busy.k
        busy.log.clear()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -memory_after(range(1000, 1080)) + memory_after(range(2000, 2200)) < 20_000
    finally:
        tracemalloc.stop()


def test_threads_share_a_method():
    failures = []

    def work(first):
        busy = Busy()
        for step in range(150):
            busy.k = first + step % 30
            failures.extend([] if busy.f(X)[0] == busy.k else [step])

    threads = [threading.Thread(target=work, args=(100 * i,)) for i in range(3)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert not failures
