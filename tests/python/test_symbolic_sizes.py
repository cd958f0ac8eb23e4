"""Sizes as values, and named dimensions. The oracle is the same function, run eagerly on plain sizes."""

import collections
import copy
import dataclasses
import fractions
import functools
import json
import math
import operator
import pickle
import threading

import numpy
import pytest

import lanewise as lw
from lanewise import expr, lax
from lanewise import numpy as np

SIZES = [40, 50, 64, 37, 1000, 18]
EDGES = [3, 2, 1, 0]


def rows(n, *rest):
    return numpy.random.default_rng(n).uniform(0.5, 1.5, (n, *rest))


def outcome(f, *args):
    try:
        return [np.asarray(leaf) for leaf in lw.tree.leaves(f(*args))]
    except Exception as error:
        return error


def assert_agree(compiled, f, *args):
    found, expected = outcome(compiled, *args), outcome(f, *args)
    if isinstance(expected, Exception):
        assert type(found) is type(expected), found
        return
    assert not isinstance(found, Exception), found
    for a, b in zip(found, expected, strict=True):
        assert (a.shape, a.dtype, a.weak_type) == (b.shape, b.dtype, b.weak_type)
        numpy.testing.assert_allclose(a, b, rtol=1e-5 if a.dtype == "float32" else 1e-10, atol=1e-11)


@lw.custom_jvp
def softplus(x):
    return np.log1p(np.exp(x))


softplus.defjvp(lambda xs, dxs: (softplus(*xs), dxs[0] * xs[0].shape[0] / (1 + np.exp(-xs[0]))))

