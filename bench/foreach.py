"""Times list operations and optimizer steps beside PyTorch's, and shows how they grow with the list.

    python foreach.py [speed] [growth] [memory] [--threads N]

Each library works on float32 arrays of its own, with the same threads. A time is the least that was seen. The
limit is lanewise's time for the same work on one flat array. The exit status is 1 if a result is wrong.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy
from launches import row
from timing import agree, best_time

import lanewise
import lanewise.numpy as lnp
from lanewise import foreach

Call = Callable[[], Any]
RATE, BETA1, BETA2, EPSILON, DECAY = 1e-3, 0.9, 0.999, 1e-8, 1e-2
random = numpy.random.default_rng(0)

# Each has its sizes, the bar for an operation, and the bar for a step.
LISTS = {
    "500 arrays of 16 to 1,024 numbers": (random.integers(16, 1025, 500), 4, 10),
    "200 arrays of 2^14 to 2^18 numbers": ((2 ** random.uniform(14, 18, 200)).astype(int), 0.95, 0.95),
}


def numbers(sizes: Any) -> list[Any]:
    return [random.standard_normal(size, dtype=numpy.float32) for size in sizes]


def ours(arrays: list[Any]) -> list[Any]:
    return [lnp.array(x) for x in arrays]


def in_place(params: Any, grads: Any, means: Any, squares: Any, step: Any, rate: Any) -> None:
    foreach.mul_(params, 1 - rate * DECAY)
    foreach.lerp_(means, grads, 1 - BETA1)
    foreach.mul_(squares, BETA2)
    foreach.addcmul_(squares, grads, grads, value=1 - BETA2)
    roots = foreach.sqrt(squares)
    foreach.div_(roots, lnp.sqrt(1 - BETA2**step))
    foreach.add_(roots, EPSILON)
    foreach.addcdiv_(params, means, roots, value=-rate / (1 - BETA1**step))


def functional(params: Any, grads: Any, means: Any, squares: Any, step: Any, rate: Any) -> Any:
    means = lanewise.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, means, grads)
    squares = lanewise.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, squares, grads)
    size, root = rate / (1 - BETA1**step), lnp.sqrt(1 - BETA2**step)

    def update(p: Any, m: Any, v: Any) -> Any:
        return p * (1 - rate * DECAY) - size * m / (lnp.sqrt(v) / root + EPSILON)

    return lanewise.tree.map(update, params, means, squares), means, squares


class AdamW:
    def __init__(self, update: Callable[..., Any], params: list[Any], grads: list[Any]) -> None:
        self.update, self.steps = lanewise.jit(update), 0.0
        self.params, self.grads = ours(params), ours(grads)
        self.means, self.squares = (ours([numpy.zeros_like(p) for p in params]) for _ in range(2))

    def step(self) -> list[Any]:
        self.steps += 1
        new = self.update(self.params, self.grads, self.means, self.squares, self.steps, RATE)
        if new:
            self.params, self.means, self.squares = new
        return self.params


def torch_step(torch: Any, params: list[Any], grads: list[Any], **kind: bool) -> Call:
    tensors = [torch.tensor(p) for p in params]
    for tensor, grad in zip(tensors, grads, strict=True):
        tensor.grad = torch.tensor(grad)
    optimizer = torch.optim.AdamW(tensors, RATE, (BETA1, BETA2), EPSILON, DECAY, **kind)
    return lambda: optimizer.step() or tensors


def contests(torch: Any, sizes: Any) -> Iterator[tuple[str, Call, Call, list[Call]]]:
    """Each has its name, our call, the same on one flat array, and PyTorch's ways."""
    xs, ys = numbers(sizes), numbers(sizes)
    flat = [numpy.concatenate(xs)], [numpy.concatenate(ys)]
    b, d, t = ours(ys), ours(flat[1]), [torch.tensor(y) for y in ys]
    yield "exp", lambda: foreach.exp(b), lambda: foreach.exp(d), [lambda: torch._foreach_exp(t)]
    yield "norm", lambda: foreach.norm(b), lambda: foreach.norm(d), [lambda: torch._foreach_norm(t)]
    scalars = random.standard_normal(len(xs)).tolist()
    for name, own, one, theirs in (
        ("add_", b, d, t),
        ("add_, a number", 0.5, 0.5, 0.5),
        ("add_, numbers", scalars, scalars[:1], scalars),
    ):
        a, c, s = ours(xs), ours(flat[0]), [torch.tensor(x) for x in xs]
        peer = partial(lambda s, other: torch._foreach_add_(s, other) or s, s, theirs)
        yield name, partial(foreach.add_, a, own), partial(foreach.add_, c, one), [peer]
    for name, update in (("AdamW, in place", in_place), ("AdamW, tree.map", functional)):
        kinds = [{"foreach": False}, {"foreach": True}, {"fused": True}]
        steps = [torch_step(torch, xs, ys, **kind) for kind in kinds]
        yield name, AdamW(update, xs, ys).step, AdamW(update, *flat).step, steps


def speed() -> bool:
    import torch

    torch.set_num_threads(lanewise.threads())
    right = True
    for title, (sizes, *bars) in LISTS.items():
        print(f"{title}, in microseconds")
        row("", "lanewise", "limit", "PyTorch", "times", "bar")
        for name, own, limit, peers in contests(torch, sizes):
            right &= agree([numpy.array(x) for x in own()], [x.numpy() for x in peers[0]()])
            turns = [[best_time(call, 0.12) for call in (own, limit, *peers)] for _ in range(3)]
            found, least, *theirs = numpy.min(turns, axis=0) * 1e6
            times = f"{min(theirs) / found:.2f}"
            row(name, f"{found:.0f}", f"{least:.0f}", f"{min(theirs):.0f}", times, str(bars[len(peers) > 1]))
    return right


def growth() -> bool:
    print(
        "For each array of 16 to 64 numbers: nanoseconds, but microseconds for a call that traces and plans"
    )
    row("arrays", "add_", "norm", "in place", "tracing", "tree.map", "tracing")
    for count in (100, 1_000, 10_000, 100_000):
        sizes = random.integers(16, 65, count)
        xs, ys = numbers(sizes), numbers(sizes)
        a, b = ours(xs), ours(ys)
        calls = (lambda a=a, b=b: foreach.add_(a, b)), (lambda b=b: foreach.norm(b))
        figures = [best_time(call, 0.2) * 1e9 for call in calls]
        for update in (in_place, functional):
            step = AdamW(update, xs, ys).step
            start = time.perf_counter()
            step()
            first = time.perf_counter() - start
            figures += [best_time(step, 0.3) * 1e9, first * 1e6]
        row(f"{count:,}", *(f"{figure / count:.0f}" for figure in figures))
    return True


def memory() -> bool:
    print(
        "An AdamW step in place on 100 arrays: its plan's temporaries, and the pages that 10 steps fault in"
    )
    row("numbers in each", "bytes", "pages")
    for size in (1 << 8, 1 << 13, 1 << 18):
        model = AdamW(in_place, numbers([size] * 100), numbers([size] * 100))
        graph = lanewise.make_graph(in_place)(
            model.params, model.grads, model.means, model.squares, 1.0, RATE
        )
        model.step()
        lanewise.clear_caches()
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        for _ in range(10):
            model.step()
        faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
        row(f"{size:,}", str(graph.scratch_bytes), str(faults))
    return True


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, growth, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--threads", type=int, default=lanewise.threads())
    options = parser.parse_args()
    lanewise.set_threads(options.threads)
    lanewise.set_backend("native")
    verdicts = [parts[name]() for name in options.parts]
    sys.exit(not all(verdicts))
