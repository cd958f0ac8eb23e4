"""More programs over samples of up to 100 numbers, of other kinds than the main workloads.

python compare.py --suite others
"""

from typing import Any

import numpy
from workloads import Workload, mlp_parts, uniform

F32, F64 = numpy.float32, numpy.float64


def quaternion(lib: Any, batch: int = 1 << 17) -> Workload:
    """Jacobian of a rotated vector in its quaternion. Cross products. float32."""
    np = lib.numpy

    def rotate(q, v):
        q = q / np.sqrt(np.sum(q * q))
        t = 2.0 * np.cross(q[1:], v)
        return v + q[0] * t + np.cross(q[1:], t)

    return lib.vmap(lib.jacrev(rotate)), (
        uniform(0, (batch, 4), 0.1, 1, F32),
        uniform(1, (batch, 3), -1, 1, F32),
    )


def reprojection(lib: Any, batch: int = 1 << 16) -> Workload:
    """Jacobians of bundle adjustment's residual in the camera and the point. float64."""
    np = lib.numpy

    def residual(camera, point, seen):
        angle = np.sqrt(np.sum(camera[:3] ** 2))
        axis, c, s = camera[:3] / angle, np.cos(angle), np.sin(angle)
        moved = point * c + np.cross(axis, point) * s + axis * np.dot(axis, point) * (1 - c) + camera[3:6]
        image = -moved[:2] / moved[2]
        r2 = np.sum(image * image)
        return camera[6] * (1 + r2 * (camera[7] + r2 * camera[8])) * image - seen

    camera = uniform(0, (batch, 9), 0.1, 0.5, F64) + numpy.eye(9)[5] * 5
    args = camera, uniform(1, (batch, 3), -1, 1, F64), uniform(2, (batch, 2), -1, 1, F64)
    return lib.vmap(lib.jacfwd(residual, argnums=(0, 1))), args


def cluster(lib: Any, batch: int = 1 << 12) -> Workload:
    """Lennard-Jones forces in a cluster of 13 atoms. All pairs within a sample. float64."""
    np = lib.numpy

    def energy(positions):
        gaps = positions[:, None, :] - positions[None, :, :]
        inverse = (1.0 - np.eye(13)) / (np.sum(gaps * gaps, axis=-1) + np.eye(13))
        return 2.0 * np.sum(inverse**6 - inverse**3)

    lattice = 1.1 * numpy.array(list(numpy.ndindex(3, 3, 3))[:13])
    return lib.vmap(lib.value_and_grad(energy)), (lattice + uniform(0, (batch, 13, 3), -0.1, 0.1, F64),)


def rosenbrock(lib: Any, batch: int = 1 << 14) -> Workload:
    """Gradient of Rosenbrock's function in 100 dimensions. Shifted slices, little arithmetic. float64."""
    np = lib.numpy
    value = lambda x: np.sum(100.0 * (x[1:] - x[:-1] ** 2) ** 2 + (1.0 - x[:-1]) ** 2)
    return lib.vmap(lib.value_and_grad(value)), (uniform(0, (batch, 100), -1, 1, F64),)


def entropy(lib: Any, batch: int = 1 << 15) -> Workload:
    """Gradient of the entropy of a softmax over 50 classes. Successive reductions. float32."""
    np = lib.numpy

    def value(logits):
        shifted = logits - lib.lax.stop_gradient(np.max(logits))
        logs = shifted - np.log(np.sum(np.exp(shifted)))
        return -np.sum(np.exp(logs) * logs)

    return lib.vmap(lib.value_and_grad(value)), (uniform(0, (batch, 50), -3, 3, F32),)


def field(lib: Any, batch: int = 1 << 14) -> Workload:
    """Laplacian of a small shared network, as in a physics-informed loss. float32."""
    np = lib.numpy

    def potential(x, layers):
        for w, b in layers[:-1]:
            x = np.tanh(x @ w + b)
        return (x @ layers[-1][0] + layers[-1][1])[0]

    widths = [(2, 20), (20, 20), (20, 1)]
    layers = [
        (uniform(i, s, -0.5, 0.5, F32), uniform(i + 5, s[1:], -0.5, 0.5, F32)) for i, s in enumerate(widths)
    ]
    laplacian = lambda x, layers: np.trace(lib.hessian(potential)(x, layers))
    return lib.vmap(laplacian, in_axes=(0, None)), (uniform(9, (batch, 2), -1, 1, F32), layers)