STAYS_SYMBOLIC = {
    "slices": lambda x, n: (x[: n // 2], x[n - 5 :], x[-n // 3 :], x[n - 1 : 2 : -2], x[: 2 * n]),
    "positions": lambda x, n: (
        x[n - 1],
        x[n // 2, 1],
        x[-n],
        x[n + 3],
        x[np.arange(n) % 3],
        x[np.array([0, n - 1])],
    ),
    "updates": lambda x, n: (
        x.at[n // 2].set(7),
        x.at[: n // 2].add(1),
        x.at[np.arange(n) // 2].add(x),
        x.at[n].set(0),
    ),
    "reshape": lambda x, n: (
        x.reshape(3 * n),
        x.reshape(-1, n),
        x.reshape(n, -1),
        x.T.reshape(x.shape),
        x.reshape(x.size),
    ),
    "concatenate": lambda x, n: np.concatenate([x, np.ones((n + 1, 3)), x[1:]]).reshape(n, 9),
    "broadcast": lambda x, n: np.broadcast_to(x[0], (n, 2 * n, 3)).sum(1),
    "creation": lambda x, n: (
        np.zeros(n),
        np.ones((2, n), "int8"),
        np.full((n, 2), n),
        np.zeros_like(x, shape=n + 1),
    ),
    "arange": lambda x, n: (
        np.arange(n),
        np.arange(2, 2 * n, 3),
        np.arange(n, 0, -1),
        np.arange(n, dtype="float32"),
    ),
    "eye": lambda x, n: (np.eye(n) @ x, np.eye(n, n + 2, 1), np.identity(n), np.diag(x[:, 0], -1)),
    "linspace": lambda x, n: (np.linspace(0, 1, n), np.linspace(x[0], n, n + 1, endpoint=False)),
    "dynamic_slice": lambda x, n: (
        lax.dynamic_slice(x, (n // 3, 0), (n // 2, 2)),
        lax.dynamic_slice_in_dim(x, 1, 2, 1),
    ),
    "dynamic_update": lambda x, n: lax.dynamic_update_slice(x, x[: n // 2] * 2, (n - 7, 0)),
    "scan": lambda x, n: lax.scan(lambda c, _: (c * 0.9 + 1 / n, c), x[0], length=n + 1),
    "scan_rows": lambda x, n: lax.scan(
        lambda c, row: (np.sin(c) + row, c * n), np.zeros(3), x, length=n, reverse=True
    ),
    "wide_carry": lambda x, n: lax.fori_loop(0, 3, lambda i, c: c - c.mean(0) * i, x),
    "fori_loop": lambda x, n: lax.fori_loop(n // 4, n, lambda i, c: c + x[i] * i, np.zeros(3)),
    "while_loop": lambda x, n: lax.while_loop(
        lambda c: c[0] < n, lambda c: (c[0] + 2, c[1] + x[c[0]]), (0, x[0])
    ),
    "cond": lambda x, n: lax.cond(x[0, 0] > 1, lambda k: x * k, lambda k: np.ones((n, 3)), n),
    "map": lambda x, n: lax.map(lambda row: row * n, x),
    "axis_size": lambda x, n: lw.vmap(lambda: lax.axis_index("i"), axis_size=n + 1, axis_name="i")(),
    "weak_scalar": lambda x, n: (
        x.astype("float32") * n,
        n - x,
        x / n,
        n % np.arange(1, 4, dtype="int16"),
        x < n,
        np.sqrt(n),
    ),
    "arrays": lambda x, n: (
        np.array(n),
        np.asarray(n, "float32"),
        np.array(x.shape),
        np.array([n, 0.5]),
        np.int32(n),
    ),
    "floats": lambda x, n: (
        x.astype("float32") * (1 / n),
        x * (0.5 * n - 1.25),
        -(n / 3),
        2.0 / (n * 0.1),
        (n + 1) / n,
    ),
    "integers": lambda x, n: (
        n * n,
        n**2,
        -n // 7,
        n % -7,
        abs(5 - n),
        divmod(1000, n),
        +n,
        x.size,
        x.nbytes,
        np.size(x),
    ),
    "comparisons": lambda x, n: x * (n > 4) * (n != 7) * bool(n) * min(n, 5) * max(n, 2) * (n == x.shape[0]),
    "returned": lambda x, n: (n, x.shape, {"half": n / 2}),
    "statistics": lambda x, n: (x.mean(0), x.var(0, ddof=1), x.max(0), x.T @ x, np.linalg.norm(x)),
    "solve": lambda x, n: np.linalg.solve(x[:, :, None] * x[:, None, :] + n * np.eye(3), x[..., None]),
    "grad": lambda x, n: lw.grad(lambda x: np.sum(np.sin(x[1:] * x[: n - 1])) / n)(x),
    "jvp": lambda x, n: lw.jvp(lambda x: x[::2] ** 2, (x,), (np.ones((n, 3)),)),
    "vjp": lambda x, n: lw.vjp(lambda x: x[1:] * n, x)[1](np.ones((n - 1, 3))),
    "jacobian": lambda x, n: lw.jacfwd(lambda v: v[1:] * v[:-1])(x[:, 0]).sum(0),
    "grad_of_scan": lambda x, n: lw.grad(
        lambda x: lax.scan(lambda c, r: (np.sin(c + r), 0), x[0], x)[0].sum()
    )(x),
    "checkpoint": lambda x, n: lw.grad(lw.checkpoint(lambda x: np.sum(np.sin(x) / n)))(x),
    "custom_rule": lambda x, n: lw.grad(lambda x: lw.grad(lambda x: softplus(x).sum())(x).sum())(x),
    "nested_jit": lambda x, n: (
        lw.jit(lambda y, k: y[: y.shape[0] // 2] * k)(x, n) + lw.jit(lambda a: a * n)(2.0)
    ),
    "copies": lambda x, n: np.zeros(copy.deepcopy(x.shape)) * isinstance(n, int) * isinstance(n / 2, float),
    "probes": lambda x, n: x * (n == None) * hasattr(n, "shape") * (n != "n"),  # noqa: E711
}

READS = {
    "len": lambda x, n: len(x),
    "range": lambda x, n: sum(range(n)),
    "iteration": lambda x, n: sum(row[0] for row in x[::16]),
    "if": lambda x, n: 1 if n % 2 else 2.0 if n > 45 else True,
    "key": lambda x, n: {40: 1, 50: 2}.get(n, 3) + hash(n) + len({n, n + 0, 64}),
    "conversions": lambda x, n: (
        int(n),
        float(n),
        complex(n).real,
        operator.index(n),
        int(n / 7),
        round(n / 7),
        round(n, -1),
    ),
    "text": lambda x, n: len(str(n) + repr(n / 3) + f"{n:b}" + "%d %s" % (n, n) + str(x.shape) + hex(n)),  # noqa: UP031
    "math": lambda x, n: (
        math.sqrt(n),
        math.ceil(n / 3),
        math.gcd(n, 12),
        n**0.5,
        n**-1,
        1.01**n,
        pow(3, n, 7),
        n // 2.5,
    ),
    "bits": lambda x, n: (n & 7, n >> 1, 1 << (n % 9), ~n, n.bit_length(), n.real, (n / 2).is_integer()),
    "sequences": lambda x, n: (len([0] * n), len(n * "ab"), list(range(2000))[n], len(("a" * 99)[:n])),
    "numpy": lambda x, n: (
        numpy.ones(n),
        numpy.arange(n),
        numpy.prod(x.shape),
        numpy.sqrt(n),
        numpy.array(x.shape),
    ),
    "numpy_promotion": lambda x, n: (
        numpy.float32(2) * n,
        n * numpy.ones(2, "int16"),
        numpy.where(True, numpy.float32(1), n),
    ),
    "numpy_overflow": lambda x, n: numpy.ones(2, "int8") + n,
    "narrow_array": lambda x, n: np.array(n, "int8"),
    "static": lambda x, n: lw.jit(lambda k, shape: k * type(k)(shape[0]), static_argnums=(0, 1))(n, x.shape),
    "pickle": lambda x, n: pickle.loads(pickle.dumps((n, n / 4))),
    "json": lambda x, n: len(json.dumps(n)),
    "fraction": lambda x, n: float(fractions.Fraction(1, n) + n),
    "exponent": lambda x, n: (-x[0] / 2) ** (n % 5),
    "step": lambda x, n: (x[:: n // 8], np.arange(0, 100, n), np.arange(0.5, n), np.eye(9, k=n % 4)),
    "contents": lambda x, n: np.zeros(np.sum(np.ones(n, int))),
    "large": lambda x, n: (n**8 % 1009, n * 2**60 // 2**59, (n * n * n * n * n * n * n) % 11),
    "zero_divisor": lambda x, n: (7 // (n - 64), 1 / (n - 37), 1 / (n * 0.5 - 9)),
    "negative_extent": lambda x, n: np.zeros(n - 38),
    "reshape_of_parity": lambda x, n: x.reshape(2, n // 2, 3),
    "minus_one": lambda x, n: x.reshape(n - 38 if n < 38 else n, 3),
    "empty_ranges": lambda x, n: (
        np.arange(45, n),
        x[45:],
        lax.fori_loop(45, n, lambda i, c: c + i, 0),
        np.linspace(0, 1, n // 19),
    ),
    "squeeze": lambda x, n: np.squeeze(x[: n // 19]),
    "prod": lambda x, n: lw.grad(lambda x: np.prod(x[:70]))(x),
    "matrix": lambda x, n: (np.linalg.det(np.eye(n // 16) + x[: n // 16, :1] / n), np.trace(x @ x.T)),
    "thread": lambda x, n: in_another_thread(lambda: int(n)),
}


def in_another_thread(f):
    results = []
    thread = threading.Thread(target=lambda: results.append(f()))
    thread.start()
    thread.join()
    return results[0]


def with_size(f):
    return lambda x: f(x, x.shape[0])


@pytest.mark.parametrize("name", STAYS_SYMBOLIC)
def test_one_trace_serves_every_large_size(name):
    f = with_size(STAYS_SYMBOLIC[name])
    compiled = lw.jit(f, in_shapes="n, 3")
    for n in SIZES:
        assert not isinstance(outcome(f, np.array(rows(n, 3))), Exception)
        assert_agree(compiled, f, np.array(rows(n, 3)))
    assert compiled.history().traces == 1, compiled.history().reason
    for n in EDGES:
        assert_agree(compiled, f, np.array(rows(n, 3)))


@pytest.mark.parametrize("name", STAYS_SYMBOLIC)
@pytest.mark.parametrize("first", [0, 1])
def test_a_trace_made_at_size_zero_or_one_is_right_at_others(name, first):
    f = with_size(STAYS_SYMBOLIC[name])
    compiled = lw.jit(f, in_shapes="n, 3")
    for n in (first, 1 - first, 2, 20):
        assert_agree(compiled, f, np.array(rows(n, 3)))


@pytest.mark.parametrize("name", READS)
def test_reading_a_size_gives_each_calls_own(name):
    f = with_size(READS[name])
    compiled = lw.jit(f)
    for n in SIZES + EDGES + [50]:
        assert_agree(compiled, lw.jit(lambda x: f(x)), rows(n, 3))


def test_a_size_is_no_subclass_of_int_but_passes_for_one():
    seen = []
    lw.jit(
        lambda x: seen.append((type(x.shape[0]), isinstance(x.shape[0], int), x.shape[1])), in_shapes="n, 3"
    )(rows(4, 3))
    [(kind, passes, fixed)] = seen
    assert not issubclass(kind, int) and passes and type(fixed) is int


def test_multiplying_a_list_in_place_keeps_the_list():
    def f(x):
        items = alias = [1]
        items *= x.shape[0]
        return len(alias)

    assert lw.jit(f, in_shapes="n")(rows(4)) == 4


def test_a_size_that_escapes_is_the_int_that_it_was():
    escaped = []
    f = lw.jit(lambda x: (escaped.extend([x.shape[0], x.shape[0] / 8, x]), x * 2)[1], in_shapes="n")
    f(rows(20))
    n, ratio, tracer = escaped
    assert f(rows(30)).shape == (30,) and f.history().traces == 1
    del f
    lw.clear_caches()
    assert (n + 1, ratio * 2, hash(n), str(n), tracer.shape, len(tracer)) == (21, 5, 20, "20", (20,), 20)
    assert type(n + 1) is int and np.zeros(n).shape == (20,)
    g = lw.jit(lambda x: x[:n] * ratio, in_shapes="n")
    for size in (25, 40):
        numpy.testing.assert_allclose(g(rows(size)), rows(size)[:20] * 2.5)


@dataclasses.dataclass
class Packed:
    flat: object
    shape: tuple


lw.tree_util.register_pytree_node(
    Packed, lambda p: ((p.flat,), p.shape), lambda shape, xs: Packed(*xs, shape)
)


def test_a_size_in_the_auxiliary_data_of_a_result_is_that_of_the_call():
    f = lw.jit(lambda x: Packed(x.ravel(), x.shape))
    assert [f(rows(n, 2)).shape for n in SIZES] == [(n, 2) for n in SIZES]


def test_a_named_tuple_in_the_result_still_generalises():
    pair = collections.namedtuple("pair", "head tail")
    f = lw.jit(lambda x: pair(x[0], x[1 : x.shape[0]]))
    assert [len(f(rows(n)).tail) for n in SIZES] == [n - 1 for n in SIZES] and f.history().traces == 2


def test_a_pullback_that_is_returned_fits_its_own_call():
    f = lw.jit(lambda x: lw.vjp(lambda x: np.sin(x[1:]), x)[1])
    for n in SIZES:
        numpy.testing.assert_allclose(f(rows(n))(np.ones(n - 1))[0], [0, *numpy.cos(rows(n)[1:])])


def test_a_converted_closure_that_escapes_keeps_the_sizes_of_its_trace():
    escaped = []
    lw.jit(lambda x: escaped.append(lw.closure_convert(lambda x: x[1:], x)[0]), in_shapes="n")(rows(4))
    numpy.testing.assert_array_equal(escaped[0](np.arange(4.0)), [1, 2, 3])


def test_sizes_stay_right_without_x64():
    def f(x):
        return x * (1 / x.shape[0]) + x.shape[0] ** 3

    lw.config.update("jax_enable_x64", False)
    try:
        compiled = lw.jit(f)
        for n in (40, 50, 60, 2000):
            assert_agree(compiled, f, np.array(rows(n)))
    finally:
        lw.config.update("jax_enable_x64", True)


class TestNames:
    def test_extents_that_are_linear_in_a_name_are_solved(self):
        @functools.partial(lw.jit, in_shapes=("n, 2*m, 3", "(m + k + 1,)", None))
        def f(x, y, scale):
            m = x.shape[1] // 2
            return x.reshape(-1, m, 2, 3).sum((0, 2, 3)) * scale + y[:m], y[m + 1 :]

        for n, m, k in [(4, 3, 2), (9, 30, 40), (1, 1, 0), (0, 5, 1)]:
            assert_agree(f, f.__wrapped__, np.array(rows(n, 2 * m, 3)), np.array(rows(m + k + 1)), 2.0)
        assert f.history().traces == 1

    def test_a_solved_name_works_under_other_transforms(self):
        f = lw.jit(lambda x: np.sum(x.reshape(-1, 2).prod(1)), in_shapes="2*m")
        for m in (2, 5, 30):
            x = rows(2 * m)
            expected = x.reshape(-1, 2)[:, ::-1].ravel()
            numpy.testing.assert_allclose(lw.grad(f)(x), expected)
            numpy.testing.assert_allclose(lw.vmap(lw.grad(f))(numpy.stack([x, x]))[1], expected)
        assert f.history().traces == 1

    @pytest.mark.parametrize(
        ("written", "shapes"),
        [
            ("n, _", [(2, 3), (5, 3)]),
            ("n, ...", [(2, 3, 4), (5, 3, 4)]),
            ("..., n", [(3, 2), (3, 5)]),
            ("(n, ..., n^2)", [(2, 7, 4), (3, 7, 9)]),
            (
                "(n + 1) * 2, floordiv(n, 2), mod(n, 3), max(n, 4), n // 2 % 2,",
                [(6, 1, 2, 4, 1), (12, 2, 2, 5, 0)],
            ),
            ("n*m, 9 - n, m", [(6, 7, 3), (20, 5, 5)]),
        ],
    )
    def test_the_notation_is_jaxs(self, written, shapes):
        f = lw.jit(lambda x: x + 1, in_shapes=written)
        assert [f(numpy.ones(shape)).shape for shape in shapes] == shapes and f.history().traces == 1

    def test_shapes_are_a_tree_prefix_and_follow_keywords(self):
        f = lw.jit(
            lambda p, k, y: p["a"][0] * p["a"][1] * y * k, static_argnums=1, in_shapes=({"a": "n"}, None, "n")
        )
        for n in (2, 3):
            assert f({"a": (rows(n), rows(n))}, 2, y=rows(n)).shape == (n,)
        assert f.history().traces == 1
        with pytest.raises(ValueError, match=r"y: f64\[1\]"):
            f({"a": (rows(3), rows(3))}, 2, y=rows(1))

    def test_a_constraint_answers_questions(self):
        f = lw.jit(lambda x, y: x[: y.shape[0]] + y, in_shapes=("n", "m"), constraints="n >= m")
        assert [f(rows(n), rows(m)).shape for n, m in [(5, 3), (9, 9), (4, 0)]] == [(3,), (9,), (0,)]
        assert f.history().traces == 1

    @pytest.mark.parametrize("warm", [False, True])
    @pytest.mark.parametrize(
        ("x", "y", "parts"),
        [
            ((5, 4), (6,), ["n == 6", "n = 5", "x: f64[5,4]", "y: f64[6]"]),
            ((5, 7), (5,), ["2*m == 7", "x: f64[5,7]", "'n, 2*m'"]),
            ((2, 8), (2,), ["n >= m", "n = 2", "m = 4", "x: f64[2,8]"]),
            ((5, 4), (5, 1), ["axes", "y: f64[5,1]"]),
        ],
    )
    def test_a_misfit_shows_the_condition_and_the_arguments(self, x, y, parts, warm):
        f = lw.jit(lambda x, y: x.sum(1) + y, in_shapes=("n, 2*m", "n"), constraints=["n >= m"])
        if warm:
            f(rows(6, 4), rows(6))
        for call in (f, lw.jit(lambda x, y: f(x, y), in_shapes="a, ..." if x[0] == y[0] else None)):
            with pytest.raises(ValueError) as raised:
                call(rows(*x), rows(*y))
            assert all(part in str(raised.value) for part in parts), raised.value

    def test_an_inner_constraint_holds_at_each_call_of_an_outer_function(self):
        inner = lw.jit(np.sum, in_shapes="n", constraints="n % 10 == 0")
        outer = lw.jit(lambda x: inner(x))
        assert [float(outer(numpy.ones(n))) for n in (20, 30, 40)] == [20, 30, 40]
        with pytest.raises(ValueError, match="n % 10 == 0"):
            outer(numpy.ones(45))

    @pytest.mark.parametrize(
        ("options", "error", "message"),
        [
            ({"in_shapes": "n +"}, ValueError, "expected a name or an integer at its end"),
            ({"in_shapes": "n m"}, ValueError, "expected ',' before 'm'"),
            ({"in_shapes": "..., n, ..."}, ValueError, "before '...'"),
            ({"in_shapes": "9" * 30}, ValueError, "a smaller integer"),
            ({"in_shapes": "(" * 999}, ValueError, "cannot read"),
            ({"in_shapes": (3,)}, TypeError, r"in_shapes\[0\] is the number 3"),
            ({"in_shapes": "n", "constraints": "n"}, ValueError, "one of >="),
            ({"in_shapes": "n", "constraints": "k > 1"}, ValueError, "'k', which in_shapes lacks"),
            ({"in_shapes": "n*n"}, ValueError, "cannot solve for the dimension 'n'"),
            ({"in_shapes": "n + 5"}, ValueError, "no size n satisfies"),
            ({"in_shapes": "3"}, ValueError, "3 == 4"),
            ({"in_shapes": ("n", "n")}, ValueError, "2 entries"),
            ({"in_shapes": (("n", "n"),)}, ValueError, "not a tree prefix"),
        ],
    )
    def test_a_faulty_declaration_says_what_is_wrong(self, options, error, message):
        with pytest.raises(error, match=message):
            lw.jit(lambda x: x, **options)(rows(4))


class TestGraphs:
    @staticmethod
    def centred(x, y, scale):
        wide = np.concatenate([x, x], axis=1)
        return wide[1:] * scale, np.sum((x.T @ x) @ x.T, axis=0) + y

    @pytest.fixture
    def f(self):
        return lw.jit(self.centred, in_shapes=("n, 2*m", "n", None), constraints="n >= m")

    @pytest.fixture
    def graph(self, f):
        return lw.make_graph(f)(lw.ShapeDtypeStruct((500, 80), "float64"), rows(500), 2.0)

    def test_types_are_expressions(self, graph):
        assert [str(x.shape) for x in graph.in_avals] == ["(n, 2*m)", "(n,)", "()"]
        assert [str(x.shape) for x in graph.out_avals] == ["(n - 1, 4*m)", "(n,)"]
        assert graph.in_avals[2].weak_type and graph.out_avals[0].dtype == "float64"
        assert "m <= n" in map(str, graph.guards) and "f64[n,2*m]" in graph

    @pytest.mark.parametrize("precomputed", [False, True])
    def test_binding_inputs_foretells_the_shapes_of_a_call(self, f, graph, precomputed):
        for n, m in [(7, 3), (900, 1), (1, 0)]:
            args = rows(n, 2 * m), rows(n), 0.25
            ev = expr.bind_inputs(graph, *args)
            if precomputed:
                ev.precompute()
            foretold = [tuple(ev.evaluate(e).as_int() for e in x.shape) for x in graph.out_avals]
            assert foretold == [x.shape for x in f(*args)]
            assert ev.evaluate(graph.dimensions["m"] * graph.scalars["scale"]).as_double() == m / 4

    def test_scratch_memory_is_that_of_the_plan_for_each_size(self, f, graph):
        for n, m in [(500, 40), (700, 50), (1, 1), (20, 2)]:
            args = rows(n, 2 * m), rows(n), 0.25
            foretold = expr.bind_inputs(graph, *args).evaluate(graph.scratch_bytes).as_int()
            own = lw.make_graph(f)(*args)
            assert foretold == expr.bind_inputs(own, *args).evaluate(own.scratch_bytes).as_int()
            assert n < 500 or foretold >= 8 * (2 * m) ** 2

    def test_a_graph_of_fixed_sizes_has_plain_ints(self):
        graph = lw.make_graph(lambda x, k: x[k:], static_argnums=1)(rows(5), 2)
        assert graph.out_avals[0].shape == (3,) and graph.scratch_bytes == 0 and not graph.dimensions
        expr.bind_inputs(graph, rows(5), 2)
        with pytest.raises(ValueError, match="the static k changed from 2 to 3"):
            expr.bind_inputs(graph, rows(5), 3)

    @pytest.mark.parametrize(
        ("x", "y", "message"),
        [
            (rows(5, 4), rows(6), r"axis 0 of y is 6.*x has shape \(5, 4\)"),
            (rows(5, 3), rows(5), r"axis 1 of x is 3.*2\*m"),
            (rows(2, 8), rows(2), r"m <= n does not hold.*x has shape \(2, 8\)"),
            (rows(5, 4), rows(5).astype("float32"), r"y changed from f64\[500\] to f32\[5\]"),
        ],
    )
    def test_inputs_that_do_not_fit_are_refused(self, graph, x, y, message):
        with pytest.raises(ValueError, match=f"(?s)bind_inputs: .*{message}"):
            expr.bind_inputs(graph, x, y, 1.0)

    def test_a_description_may_be_larger_than_memory(self, graph):
        rows_only = lw.ShapeDtypeStruct((10**9,), "float64")
        ev = expr.bind_inputs(graph, lw.ShapeDtypeStruct((10**9, 500), "float64"), rows_only, 1.0)
        assert [ev.evaluate(e).as_int() for e in graph.out_avals[0].shape] == [10**9 - 1, 1000]

    def test_a_description_cannot_stand_for_a_scalar_that_is_to_be_bound(self, graph):
        with pytest.raises(TypeError, match="bind_inputs: a scalar is bound to its value"):
            expr.bind_inputs(graph, rows(5, 4), rows(5), lw.ShapeDtypeStruct((), "float64", weak_type=True))

    def test_messages_spell_shapes_and_guards_as_python_does(self):
        graph = lw.make_graph(lw.jit(lambda x: x * (x.shape[0] != 7), in_shapes="n"))(rows(5))
        with pytest.raises(ValueError, match=r"(?s)n != 7 does not hold.*x has shape \(7,\), for \(n,\)"):
            expr.bind_inputs(graph, rows(7))

    def test_a_description_of_an_array_can_be_lowered_and_compiled(self):
        f = lw.jit(lambda p: p["x"] + 1)
        f.lower({"x": lw.ShapeDtypeStruct((3,), "int32")}).compile()
        assert f({"x": np.zeros(3, "int32")}).dtype == "int32" and f.history().traces == 1
