"""Programs of middle size: samples of hundreds to thousands of numbers, and matrices of 8x8 to 128x128.

python compare.py --suite middle --brief
"""

from collections.abc import Callable
from typing import Any

import numpy
from workloads import Workload, uniform

F32, F64 = numpy.float32, numpy.float64


def weights(shapes: dict[str, tuple[int, ...]], dtype: Any) -> dict[str, Any]:
    """Arrays scaled by their last extent, so that a product with one keeps a vector's size."""
    return {
        name: uniform(i, shape, -(shape[-1] ** -0.5), shape[-1] ** -0.5, dtype)
        for i, (name, shape) in enumerate(shapes.items())
    }


def mean_over_samples(lib: Any, loss: Callable[..., Any]) -> Callable[..., Any]:
    return lambda model, xs: lib.numpy.mean(lib.vmap(loss, in_axes=(None, 0))(model, xs))


def sigmoid(np: Any, x: Any) -> Any:
    return 1.0 / (1.0 + np.exp(-x))


def log_sum_exp(lib: Any, x: Any) -> Any:
    top = lib.lax.stop_gradient(lib.numpy.max(x))
    return top + lib.numpy.log(lib.numpy.sum(lib.numpy.exp(x - top)))


def rnn(lib: Any, batch: int = 64) -> Workload:
    """Gradient of a recurrent network's mean loss, of width 128, over 32 steps. float32."""
    np = lib.numpy

    def loss(model, xs):
        step = lambda h, x: (np.tanh(model["w"] @ h + model["u"] @ x + model["b"]), None)
        return np.sum(lib.lax.scan(step, np.zeros(128, xs.dtype), xs)[0] ** 2)

    model = weights({"w": (128, 128), "u": (128, 16), "b": (128,)}, F32)
    return lib.grad(mean_over_samples(lib, loss)), (model, uniform(9, (batch, 32, 16), -1, 1, F32))


def gru(lib: Any, batch: int = 256) -> Workload:
    """Gradient of a gated recurrent unit's mean loss, of width 32, over 32 steps. float32."""
    np = lib.numpy

    def loss(model, xs):
        def step(h, x):
            both = np.concatenate([h, x])
            update, reset = sigmoid(np, model["update"] @ both), sigmoid(np, model["reset"] @ both)
            fresh = np.tanh(model["fresh"] @ np.concatenate([reset * h, x]) + model["bias"])
            h = (1.0 - update) * h + update * fresh
            return h, (model["read"] @ h - x[0]) ** 2

        return np.mean(lib.lax.scan(step, np.zeros(32, xs.dtype), xs)[1])

    shapes = {"update": (32, 40), "reset": (32, 40), "fresh": (32, 40), "bias": (32,), "read": (32,)}
    args = weights(shapes, F32), uniform(9, (batch, 32, 8), -1, 1, F32)
    return lib.value_and_grad(mean_over_samples(lib, loss)), args


def lstm(lib: Any, batch: int = 64) -> Workload:
    """Gradient of a long short-term memory's mean loss, of width 64, over 32 steps. float32."""
    np = lib.numpy

    def loss(model, xs):
        def step(state, x):
            enter, forget, fresh, leave = (model["w"] @ state[0] + model["u"] @ x + model["b"]).reshape(4, 64)
            cell = sigmoid(np, forget) * state[1] + sigmoid(np, enter) * np.tanh(fresh)
            h = sigmoid(np, leave) * np.tanh(cell)
            return (h, cell), h

        start = np.zeros(64, xs.dtype)
        return np.mean(lib.lax.scan(step, (start, start), xs)[1] ** 2)

    model = weights({"w": (256, 64), "u": (256, 16), "b": (256,)}, F32)
    return lib.grad(mean_over_samples(lib, loss)), (model, uniform(9, (batch, 32, 16), -1, 1, F32))


def diagonal(lib: Any, batch: int = 1 << 12) -> Workload:
    """Gradient of a mixture of 16 Gaussians with diagonal covariances, in 64 dimensions. float32."""
    np = lib.numpy

    def density(model, x):
        z = (x - model["means"]) * np.exp(-model["scales"])
        logs = model["weights"] - np.sum(0.5 * z * z + model["scales"], axis=1)
        return log_sum_exp(lib, logs) - log_sum_exp(lib, model["weights"])

    model = weights({"means": (16, 64), "scales": (16, 64), "weights": (16,)}, F32)
    return lib.value_and_grad(mean_over_samples(lib, density)), (model, uniform(9, (batch, 64), -2, 2, F32))


