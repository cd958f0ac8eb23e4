"""How many times faster than JAX lanewise is, by the width of a sample and the size of the batch.

    python sweep.py [PROGRAM ...] [--widths N ...] [--batches N ...] [--most N] [--picture FILE.svg]

The libraries take turns at each point, and a time is the best that was seen. Every result is checked;
the exit status is 1 if any differs.
"""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy
import others
import workloads
from sweep_picture import draw
from timing import agree, best_time

import lanewise

POWERS = [10**k for k in range(7)]
TURNS, SECONDS = 2, 0.05
LONG_TURN = 1.0  # seconds; one such turn is enough
THREADED_COPY_BYTES = 1 << 20


def rows(lib: Any, xs: Any, row: Any) -> workloads.Workload:
    """layer norm, GELU and log-sum-exp, with the gradient"""
    return workloads.rows(lib, batch=1)[0], (xs, 1.0 + 0.25 * row)


def regression(lib: Any, xs: Any, row: Any) -> workloads.Workload:
    """gradient of a mean logistic loss in shared weights"""
    return others.regression(lib, batch=1)[0], (row * len(row) ** -0.5, xs, numpy.sign(xs[:, 0]))


def rescale(lib: Any, xs: Any, row: Any) -> workloads.Workload:
    """x * scale + 1, near the speed of a copy"""
    return lib.vmap(lambda x, scale: x * scale + 1.0, in_axes=(0, None)), (xs, row)


PROGRAMS = {f.__name__: f for f in (rows, regression, rescale)}


def caller(lib: Any, program: Any, xs: Any, row: Any) -> Callable[[], Any]:
    function, args = program(lib, xs, row)
    function, args = lib.jit(function), lib.device_put(args)
    function.lower(*args).compile()
    return lambda: lib.block_until_ready(function(*args))


def copy_time(xs: Any) -> float:
    """Of a copy into memory that is already mapped, on one thread or on all, whichever is faster."""
    target = xs.copy()
    alone = best_time(lambda: numpy.copyto(target, xs), SECONDS)
    if xs.nbytes < THREADED_COPY_BYTES:
        return alone
    parts = [numpy.array_split(array.ravel(), lanewise.threads()) for array in (target, xs)]
    with ThreadPoolExecutor(lanewise.threads()) as pool:
        return min(alone, best_time(lambda: list(pool.map(numpy.copyto, *parts)), SECONDS))


def measure(program: Any, xs: Any, row: Any) -> tuple[float, float, bool]:
    """Our seconds, JAX's seconds, and whether the results agree."""
    calls = {lib: caller(lib, program, xs, row) for lib in (lanewise, jax)}
    same = agree(*([numpy.asarray(leaf) for leaf in lib.tree.leaves(call())] for lib, call in calls.items()))
    turns = [[best_time(call, SECONDS) for call in calls.values()]]
    while len(turns) < TURNS and sum(turns[0]) < LONG_TURN:
        turns.append([best_time(call, SECONDS) for call in calls.values()])
    ours, theirs = map(min, zip(*turns, strict=True))
    return ours, theirs, same


def parse_options() -> argparse.Namespace:
    count = lambda text: int(float(text))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("programs", nargs="*", help=", ".join(PROGRAMS))
    parser.add_argument("--widths", nargs="+", type=count, default=POWERS)
    parser.add_argument("--batches", nargs="+", type=count, default=POWERS)
    parser.add_argument("--most", type=count, default=10**8, help="leaves out points with more numbers")
    parser.add_argument("--picture", type=Path, help="draws the ratios in this SVG file")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    jax.config.update("jax_enable_x64", True)
    points = [(w, b) for w in options.widths for b in options.batches if w * b <= options.most]
    random = numpy.random.default_rng(0)
    numbers = 4 * random.random(max(w * b for w, b in points), numpy.float32) - 2
    shared = 4 * random.random(max(options.widths), numpy.float32) - 2

    print("milliseconds: ours, JAX's, and the ratio; then those of a copy of the batch, and ours over that")
    print(f"{'':12}{'width':>9}{'batch':>9}")
    panels, wrong = [], False
    for name in options.programs or PROGRAMS:
        ratios = {}
        for width, batch in points:
            xs = numbers[: width * batch].reshape(batch, width)
            ours, theirs, same = measure(PROGRAMS[name], xs, shared[:width])
            ratios[width, batch] = theirs / ours
            line = f"{name:12}{width:9}{batch:9}{ours * 1e3:11.4f}{theirs * 1e3:11.4f}{theirs / ours:8.2f}x"
            if PROGRAMS[name] is rescale:
                copied = copy_time(xs)
                line += f"{copied * 1e3:11.4f}{ours / copied:7.1f}x"
            print(line + ("" if same else "  RESULTS DIFFER"), flush=True)
            wrong |= not same
        panels.append((name, PROGRAMS[name].__doc__, ratios))
    if options.picture:
        options.picture.write_text(draw(panels, options.widths, options.batches))
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
