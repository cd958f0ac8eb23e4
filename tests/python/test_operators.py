"""Users' operators, custom_vmap and pure_callback, against plain loops and NumPy."""

import functools
import gc
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import lanewise as lw
import lanewise.numpy as lnp
from lanewise import ShapeDtypeStruct, grad, jit, lax, operators, vmap
from lanewise.custom_batching import custom_vmap, sequential_vmap

pytestmark = pytest.mark.filterwarnings("error")
both_ways = pytest.mark.parametrize("run", [lambda f: f, jit], ids=["eager", "jit"])
XS = np.array([4.0, -1.0, 9.0, -0.0, 0.25])


def make_root(*, batched=True, derivative=None, sequential=False):
    """A square root that refuses negative numbers, and the shapes that it was called on."""
    calls = []

    def root(x):
        calls.append(x.shape)
        if (x < 0).any():
            raise ArithmeticError("negative")
        return np.sqrt(x)

    op = operators.explicit(root, lambda x: x, sequential=sequential)
    if batched:
        op.def_batch_rule(operators.pointwise_rule(op))
    if derivative:
        derivative(op, lambda g, ans, x: g / (2 * ans))
    return op, calls


def looped(f, *batches):
    return np.stack([f(*sample) for sample in zip(*batches, strict=True)])


@pytest.fixture
def fallback():
    yield functools.partial(lw.config.update, "vmap_fallback")
    lw.config.update("vmap_fallback", "warn")


class TestComposite:
    def test_vmap_generates_the_kernel_of_its_body(self):
        def body(x, y):
            return lnp.sin(x) * y + lnp.sum(x)

        args = np.ones((40, 3)), np.ones((40, 3))
        of_operator, written_out = (jit(vmap(f)) for f in (operators.composite(body), body))
        assert of_operator._source(*args) == written_out._source(*args)
        assert of_operator._plan(*args) == written_out._plan(*args)

    def test_takes_trees_and_keywords_until_it_has_a_rule(self):
        op = operators.composite(lambda pair, *, scale: scale * pair[0] * pair[1])
        assert_array_equal(vmap(lambda x: op((x, x), scale=2))(XS), 2 * XS**2)

    def test_takes_derivative_rules(self):
        op = operators.composite(lambda x: 2 * x)
        lw.defjvp(op, lambda g, ans, x: 3 * g)
        assert_array_equal(grad(lambda xs: vmap(op)(xs).sum())(XS), np.full(5, 3))

    def test_a_later_batching_rule_reaches_compiled_functions(self):
        op = operators.composite(lambda x: 2 * x)
        f = jit(vmap(op))
        assert_array_equal(f(XS), 2 * XS)
        for factor in (3, 4):
            op.def_batch_rule(lambda x, axis, factor=factor: (factor * x, axis))
            assert_array_equal(f(XS), factor * XS)


