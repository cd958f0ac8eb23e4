"""The nine workloads that the project is measured on, written once for any library with JAX's names.

`build(name, lib)` returns the transformed function and its NumPy arguments. `lib` is the module
`jax` or the module `lanewise`: the text below does not know which.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy

Workload = tuple[Callable[..., Any], tuple[Any, ...]]


def uniform(seed: int, shape: tuple[int, ...], low: float, high: float, dtype: Any) -> Any:
    return numpy.random.default_rng(seed).uniform(low, high, shape).astype(dtype)


def greeks(lib: Any, batch: int = 1 << 20) -> Workload:
    """Black-Scholes price and its five sensitivities. Scalars, special functions. float32."""
    np, erf = lib.numpy, lib.lax.erf

    def price(spot, strike, years, rate, vol):
        spread = vol * np.sqrt(years)
        d1 = (np.log(spot / strike) + (rate + 0.5 * vol * vol) * years) / spread
        cdf = lambda d: 0.5 * (1.0 + erf(d * 0.7071067811865476))
        return spot * cdf(d1) - strike * np.exp(-rate * years) * cdf(d1 - spread)

    ranges = [(50, 150), (50, 150), (0.1, 3), (0, 0.1), (0.1, 0.6)]
    args = tuple(uniform(i, (batch,), *r, numpy.float32) for i, r in enumerate(ranges))
    return lib.vmap(lib.value_and_grad(price, argnums=(0, 1, 2, 3, 4))), args


ARM_LINKS = [
    (0.0, 0.333, 0),
    (0.0, 0.0, -1),
    (0.0, 0.316, 1),
    (0.0825, 0.0, 1),
    (-0.0825, 0.384, -1),
    (0.0, 0.0, 1),
    (0.088, 0.107, 1),
]


def arm(lib: Any, batch: int = 1 << 14) -> Workload:
    """Jacobian of a seven-joint arm's tip position. Chains of 4x4 products. float32."""
    np = lib.numpy

    def tip(angles):
        pose = np.eye(4, dtype=angles.dtype)
        for joint, (a, d, twist) in enumerate(ARM_LINKS):
            c, s = np.cos(angles[joint]), np.sin(angles[joint])
            ca, sa = float(twist == 0), float(twist)
            zero, one = np.zeros_like(c), np.ones_like(c)
            pose = pose @ np.stack(
                [
                    np.stack([c, -s, zero, a * one]),
                    np.stack([s * ca, c * ca, -sa * one, -sa * d * one]),
                    np.stack([s * sa, c * sa, ca * one, ca * d * one]),
                    np.stack([zero, zero, zero, one]),
                ]
            )
        return pose[:3, 3]

    return lib.vmap(lib.jacfwd(tip)), (uniform(0, (batch, 7), -2, 2, numpy.float32),)


def stiffness(lib: Any, batch: int = 1 << 14) -> Workload:
    """Hessian of a neo-Hookean energy at each quadrature point. Second order. float64."""
    np = lib.numpy

    def energy(f):
        volume = np.dot(f[0], np.cross(f[1], f[2]))
        stretch = np.trace(f.T @ f)
        return 0.4 * (stretch * volume ** (-2.0 / 3.0) - 3.0) + 1.5 * np.log(volume) ** 2

    strain = numpy.eye(3) + uniform(0, (batch, 3, 3), -0.1, 0.1, numpy.float64)
    return lib.vmap(lib.hessian(energy)), (strain,)


def cartpole(lib: Any, batch: int = 1 << 12) -> Workload:
    """Gradient of a 100-step RK4 rollout's cost in its controls. Reverse through scan. float32."""
    np = lib.numpy

    def slope(state, force):
        _, angle, speed, spin = state[0], state[1], state[2], state[3]
        s, c = np.sin(angle), np.cos(angle)
        push = (force + 0.05 * spin * spin * s) / 1.1
        turn = (9.81 * s - c * push) / (0.5 * (4.0 / 3.0 - 0.1 * c * c / 1.1))
        return np.stack([speed, spin, push - 0.05 * turn * c / 1.1, turn])

    def step(state, force, dt=0.01):
        k1 = slope(state, force)
        k2 = slope(state + 0.5 * dt * k1, force)
        k3 = slope(state + 0.5 * dt * k2, force)
        k4 = slope(state + dt * k3, force)
        state = state + dt / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4)
        return state, np.sum(state * state) + 0.01 * force * force

    def cost(forces, start):
        return np.sum(lib.lax.scan(step, start, forces)[1])

    args = (uniform(0, (batch, 100), -1, 1, numpy.float32), uniform(1, (batch, 4), -0.1, 0.1, numpy.float32))
    return lib.vmap(lib.value_and_grad(cost)), args


