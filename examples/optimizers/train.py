"""Fits a small network to a surface: first with AdamW, and then with SGD. Each step is one call of jit."""

import numpy
from optimizers import adamw_step, clip_by_global_norm, sgd_step, zeros_like

import lanewise
import lanewise.numpy as np
from lanewise import jit, value_and_grad, vmap

ADAMW_STEPS, SGD_STEPS, MAX_NORM, SGD_RATE = 300, 100, 0.5, 0.01


def problem(dtype="float32"):
    """The first weights and biases, the points, and their heights."""
    random = numpy.random.default_rng(0)
    params = []
    for rows, columns in (16, 2), (16, 16), (1, 16):
        params += [random.normal(0, columns**-0.5, (rows, columns)).astype(dtype), numpy.zeros(rows, dtype)]
    points = random.uniform(-1, 1, (256, 2)).astype(dtype)
    return params, points, numpy.sin(3 * points[:, 0]) * points[:, 1]


def adamw_rate(step):
    return 0.02 * (1 - step / (ADAMW_STEPS + 1))


def predict(params, x):
    for weights, bias in zip(params[:-2:2], params[1:-2:2], strict=True):
        x = np.tanh(weights @ x + bias)
    return (params[-2] @ x + params[-1])[0]


def loss(params, points, heights):
    return np.mean((vmap(predict, (None, 0))(params, points) - heights) ** 2)


@jit
def train_step(params, state, points, heights, step, lr):
    """`state` is AdamW's two lists, or SGD's one."""
    value, grads = value_and_grad(loss)(params, points, heights)
    clip_by_global_norm(grads, MAX_NORM)
    if len(state) == 2:
        adamw_step(params, grads, *state, step, lr)
    else:
        sgd_step(params, grads, *state, lr)
    return value


def train(params, points, heights):
    """Writes to `params`, and gives the loss before each step."""
    losses, state = [], (zeros_like(params), zeros_like(params))
    for step in range(1, ADAMW_STEPS + 1):
        losses.append(float(train_step(params, state, points, heights, step, adamw_rate(step))))
    state = (zeros_like(params),)
    for step in range(1, SGD_STEPS + 1):
        losses.append(float(train_step(params, state, points, heights, step, SGD_RATE)))
    return losses


if __name__ == "__main__":
    losses = train(*lanewise.device_put(problem()))
    for step in (*range(0, len(losses), 100), len(losses) - 1):
        print(f"step {step:3}: loss {losses[step]:.5f}")
