"""Signals and other threads during long runs. Each script signals only its own process."""

import textwrap

import pytest

PRELUDE = """
import os, signal, threading, time
import numpy
import lanewise as lw
from lanewise import lax, numpy as np

signal.signal(signal.SIGINT, signal.default_int_handler)

def halve(x):  # endless for an infinity
    return lax.while_loop(lambda x: np.sum(x) > 1, lambda x: x / 2, x)

def with_last(size, last):
    return numpy.append(numpy.zeros(size - 1), last)

def soon(action):  # on another thread, which gets no turn unless the run releases the GIL
    threading.Timer(0.1, action).start()

def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)
"""


@pytest.mark.parametrize("backend", ["interpreter", "native"])
def test_ctrl_c_stops_endless_loops_and_the_next_call_works(run_python, backend):
    script = """
        nested = lambda x: lax.scan(lambda c, _: (halve(c), None), x, length=3)[0]
        cases = [(halve, 1), (lw.jit(halve), 1), (lw.jit(halve), 50_000), (lw.jit(nested), 50_000)]
        cases += [(lw.jit(lw.vmap(halve)), size) for size in (3, 1000)]
        for f, size in cases:
            f(with_last(size, 2.0))
            try:
                soon(press_ctrl_c)
                f(with_last(size, numpy.inf))
            except KeyboardInterrupt:
                print(f(with_last(size, 6.0))[-1])
    """
    printed = run_python(PRELUDE + textwrap.dedent(script), LANEWISE_BACKEND=backend, LANEWISE_THREADS="4")
    assert printed.split() == ["0.75"] * 6


def test_ctrl_c_stops_a_long_count_and_a_gradient(run_python):
    script = """
        count = lw.jit(lambda x: lax.fori_loop(0, 10**14, lambda i, x: np.cos(x), x))
        for call in (lambda: count(1.0), lambda: lw.grad(halve)(numpy.inf)):
            try:
                soon(press_ctrl_c)
                call()
            except KeyboardInterrupt:
                print("stopped")
    """
    assert run_python(PRELUDE + textwrap.dedent(script)).split() == ["stopped"] * 2


@pytest.mark.parametrize("backend", ["interpreter", "native"])
def test_ctrl_c_stops_long_reductions_of_cheap_terms(run_python, backend):
    script = """
        for shape, axis in [((10**14, 1), None), ((10**12, 2000), 0), ((300, 10**13), 1)]:
            f = lw.jit(lambda x: np.sum(np.broadcast_to(x, shape), axis))
            try:
                soon(press_ctrl_c)
                f(numpy.ones((shape[0], 1) if axis else shape[1], "float32"))
            except KeyboardInterrupt:
                print("stopped")
    """
    printed = run_python(PRELUDE + textwrap.dedent(script), LANEWISE_BACKEND=backend, LANEWISE_THREADS="2")
    assert printed.split() == ["stopped"] * 3


def test_a_handler_may_call_lanewise_and_raise_what_it_likes(run_python):
    script = """
        f, seen = lw.jit(lw.vmap(halve)), []

        def handler(number, frame):
            seen.append(float(f(with_last(1000, 5.0))[-1]))
            if len(seen) == 3:
                raise TimeoutError(seen)
            signal.setitimer(signal.ITIMER_REAL, 0.01)

        signal.signal(signal.SIGALRM, handler)
        f(with_last(1000, 2.0))
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            f(with_last(1000, numpy.inf))
        except TimeoutError as error:
            print(error)
    """
    assert run_python(PRELUDE + textwrap.dedent(script), LANEWISE_THREADS="4") == "[0.625, 0.625, 0.625]\n"


def test_a_handler_that_returns_leaves_the_result_right(run_python):
    script = """
        ticks, steps = [], 1 << 16
        signal.signal(signal.SIGALRM, lambda *_: ticks.append(1))
        signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
        f = lw.jit(lambda n: lax.fori_loop(0, n, lambda i, total: total + i, 0))
        for _ in range(40):  # until one call is long enough to hear a few
            ticks.clear()
            assert f(steps) == steps * (steps - 1) // 2
            if len(ticks) > 4:
                print("heard")
                break
            steps *= 2
        signal.setitimer(signal.ITIMER_REAL, 0)
    """
    assert run_python(PRELUDE + textwrap.dedent(script), LANEWISE_BACKEND="interpreter") == "heard\n"


def test_an_endless_loop_on_another_thread_blocks_neither_calls_nor_exit(run_python):
    script = """
        f = lw.jit(lw.vmap(halve))
        threading.Thread(target=f, args=(with_last(1000, numpy.inf),), daemon=True).start()
        time.sleep(0.2)
        print(f(with_last(1000, 6.0))[-1])
    """
    assert run_python(PRELUDE + textwrap.dedent(script), LANEWISE_THREADS="3") == "0.75\n"


def test_a_call_that_turns_native_midway_sums_each_sample_once(run_python):
    script = """
        def steps(w, n):
            return lax.fori_loop(0, n, lambda i, x: (x * 5 + w) & 0xFFFF, w)

        # The last samples hold their task until native code comes. A period of 2^16 makes the sum known.
        counts = numpy.full(1024, 1 << 16)
        counts[-16:] <<= 9
        print(lw.jit(lambda w, n: np.sum(lw.vmap(steps)(w, n)))(2 * numpy.arange(1024) + 1, counts))
    """
    assert int(run_python(PRELUDE + textwrap.dedent(script), LANEWISE_BACKEND="auto")) == 1024**2