def kepler(lib: Any, batch: int = 1 << 17) -> Workload:
    """Radial velocity through Kepler's equation. A while loop under a custom rule. float64."""
    np = lib.numpy

    @lib.custom_jvp
    def anomaly(mean, e):
        def newton(carry):
            x = carry[0]
            move = (x - e * np.sin(x) - mean) / (1.0 - e * np.cos(x))
            return x - move, move

        start = (mean + 0.85 * e * np.sign(np.sin(mean)), np.ones_like(mean))
        return lib.lax.while_loop(lambda carry: np.abs(carry[1]) > 1e-12, newton, start)[0]

    @anomaly.defjvp
    def anomaly_jvp(primals, tangents):
        x = anomaly(*primals)
        return x, (tangents[0] + np.sin(x) * tangents[1]) / (1.0 - primals[1] * np.cos(x))

    def velocity(mean, e):
        x = anomaly(mean, e)
        return (np.cos(x) - e) / (1.0 - e * np.cos(x)) + e

    args = (uniform(0, (batch,), 0.01, 6.27, numpy.float64), uniform(1, (batch,), 0, 0.95, numpy.float64))
    return lib.vmap(lib.value_and_grad(velocity, argnums=(0, 1))), args


def kalman(lib: Any, batch: int = 1 << 9) -> Workload:
    """Gradient of a 100-step Kalman filter's likelihood. Small solves inside scan. float64."""
    np = lib.numpy
    move = numpy.eye(4) + 0.1 * numpy.eye(4, k=2)
    sense = numpy.eye(2, 4)

    def loss(noise, readings):
        process, sensor = np.diag(np.exp(noise["process"])), np.diag(np.exp(noise["sensor"]))

        def step(carry, reading):
            mean, cov = np.dot(move, carry[0]), np.dot(move, carry[1]) @ move.T + process
            miss, spread = reading - np.dot(sense, mean), np.dot(sense, cov) @ sense.T + sensor
            gain = np.linalg.solve(spread, np.dot(sense, cov)).T
            surprise = miss @ np.linalg.solve(spread, miss) + np.linalg.slogdet(spread)[1]
            return (mean + gain @ miss, cov - gain @ spread @ gain.T), 0.5 * surprise

        start = (np.zeros(4, dtype=readings.dtype), np.eye(4, dtype=readings.dtype))
        return np.sum(lib.lax.scan(step, start, readings)[1])

    noise = {
        "process": uniform(0, (batch, 4), -3, 0, numpy.float64),
        "sensor": uniform(1, (batch, 2), -2, 0, numpy.float64),
    }
    return lib.vmap(lib.value_and_grad(loss)), (noise, uniform(2, (batch, 100, 2), -1, 1, numpy.float64))


def rows(lib: Any, batch: int = 1 << 11) -> Workload:
    """Gradient of layer norm, GELU and log-sum-exp over wide rows. Fused reductions. float32."""
    np = lib.numpy

    def loss(x, scale):
        x = x - np.mean(x)
        x = scale * x / np.sqrt(np.mean(x * x) + 1e-5)
        x = 0.5 * x * (1.0 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))
        top = lib.lax.stop_gradient(np.max(x))
        return top + np.log(np.sum(np.exp(x - top)))

    args = (uniform(0, (batch, 2048), -2, 2, numpy.float32), uniform(1, (2048,), 0.5, 1.5, numpy.float32))
    return lib.vmap(lib.value_and_grad(loss), in_axes=(0, None)), args


def mlp_parts(lib: Any, batch: int, widths: list[int]) -> Workload:
    np = lib.numpy

    def loss(layers, x, target):
        for layer in layers[:-1]:
            x = np.tanh(x @ layer["w"] + layer["b"])
        return np.sum((x @ layers[-1]["w"] + layers[-1]["b"] - target) ** 2)

    layers = [
        {
            "w": uniform(i, (m, n), -(m**-0.5), m**-0.5, numpy.float32),
            "b": uniform(i + 9, (n,), -0.1, 0.1, numpy.float32),
        }
        for i, (m, n) in enumerate(pairwise(widths))
    ]
    data = [uniform(20 + i, (batch, widths[i]), -1, 1, numpy.float32) for i in (0, -1)]
    return loss, (layers, *data)


def clipped(lib: Any, batch: int = 256) -> Workload:
    """Per-sample gradients of a network, clipped and summed, as in DP-SGD. float32."""
    np = lib.numpy
    loss, args = mlp_parts(lib, batch, [256, 256, 128, 10])

    def clip(layers, x, target):
        grads = lib.grad(loss)(layers, x, target)
        norm = np.sqrt(sum(np.sum(g * g) for g in lib.tree.leaves(grads)))
        return lib.tree.map(lambda g: g / np.maximum(norm, 1.0), grads)

    def total(layers, xs, targets):
        each = lib.vmap(clip, in_axes=(None, 0, 0))(layers, xs, targets)
        return lib.tree.map(lambda g: np.sum(g, axis=0), each)

    return total, args


def train(lib: Any, batch: int = 512) -> Workload:
    """Gradient of a network's mean loss. Large matrix products. float32."""
    loss, args = mlp_parts(lib, batch, [784, 512, 512, 10])
    mean_loss = lambda layers, xs, targets: lib.numpy.mean(
        lib.vmap(loss, in_axes=(None, 0, 0))(layers, xs, targets)
    )
    return lib.value_and_grad(mean_loss), args


WORKLOADS = {f.__name__: f for f in (greeks, arm, stiffness, cartpole, kepler, kalman, rows, clipped, train)}


def build(name: str, lib: Any, suite: dict[str, Any] = WORKLOADS, **size: int) -> Workload:
    function, args = suite[name](lib, **size)
    return lib.jit(function), args
