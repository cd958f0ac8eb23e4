"""More programs with loops, branches, traced indices and small factorisations.

python compare.py --suite loops
"""

from collections.abc import Callable
from typing import Any

import numpy
from workloads import Workload, uniform

F32, F64 = numpy.float32, numpy.float64


def lorenz_step(np: Any, state: Any, rates: Any) -> Any:
    x, y, z = state[0], state[1], state[2]
    return state + 0.002 * np.stack([rates[0] * (y - x), x * (rates[1] - z) - y, x * y - rates[2] * z])


def sensitivity(lib: Any, batch: int = 1 << 12) -> Workload:
    """Jacobian of a Lorenz trajectory's end in its rates. Forward mode through scan. float64."""

    def end(rates, start):
        return lib.lax.scan(lambda s, _: (lorenz_step(lib.numpy, s, rates), None), start, None, length=200)[0]

    rates = numpy.array([10, 28, 8 / 3]) * uniform(0, (batch, 3), 0.9, 1.1, F64)
    return lib.vmap(lib.jacfwd(end)), (rates, uniform(1, (batch, 3), -1, 1, F64))


def garch(lib: Any, batch: int = 1 << 12) -> Workload:
    """Gradient of many series' mean likelihood in shared parameters. grad outside vmap. float64."""
    np = lib.numpy

    def loss(model, series):
        def step(variance, x):
            surprise = np.log(variance) + (x - model["mean"]) ** 2 / variance
            return model["floor"] + model["shock"] * x * x + model["decay"] * variance, surprise

        return np.sum(lib.lax.scan(step, np.ones((), series.dtype), series)[1])

    model = {"mean": F64(0.1), "floor": F64(0.05), "shock": F64(0.1), "decay": F64(0.8)}
    mean_loss = lambda model, xs: np.mean(lib.vmap(loss, in_axes=(None, 0))(model, xs))
    return lib.value_and_grad(mean_loss), (model, uniform(0, (batch, 200), -2, 2, F64))


def recurrent(lib: Any, batch: int = 1 << 11) -> Workload:
    """Gradient of a small recurrent network's mean loss. Shared products in a scan. float32."""
    np = lib.numpy

    def loss(model, xs):
        step = lambda h, x: (np.tanh(model["w"] @ h + model["u"] @ x + model["b"]), None)
        return np.sum(lib.lax.scan(step, np.zeros(8, xs.dtype), xs)[0] ** 2)

    shapes = {"w": (8, 8), "u": (8, 2), "b": (8,)}
    model = {name: uniform(i, shape, -0.4, 0.4, F32) for i, (name, shape) in enumerate(shapes.items())}
    mean_loss = lambda model, xs: np.mean(lib.vmap(loss, in_axes=(None, 0))(model, xs))
    return lib.grad(mean_loss), (model, uniform(5, (batch, 50, 2), -1, 1, F32))


def flight(lib: Any, drag: Any, speed: Any) -> Any:
    """The distance covered in 200 steps, with drag interpolated in a table."""
    np = lib.numpy

    def step(state, _):
        place = state[1] * ((len(drag) - 2) / 3.0)
        i = np.floor(place).astype(np.int32)
        slope = drag[i] + (place - i) * (drag[i + 1] - drag[i])
        return (state[0] + 0.01 * state[1], state[1] - 0.01 * slope * state[1] * state[1]), None

    return lib.lax.scan(step, (np.zeros_like(speed), speed), None, length=200)[0][0]


def drag_table(size: int, dtype: Any) -> Any:
    return (0.5 + 0.3 * numpy.sin(numpy.linspace(0, 6, size))).astype(dtype)


def lookup(lib: Any, batch: int = 1 << 13) -> Workload:
    """Trajectories whose drag comes from a shared table. Look-ups in a scan. float32."""
    each = lib.vmap(lambda drag, speed: flight(lib, drag, speed), in_axes=(None, 0))
    return each, (drag_table(256, F32), uniform(0, (batch,), 1, 3, F32))


def calibrate(lib: Any, batch: int = 1 << 12) -> Workload:
    """Gradient of those trajectories in the table. Additions at traced indices. float64."""
    each = lib.vmap(lambda drag, speed: flight(lib, drag, speed), in_axes=(None, 0))
    total = lambda drag, speeds: lib.numpy.mean(each(drag, speeds))
    return lib.grad(total), (drag_table(1000, F64), uniform(0, (batch,), 1, 3, F64))


