"""jit leaves large extents symbolic once they vary. That must change no result, and no error."""

import gc
import threading
import weakref

import numpy
import pytest
from test_symbolic_sizes import assert_agree, rows, softplus

import lanewise as lw
from lanewise import lax
from lanewise import numpy as np


def traces_after_each(f, *shapes):
    """A shape is that of one argument, or a list with one for each."""
    compiled, counts = lw.jit(f), []
    for shape in shapes:
        assert_agree(compiled, f, *(np.array(rows(*s)) for s in (shape if type(shape) is list else [shape])))
        counts.append(compiled.history().traces)
    return counts


def total(*xs):
    return sum(np.sum(np.sin(x), axis=0) for x in xs)


def test_the_second_large_size_is_the_last_to_trace():
    assert traces_after_each(total, (40, 3), (50, 3), (60, 3), (1, 3), (0, 3), (9999, 3)) == [
        1,
        2,
        2,
        2,
        2,
        2,
    ]


def test_small_extents_stay_fixed():
    assert traces_after_each(total, (3,), (4,), (5,), (16,)) == [1, 2, 3, 4]
    assert traces_after_each(total, (40, 3), (50, 3), (50, 4), (60, 4), (70, 4)) == [1, 2, 3, 4, 4]


def test_a_large_extent_that_never_varies_stays_fixed():
    f = lw.jit(total)
    f(rows(40, 100))
    assert "f64[n,100]" in f.lower(rows(50, 100)).as_text()


def test_extents_move_together_until_they_part():
    shapes = [[(40,), (40,)], [(50,), (50,)], [(60,), (60,)], [(60,), (70,)], [(80,), (30,)], [(20,), (20,)]]
    assert traces_after_each(total, *shapes) == [1, 2, 2, 3, 3, 3]


def test_extents_that_vary_in_turn_all_become_symbolic():
    assert traces_after_each(total, (40, 30), (50, 30), (50, 20), (60, 70), (40, 30)) == [1, 2, 3, 3, 3]


def test_extents_that_differ_by_a_constant_stay_symbolic():
    shapes = [[(n + 1,), (n,)] for n in (40, 50, 60, 70)]
    assert traces_after_each(lambda edges, cells: (edges[1:] - edges[:-1]) * cells, *shapes) == [1, 2, 2, 2]


def test_a_guard_sends_other_sizes_to_a_trace_of_their_own():
    def f(x):
        return x[::2] if x.shape[0] % 2 else -x

    assert traces_after_each(f, (40,), (50,), (60,), (61,), (63,), (70,)) == [1, 2, 2, 3, 3, 3]


def test_a_function_that_reads_a_size_stops_trying_for_that_size_alone():
    kinds = []
    f = lw.jit(lambda x, y: (kinds.append((type(x.shape[0]), type(y.shape[0]))), len(x) * y)[1])
    for n, m in [(40, 41), (50, 51), (60, 61), (60, 71)]:
        numpy.testing.assert_allclose(f(rows(n), rows(m)), n * rows(m))
    assert [(a is int, b is int) for a, b in kinds] == [(True, True), (False, False), (True, False)]


def test_a_function_that_fails_on_symbols_is_traced_with_fixed_sizes_from_then_on():
    def f(x):
        assert type(x.shape[0]) is int
        return x * 2

    assert traces_after_each(f, (40,), (50,), (60,), (70,)) == [1, 3, 4, 5]


def test_a_real_error_has_real_sizes_and_does_not_end_generalising():
    f = lw.jit(lambda x, y: x + y)
    f(rows(40), rows(40))
    with pytest.raises(TypeError, match=r"f64\[50\] and f64\[60\]") as raised:
        f(rows(50), rows(60))
    assert raised.value.__context__ is None
    f(rows(50), rows(50))
    before = f.history().traces
    assert f(rows(70), rows(70)).shape == (70,) and f.history().traces == before


def test_an_interrupt_is_not_tried_again():
    calls = []

    def f(x):
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return x

    compiled = lw.jit(f)
    compiled(rows(40))
    with pytest.raises(KeyboardInterrupt):
        compiled(rows(50))
    assert len(calls) == 2


def test_an_inner_jit_still_hides_its_arguments_contents():
    inner = lw.jit(lambda x, k: x * int(k))
    outer = lw.jit(lambda x: inner(x, 3) if x.shape[0] > 45 else x)
    outer(rows(40))
    with pytest.raises(lw.errors.ConcretizationTypeError):
        outer(rows(50))


def test_an_inner_jit_that_has_generalised_serves_inside_others():
    inner = lw.jit(lambda x: x[1:] / x.shape[0])
    shapes = [(40, 30), (50, 30), (50, 20), (60, 70)]
    assert (
        traces_after_each(lambda x: inner(x[0]).sum() + inner(x[:, 0]).sum() + inner(rows(25)), *shapes)[-1]
        == 3
    )