class TestExplicit:
    @both_ways
    def test_several_results_and_static_parameters(self, run):
        def ends(x, count, which="both"):
            assert type(x) is np.ndarray and not x.flags.writeable and which == "both"
            return {"low": np.sort(x)[..., :count], "place": np.argmax(x, -1)}

        def types(x, count, which="both"):
            low = ShapeDtypeStruct((*x.shape[:-1], count), x.dtype)
            return {"low": low, "place": ShapeDtypeStruct(x.shape[:-1], np.int64)}

        op = operators.explicit(ends, types, static_argnums=(1, 2))
        op.def_batch_rule(lambda x, axis, count, *_: (op(operators.batch_to_front(x, axis), count), 0))
        xs = np.random.default_rng(0).normal(size=(4, 6))
        two, three = run(vmap(lambda x: (op(x, 2), op(x, count=3)), 1))(xs)
        assert_array_equal(two["low"], np.sort(xs.T)[:, :2])
        assert_array_equal(three["low"], np.sort(xs.T)[:, :3])
        assert_array_equal(three["place"], xs.argmax(0))

    @both_ways
    def test_without_operands(self, run):
        op = operators.explicit(np.arange, lambda n: ShapeDtypeStruct((n,), np.int64), static_argnums=0)
        assert_array_equal(run(vmap(lambda x: x * op(3)))(XS), XS[:, None] * np.arange(3))

    def test_a_number_is_not_weak(self):
        op = operators.explicit(np.multiply, lambda x, y: x * y)
        assert op(np.float32([1, 2]), 2.0).dtype == np.float64

    def test_operators_and_static_values_are_not_confused(self):
        for factor in range(5):
            op = operators.explicit(lambda x, factor=factor: factor * x, lambda x: x, name="scale")
            assert_array_equal(op(XS), factor * XS)
            assert_array_equal(jit(op)(XS), factor * XS)
        op = operators.explicit(np.copysign, lambda x, sign: x, static_argnums=1)
        assert jit(lambda x: (op(x, 0.0), op(x, -0.0)))(1.0) == (1, -1)

    def test_equal_calls_are_merged_and_unused_ones_dropped(self):
        op, calls = make_root()
        assert jit(lambda x: (op(-x), op(x) + op(x))[1])(4.0) == 4
        assert calls == [()]

    def test_its_result_can_be_read_under_grad(self):
        op, _ = make_root(derivative=lw.defjvp)
        assert grad(lambda x: op(x) if op(x) > 1 else x)(4.0) == 0.25

    def test_bad_arguments_name_it(self):
        op = operators.explicit(np.power, lambda x, n: x, static_argnums=1)
        with pytest.raises(TypeError, match=r"power: x is a tuple"):
            op((1.0, 2.0), 2)
        with pytest.raises(ValueError, match="not hashable"):
            op(1.0, np.ones(2))

    @pytest.mark.parametrize(
        "result, error, fragment",
        [
            (np.ones(4), TypeError, r"gave f64\[4\].*declared as f64\[5\]"),
            (np.ones(5, np.float32), TypeError, r"gave f32\[5\]"),
            (None, TypeError, "None, not an array"),
            ((XS, XS), ValueError, "a tuple of 2"),
        ],
    )
    @both_ways
    def test_a_wrong_result_names_it(self, run, result, error, fragment):
        with pytest.raises(error, match=f"^liar: .*{fragment}"):
            run(operators.explicit(lambda x: result, lambda x: x, name="liar"))(XS)


class TestFallback:
    @both_ways
    def test_loops_with_one_warning(self, run):
        op, calls = make_root(batched=False)
        xs = np.arange(120.0).reshape(20, 2, 3)
        f = run(vmap(vmap(lambda x: op(x) + op(x + 1), 1)))
        with pytest.warns(RuntimeWarning, match="^root: .*no batching rule") as seen:
            results = f(xs), f(xs)
        assert len(seen) == 1 and calls == [(2,)] * 240
        assert_allclose(results[1], (np.sqrt(xs) + np.sqrt(xs + 1)).transpose(0, 2, 1))

    @pytest.mark.parametrize("size", [1, 5])
    def test_the_switch_holds_for_compiled_functions(self, fallback, size):
        f, xs = jit(vmap(make_root(batched=False)[0])), np.ones(size)
        fallback("allow")
        f(xs)
        fallback("error")
        assert lw.config.vmap_fallback == "error"
        with pytest.raises(ValueError, match=r"^root: .*no batching rule"):
            f(xs)
        fallback("allow")
        assert_array_equal(f(xs), xs)

    @both_ways
    def test_what_is_no_fallback_is_no_error(self, run, fallback):
        fallback("error")
        op, calls = make_root(batched=False)
        assert_array_equal(run(vmap(lambda x, y: x * op(y), (0, None)))(XS, 4.0), 2 * XS)
        assert calls == [()]
        in_loop = vmap(lambda x, y: lax.fori_loop(0, 2, lambda i, c: c * op(y), x), (0, None))
        assert_array_equal(run(in_loop)(XS, 4.0), 4 * XS)
        assert_allclose(run(lambda xs: lax.map(op, xs))(np.arange(40.0)), np.sqrt(np.arange(40.0)))
        assert_array_equal(run(vmap(make_root(batched=False, sequential=True)[0]))(XS**2), abs(XS))

    def test_an_empty_batch_makes_no_call(self, fallback):
        fallback("allow")
        for batched in (False, True):
            op, calls = make_root(batched=batched)
            assert jit(vmap(op))(np.ones((0, 2))).shape == vmap(op)(np.ones((0, 2))).shape == (0, 2)
            assert not calls


