"""Row kernels: their values against NumPy, and their bits in both back ends and on any number of threads."""

import contextlib
import os
import subprocess
import sys
import warnings

import numpy
import pytest

import lanewise as lw
import lanewise.numpy as np

F32, F64 = numpy.float32, numpy.float64


def uniform(*shape, dtype=F32, seed=0):
    return numpy.random.default_rng([seed, *shape]).uniform(-2, 2, shape).astype(dtype)


@contextlib.contextmanager
def running(backend, threads):
    before = lw.threads()
    lw.set_backend(backend)
    lw.set_threads(threads)
    try:
        yield
    finally:
        lw.set_backend("auto")
        lw.set_threads(before)


def results(f, args, backend, threads):
    """A warning would mean that the interpreter stood in for native code."""
    with running(backend, threads), warnings.catch_warnings(action="error"):
        return [numpy.array(leaf) for leaf in lw.tree.leaves(f(*args))]


def has_row_kernel(f, *args):
    return "row kernel" in f.lower(*args).as_text("kernel")


def check(program, *args, by_rows=True, native=True):
    """The oracle is the same program in NumPy, with every float widened."""
    f = lw.jit(lambda *args: program(np, *args))
    assert has_row_kernel(f, *args) or not by_rows
    found = results(f, args, "interpreter", 1)
    wanted = lw.tree.leaves(program(numpy, *(a.astype(F64) if a.dtype == F32 else a for a in args)))
    for ours, theirs in zip(found, wanted, strict=True):
        if ours.dtype.kind != "f":
            numpy.testing.assert_array_equal(ours, theirs)
            continue
        rounding = 64 * numpy.finfo(F32 if any(a.dtype == F32 for a in args) else F64).eps
        scale = numpy.abs(theirs[numpy.isfinite(theirs)]).max(initial=0)
        numpy.testing.assert_allclose(ours, theirs, rtol=rounding, atol=rounding * scale)
    for ours, again in zip(found, results(f, args, "native" if native else "interpreter", 3), strict=True):
        numpy.testing.assert_array_equal(ours, again)


def softmax(np, x):
    grown = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return grown / np.sum(grown, axis=-1, keepdims=True)


def normalised(np, x, scale):
    centred = x - np.mean(x, axis=-1, keepdims=True)
    y = centred / np.sqrt(np.mean(centred * centred, axis=-1, keepdims=True))
    return y * scale, np.sum(y * x, axis=0), np.sum(y * y * scale)


@pytest.mark.parametrize(
    ("width", "dtype"), [(256, F32), (317, F32), (1024, F64), (1025, F32), (2061, F64), (5000, F32)]
)
def test_successive_reductions_and_sums_over_the_batch(width, dtype):
    program = lambda np, x, scale: (softmax(np, x), *normalised(np, x, scale))
    check(program, uniform(300, width, dtype=dtype), uniform(width, dtype=dtype))


def test_every_length_of_tail_with_a_symbolic_width():
    f = lw.jit(lambda x: (softmax(np, x), np.sum(x * x, axis=1)))
    for width in [*range(200, 235), 1023, 1024, 1025, 2048, 2049]:
        x = uniform(70, width)
        assert has_row_kernel(f, x)
        ours, again = results(f, [x], "interpreter", 1), results(f, [x], "native", 2)
        numpy.testing.assert_allclose(ours[0], softmax(numpy, x.astype(F64)), rtol=2e-6)
        numpy.testing.assert_allclose(ours[1], numpy.sum(x.astype(F64) ** 2, axis=1), rtol=1e-6)
        assert all(map(numpy.array_equal, ours, again))


def test_slices_and_concatenations_along_the_row():
    def program(np, x):
        y = softmax(np, x)
        joined = np.concatenate([y[:, 7:], np.tanh(x[:, :7])], axis=1)
        return joined * y[:, ::-1] + y[:, 3:4], np.sum((y[:, 1:] - y[:, :-1]) * joined[:, 1:], axis=1)

    check(program, uniform(70, 1611))