def test_the_gradient_of_a_mean_over_a_batch_is_traced_twice():
    def loss(w, xs):
        return np.mean(lw.vmap(lambda x: np.sum(np.tanh(x @ w) ** 2))(xs))

    shapes = [[(20, 32), (n, 20)] for n in (100, 128, 20, 32, 77, 1)]
    assert traces_after_each(lw.grad(loss), *shapes) == [1, 2, 2, 2, 2, 2]


@pytest.mark.parametrize("outside", [lw.grad, lw.hessian, lambda f: lambda x: lw.vmap(f)(np.stack([x, -x]))])
def test_transforms_outside_jit_use_its_symbolic_trace(outside):
    def f(x):
        return lax.scan(lambda c, v: (np.sin(c + v), None), x[x.shape[0] // 2], x[1:])[0] / x.shape[0]

    compiled = lw.jit(f)
    for n in (20, 24, 30, 17):
        assert_agree(outside(compiled), outside(f), np.array(rows(n)))
    assert compiled.history().traces == 2


@pytest.mark.parametrize("called_first", [False, True])
def test_rules_that_are_traced_on_demand_see_the_sizes_of_their_call(called_first):
    def f(x):
        return softplus(x).sum()

    def second(f):
        return lw.grad(lambda x: lw.grad(f)(x).sum())

    compiled = lw.jit(f)
    for n in (20, 24, 30, 17):
        if called_first:
            assert_agree(compiled, f, np.array(rows(n)))
        assert_agree(second(compiled), second(f), np.array(rows(n)))


def test_a_callback_that_closes_over_a_size_sees_that_of_its_call():
    def f(x):
        n = x.shape[0]
        return lw.pure_callback(lambda total: total / n, lw.ShapeDtypeStruct((), x.dtype), x.sum())

    traces_after_each(f, (40,), (50,), (60,), (70,))


def test_a_callback_that_closes_over_no_size_generalises():
    def f(x):
        return x / lw.pure_callback(numpy.median, lw.ShapeDtypeStruct((), x.dtype), x)

    assert traces_after_each(f, (40,), (50,), (60,), (70,)) == [1, 2, 2, 2]


@pytest.mark.parametrize("read", [lambda n: n, int, lambda n: n if type(n) is int else None])
def test_a_batching_rule_may_use_the_batch_size(read):
    scale = lw.custom_batching.custom_vmap(lambda x: x)
    scale.def_vmap(lambda size, batched, x: (x * read(size), True))
    f = lw.jit(lw.vmap(scale))
    for n in (3, 40, 50, 1):
        numpy.testing.assert_allclose(f(rows(n)), rows(n) * n)


def test_a_size_that_was_traced_alone_keeps_its_own_code():
    f = lw.jit(total)
    for n in (40, 50):
        f(rows(n))
    assert "f64[40]" in f.lower(rows(40)).as_text() and "f64[n]" in f.lower(rows(41)).as_text()


def test_threads_share_one_function_over_many_sizes():
    f, wrong = lw.jit(lambda x: x[x.shape[0] // 2 :].sum() if x.shape[0] % 3 else -x.sum()), []

    def work(first):
        for n in range(first, first + 60):
            if float(f(numpy.ones(n))) != (n - n // 2 if n % 3 else -n):
                wrong.append(n)

    threads = [threading.Thread(target=work, args=(first,)) for first in (0, 10, 20, 30)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong


class TestHistory:
    def test_it_counts_traces_and_compilations(self):
        f = lw.jit(lambda x: np.cos(x) * 1.375)
        assert f.history() == (0, 0, "")
        f.lower(rows(40))
        assert f.history() == (1, 0, "it had no trace yet")
        for n in (40, 40, 50, 51):
            f(rows(n))
        assert f.history() == (2, 2, "x changed from f64[40] to f64[50]")
        f(rows(1))
        assert f.history() == (2, 3, "no compiled plan covered n = 1")

    @pytest.mark.parametrize(
        ("calls", "reason"),
        [
            ([(rows(2), 1), (rows(2), 2)], "the static k changed from 1 to 2"),
            ([(rows(2), 1), (rows(2).astype("float32"), 1)], "x changed from f64[2] to f32[2]"),
            ([(rows(2), 1), ([rows(2)], 1)], "the arguments changed their tree structure"),
            ([(1.0, 1), (numpy.float64(1), 1)], "x changed from weak f64[] to f64[]"),
            ([(rows(n), 1) for n in (40, 50, 200)], "the guard x.shape[0] < 100 does not hold"),
            (
                [(rows(n), 1) for n in (140, 150, 160)],
                "to f64[160], and the function needs that size's value",
            ),
        ],
    )
    def test_it_says_why(self, calls, reason):
        f = lw.jit(lambda x, k: x if np.size(x) < 100 else len(x), static_argnums=1)
        for args in calls:
            f(*args)
        assert reason in f.history().reason

    def test_the_cache_is_bounded_and_the_counts_survive_it(self):
        class Key:
            pass

        f, keys = lw.jit(lambda x, key: x + 1, static_argnums=1), weakref.WeakSet()
        for _ in range(600):
            keys.add(key := Key())
            f(1.0, key)
        gc.collect()
        assert len(keys) == 512 and f.history().traces == 600 and f.history().compilations >= 1
