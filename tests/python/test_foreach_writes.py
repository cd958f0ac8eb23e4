"""What a write in place changes, and what it leaves alone."""

import copy
import pickle

import numpy
import pytest
from foreach_loop import assert_same, loop

import lanewise
import lanewise.numpy as np
from lanewise import foreach, grad, jit, lax, vmap

eager_and_jit = pytest.mark.parametrize("run", [lambda f: f, jit], ids=["eager", "jit"])


def equal(found, expected):
    numpy.testing.assert_array_equal(found, expected)


def address(x):
    return numpy.asarray(x).ctypes.data


def increment(inputs):
    foreach.add_(inputs, 1)


def unaligned(values):
    view = numpy.zeros(values.nbytes + 1, "uint8")[1:].view(values.dtype).reshape(values.shape)
    view[...] = values
    return view


class Subclass(numpy.ndarray):
    pass


@eager_and_jit
class TestCallersMemory:
    @pytest.mark.parametrize(
        "view",
        [lambda x: x, lambda x: x.T, lambda x: x[::-1, 1::2], lambda x: x[1:3, :3], lambda x: x[2, 1, ...]],
    )
    @pytest.mark.parametrize(
        "lay_out",
        [
            numpy.copy,
            unaligned,
            lambda x: x.astype(">f8"),
            lambda x: x.astype(">i2"),
            lambda x: x.view(Subclass),
        ],
    )
    def test_a_view_is_written_and_nothing_around_it(self, run, view, lay_out):
        whole, expected = lay_out(numpy.arange(20.0).reshape(4, 5)), numpy.arange(20.0).reshape(4, 5)
        run(increment)([view(whole)])
        view(expected)[...] += 1
        equal(whole, expected)

    def test_one_list_may_hold_every_kind_of_array(self, run):
        inputs = [numpy.zeros(2, "float32"), np.zeros((2, 2), int), numpy.zeros(0), np.array(0.0)]
        step = run(increment)
        for _ in range(3):
            step(inputs)
        for x in inputs:
            equal(x, numpy.full(x.shape, 3))

    def test_an_object_that_hands_over_a_copy_is_not_written(self, run):
        class Wrapper:
            def __array__(self, dtype=None, copy=None):
                return numpy.zeros(3)

        with pytest.raises(ValueError, match="read-only"):
            run(increment)([Wrapper()])


@eager_and_jit
class TestOverlap:
    def test_the_same_array_twice_is_written_twice(self, run):
        for x in (numpy.ones(3), np.ones(3), numpy.ones(6)[::2]):
            run(lambda inputs: foreach.mul_(inputs, [2, 3]))([x, x])
            equal(x, [6, 6, 6])

    def test_a_later_position_reads_what_an_earlier_one_wrote(self, run):
        for make in (numpy.array, np.array):
            x, y = make([1.0, 2.0]), make([10.0, 20.0])
            run(foreach.add_)([x, y], [y, x])
            equal([x, y], [[11, 22], [21, 42]])

    def test_a_shared_scalar_may_be_a_target(self, run):
        for make in (numpy.array, np.array):
            x, scale, y = make([1.0]), make(3.0), make([1.0, 2.0])
            run(foreach.mul_)([x, scale, y], scale)
            assert_same([x, scale, y], [[3.0], 9.0, [9.0, 18.0]])

    def test_an_array_may_be_its_own_operand(self, run):
        for x in (numpy.array([2.0, 3.0]), np.array([2.0, 3.0])):
            run(foreach.addcmul_)([x], [x], [x])
            equal(x, [6, 12])

    @pytest.mark.parametrize("seed", range(12))
    def test_random_views_give_what_the_loop_gives(self, run, seed):
        random = numpy.random.default_rng(seed)
        steps = random.choice([1, 1, 1, 2, -1, -3], (3, 5))
        starts = random.integers(12, 24, (3, 5))
        memory = numpy.tile(random.uniform(-1, 1, 40), (2, 1))
        views = lambda x: [
            [x[start::step][:4] for start, step in zip(*column, strict=True)]
            for column in zip(starts, steps, strict=True)
        ]
        run(foreach.addcmul_)(*views(memory[0]))
        loop("addcmul_", *views(memory[1]))
        assert_same([memory[0]], [memory[1]])

    def test_an_operand_that_is_broadcast_from_the_target(self, run):
        x = numpy.arange(6.0).reshape(3, 2) + 1
        run(foreach.sub_)([x], [x[0]])
        equal(x, [[0, 0], [2, 2], [4, 4]])

    def test_interleaved_columns_do_not_disturb_one_another(self, run):
        x = numpy.zeros((3, 4))
        run(foreach.add_)(list(x.T), [1, 2, 3, 4])
        equal(x, [[1, 2, 3, 4]] * 3)