class TestBatchingRules:
    @both_ways
    def test_one_call_for_a_batch_at_any_depth(self, run):
        op, calls = make_root()
        xs = np.arange(24.0).reshape(2, 3, 4)
        assert_allclose(run(vmap(vmap(op, 1, 1)))(xs), np.sqrt(xs))
        assert calls == [(2, 4, 3)]

    @both_ways
    def test_one_call_for_each_step_of_a_scan(self, run):
        op, calls = make_root()
        xs = np.arange(60.0).reshape(20, 3)
        found = run(vmap(lambda row: lax.scan(lambda c, x: (op(c + x), c), 0.0, row)[0]))(xs)
        assert_allclose(found, functools.reduce(lambda c, x: np.sqrt(c + x), xs.T, 0))
        assert calls == [(20,)] * 3

    def test_a_rule_sees_the_axes_as_they_are(self):
        op, seen = operators.explicit(np.add, lambda x, y: x + y), []

        @op.def_batch_rule
        def rule(x, x_axis, y, y_axis):
            seen.append((x.shape, x_axis, y.shape, y_axis))
            return op(x, y[:, None]), -1

        assert_array_equal(vmap(op, (1, None))(np.ones((2, 3)), np.arange(2.0)), [[1, 2]] * 3)
        assert seen == [((2, 3), 1, (2,), None)]

    def test_a_result_may_be_shared(self):
        op = operators.composite(lambda x, y: (x * y, 2 * y))
        op.def_batch_rule(lambda x, x_axis, y, _: ((x * y, 2 * y), (x_axis, None)))
        assert vmap(op, (0, None), (0, None))(XS, 3.0)[1].shape == ()

    def test_a_rule_that_reads_the_size_is_never_stale(self):
        op = operators.composite(lambda x: x)
        op.def_batch_rule(lambda x, axis: (x * len(x), axis))
        f = jit(vmap(op))
        for size in (3, 5, 3, 1, 0, 40):
            assert_array_equal(f(np.ones(size)), np.full(size, size))

    def test_one_trace_serves_every_size_if_nothing_reads_it(self):
        (op, calls), traces = make_root(), []
        f = jit(vmap(lambda x: traces.append(1) or lax.cond(x > 0, op, lambda x: x, x)))
        for size in (3, 50, 1):
            assert_array_equal(f(np.full(size, 4.0)), np.full(size, 2))
        assert len(traces) == 1 and calls == [(3,), (50,), (1,)]

    @pytest.mark.parametrize("axis", [0, -1, (0, 1), None])
    def test_the_ready_rule_for_reductions(self, axis):
        op = operators.explicit(np.median, lambda x, axis: lnp.sum(x, axis), static_argnums=1)
        op.def_batch_rule(operators.reduction_rule(op))
        xs = np.random.default_rng(1).normal(size=(2, 3, 4, 5))
        found = vmap(vmap(lambda x: op(x, axis), 2), 1)(xs)
        assert_array_equal(found, [[np.median(xs[:, i, :, k], axis) for k in range(5)] for i in range(3)])

    def test_the_helpers(self):
        x = np.ones((2, 3, 4))
        assert operators.batch_to_front(x, -1).shape == (4, 2, 3)
        assert operators.pad_to_rank(x, 1, 4).shape == (3, 1, 1, 2, 4)
        assert operators.pad_to_rank(x, 1, 1).shape == (3, 2, 4)
        assert operators.pad_to_rank(x, None, 4) is x
        with pytest.raises(ValueError, match="batch_to_front"):
            operators.batch_to_front(x, 3)

    @pytest.mark.parametrize(
        "rule, error, fragment",
        [
            (lambda x, axis: (x, 1), TypeError, r"axis 1, where f64\[3,\w+\] was expected"),
            (lambda x, axis: (x, None), TypeError, "not batched"),
            (lambda x, axis: (x, 2), ValueError, "axis 2"),
            (lambda x, axis: (x, 0.5), TypeError, "not an integer or None"),
            (lambda x, axis: (x, (0, 0)), ValueError, "axes that do not match"),
            (lambda x, axis: (x[:1], 0), TypeError, r"gave f64\["),
            (lambda x, axis: (x.astype("float32"), 0), TypeError, r"gave f32\["),
            (lambda x, axis: ((x, x), 0), ValueError, "a tuple of 2"),
            (lambda x, axis: x, TypeError, "must give a pair"),
        ],
    )
    @both_ways
    def test_a_wrong_rule_names_the_operator(self, run, rule, error, fragment):
        op, _ = make_root()
        op.def_batch_rule(rule)
        with pytest.raises(error, match=f"^root: its batching rule .*{fragment}"):
            run(vmap(op))(np.ones((2, 3)))

    def test_a_rule_that_maps_its_own_operator_is_an_error(self):
        op, _ = make_root()
        op.def_batch_rule(lambda x, axis: (vmap(op, axis)(x), 0))
        with pytest.raises(ValueError, match="root: batching rules nest"):
            vmap(op)(XS)