def full(lib: Any, batch: int = 1 << 12) -> Workload:
    """Gradient of a mixture of 8 Gaussians with full covariances, in 16 dimensions. float64."""
    np = lib.numpy

    def component(mean, lower, scales, x):
        z = (np.where(numpy.tri(16, k=-1, dtype=bool), lower, 0.0) + np.diag(np.exp(scales))) @ (x - mean)
        return np.sum(scales) - 0.5 * np.sum(z * z)

    def density(model, x):
        logs = lib.vmap(component, in_axes=(0, 0, 0, None))(
            model["means"], model["lower"], model["scales"], x
        )
        return log_sum_exp(lib, model["weights"] + logs) - log_sum_exp(lib, model["weights"])

    model = weights({"means": (8, 16), "lower": (8, 16, 16), "scales": (8, 16), "weights": (8,)}, F64)
    return lib.value_and_grad(mean_over_samples(lib, density)), (model, uniform(9, (batch, 16), -2, 2, F64))


def gravity(lib: Any, batch: int = 1 << 11) -> Workload:
    """Accelerations of 2,048 bodies, each summed over all the others. float32."""
    np = lib.numpy

    def pull(here, positions, masses):
        gaps = positions - here
        squares = np.sum(gaps * gaps, axis=1) + 0.01
        return np.sum(gaps * (masses / (squares * np.sqrt(squares)))[:, None], axis=0)

    each = lambda positions, masses: lib.vmap(pull, in_axes=(0, None, None))(positions, positions, masses)
    return each, (uniform(0, (batch, 3), -1, 1, F32), uniform(1, (batch,), 0.5, 1, F32))


def pair_energy(np: Any, positions: Any) -> Any:
    gaps, own = positions[:, None, :] - positions[None, :, :], np.eye(len(positions))
    inverse = (1.0 - own) / (np.sum(gaps * gaps, axis=-1) + own)
    return 2.0 * np.sum(inverse**6 - inverse**3)


def lattice(side: int, count: int) -> Any:
    return 1.1 * numpy.array(list(numpy.ndindex(side, side, side))[:count])


def liquid(lib: Any, batch: int = 500) -> Workload:
    """Lennard-Jones forces on 500 atoms, as the gradient of their energy. No vmap. float64."""
    positions = lattice(8, batch) + uniform(0, (batch, 3), -0.1, 0.1, F64)
    return lib.value_and_grad(lambda x: pair_energy(lib.numpy, x)), (positions,)


def droplets(lib: Any, batch: int = 32) -> Workload:
    """The same forces in each of 32 systems of 100 atoms. float64."""
    positions = lattice(5, 100) + uniform(0, (batch, 100, 3), -0.1, 0.1, F64)
    return lib.vmap(lib.value_and_grad(lambda x: pair_energy(lib.numpy, x))), (positions,)


def attend(lib: Any, queries: Any, keys: Any, values: Any) -> Any:
    np = lib.numpy
    scores = queries @ keys.T / queries.shape[1] ** 0.5
    scores = np.where(numpy.tri(len(scores), dtype=bool), scores, -1e9)
    shares = np.exp(scores - lib.lax.stop_gradient(np.max(scores, axis=1, keepdims=True)))
    return shares / np.sum(shares, axis=1, keepdims=True) @ values


def attention(lib: Any, batch: int = 1 << 9) -> Workload:
    """Causal attention over 32 tokens of width 32. float32."""
    args = tuple(uniform(i, (batch, 32, 32), -1, 1, F32) for i in range(3))
    return lib.vmap(lambda *args: attend(lib, *args)), args


def heads(lib: Any, batch: int = 1 << 7) -> Workload:
    """Gradient of a layer of four attention heads over 16 tokens of width 64, in its weights. float32."""
    np = lib.numpy

    def loss(model, x):
        split = [(x @ model[name]).reshape(16, 4, 16) for name in ("queries", "keys", "values")]
        mixed = lib.vmap(lambda *args: attend(lib, *args), in_axes=1, out_axes=1)(*split)
        return np.mean((x + mixed.reshape(16, 64) @ model["out"]) ** 2)

    model = weights(dict.fromkeys(("queries", "keys", "values", "out"), (64, 64)), F32)
    return lib.grad(mean_over_samples(lib, loss)), (model, uniform(9, (batch, 16, 64), -1, 1, F32))


def chain(order: int, shared: bool) -> Callable[..., Workload]:
    def workload(lib: Any, batch: int = max(8, (1 << 20) // order**3 * 2)) -> Workload:
        """Sixteen steps of a covariance, P = A P A' + I, with one A or one for each sample. float32."""
        np = lib.numpy

        def propagate(a, start):
            step = lambda p, _: (a @ p @ a.T + np.eye(order, dtype=p.dtype), None)
            return lib.lax.scan(step, start, None, length=16)[0]

        a = uniform(0, (order, order) if shared else (batch, order, order), -1, 1, F32) * order**-0.5
        starts = uniform(1, (batch, order, order), -1, 1, F32)
        return lib.vmap(propagate, in_axes=(None if shared else 0, 0)), (a, starts)

    workload.__name__ = f"{'shared' if shared else 'batched'}{order}"
    return workload


WORKLOADS = {
    f.__name__: f
    for f in (
        *(rnn, gru, lstm, diagonal, full, gravity, liquid, droplets, attention, heads),
        *(chain(order, shared) for shared in (True, False) for order in (8, 32, 128)),
    )
}
