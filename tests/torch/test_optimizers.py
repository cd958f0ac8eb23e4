"""The optimizers of examples/optimizers follow PyTorch's over many steps."""

import copy

import numpy
import optimizers
import pytest
import torch
import train

import lanewise

STEPS = 200
DTYPES = pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-5), (torch.float64, 1e-12)])


def two_models(dtype):
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.Linear(70, 90), torch.nn.PReLU()
    model = torch.nn.Sequential(*layers).to(dtype, memory_format=torch.channels_last)
    return list(model.parameters()), list(copy.deepcopy(model).parameters())


def follow(ours, theirs, optimizer, our_step, tolerance):
    for step in range(1, STEPS + 1):
        lr = optimizer.param_groups[0]["lr"] = 0.01 / step**0.5
        for parameter in theirs:
            parameter.grad = torch.randn_like(parameter)
        with torch.no_grad():
            our_step([parameter.grad for parameter in theirs], step, lr)
        optimizer.step()
    torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance)


@DTYPES
def test_sgd_with_momentum(dtype, tolerance):
    ours, theirs = two_models(dtype)
    with torch.no_grad():
        velocities = optimizers.zeros_like(ours)
    optimizer = torch.optim.SGD(theirs, momentum=0.8, weight_decay=0.1)
    step = lambda grads, _, lr: optimizers.sgd_step(ours, grads, velocities, lr, 0.8, 0.1)
    follow(ours, theirs, optimizer, step, tolerance)


@DTYPES
def test_adamw(dtype, tolerance):
    ours, theirs = two_models(dtype)
    state = [[torch.zeros_like(parameter) for parameter in ours] for _ in range(2)]
    options = {"betas": (0.85, 0.99), "eps": 1e-6, "weight_decay": 0.1}
    step = lambda grads, step, lr: optimizers.adamw_step(ours, grads, *state, step, lr, **options)
    follow(ours, theirs, torch.optim.AdamW(theirs, **options), step, tolerance)


@DTYPES
def test_clipping_by_global_norm(dtype, tolerance):
    params, _ = two_models(dtype)
    for step in range(STEPS):
        for parameter in params:
            parameter.grad = torch.randn_like(parameter) * 10 ** (step / 50 - 4)
        grads = [parameter.grad.clone() for parameter in params]
        total = optimizers.clip_by_global_norm(grads, 1.0)
        assert float(total) == pytest.approx(
            float(torch.nn.utils.clip_grad_norm_(params, 1.0)), rel=tolerance
        )
        torch.testing.assert_close(grads, [parameter.grad for parameter in params], rtol=tolerance, atol=0)


def train_in_pytorch(params, points, heights):
    params = [torch.tensor(x, requires_grad=True) for x in params]
    adamw, sgd = torch.optim.AdamW(params), torch.optim.SGD(params, momentum=0.9)
    plan = [(adamw, train.adamw_rate(step + 1)) for step in range(train.ADAMW_STEPS)]
    losses = []
    for optimizer, lr in plan + [(sgd, train.SGD_RATE)] * train.SGD_STEPS:
        x = torch.tensor(points)
        for layer in range(0, len(params), 2):
            x = torch.nn.functional.linear(x.tanh() if layer else x, params[layer], params[layer + 1])
        loss = torch.nn.functional.mse_loss(x[:, 0], torch.tensor(heights))
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(params, train.MAX_NORM)
        optimizer.param_groups[0]["lr"] = lr
        optimizer.step()
        losses.append(loss.item())
    return losses


def test_a_small_model_trains_as_in_pytorch():
    problem = train.problem("float64")
    losses = train.train(*lanewise.device_put(problem))
    numpy.testing.assert_allclose(losses, train_in_pytorch(*problem), rtol=1e-6)
    assert losses[-1] < losses[0] / 100