def guarded(op):
    return lambda x: lax.cond(x > 0, lambda: x * op(x), lambda: 3 * x)


def descending(op):
    """The root would refuse the carry of any sample that has left the loop."""
    return lambda x: lax.while_loop(lambda c: c > 0, lambda c: op(c) - 0.9, x)


def nested(op):
    def branch(x):
        return lax.fori_loop(0, (x / 2).astype(int), lambda i, c: guarded(op)(c - 3) / 4, x)

    return lambda x: lax.switch((x > 1).astype(int) + (x > 5), [guarded(op), branch, descending(op)], x)


@pytest.mark.parametrize("batched", [True, False], ids=["rule", "loop"])
@pytest.mark.parametrize("program", [guarded, descending, nested])
class TestSamplesThatDoNotCall:
    xs = np.array([4.5, -1.0, 9.0, 0.0, 0.25, 2.5])

    @both_ways
    def test_values(self, run, program, batched):
        f = program(make_root(batched=batched, sequential=True)[0])
        expected = looped(program(lnp.sqrt), self.xs)
        assert_allclose(run(vmap(f))(self.xs), expected)
        assert_allclose(run(vmap(vmap(f)))(self.xs.reshape(3, 2)), expected.reshape(3, 2))

    @pytest.mark.parametrize("derivative", [lw.defjvp, lw.defvjp])
    def test_gradients(self, program, batched, derivative):
        f = program(make_root(batched=batched, sequential=True, derivative=derivative)[0])
        expected = looped(grad(program(lnp.sqrt)), self.xs)
        assert_allclose(jit(vmap(grad(f)))(self.xs), expected)
        assert_allclose(grad(lambda xs: vmap(f)(xs).sum())(self.xs), expected)


