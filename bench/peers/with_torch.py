"""The workloads in PyTorch, with torch.func under torch.compile.

Unrolling 100 steps would take torch.compile many minutes, so a loop is Python's, over a compiled step on the
whole batch, and autograd goes through it.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch.func import grad, grad_and_value, jacrev, vmap
from torch.nn import functional

from peers import Prepared, formulas

compiled = partial(torch.compile, fullgraph=True, dynamic=False)


def value_first(function: Callable[..., Any], *argnums: int) -> Callable[..., Any]:
    def both(*args: Any) -> list[Any]:
        gradients, value = grad_and_value(function, argnums)(*args)
        return [value, *gradients]

    return both


def times(*factors: Any) -> Any:
    """A product of small matrices, as arithmetic that fuses. With @, each would be a call of its own."""
    return reduce(lambda a, b: (a[:, :, None] * b).sum(1), factors)


def greeks() -> Callable[..., Any]:
    return compiled(vmap(value_first(partial(formulas.price, torch), 0, 1, 2, 3, 4)))


def arm() -> Callable[..., Any]:
    def tip(angles):
        zero = torch.zeros_like(angles[0])
        matrix = lambda rows: torch.stack([zero + x for row in rows for x in row]).reshape(4, 4)
        return times(*map(matrix, formulas.link_matrices(torch, angles)))[:3, 3]

    return compiled(lambda angles: [vmap(jacrev(tip))(angles)])


def stiffness() -> Callable[..., Any]:
    def energy(f):
        return formulas.strain_energy(torch, (f * f).sum(), (f[0] * torch.linalg.cross(f[1], f[2])).sum())

    # torch.func.hessian goes through forward mode, which fails to compile here.
    return compiled(lambda strains: [vmap(jacrev(grad(energy)))(strains)])


def cartpole() -> Callable[..., Any]:
    step = compiled(lambda state, force: formulas.cartpole_step(torch, state, force))

    def run(forces, start):
        forces, total = forces.T.contiguous().requires_grad_(), 0
        state = [x.clone().requires_grad_() for x in start.T.contiguous()]
        for force in forces:
            state, cost = step(state, force)
            total = total + cost
        return [total, torch.autograd.grad(total.sum(), forces)[0].T]

    return run


def kepler() -> Callable[..., Any]:
    @compiled
    def newton(x, mean, e):
        move = formulas.newton_move(torch, x, mean, e)
        return x - move, move.abs().max()

    def velocity(mean, e, root):
        return formulas.radial_velocity(torch, root - formulas.newton_move(torch, root, mean, e), e)

    finish = compiled(vmap(value_first(velocity, 0, 1)))

    def run(mean, e):
        x, move = formulas.kepler_start(torch, mean, e), 1.0
        while move > 1e-12:
            x, move = newton(x, mean, e)
        return finish(mean, e, x)

    return run


def kalman() -> Callable[..., Any]:
    move = torch.from_numpy(formulas.KALMAN_MOVE)

    def one_step(mean, cov, process, sensor, reading):
        mean, cov = times(move, mean), times(move, cov, move.T) + torch.diag(process)
        miss, spread = reading[:, None] - mean[:2], cov[:2, :2] + torch.diag(sensor)
        a, b, c, d = spread.flatten()
        determinant = a * d - b * c
        inverse = torch.stack([d, -b, -c, a]).reshape(2, 2) / determinant
        gain = times(inverse, cov[:2]).T
        surprise = times(miss.T, inverse, miss)[0, 0] + determinant.log()
        return mean + times(gain, miss), cov - times(gain, spread, gain.T), surprise

    step = compiled(vmap(one_step))

    def run(process, sensor, readings):
        logs, total = [x.detach().requires_grad_() for x in (process, sensor)], 0
        noise = [x.exp() for x in logs]
        mean = torch.zeros_like(process[..., None]).requires_grad_()
        cov = torch.diag_embed(torch.ones_like(process)).requires_grad_()
        for reading in readings.unbind(1):
            mean, cov, surprise = step(mean, cov, *noise, reading)
            total = total + 0.5 * surprise
        return [total, *torch.autograd.grad(total.sum(), logs)]

    return run


def rows() -> Callable[..., Any]:
    def loss(x, scale):
        return torch.logsumexp(
            functional.gelu(functional.layer_norm(x, x.shape, scale), approximate="tanh"), 0
        )

    return compiled(vmap(value_first(loss, 0), in_dims=(0, None)))


def network_loss(parameters: list[Any], x: Any, target: Any) -> Any:
    *hidden, last = zip(parameters[::2], parameters[1::2], strict=True)
    for b, w in hidden:
        x = torch.tanh(x @ w + b)
    return ((x @ last[1] + last[0] - target) ** 2).sum()


def clipped() -> Callable[..., Any]:
    def clip(parameters, x, target):
        gradients = grad(network_loss)(parameters, x, target)
        norm = torch.sqrt(sum((g * g).sum() for g in gradients))
        return [g / norm.clamp(min=1.0) for g in gradients]

    each = vmap(clip, in_dims=(None, 0, 0))
    return compiled(lambda *leaves: [g.sum(0) for g in each(list(leaves[:-2]), *leaves[-2:])])


def train() -> Callable[..., Any]:
    mean_loss = lambda *leaves: network_loss(list(leaves[:-2]), *leaves[-2:]) / len(leaves[-1])
    return compiled(value_first(mean_loss, *range(6)))


WORKLOADS = {f.__name__: f for f in (greeks, arm, stiffness, cartpole, kepler, kalman, rows, clipped, train)}


def prepare(name: str, threads: int) -> Prepared:
    torch.set_num_threads(threads)
    return Prepared(
        hold=lambda leaves: [torch.tensor(leaf) for leaf in leaves],
        run=WORKLOADS[name](),
        read=lambda results: [x.detach().numpy().copy() for x in results],
    )