def test_long_lists_that_overlap_everywhere():
    x, y = numpy.zeros(2001), np.zeros(2)
    foreach.add_([x[i : i + 2] for i in range(2000)] + [y] * 2000, 1)
    equal(x, [1, *[2] * 1999, 1])
    equal(y, [2000, 2000])


@pytest.mark.parametrize("size", [3, 5000])
@eager_and_jit
class TestArraysAreValues:
    @pytest.mark.parametrize(
        "derive",
        [
            copy.copy,
            copy.deepcopy,
            np.array,
            np.positive,
            lanewise.device_put,
            lax.stop_gradient,
            lambda x: x.reshape(-1),
            lambda x: x[...],
            lambda x: x * 1,
            lambda x: x.astype(x.dtype),
            lambda x: pickle.loads(pickle.dumps(x)),
            lambda x: foreach.clone([x])[0],
            jit(lambda x: x),
            lambda x: vmap(lambda x, _: x, (None, 0), None)(x, np.ones(2)),
            lambda x: lax.cond(True, lambda x: x, lambda x: x, x),
            lambda x: lax.fori_loop(0, 0, lambda _, x: x, x),
            lambda x: grad(lambda y: (y, x), has_aux=True)(1.0)[1],
        ],
    )
    def test_a_write_to_one_array_changes_no_other(self, run, size, derive):
        for written in (0, 1):
            x = np.array(numpy.zeros(size))
            pair = [x, derive(x)]
            run(increment)([pair[written]])
            equal(pair[written], numpy.ones(size))
            equal(pair[1 - written], numpy.zeros(size))

    def test_two_results_that_are_one_value(self, run, size):
        first, second = jit(lambda x: [x + 1] * 2)(np.zeros(size))
        run(increment)([first])
        equal([first, second], [[2] * size, [1] * size])

    def test_an_exported_view_keeps_its_values(self, run, size):
        x = np.zeros(size)
        view, memory = numpy.asarray(x), memoryview(x)
        run(foreach.add_)([x], [view[::-1] + 1])
        run(foreach.add_)([x], [numpy.asarray(x)])
        equal(x, [2] * size)
        del x
        equal([view, memory], numpy.zeros((2, size)))

    def test_what_was_captured_keeps_its_values(self, run, size):
        x, ones = np.full(size, 2.0), np.ones(size)
        compiled = jit(lambda y: x * y)
        compiled(ones)
        _, pullback = lanewise.vjp(lambda y: x * y, ones)
        _, linear = lanewise.linearize(lambda y: y * y, x)
        transposed = lanewise.linear_transpose(lambda y: x * y, ones)
        run(foreach.zero_)([x])
        equal([compiled(ones), pullback(ones)[0], linear(ones) / 2, transposed(ones)[0]], [[2] * size] * 4)

    def test_a_training_loop_copies_nothing(self, run, size):
        weights = [np.ones(size), np.ones(size)]
        gradient = grad(lambda weights: np.sin(weights[0] * weights[1]).sum())
        step = run(lambda weights, gradients: foreach.add_(weights, gradients, alpha=-0.1))
        before = list(map(address, weights))
        for _ in range(3):
            step(weights, gradient(weights))
            assert list(map(address, weights)) == before