def test_strides_in_ports_and_in_scratch():
    def program(np, x):
        y = softmax(np, x)
        return np.sum(np.tanh(y[:, ::2] * x[:, 1::2]), axis=1), np.stack([y, np.tanh(y)], axis=-1)

    check(program, uniform(70, 1802))


def test_integers_and_bools():
    def program(np, x, counts, flags):
        above = x > np.mean(x, axis=1, keepdims=True)
        most = np.max(counts, axis=1, keepdims=True)
        return (
            np.min(np.where(above & (x > 1.9), np.arange(333), 333), axis=1),
            np.sum(above & flags, axis=1),
            np.any(above & (counts == most) & flags, axis=1),
            np.all(flags | (counts > -100), axis=1),
            np.any(flags & (x > 1.99), axis=0),
            np.max(counts, axis=0),
            above ^ flags,
            np.where(above, counts, most) - np.min(counts, axis=1, keepdims=True),
        )

    x = uniform(70, 333)
    check(program, x, (50.4 * uniform(70, 333, seed=1)).astype(numpy.int8), uniform(70, 333, seed=2) > 0)


def test_a_sum_compiles_when_an_input_folds_away():
    counts = numpy.arange(1000, dtype=numpy.int32)
    check(lambda np, x, y: np.sum(x + y * 0), counts, counts + 1, by_rows=False)


def test_a_little_float64_among_float32():
    def program(np, x):
        y = softmax(np, np.tanh(x))
        return y, np.sum(y.astype(F64) * np.arange(413), axis=1), np.prod(1 + y, axis=1)

    check(program, uniform(70, 413))


def test_extremes_keep_nans_and_ignore_lanes_past_the_row():
    x = -1 - numpy.abs(uniform(401, 401))
    x[numpy.arange(400), numpy.arange(1, 401)] = numpy.nan
    x[::2] = -3
    check(lambda np, x: (np.max(x, axis=1), np.min(-x, axis=1), np.max(x[:, 1:], axis=0)), x)


@pytest.mark.parametrize("axes", [0, 1, 2, (0, 1), (0, 2), (1, 2), None])
@pytest.mark.parametrize("shape", [(70, 40, 300), (300, 5, 130), (3, 200, 150), (20, 5000, 3)])
def test_reductions_over_any_axes(shape, axes):
    program = lambda np, x: (np.sum(x, axis=axes), x - np.max(x, axis=axes, keepdims=True))
    check(program, uniform(*shape), by_rows=False, native=shape[0] == 70)


def test_gradients_of_samples_and_of_what_they_share():
    def loss(x, scale):
        return np.sum(np.log(softmax(np, x * scale)) * np.tanh(scale))

    x, scale = uniform(600, 700, dtype=F64), uniform(700, dtype=F64)
    f = lw.jit(lw.grad(lambda x, scale: np.sum(lw.vmap(loss, (0, None))(x, scale)), (0, 1)))
    assert has_row_kernel(f, x, scale)
    weights, p = numpy.tanh(scale), softmax(numpy, x * scale)
    inner = weights - p * weights.sum()
    shared = numpy.sum(inner * x + numpy.log(p) * (1 - weights**2), axis=0)
    for ours, wanted in zip(f(x, scale), (inner * scale, shared), strict=True):
        numpy.testing.assert_allclose(ours, wanted, rtol=1e-9, atol=1e-9)


def test_recomputed_values_round_as_the_first_ones_did():
    """Were one product fused into the subtraction, the largest element would not come out as 0."""

    def f(x, scale, shift):
        y, z = x * scale, x * scale[::-1] + shift
        return np.max(y - np.max(y, axis=1, keepdims=True), axis=1), np.sum(
            z == np.max(z, 1, keepdims=True), 1
        )

    for rows, width in [(70, 40), (70, 500), (3, 70_000)]:
        args = uniform(rows, width), 1e10 * uniform(width), 1e9 * uniform(width, seed=1)
        for backend in ("interpreter", "native"):
            largest, ties = results(lw.jit(f), args, backend, 1)
            assert not largest.any() and ties.all()


