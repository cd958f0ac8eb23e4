"""How the benchmarks time a call and check its results. It needs NumPy alone."""

import itertools
import os
import pickle
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

TOLERANCE = {"float32": 2e-4, "float64": 1e-9}  # of each entry plus its array's root mean square
CHECKED_AT_ONCE = 1 << 16  # numbers, so that checking stays in cache


def best_time(call: Callable[[], Any], seconds: float) -> float:
    """The least time of the calls that start within `seconds`. There is always one."""
    best, end = float("inf"), time.perf_counter() + seconds
    while True:
        start = time.perf_counter()
        call()
        now = time.perf_counter()
        best = min(best, now - start)
        if now >= end:
            return best


def best_in_turns(function: Callable[..., Any], sets: list[Any], seconds: float) -> tuple[float, Any]:
    """The least time of calls that take the sets of arguments in turn, and the last call's result."""
    turns, last = itertools.cycle(sets), []

    def call() -> None:
        last[:] = [function(*next(turns))]

    return best_time(call, seconds), last[0]


def nudged(x: Any) -> Any:
    """An argument's value in the second set of inputs."""
    return x * 0.999 if x.dtype.kind == "f" else x


def agree(ours: list[Any], theirs: list[Any]) -> bool:
    def close(a: Any, b: Any) -> bool:
        if a.shape != b.shape or a.dtype != b.dtype:
            return False
        xs, ys = (numpy.array_split(x.ravel(), 1 + b.size // CHECKED_AT_ONCE) for x in (a, b))
        typical = (sum(float(numpy.sum(y * y)) for y in ys) / max(b.size, 1)) ** 0.5
        tolerance = TOLERANCE[b.dtype.name]
        return all(
            numpy.all(abs(x - y) <= tolerance * (abs(y) + typical)) for x, y in zip(xs, ys, strict=True)
        )

    return len(ours) == len(theirs) and all(map(close, ours, theirs))


def in_fresh_process(command: list[str], limit: float | None = None) -> Any:
    """Runs the command with an empty kernel cache, and gives what it passed to `report`."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "report")
        settings = {**os.environ, "LANEWISE_CACHE_DIR": scratch}
        subprocess.run([*command, str(path)], check=True, env=settings, timeout=limit)
        return pickle.loads(path.read_bytes())


def report(path: str, figures: Any) -> None:
    Path(path).write_bytes(pickle.dumps(figures))