class TestUnderJit:
    def test_later_reads_see_a_write_and_earlier_ones_do_not(self):
        @jit
        def step(state):
            before, snapshot = state["x"] * 1, copy.copy(state["x"])
            foreach.mul_([state["x"]], 3)
            return before, snapshot, state["x"] + 1

        for x in (np.ones(2), numpy.ones(2)):
            equal(step({"x": x}), [[1, 1], [1, 1], [4, 4]])
            equal(x, [3, 3])

    @pytest.mark.parametrize("make", [np.ones, numpy.ones, lambda size: numpy.ones(2 * size)[::2]])
    @pytest.mark.parametrize("transform", [jit, lambda f: jit(jit(f)), lanewise.auto_vmap(rate=0)])
    def test_a_written_argument_is_returned_as_itself(self, make, transform):
        @transform
        def step(weights, frozen, rate):
            return {"weights": foreach.add_(weights, rate)[::-1], "frozen": frozen}

        x, y, frozen = make(2), make(0), make(3)
        for weights in ([x, y], [x, y], [x, x]):
            state = step(weights, frozen=frozen, rate=1.0)
            assert list(map(id, state["weights"])) == list(map(id, weights[::-1]))
            assert isinstance(state["frozen"], lanewise.Array) and state["frozen"] is not frozen
        equal(x, [5, 5])

    def test_a_write_to_what_an_inner_jit_returned_reaches_the_caller(self):
        inner, x = jit(lambda inputs: foreach.add_(inputs, 1)), np.ones(2)
        jit(lambda inputs: foreach.mul_(inner(inputs), 3))([x])
        equal(x, [6, 6])

    def test_a_repeated_call_names_the_argument_that_cannot_be_written(self):
        step = jit(increment)
        step([numpy.ones(2)])
        with pytest.raises(ValueError, match=r"writes to inputs\[0\], .* read-only"):
            step([numpy.frombuffer(bytes(16))])

    def test_a_read_only_view_of_a_target_sees_the_write(self):
        @jit
        def step(view, x):
            increment([x])
            return view * 2

        x = numpy.ones(2)
        equal([step(numpy.broadcast_to(x, 2), x), x], [[4, 4], [2, 2]])

    def test_arguments_may_be_swapped(self):
        @jit
        def swap(x, y):
            saved = foreach.clone([x])
            foreach.copy_([x, y], [y, *saved])

        x, y = np.zeros(3), numpy.ones(3)
        swap(x, y=y)
        equal([x, y], [[1] * 3, [0] * 3])

    def test_an_intermediate_is_written(self):
        @jit
        def doubled(x):
            work = [x + 0, np.zeros(2)]
            foreach.add_(work, [x, x])
            return work

        x = np.ones(2)
        equal([*doubled(x), x], [[2, 2], [1, 1], [1, 1]])

    def test_a_write_passes_out_through_nested_jits(self):
        inner = jit(lambda x, y: foreach.add_([x, y], [y, x]))

        @jit
        def outer(x, y):
            inner(x, y)
            inner(y, y)
            return x + y

        x, y = np.array([1.0]), numpy.array([2.0])
        equal([outer(x, y), x, y], [[23], [3], [20]])
        memory = numpy.array([1.0, 2.0, 4.0])
        outer(memory[:2], memory[1:])
        equal(memory, [3, 36, 40])

    def test_overlap_is_checked_at_each_call(self):
        step = jit(lambda x, y: (foreach.add_([x], 1), y * 1)[1])
        x, y = np.zeros(2), np.zeros(2)
        equal([step(x, y), step(x, y), step(x, x), step(x, y)], [[0, 0], [0, 0], [3, 3], [0, 0]])

    def test_a_call_that_fails_writes_nothing(self):
        step, x = jit(increment), np.zeros(2)
        step([x, numpy.zeros(2)])
        with pytest.raises(ValueError, match=r"writes to .*read-only"):
            step([x, numpy.broadcast_to(0.0, 2)])
        with pytest.raises(ValueError, match="not an array"):
            step([x, 1.0])
        memory = numpy.zeros(4)
        with pytest.raises(ValueError, match="different elements"):
            step([x, memory, memory.view("int32")])
        equal([*x, *memory], [1, 1, 0, 0, 0, 0])

    def test_sizes_may_vary(self):
        step = jit(increment)
        for size in (20, 30, 40, 0):
            x = numpy.zeros(size)
            step([x])
            equal(x, numpy.ones(size))

    def test_a_closed_over_array_cannot_be_written(self):
        for x in (np.zeros(2), numpy.zeros(100)):
            with pytest.raises(ValueError, match=r"position 0, .*inside jit.*\nPass it as an argument"):
                jit(lambda y, x=x: foreach.add_([x], y))(1.0)
            assert not x.any()


TRANSFORMS = {
    "grad": lambda f: grad(lambda x: f(x).sum()),
    "vmap": vmap,
    "checkpoint": lanewise.checkpoint,
    "fori_loop": lambda f: lambda x: lax.fori_loop(0, 2, lambda _, x: f(x), x),
    "scan": lambda f: lambda x: lax.scan(lambda _, x: (None, f(x)), None, x)[1],
    "cond": lambda f: lambda x: lax.cond(x[0] > 0, f, f, x),
}


@eager_and_jit
@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
class TestUnderOtherTransforms:
    def test_an_intermediate_is_written(self, run, transform):
        def in_place(x):
            work = foreach.clone([x, x])
            foreach.mul_(work, [x, work[0]])
            jit(increment)(work)
            return work[1]

        x = np.array([1.0, 2.0])
        equal(run(transform(in_place))(x), transform(lambda x: x**3 + 1)(x))
        equal(x, [1, 2])

    @pytest.mark.parametrize("write", [increment, jit(increment)])
    def test_an_argument_is_refused(self, run, transform, write):
        x = np.ones(2)
        with pytest.raises(ValueError, match="only jit writes to its caller's arrays"):
            run(transform(lambda x: (write([x]), x)[1]))(x)
        equal(x, [1, 1])

    def test_an_array_from_outside_is_refused(self, run, transform):
        def function(x, total):
            return transform(lambda x: (foreach.add_([total], x.sum()), x)[1])(x)

        total = np.zeros(())
        with pytest.raises(ValueError, match="would lose the write"):
            run(function)(np.ones(2), total)
        assert total == 0


def test_a_write_to_a_known_array_under_grad_happens_at_once():
    x, scale = np.full(2, 5.0), np.full(2, 2.0)

    def function(y):
        before = y * y * scale
        foreach.add_([scale, x], 1)
        return (before + y * scale).sum()

    equal([grad(function)(x), x, scale], [[23, 23], [6, 6], [3, 3]])