def test_a_large_matrix_is_read_once_for_a_product_and_its_transpose():
    program = lambda np, x, w: np.tanh(x @ w / 30) @ x
    args = uniform(4200, 1000), uniform(1000)
    assert lw.jit(lambda *args: program(np, *args)).lower(*args).as_text("plan").count("input0") == 1
    check(program, *args)


@pytest.mark.skipif(sys.platform != "linux", reason="calls mprotect")
def test_a_tail_reads_nothing_past_its_row(run_python):
    script = """
        import ctypes, mmap, numpy, lanewise as lw, lanewise.numpy as np

        size = 64 * mmap.PAGESIZE
        memory = numpy.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), numpy.uint8)
        assert not ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + size), mmap.PAGESIZE, 0)
        for dtype in map(numpy.dtype, ["float32", "float64", "int8"]):
            x = memory[size - 70 * 301 * dtype.itemsize : size].view(dtype).reshape(70, 301)
            x[:] = 1
            f = lw.jit(lambda x: x - np.max(x, axis=1, keepdims=True))
            assert "row kernel" in f.lower(x).as_text("kernel")
            for backend in ("interpreter", "native"):
                lw.set_backend(backend)
                assert not numpy.asarray(f(x)).any()
    """
    run_python(script)


@pytest.mark.parametrize("target", ["generic16", "generic64"])
def test_other_vector_widths_give_the_interpreters_bits(target):
    tests = "float64_among or keep_nans"
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", __file__, "-k", tests]
    done = subprocess.run(
        command, env=os.environ | {"LANEWISE_TARGET": target}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_cheap_work_is_not_kept_in_scratch():
    f = lw.jit(lw.vmap(lambda x: normalised(np, x, 2.0)[0]))
    assert " 0 bytes of scratch" in f.lower(uniform(70, 1000)).as_text("plan")


def test_a_float32_sum_of_a_hundred_million_ones_is_exact():
    count = 10**8
    f = lw.jit(lambda one, shape, axis: np.sum(np.broadcast_to(one, shape), axis=axis), static_argnums=(1, 2))
    for shape, axis in [(count, None), ((count // 2, 2), 0), ((2, count // 2), 1), ((10**4, 10**4), None)]:
        (found,) = results(f, (F32(1), shape, axis), "native", 2)
        assert found.sum(dtype=F64) == count


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((6_000_000,), 0),
        ((2, 3_000_000), 1),
        ((20, 300_000), 1),
        ((2_000_000, 3), 0),
        ((200_000, 30), 0),
        ((30_000, 200), 0),
        ((4_000, 1_500), 0),
        ((20, 2_200, 130), 1),
        ((20, 2_200, 130), (0, 2)),
    ],
)
def test_long_float32_reductions_are_accurate(shape, axis):
    """Equal terms round the same way at each step, so a plain loop would be far off."""

    def moments(np, x):
        centred = x - np.mean(x, axis=axis, keepdims=True)
        return np.sum(x, axis), np.mean(centred * centred, axis), np.sum(x * x, axis)

    f = lw.jit(lambda x: moments(np, x))
    x = numpy.where(uniform(*shape) > 0, F32(0.1), F32(0.7))
    found = results(f, [x], "interpreter", 1)
    for ours, wanted, again in zip(
        found, moments(numpy, x.astype(F64)), results(f, [x], "interpreter", 5), strict=True
    ):
        numpy.testing.assert_allclose(ours, wanted, rtol=5e-6)
        numpy.testing.assert_array_equal(ours, again)


@pytest.mark.parametrize("other", [(3000,), (200, 1)])
def test_a_broadcast_over_wide_rows_moves_along_them(other):
    f = lw.jit(lambda x, y: x * y + 1)
    text = f.lower(uniform(200, 3000), uniform(*other)).as_text("kernel")
    assert "row kernel" in text and " array " not in text
