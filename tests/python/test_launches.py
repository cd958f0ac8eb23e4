"""Repeated calls of a compiled function, and a second process that finds the kernel cache warm."""

import shutil
import sys

import numpy
import pytest

import lanewise as lw
from lanewise import numpy as np


def described(tree):
    leaves, structure = lw.tree.flatten(tree)
    return structure, [(x.dtype, x.weak_type, x.shape, x.tolist()) for x in leaves]


ONES = numpy.ones((2, 3))
ALIKE = {
    "weakness": (1.0, numpy.float64(1.0)),
    "kind of number": (1, 1.0),
    "bool": (True, 1),
    "dtype": (ONES, ONES.astype(numpy.int64)),
    "extents": (ONES, ONES.T),
    "rank": (ONES, ONES[..., None]),
    "container": ((ONES, 1.0), [ONES, 1.0]),
    "length": ((ONES,), (ONES, ONES)),
    "nesting": (((ONES,), ONES), (ONES, (ONES,))),
    "leaf or node": (ONES, (ONES,)),
    "none": ((None, ONES), (ONES, None)),
    "keys": ({"a": ONES}, {"b": ONES}),
    "order of keys": ({"a": 1.0, "b": 2.0}, {"b": 3.0, "a": 4.0}),
}


@pytest.mark.parametrize("pair", ALIKE.values(), ids=ALIKE)
def test_a_call_is_not_taken_for_one_that_is_nearly_like_it(pair):
    def function(tree):
        return lw.tree.map(lambda x: np.multiply(x, x), tree)

    compiled = lw.jit(function)
    for tree in pair * 3:
        assert described(compiled(tree)) == described(function(tree))


def test_repeated_calls_tell_static_values_and_keywords_apart():
    compiled = lw.jit(lambda x, scale=1, shift=0.0: x * scale + shift, static_argnums=1)
    for _ in range(3):
        assert [float(compiled(2.0, scale)) for scale in (3, 4)] == [6, 8]
        assert float(compiled(2.0, shift=5.0)) == 7 and float(compiled(2.0, scale=5)) == 10
        assert float(compiled(2.0)) == 2
    with pytest.raises(TypeError, match="not an array or a number"):
        compiled("text", 3)


def test_a_repeated_call_inside_a_transform_is_traced():
    square = lw.jit(lambda x: x * x)
    for _ in range(3):
        assert float(square(3.0)) == 9 and float(lw.grad(square)(3.0)) == 6


def test_more_sizes_than_are_remembered_with_any_number_of_threads():
    weights = numpy.arange(100.0)
    compiled = lw.jit(lw.vmap(lambda x: np.sum(x * weights)))
    try:
        for threads in (1, 3, 1):
            lw.set_threads(threads)
            for size in (0, 1, 2, 9000, 9001, 17, 9000, 1, 1):
                xs = numpy.arange(float(size))
                assert numpy.array_equal(compiled(xs), xs * weights.sum())
    finally:
        lw.set_threads(0)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_second_process_is_native_from_its_first_call_with_no_compiler_run(run_python, tmp_path):
    log, wrapper = tmp_path / "log", tmp_path / "cc"
    wrapper.write_text(f'#!/bin/sh\necho ran >> "{log}"\nexec "{shutil.which("cc")}" "$@"\n')
    wrapper.chmod(0o700)
    script = """
        import re, numpy, lanewise as lw
        def kernels():
            return len(set(re.findall("/[0-9a-f]{64}[.]so", open("/proc/self/maps").read())))
        function, xs = lw.jit(lambda xs: lw.numpy.sin(xs - xs.mean())), numpy.arange(100.0)
        function(xs)
        early = kernels()
        function.lower(xs).compile()
        print(early, kernels())
    """

    def run():
        log.write_text("")
        printed = run_python(script, LANEWISE_CC=str(wrapper), LANEWISE_BACKEND="auto")
        return [*map(int, printed.split()), log.read_text().count("ran")]

    early, kernels, compilations = run()
    assert early == 0 and kernels == compilations > 0
    assert run() == [kernels, kernels, 0]
    (tmp_path / "cache" / "hints").write_bytes(b"damaged")  # which only delays the look
    assert run() == [0, kernels, 0]
    assert run() == [kernels, kernels, 0]
