"""How lanewise's costs grow with the sample, the batch and the graph.

python scaling.py [sample] [copy] [memory] [graph]
"""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy
import others
from timing import best_time
from workloads import build, uniform

import lanewise as lw
import lanewise.numpy as np

# Each does a fixed number of operations for each number in its sample.
SWEPT: dict[str, Callable[[Any], Any]] = {
    "pointwise": lambda x: np.sum(np.tanh(x) * np.exp(-x * x)),
    "softmax": lambda x: np.log(np.sum(np.exp(x - np.mean(x)))),
    "stencil": lambda x: np.sum(np.sqrt(1.0 + (x[1:] - x[:-1]) ** 2)),
    "rolled": lambda x: np.sum((x * np.concatenate([x[1:], x[:1]]) + x) ** 2) * np.sum(x),
    "points": lambda x: np.sum(np.sqrt(1.0 + np.sum(x.reshape(-1, 2) ** 2, axis=1))),
}


def steady(function: Any, *args: Any) -> float:
    function.lower(*args).compile()
    return best_time(lambda: function(*args), 0.3)


def sample() -> None:
    """Nanoseconds for each number of jit(vmap(grad(f))), on 2^21 float32 numbers in all."""
    sizes = (4, 10, 16, 18, 30, 100, 300, 1000, 3000)
    print(f"{'sample':12}" + "".join(f"{size:8}" for size in sizes) + "  worst over best small")
    for name, f in SWEPT.items():
        times = []
        for size in sizes:
            xs = lw.device_put(uniform(0, ((1 << 21) // size, size), -1, 1, numpy.float32))
            times.append(steady(lw.jit(lw.vmap(lw.grad(f))), xs) / xs.size * 1e9)
        print(f"{name:12}" + "".join(f"{t:8.2f}" for t in times) + f"{max(times) / min(times[:3]):8.1f}x")


def copy() -> None:
    """Each of the other programs beside a copy that moves as many bytes, on as many threads."""
    with ThreadPoolExecutor(lw.threads()) as pool:
        for name in others.WORKLOADS:
            function, args = build(name, lw, others.WORKLOADS)
            args = lw.device_put(args)
            moved = sum(numpy.asarray(x).nbytes for x in lw.tree.leaves((args, function(*args))))
            halves = numpy.ones((2, lw.threads(), moved // 2 // lw.threads()), numpy.uint8)
            copied = best_time(lambda halves=halves: list(pool.map(numpy.copyto, *halves)), 0.3)
            ours = steady(function, *args)
            print(f"{name:14}{ours * 1e3:8.3f} ms, copy {copied * 1e3:8.3f} ms{ours / copied:8.1f}x")


PEAK = """
import pathlib, re, numpy, lanewise as lw, workloads, {suite}
own = pathlib.Path("/proc/self")
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", (own / "status").read_text())[1]) * 1024
function, args = workloads.build("{name}", lw, {suite}.WORKLOADS, batch=8)
grow = lambda x: numpy.resize(x[:1], ({batch}, *x.shape[1:])) if x.shape[0] == 8 else x
args = lw.tree.map(grow, args)
(own / "clear_refs").write_text("5")  # forgets the peak so far
before = peak()
results = lw.tree.leaves(function(*args))
print(peak() - before - sum(numpy.asarray(x).nbytes for x in results))
"""


def memory() -> None:
    """Megabytes that a first call adds to the process's peak, beyond its outputs."""
    batches = (1 << 14, 1 << 17, 1 << 20)
    print(f"{'batch':12}" + "".join(f"{batch:10}" for batch in batches))
    for suite, name in (
        ("workloads", "arm"),
        ("workloads", "stiffness"),
        ("others", "entropy"),
        ("others", "mixture"),
    ):
        scripts = (PEAK.format(suite=suite, name=name, batch=batch) for batch in batches)
        added = (
            subprocess.check_output([sys.executable, "-c", script], cwd=sys.path[0]) for script in scripts
        )
        print(f"{name:12}" + "".join(f"{int(extra) / 1e6:10.1f}" for extra in added))


def graph() -> None:
    """Microseconds for each step of a chain, to trace, plan and run jit(vmap(grad(f))) on 16 samples."""
    for steps in (1000, 10_000, 100_000):

        def chain(x: Any, steps: int = steps) -> Any:
            for _ in range(steps):
                x = 0.5 * x * x + 0.1
            return np.sum(x)

        start = time.perf_counter()
        lw.jit(lw.vmap(lw.grad(chain)))(numpy.ones((16, 3)))
        print(f"{steps:8} steps{(time.perf_counter() - start) / steps * 1e6:8.1f}")


if __name__ == "__main__":
    for part in (sample, copy, memory, graph):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(part.__doc__)
            part()
