"""The workloads in Dr.Jit, on its LLVM back end, frozen so that a call does not trace again.

A batch of small samples is held as Dr.Jit's users hold it, with the batch as the last axis. Dr.Jit has no
per-sample gradients of shared weights, so `clipped` is missing.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import drjit as dr
import numpy
from drjit.llvm.ad import (
    Array2f64,
    Array3f64,
    Array4f64,
    Float,
    Float64,
    Matrix3f64,
    Matrix4f,
    Matrix4f64,
    TensorXf,
    UInt32,
)

from peers import Prepared, formulas

if not dr.has_backend(dr.JitBackend.LLVM):
    raise ImportError("Dr.Jit found no LLVM library")


def variables(*values: Any) -> list[Any]:
    copies = [type(value)(value) for value in values]
    dr.enable_grad(copies)
    return copies


def with_gradient(value: Any, inputs: list[Any]) -> list[Any]:
    dr.backward(value)
    return [dr.detach(value), *map(dr.grad, inputs)]


def jacobian_columns(outputs: list[Any], inputs: list[Any]) -> list[list[Any]]:
    columns = []
    for x in inputs:
        dr.forward(x, flags=dr.ADFlag.ClearVertices)  # which keeps the edges for the next column
        columns.append([dr.grad(y) for y in outputs])
        dr.clear_grad(outputs)
    return columns


def greeks(*inputs: Any) -> list[Any]:
    inputs = variables(*inputs)
    return with_gradient(formulas.price(dr, *inputs), inputs)


def arm(angles: list[Any]) -> list[Any]:
    angles = variables(*angles)
    pose = reduce(dr.matmul, map(Matrix4f, formulas.link_matrices(dr, angles)))
    columns = jacobian_columns([pose[i, 3] for i in range(3)], angles)
    return [[column[i] for i in range(3) for column in columns]]


def stiffness(entries: list[Any]) -> list[Any]:
    """Dr.Jit has no second derivatives, so the first is written out."""
    entries = variables(*entries)
    f = [Array3f64(entries[i : i + 3]) for i in (0, 3, 6)]
    cofactors = [dr.cross(f[i - 2], f[i - 1]) for i in range(3)]
    volume, stretch = dr.det(Matrix3f64(f)), sum(map(dr.squared_norm, f))
    scale = 0.8 * volume ** (-2.0 / 3.0)
    pressure = (3.0 * dr.log(volume) - scale * stretch / 3.0) / volume
    stress = [
        x for row, cofactor in zip(f, cofactors, strict=True) for x in scale * row + pressure * cofactor
    ]
    return [[x for column in jacobian_columns(stress, entries) for x in column]]


def repeat(step: Callable[..., Any], state: Any, count: int) -> Any:
    """A symbolic loop that reverse mode goes through."""
    body = lambda i, state: (i + 1, step(i, state))
    return dr.while_loop((UInt32(0), state), lambda i, _: i < count, body, max_iterations=count)[1]


def cartpole(forces: Any, start: list[Any]) -> list[Any]:
    (forces,) = variables(forces)
    batch = dr.width(start)

    def step(i, carry):
        state, cost = formulas.cartpole_step(dr, carry[0], dr.gather(Float, forces, i * batch + lanes))
        return state, carry[1] + cost

    lanes = dr.arange(UInt32, batch)
    return with_gradient(repeat(step, (list(start), dr.zeros(Float, batch)), 100)[1], [forces])


def kepler(mean: Any, e: Any) -> list[Any]:
    def newton(x, _):
        move = formulas.newton_move(dr, x, mean, e)
        return x - move, move

    start = formulas.kepler_start(dr, mean, e), Float64(1)
    root = dr.while_loop(start, lambda _, move: abs(move) > 1e-12, newton)[0]
    orbit = variables(mean, e)
    return with_gradient(
        formulas.radial_velocity(dr, root - formulas.newton_move(dr, root, *orbit), orbit[1]), orbit
    )


def kalman(process: list[Any], sensor: list[Any], readings: Any) -> list[Any]:
    logs, batch = variables(*process, *sensor), dr.width(process)
    noise, move = [dr.exp(x) for x in logs], Matrix4f64(formulas.KALMAN_MOVE.tolist())
    lanes = dr.arange(UInt32, batch)

    def step(i, carry):
        mean, cov = move @ carry[0], move @ carry[1] @ move.T + dr.diag(Array4f64(noise[:4]))
        miss = Array2f64(
            [dr.gather(Float64, readings, (2 * i + k) * batch + lanes) - mean[k] for k in (0, 1)]
        )
        spread = dr.matrix_t(Array2f64)(cov[0, 0] + noise[4], cov[0, 1], cov[1, 0], cov[1, 1] + noise[5])
        inverse = dr.rcp(spread)
        gain = [inverse @ Array2f64(cov[0, k], cov[1, k]) for k in range(4)]
        mean += Array4f64([dr.dot(row, miss) for row in gain])
        cov -= Matrix4f64([[dr.dot(a, spread @ b) for b in gain] for a in gain])
        return mean, cov, carry[2] + 0.5 * (dr.dot(miss, inverse @ miss) + dr.log(dr.det(spread)))

    start = dr.zeros(Array4f64, batch), dr.identity(Matrix4f64, batch), dr.zeros(Float64, batch)
    loss, *gradient = with_gradient(repeat(step, start, 100)[2], logs)
    return [loss, gradient[:4], gradient[4:]]


def rows(xs: Any, scale: Any) -> list[Any]:
    (xs,) = variables(xs)
    x = xs - dr.mean(xs, axis=1, keepdims=True)
    x = formulas.gelu(dr, scale * x * dr.rsqrt(dr.mean(x * x, axis=1, keepdims=True) + 1e-5))
    top = dr.max(dr.detach(x), axis=1, keepdims=True)
    return with_gradient(top + dr.log(dr.sum(dr.exp(x - top), axis=1, keepdims=True)), [xs])


def train(*leaves: Any) -> list[Any]:
    parameters, (x, targets) = variables(*leaves[:-2]), leaves[-2:]
    *hidden, last = zip(parameters[::2], parameters[1::2], strict=True)
    for b, w in hidden:
        x = dr.tanh(x @ w + b)
    loss = dr.sum(dr.square(x @ last[1] + last[0] - targets), axis=None) / len(targets)
    return with_gradient(loss, parameters)


def flat(x: Any) -> Any:
    """One array, with the batch as its last axis."""
    return (Float if x.dtype == numpy.float32 else Float64)(numpy.moveaxis(x, 0, -1).flatten())


def entries(x: Any) -> list[Any]:
    """An array for each number of a sample."""
    return [flat(column) for column in x.reshape(len(x), -1).T]


# Each workload, and how it holds each argument.
WORKLOADS: dict[str, tuple[Callable[..., Any], list[Any]]] = {
    "greeks": (greeks, [flat] * 5),
    "arm": (arm, [entries]),
    "stiffness": (stiffness, [entries]),
    "cartpole": (cartpole, [flat, entries]),
    "kepler": (kepler, [flat] * 2),
    "kalman": (kalman, [entries, entries, flat]),
    "rows": (rows, [TensorXf] * 2),
    "train": (train, [TensorXf] * 8),
}


def prepare(name: str, threads: int) -> Prepared:
    dr.set_thread_count(threads)
    function, layouts = WORKLOADS[name]
    frozen = dr.freeze(function)

    def run(*args: Any) -> Any:
        results = frozen(*args)
        dr.eval(results)
        dr.sync_thread()
        return results

    def read(results: list[Any]) -> list[Any]:
        if dr.is_tensor_v(results[0]):
            return [numpy.array(x) for x in results]
        leaves = [
            numpy.concatenate([x.numpy() for x in (r if isinstance(r, list) else [r])]) for r in results
        ]
        return [leaf.reshape(-1, batch[0]).T for leaf in leaves]

    def hold(leaves: list[Any]) -> list[Any]:
        batch[:] = [len(leaves[0])]
        return [layout(leaf) for layout, leaf in zip(layouts, leaves, strict=True)]

    batch: list[int] = []
    return Prepared(hold, run, read)
