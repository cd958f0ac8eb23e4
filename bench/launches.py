"""Times what a call costs besides its work, as ratios within one run.

    python launches.py [PART ...]

A time is the least CPU time that was seen, on one thread. Results are checked, and the exit status is 1 if
any is wrong or a warm process ran the compiler. launches.c has the same figures for C.
"""

import argparse
import inspect
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy
import workloads
from timing import agree

import lanewise

SMALL = ("greeks", "arm", "stiffness", "cartpole", "kepler", "kalman")


def best_times(calls: list[Callable[[], Any]], number: int, rounds: int) -> list[float]:
    """The calls take turns, so that a busy spell of the machine slows them alike."""
    timers = [timeit.Timer(call, timer=time.process_time) for call in calls]
    times = [[timer.timeit(number) / number for timer in timers] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)]


def once(function: Any, args: Any) -> float:
    return best_times([lambda: function(*args)], 1, 1)[0]


def leaves(lib: Any, result: Any) -> list[Any]:
    return [numpy.asarray(leaf) for leaf in lib.tree.leaves(result)]


def row(name: str, *cells: str) -> None:
    print(f"  {name:24}" + "".join(f"{cell:>10}" for cell in cells), flush=True)


def add_one() -> bool:
    function: Any = lanewise.jit(lambda x: x + 1)
    host = numpy.ones(1)
    own = lanewise.device_put(host)
    for x in (host, 1.0):
        function.lower(x).compile()
    calls = [lambda: host + 1, lambda: function(own), lambda: function(host), lambda: function(1.0)]
    theirs, *ours = best_times(calls, 10000, 30)
    print(f"x + 1 from Python: nanoseconds, and times NumPy's {theirs * 1e9:.0f} (bar: at most 1)")
    for name, seconds in zip(("a lanewise array", "a NumPy array", "a float"), ours, strict=True):
        row(name, f"{seconds * 1e9:.0f}", f"{seconds / theirs:.2f}x")
    return all(numpy.asarray(call()).item() == 2 for call in calls)


def batch_of_one() -> bool:
    import jax

    def caller(name: str, lib: Any) -> Callable[[], Any]:
        function, args = workloads.build(name, lib, batch=1)
        args = lib.device_put(args)
        function.lower(*args).compile()
        return lambda: lib.block_until_ready(function(*args))

    jax.config.update("jax_enable_x64", True)
    print("a batch of 1: microseconds, JAX's, and the ratio (bar: at least 10)")
    right = True
    for name in SMALL:
        calls = [caller(name, lib) for lib in (lanewise, jax)]
        right &= agree(leaves(lanewise, calls[0]()), leaves(jax, calls[1]()))
        ours, theirs = best_times(calls, 200, 20)
        row(name, f"{ours * 1e6:.2f}", f"{theirs * 1e6:.2f}", f"{theirs / ours:.1f}x")
    return right


def new_batch() -> bool:
    def measure(name: str, batch: int) -> None:
        def inputs(size: int) -> Any:
            return lanewise.device_put(workloads.build(name, lanewise, batch=size)[1])

        function, _ = workloads.build(name, lanewise)
        for size in (batch - 1, batch):  # a second size may be what makes the axis symbolic
            args = inputs(size)
            function.lower(*args).compile()
        steady = min(once(function, args) for _ in range(10))
        # Inputs stay alive, so that a call cannot find its outputs' memory in what they left.
        near = [inputs(batch + change) for change in (-3, 3, -5, 5, batch // 50)]
        first = sorted(once(function, args) for args in near)[len(near) // 2]
        row(name, f"{steady * 1e3:.3f}", f"{first * 1e3:.3f}", f"{first / steady:.2f}x")

    print("a new batch size: steady milliseconds, the median first call's, and the ratio (bar: at most 2)")
    for name, workload in workloads.WORKLOADS.items():
        measure(name, inspect.signature(workload).parameters["batch"].default)
    return True


def in_this_process(name: str) -> None:
    function, args = workloads.build(name, lanewise)
    args = lanewise.device_put(args)
    early = [once(function, args) for _ in range(2)]
    function.lower(*args).compile()
    print(*early, min(once(function, args) for _ in range(10)))


def warm_cache() -> bool:
    print("a second process: milliseconds of calls 1 and 2, of native code, 2 over native, compiler runs")
    right = True
    for name in workloads.WORKLOADS:
        with tempfile.TemporaryDirectory() as folder:
            log, wrapper = Path(folder, "log"), Path(folder, "cc")
            compiler = shutil.which(os.environ.get("LANEWISE_CC", "cc"))
            wrapper.write_text(f'#!/bin/sh\necho >> "{log}"\nexec "{compiler}" "$@"\n')
            wrapper.chmod(0o700)
            settings = {**os.environ, "LANEWISE_CC": str(wrapper), "LANEWISE_CACHE_DIR": f"{folder}/cache"}
            for _ in range(2):
                log.write_text("")
                printed = subprocess.check_output([sys.executable, __file__, "--process", name], env=settings)
            times, runs = [float(word) for word in printed.split()], log.read_text().count("\n")
        row(name, *(f"{seconds * 1e3:.3f}" for seconds in times), f"{times[1] / times[2]:.2f}x", str(runs))
        right &= runs == 0
    return right


PARTS = {part.__name__: part for part in (add_one, new_batch, warm_cache, batch_of_one)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--process", help=argparse.SUPPRESS)
    options = parser.parse_args()
    lanewise.set_threads(1)
    if options.process:
        in_this_process(options.process)
        return 0
    failed = [name for name in options.parts or PARTS if not PARTS[name]()]
    if failed:
        print("FAILED:", *failed)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