class TestControl:
    def test_a_branch_is_one_call_or_none(self):
        op, calls = make_root()
        vmap(guarded(op))(XS)
        vmap(guarded(op))(-abs(XS))
        assert calls == [(5,)]

    def test_shared_arguments_stay_shared_in_a_branch(self):
        op, seen = operators.explicit(np.add, lambda x, y: x + y), []
        op.def_batch_rule(lambda x, x_axis, y, y_axis: (seen.append(y_axis) or op(x, y), x_axis))
        found = vmap(lambda x, y: lax.cond(x > 0, op, lambda x, y: y, x, y), (0, None))(XS, 1.0)
        assert_array_equal(found, np.where(XS > 0, XS + 1, 1))
        assert seen == [None]

    @both_ways
    def test_nothing_is_hoisted_from_a_loop_that_does_not_run(self, run):
        op, calls = make_root()
        assert run(lambda x, n: lax.fori_loop(0, n, lambda i, c: c + op(x), 0.0))(-1.0, lnp.array(0)) == 0
        assert not calls

    def test_beside_a_collective(self):
        op, _ = make_root()

        def f(x):
            return lax.cond(x > 0, lambda: op(x) + lax.psum(x, "i") + lax.axis_index("i"), lambda: x)

        expected = np.where(XS > 0, np.sqrt(abs(XS)) + XS.sum() + np.arange(5), XS)
        assert_allclose(vmap(f, axis_name="i")(XS), expected)

    def test_in_a_wide_loop_and_a_checkpoint(self):
        op, _ = make_root(derivative=lw.defjvp)
        xs = np.linspace(1, 2, 300)

        def f(op, x):
            return lax.scan(lw.checkpoint(lambda c, _: (op(c) + c, None)), x, length=20)[0].sum()

        assert_allclose(jit(grad(lambda x: f(op, x)))(xs), grad(lambda x: f(lnp.sqrt, x))(xs))
        assert_allclose(vmap(grad(lambda x: f(op, x)))(xs), grad(lambda x: f(lnp.sqrt, x))(xs))


class TestDerivatives:
    xs = np.array([[1.0, 4.0, 9.0], [0.25, 2.0, 3.0]])

    @pytest.mark.parametrize("derivative", [lw.defjvp, lw.defvjp])
    @both_ways
    def test_one_call_inside_and_outside_vmap(self, run, derivative):
        op, calls = make_root(derivative=derivative)
        expected = 0.5 / np.sqrt(self.xs)
        assert_allclose(run(vmap(vmap(lw.value_and_grad(op))))(self.xs)[1], expected)
        assert_allclose(run(lw.value_and_grad(lambda xs: vmap(vmap(op))(xs).sum()))(self.xs)[1], expected)
        assert calls == [(2, 3)] * 2

    def test_higher_orders_through_a_compiled_nested_vmap(self):
        op, calls = make_root(derivative=lw.defjvp)
        f = jit(vmap(vmap(op)))
        first = grad(lambda xs: f(xs).sum())
        second = grad(lambda xs: first(xs).sum())
        assert_allclose(grad(lambda xs: second(xs).sum())(self.xs), 0.375 * self.xs**-2.5)
        assert calls == [(2, 3)]

    def test_an_operator_that_only_a_derivative_rule_calls(self):
        op, calls = make_root()
        f = lw.custom_transforms(lambda x: x**1.5 / 1.5)
        lw.defvjp(f, lambda g, ans, x: g * op(x))
        assert_allclose(grad(lambda xs: vmap(vmap(f))(xs).sum())(self.xs), np.sqrt(self.xs))
        assert len(calls) == 1

    def test_static_arguments_are_nondiff(self):
        op = operators.explicit(np.power, lambda x, n: x, static_argnums=1)
        lw.defjvp(op, lambda g, ans, x, n: g * n * op(x, n - 1))
        assert grad(grad(lambda x: op(x, 3)))(2.0) == 12

    @pytest.mark.parametrize("batched", [True, False])
    @both_ways
    def test_without_a_rule_is_an_error(self, run, batched):
        op, _ = make_root(batched=batched, sequential=True)
        for f in (vmap(grad(op)), grad(lambda xs: vmap(op)(xs).sum()), lambda x: lw.jvp(op, (x,), (x,))):
            with pytest.raises(ValueError, match=r"^root: cannot differentiate"):
                run(f)(np.ones(2))

    def test_needs_no_rule_off_the_path_of_the_derivative(self):
        op, _ = make_root()
        assert grad(lambda x: x * op(lax.stop_gradient(x)))(4.0) == 2
        assert grad(lambda x: (x, op(x)), has_aux=True)(4.0) == (1, 2)

    def test_a_forward_rule_that_calls_it_on_a_tangent_cannot_be_transposed(self):
        op = operators.explicit(np.negative, lambda x: x)
        lw.defjvp(op, lambda g, ans, x: op(g))
        assert lw.jvp(op, (1.0,), (2.0,)) == (-1, -2)
        with pytest.raises(TypeError, match=r"^negative: cannot transpose"):
            grad(op)(1.0)