def tridiagonal(lib: Any, batch: int = 1 << 12) -> Workload:
    """Thomas's algorithm on 64 unknowns. Updates in place in a fori_loop. float64."""

    def solve(low, middle, high, x):
        def eliminate(i, state):
            middle, x = state
            factor = low[i] / middle[i - 1]
            return middle.at[i].add(-factor * high[i - 1]), x.at[i].add(-factor * x[i - 1])

        middle, x = lib.lax.fori_loop(1, 64, eliminate, (middle, x))
        substitute = lambda k, x: x.at[62 - k].set((x[62 - k] - high[62 - k] * x[63 - k]) / middle[62 - k])
        return lib.lax.fori_loop(0, 63, substitute, x.at[63].set(x[63] / middle[63]))

    ranges = (-1, 1), (3, 4), (-1, 1), (-1, 1)
    return lib.vmap(solve), tuple(uniform(i, (batch, 64), *r, F64) for i, r in enumerate(ranges))


def bounce(lib: Any, batch: int = 1 << 12) -> Workload:
    """Gradient of a bouncing ball's mean height. A branch in a scan. float64."""
    np = lib.numpy

    def height(start, grip):
        rebound = lambda y, v: (-y, -v * grip * np.exp(-0.01 * v * v))
        fall = lambda y, v: (y + 0.01 * v, v - 0.0981)
        step = lambda s, _: (lib.lax.cond(s[0] < 0, rebound, fall, *s), s[0])
        return np.mean(lib.lax.scan(step, (start, np.zeros_like(start)), None, length=300)[1])

    args = uniform(0, (batch,), 1, 3, F64), uniform(1, (batch,), 0.7, 0.9, F64)
    return lib.vmap(lib.value_and_grad(height, argnums=(0, 1))), args


def escape(lib: Any, batch: int = 1 << 16) -> Workload:
    """Escape times along a line through the Mandelbrot set. A while loop that diverges. float64."""
    np = lib.numpy

    def trips(a, b):
        inside = lambda s: (s[0] * s[0] + s[1] * s[1] < 4) & (s[2] < 100)
        step = lambda s: (s[0] * s[0] - s[1] * s[1] + a, 2 * s[0] * s[1] + b, s[2] + 1)
        return lib.lax.while_loop(inside, step, (a, b, np.zeros_like(a)))[2]

    return lib.vmap(trips), (uniform(0, (batch,), -0.9, 0.5, F64), uniform(1, (batch,), 0, 1.2, F64))


def ensemble(lib: Any, batch: int = 1 << 14) -> Workload:
    """A scan whose step is a vmap over Lorenz systems. A loop batched by hand. float32."""
    step = lib.vmap(lambda state: lorenz_step(lib.numpy, state, (10.0, 28.0, 8 / 3)))
    run = lambda states: lib.lax.scan(lambda s, _: (step(s), None), states, None, length=200)[0]
    return run, (uniform(0, (batch, 3), -1, 1, F32),)


def pendulum(lib: Any, batch: int = 1 << 18) -> Workload:
    """Gradient of one long trajectory's cost. No batch; `batch` is the number of steps. float64."""
    np = lib.numpy

    def cost(forces):
        def step(state, force):
            spin = state[1] + 0.01 * (force - np.sin(state[0]) - 0.5 * state[1])
            return np.stack([state[0] + 0.01 * spin, spin]), state[0] ** 2

        return np.mean(lib.lax.scan(step, np.ones(2), forces)[1])

    return lib.value_and_grad(cost), (uniform(0, (batch,), -1, 1, F64),)


def factorisation(kind: str, order: int) -> Callable[..., Workload]:
    def workload(lib: Any, batch: int = (1 << 20) // order**2) -> Workload:
        np = lib.numpy
        matrices = uniform(0, (batch, order, order), -1, 1, F64)
        if kind == "cholesky":
            return lib.vmap(np.linalg.cholesky), (matrices @ matrices.mT + order * numpy.eye(order),)
        shuffles = numpy.random.default_rng(1).permuted(numpy.tile(numpy.arange(order), (batch, 1)), axis=1)
        matrices += order * numpy.eye(order)[shuffles]  # well conditioned, with other pivots in each sample
        return lib.vmap(np.linalg.solve), (matrices, uniform(2, (batch, order), -1, 1, F64))

    workload.__name__ = f"{kind}{order}"
    return workload


WORKLOADS = {
    f.__name__: f
    for f in (
        *(sensitivity, garch, recurrent, lookup, calibrate, tridiagonal, bounce, escape, ensemble, pendulum),
        *(factorisation(kind, order) for kind in ("solve", "cholesky") for order in (2, 4, 8, 16, 32)),
    )
}