def mixture(lib: Any, batch: int = 1 << 16) -> Workload:
    """Gradient of a Gaussian mixture's mean likelihood in its parameters. grad outside vmap. float64."""
    np = lib.numpy

    def density(model, x):
        z = (x - model["means"]) * np.exp(-model["scales"])
        logs = model["weights"] - np.sum(0.5 * z * z + model["scales"], axis=1)
        top = lib.lax.stop_gradient(np.max(logs))
        return top + np.log(np.sum(np.exp(logs - top))) - np.log(np.sum(np.exp(model["weights"])))

    shapes = {"means": (5, 4), "scales": (5, 4), "weights": (5,)}
    model = {name: uniform(i, shape, -1, 1, F64) for i, (name, shape) in enumerate(shapes.items())}
    likelihood = lambda model, xs: np.mean(lib.vmap(density, in_axes=(None, 0))(model, xs))
    return lib.value_and_grad(likelihood), (model, uniform(7, (batch, 4), -2, 2, F64))


def covariance(lib: Any, batch: int = 1 << 13) -> Workload:
    """Propagation of a 6x6 covariance through a motion model's Jacobian. Small products. float64."""
    np = lib.numpy

    def move(x):
        return np.concatenate([x[:3] + 0.1 * x[3:], x[3:] - 0.1 * x[:3] / np.sum(x[:3] ** 2) ** 1.5])

    def propagate(x, p):
        jacobian = lib.jacfwd(move)(x)
        return move(x), jacobian @ p @ jacobian.T

    return lib.vmap(propagate), (uniform(0, (batch, 6), 1, 2, F64), uniform(1, (batch, 6, 6), 0, 1, F64))


def pairs(lib: Any, batch: int = 1 << 11) -> Workload:
    """A Matern kernel between every pair of two sets of points. Nested vmap. float32."""
    np = lib.numpy

    def matern(a, b):
        r = np.sqrt(3.0 * np.sum((a - b) ** 2) + 1e-6)
        return (1.0 + r) * np.exp(-r)

    each = lib.vmap(lib.vmap(matern, in_axes=(None, 0)), in_axes=(0, None))
    return each, (uniform(0, (batch, 3), -1, 1, F32), uniform(1, (512, 3), -1, 1, F32))


def curvature(lib: Any, batch: int = 1 << 12) -> Workload:
    """Hessian of a chain of 20 pendulums' energy. A long Jacobian basis. float64."""
    np = lib.numpy
    energy = lambda x: np.sum(np.cos(x[1:] - x[:-1])) + np.log(1.0 + np.sum(x * x))
    return lib.vmap(lib.hessian(energy)), (uniform(0, (batch, 20), -1, 1, F64),)


def affine(lib: Any, batch: int = 1 << 19) -> Workload:
    """One shared affine map of many points. Bound by memory. float32."""
    move = lambda matrix, shift, x: matrix @ x + shift
    args = uniform(0, (3, 3), -1, 1, F32), uniform(1, (3,), -1, 1, F32), uniform(2, (batch, 3), -1, 1, F32)
    return lib.vmap(move, in_axes=(None, None, 0)), args


def diffusion(lib: Any, batch: int = 1 << 13) -> Workload:
    """Gradient through ten steps of a stencil on 64 points. Slices and concatenation. float32."""
    np = lib.numpy

    def energy(u):
        for _ in range(10):
            u = np.concatenate([u[:1], u[1:-1] + 0.2 * (u[2:] - 2 * u[1:-1] + u[:-2]), u[-1:]])
        return np.sum(u * u)

    return lib.vmap(lib.grad(energy)), (uniform(0, (batch, 64), -1, 1, F32),)


def regression(lib: Any, batch: int = 1 << 15) -> Workload:
    """Gradient of a logistic regression's mean loss on 64 features. Bound by reading them. float32."""
    np = lib.numpy
    loss = lambda w, x, y: np.log1p(np.exp(-y * np.dot(w, x)))
    mean_loss = lambda w, xs, ys: np.mean(lib.vmap(loss, in_axes=(None, 0, 0))(w, xs, ys))
    shapes = (64,), (batch, 64), (batch,)
    return lib.grad(mean_loss), tuple(uniform(i, shape, -1, 1, F32) for i, shape in enumerate(shapes))


def network(lib: Any, batch: int = 1 << 14) -> Workload:
    """Gradient of a small network's mean loss. Bound by products with shared weights. float32."""
    loss, args = mlp_parts(lib, batch, [8, 16, 16, 1])
    mean_loss = lambda *args: lib.numpy.mean(lib.vmap(loss, in_axes=(None, 0, 0))(*args))
    return lib.grad(mean_loss), args


WORKLOADS = {
    f.__name__: f
    for f in (
        quaternion,
        reprojection,
        cluster,
        rosenbrock,
        entropy,
        field,
        mixture,
        covariance,
        pairs,
        curvature,
        affine,
        diffusion,
        regression,
        network,
    )
}