class TestCallbacks:
    @both_ways
    def test_an_exception_arrives_as_itself_and_the_next_call_works(self, run):
        for error in (KeyError("mine"), KeyboardInterrupt()):

            def picky(x, error=error):
                if x > 2:
                    raise error
                return x

            op = operators.explicit(picky, lambda x: x)
            f = run(lambda xs, op=op: lax.scan(lambda c, x: (c + op(x), None), 0.0, xs)[0])
            with pytest.raises(type(error)) as caught:
                f(np.arange(5.0))
            assert caught.value is error
            assert f(np.ones(5)) == 5

    def test_an_exception_in_a_rule_arrives_as_itself(self):
        op, _ = make_root()
        op.def_batch_rule(lambda x, axis: {}["missing"])
        with pytest.raises(KeyError, match="missing"):
            jit(vmap(op))(XS)

    def test_may_call_lanewise_again(self):
        op = operators.explicit(lambda x: jit(vmap(grad(lnp.sin)))(x) + lnp.ones(()), lambda x: x)
        assert_allclose(jit(op)(XS), np.cos(XS) + 1)
        # Here it runs while a trace is open, since the trace asks for its value.
        assert jit(lambda x: x if op(np.zeros(1))[0] == 2 else -x)(3.0) == 3

    def test_may_keep_its_arguments(self):
        kept = []
        op = operators.explicit(lambda x: kept.append(x) or x + 1, lambda x: x)
        start = np.zeros(1000)
        jit(lambda x: lax.fori_loop(0, 3, lambda i, c: 2 * op(c), x))(start)
        start[:] = -1
        lw.clear_caches()
        assert_array_equal(kept, np.broadcast_to([[0], [2], [6]], (3, 1000)))

    def test_runs_on_the_thread_of_each_caller_between_long_kernels(self):
        op = operators.explicit(lambda x: x + threading.get_ident() % 1000, lambda x: x)
        f, found = jit(lambda x: lax.fori_loop(0, 3, lambda i, c: op(lnp.sum(x * c) * 0) + c, 0.0)), {}

        def work():
            found[threading.get_ident()] = f(np.ones(1 << 21))

        threads = [threading.Thread(target=work) for _ in range(3)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        assert found and all(value == 3 * (ident % 1000) for ident, value in found.items())

    def test_ctrl_c_stops_an_endless_loop(self, run_python):
        script = """
            import signal, numpy, lanewise
            op = lanewise.operators.explicit(numpy.abs, lambda x: x)
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            try:
                lanewise.lax.while_loop(lambda c: c > 0, op, 1.0)
            except KeyboardInterrupt:
                print(op(-2.0))
        """
        assert run_python(script) == "2.0\n"

    def test_no_cache_keeps_an_operator_alive(self):
        class Model:
            def __init__(self):
                self.op = operators.explicit(self.run, lambda x: x)
                self.op.def_batch_rule(operators.pointwise_rule(self.op))
                lw.defjvp(self.op, lambda g, ans, x: g)
                self.compiled = [jit(self.op), jit(vmap(grad(self.op))), jit(self.call_back)]

            def run(self, x):
                return x

            def call_back(self, x):
                return lw.pure_callback(self.run, x, x, vmap_method="expand_dims")

        model = Model()
        for f in (model.op, vmap(model.op), *model.compiled):
            f(XS)
        alive = weakref.ref(model)
        del model, f
        gc.collect()
        assert alive() is None

    def test_a_compiled_function_keeps_its_operator_alive(self):
        f = jit(lambda x: lw.pure_callback(lambda x: x + 1, x, x, vmap_method="expand_dims"))
        f(1.0)
        gc.collect()
        assert f(2.0) == 3
        assert_array_equal(vmap(f)(XS), XS + 1)


class TestCustomVmap:
    @staticmethod
    def unlawful():
        """Its rule differs from it, which shows where the rule was used."""
        f = custom_vmap(lnp.sin)
        f.def_vmap(lambda size, in_batched, xs: (lnp.cos(xs), in_batched[0]))
        return f

    @both_ways
    def test_only_vmap_uses_the_rule(self, run):
        f = self.unlawful()
        assert_allclose(run(f)(XS), np.sin(XS))
        assert_allclose(run(grad(f))(1.0), np.cos(1))
        assert_allclose(run(vmap(f))(XS), np.cos(XS))
        assert_allclose(run(vmap(jit(f)))(XS), np.cos(XS))
        assert_allclose(run(lambda xs: lax.map(f, xs))(XS), np.sin(XS))
        assert_allclose(run(lambda xs: lax.map(f, xs, batch_size=2))(XS), np.cos(XS))

    @both_ways
    def test_derivatives_keep_the_rule(self, run):
        f = self.unlawful()
        assert_allclose(run(vmap(grad(f)))(XS), -np.sin(XS))
        assert_allclose(run(grad(lambda xs: vmap(f)(xs).sum()))(XS), -np.sin(XS))
        assert_allclose(run(vmap(lambda x: lw.jvp(f, (x,), (2.0,))))(XS), (np.cos(XS), -2 * np.sin(XS)))
        assert_allclose(run(vmap(lw.hessian(f)))(XS), -np.cos(XS))

    @pytest.mark.parametrize("axes", [(0, 0), (1, None), (None, 1)])
    def test_gradients_for_each_sample_with_shared_arguments(self, axes):
        def body(w, x):
            return lnp.sin(w * x).sum()

        f = custom_vmap(body)
        f.def_vmap(lambda size, in_batched, w, x: (lnp.sin(w * x).sum(1), True))
        rng = np.random.default_rng(2)
        args = [rng.normal(size=(3,) if axis is None else (3, 3)) for axis in axes]
        for derive in (functools.partial(grad, argnums=(0, 1)), grad, lw.jacfwd, lw.hessian):
            assert_allclose(vmap(derive(f), axes)(*args), vmap(derive(body), axes)(*args))

    def test_trees_and_keywords(self):
        @custom_vmap
        def f(pair, scale=2.0):
            return {"sum": pair[0] + pair[1], "scale": scale * 1}

        @f.def_vmap
        def rule(size, in_batched, pair, scale):
            assert size == 3 and in_batched == [(True, False), False] and pair[0].shape == (3, 2)
            return {"sum": pair[0] + pair[1], "scale": scale * 1}, {"sum": True, "scale": False}

        found = vmap(lambda x: f(pair=(x, np.ones(2))), 1)(np.zeros((2, 3)))
        assert_array_equal(found["sum"], np.ones((3, 2)))
        assert_array_equal(found["scale"], [2, 2, 2])

    def test_closures(self):
        def scaled(z, x):
            f = custom_vmap(lambda x: z * x)
            f.def_vmap(lambda size, in_batched, xs: (z * xs + XS, True))
            return f(x)

        assert_array_equal(jit(vmap(scaled, (None, 0)))(2.0, XS), 3 * XS)
        assert grad(lambda z: vmap(scaled, (None, 0))(z, XS).sum())(2.0) == XS.sum()
        assert_array_equal(vmap(vmap(scaled, (None, 0)), (0, None))(XS, XS), np.outer(XS + 1, XS))
        with pytest.raises(ValueError, match="closes over a batched"):
            vmap(scaled)(XS, XS)

    def test_without_a_rule(self):
        with pytest.raises(AttributeError, match="No batching rule defined for custom_vmap function sin"):
            custom_vmap(lnp.sin)(1.0)

    def test_sequential_vmap(self):
        op, calls = make_root(batched=False)
        f = sequential_vmap(lambda x, y: op(x) * y)
        assert_allclose(vmap(vmap(f, (0, None)))(np.full((2, 3), 4.0), XS[:2]), [[8] * 3, [-2] * 3])
        assert calls == [()] * 6


class TestPureCallback:
    @pytest.mark.parametrize(
        "method, shapes",
        [
            ("sequential", [((), ())] * 5),
            ("sequential_unrolled", [((), ())] * 5),
            ("expand_dims", [((5,), (1,))]),
            ("broadcast_all", [((5,), (5,))]),
            ("legacy_vectorized", [((5,), ())]),
        ],
    )
    @both_ways
    def test_vmap_methods(self, run, method, shapes):
        seen = []

        def add(x, y):
            seen.append((x.shape, y.shape))
            return x + y

        def f(x, y):
            return lw.pure_callback(add, ShapeDtypeStruct((), x.dtype), x, y=y, vmap_method=method)

        assert_array_equal(run(vmap(f, (0, None)))(XS, 1.0), XS + 1)
        assert seen == shapes

    def test_nested_vmap_at_several_sizes(self):
        def f(x, y):
            return lw.pure_callback(np.multiply, x, x, y, vmap_method="expand_dims")

        outer = jit(vmap(vmap(f, (None, 0)), (0, None)))
        for size in (2, 5, 1):
            assert_array_equal(outer(XS[:size], XS), np.outer(XS[:size], XS))

    def test_trees(self):
        def split(given):
            return {"b": given["x"][0] > 0, "a": (given["x"][1].astype(np.int32),)}

        types = {"a": (ShapeDtypeStruct([5], "int32"),), "b": ShapeDtypeStruct((), bool)}
        found = jit(lambda x: lw.pure_callback(split, types, {"x": [1, x]}))(XS)
        assert found["b"] and found["a"][0].tolist() == [4, -1, 9, 0, 0]

    def test_with_a_custom_derivative(self):
        @lw.custom_jvp
        def sine(x):
            return lw.pure_callback(np.sin, x, x, vmap_method="broadcast_all")

        sine.defjvps(lambda g, ans, x: g * sine(x + np.pi / 2))
        assert_allclose(jit(vmap(grad(grad(sine))))(XS), -np.sin(XS), atol=1e-15)

    def test_errors(self):
        def f(x, **options):
            return lw.pure_callback(np.sin, x, x, **options)

        with pytest.raises(NotImplementedError, match="vmap_method"):
            vmap(f)(XS)
        with pytest.raises(ValueError, match="vmap_method must be"):
            f(XS, vmap_method="parallel")
        with pytest.raises(ValueError, match=r"pure_callback\(sin\): cannot differentiate"):
            grad(f)(1.0)
        with pytest.raises(TypeError, match=r"pure_callback\(sin\): its implementation gave f64\[5\]"):
            lw.pure_callback(np.sin, ShapeDtypeStruct((4,), float), XS)
        with pytest.raises(TypeError, match="no shape and dtype"):
            lw.pure_callback(np.sin, 1.0, XS)

    def test_shape_dtype_struct(self):
        struct = ShapeDtypeStruct([2, 3], "float32")
        assert (struct.shape, struct.dtype, struct.ndim, struct.size, len(struct)) == ((2, 3), "f4", 2, 6, 2)
        assert {struct} == {ShapeDtypeStruct((2, 3), lnp.float32)}
        assert repr(struct) == "ShapeDtypeStruct(shape=(2, 3), dtype=float32)"
