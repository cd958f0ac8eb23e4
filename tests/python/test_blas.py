"""Which library makes a large matrix product, and hearing Ctrl-C in one."""

import ctypes.util

import pytest

PRODUCT = """
    import hashlib, sys, warnings, numpy, lanewise as lw
    {imports}
    a = numpy.random.default_rng(0).uniform(-1, 1, ({order}, {order})).astype("float32")
    with warnings.catch_warnings(record=True) as caught:
        results = [numpy.asarray(lw.jit(lambda a: a.T @ a + 1)(a)) for _ in range(2)]
    assert numpy.array_equal(*results)
    assert numpy.allclose(results[0][7], a[:, 7].astype(float) @ a + 1, atol=1e-2)
    print("scipy" in sys.modules, len(caught), hashlib.sha256(results[0]).hexdigest())
"""


def product(run_python, order, imports="", **settings):
    return run_python(PRODUCT.format(order=order, imports=imports), **settings).split()


def test_a_huge_product_does_not_import_scipy(run_python):
    assert product(run_python, 2600, LANEWISE_BLAS="auto")[:2] == ["False", "0"]


def test_results_stay_the_same_once_scipy_has_raced(run_python):
    assert product(run_python, 2600, "import scipy.linalg", LANEWISE_BLAS="auto")[:2] == ["True", "0"]


def test_a_library_that_does_not_load_warns_and_is_left_out(run_python):
    _, warned, digest = product(run_python, 600, LANEWISE_BLAS="no-such-library.so")
    assert (warned, digest) == ("1", product(run_python, 600, LANEWISE_BLAS="builtin")[2])


@pytest.mark.skipif(not ctypes.util.find_library("blas"), reason="the system has no BLAS")
def test_a_named_library_is_used(run_python):
    _, warned, digest = product(run_python, 600, LANEWISE_BLAS=ctypes.util.find_library("blas"))
    assert warned == "0" and digest != product(run_python, 600, LANEWISE_BLAS="builtin")[2]


@pytest.mark.skipif(not ctypes.util.find_library("blas"), reason="the system has no BLAS")
def test_steps_that_run_side_by_side_keep_the_built_in_routines(run_python):
    script = """
        import hashlib, numpy, lanewise as lw
        xs = numpy.random.default_rng(0).uniform(-1, 1, (4, 600, 600)).astype("float32")
        f = lw.jit(lambda xs: lw.lax.scan(lambda _, x: (None, x @ x), None, xs)[1])
        assert "scan on threads" in f.lower(xs).as_text("plan")
        print(hashlib.sha256(numpy.asarray(f(xs))).hexdigest())
    """
    named = ctypes.util.find_library("blas")
    settings = [("builtin", "1"), (named, "1"), (named, "3")]
    assert len({run_python(script, LANEWISE_BLAS=b, LANEWISE_THREADS=t) for b, t in settings}) == 1


def test_ctrl_c_stops_a_long_product(run_python):
    script = """
        import signal, time, numpy, lanewise as lw
        a = lw.device_put(numpy.ones((7000, 7000), "float32"))
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        start = time.process_time()
        try:
            a @ a
        except KeyboardInterrupt:
            print(time.process_time() - start < 1)
    """
    assert run_python(script, LANEWISE_THREADS="2", LANEWISE_BLAS="builtin").split() == ["True"]
