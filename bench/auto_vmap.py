"""Times auto_vmap beside a hand-written jit(vmap(...)), and counts its traces and memory over many sizes.

    python auto_vmap.py

A time is the least CPU time that was seen, on one thread. The exit status is 1 if a result is wrong, a
thousand sizes trace more than twice, or the cache keeps an object alive.
"""

import gc
import resource
import sys
import weakref
from typing import Any

import numpy
from launches import best_times, row

import lanewise
import lanewise.numpy as lnp

traces: list[None] = []


def one(moduli: Any, tau: Any, fluxes: Any, scale: float = 1.0) -> Any:
    traces.append(None)
    return scale * (lnp.sum(moduli**2) + lnp.sin(tau) + lnp.sum(fluxes))


function = lanewise.auto_vmap(moduli=1, tau=0, fluxes=1)(one)


class Model:
    def __init__(self) -> None:
        self.h12, self.n_fluxes, self.scale, self.weights = 3, 2, 1.0, numpy.arange(4.0)

    def one(self, moduli: Any, tau: Any, fluxes: Any) -> Any:
        return one(moduli, tau, self.weights * fluxes, self.scale)

    many = lanewise.auto_vmap(moduli=1, tau=0, fluxes=1)(one)
    validated = lanewise.auto_vmap(
        {"moduli": 1, "tau": 0, "fluxes": 1},
        sample_shapes={"moduli": "h12", "fluxes": lambda bound: (2 * bound["self"].n_fluxes,)},
        validate_shapes=True,
    )(one)


def arguments(size: int) -> Any:
    random = numpy.random.default_rng(0)
    return random.normal(size=(size, 3)), random.normal(size=size), random.normal(size=(size, 4))


def compare(label: str, x: Any, t: Any, f: Any) -> bool:
    model = Model()
    by_hand, method_by_hand = (lanewise.jit(lanewise.vmap(each)) for each in (one, model.one))
    calls = [
        lambda: by_hand(x, t, f),
        lambda: method_by_hand(x, t, f),
        lambda: function(x, t, f),
        lambda: model.many(x, t, f),
        lambda: model.validated(x, t, f),
    ]
    results = [numpy.asarray(call()) for call in calls]
    times = best_times(calls, 5000 if len(x) == 1 else 100, 20)
    pairs = [(2, 0), (3, 1), (4, 1)]
    row(label, f"{times[0] * 1e9:.0f}", *(f"{times[ours] / times[theirs]:.2f}x" for ours, theirs in pairs))
    return all(numpy.array_equal(results[ours], results[theirs]) for ours, theirs in pairs)


def speed() -> bool:
    print(
        "Nanoseconds for jit(vmap(f)), and auto_vmap's time over that (bar: 3 at a batch of 1, 1 at 10,000)"
    )
    row("", "by hand", "function", "method", "validated")
    right = True
    for size in (1, 10_000):
        right &= compare(f"{size}, lanewise arrays", *lanewise.device_put(arguments(size)))
        right &= compare(f"{size}, NumPy arrays", *arguments(size))
    return right


def peak_kilobytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // (1024 if sys.platform == "darwin" else 1)


def many_sizes() -> bool:
    print("1,000 batch sizes: traces (bar: at most 2), and growth of peak memory after the first 100, in kB")
    whole, model, right = arguments(1000), Model(), True
    for label, call in (("function", function), ("method", model.validated)):
        traces.clear()
        peaks = []
        for sizes in (range(1000, 0, -10), range(1, 1001)):
            for size in sizes:
                call(*(each[:size] for each in whole))
            peaks.append(peak_kilobytes())
        row(label, str(len(traces)), str(peaks[1] - peaks[0]))
        right &= len(traces) <= 2
    return right


def frees_self() -> bool:
    model = Model()
    model.validated(*arguments(2))
    reference = weakref.ref(model)
    del model
    gc.collect()
    print("The cache keeps self alive:", "no" if reference() is None else "yes")
    return reference() is None


if __name__ == "__main__":
    lanewise.set_threads(1)
    lanewise.set_backend("native")
    sys.exit(not all([many_sizes(), speed(), frees_self()]))  # Memory first, while its peak is low.
