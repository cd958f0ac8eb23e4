"""Optimizer steps written with lanewise.foreach. Under jit, each is one pass over memory, in place.

They take lists of Arrays, NumPy arrays or PyTorch tensors. Numbers are run-time arguments, so a schedule for
the learning rate compiles nothing new.
"""

import lanewise.numpy as np
from lanewise import foreach, jit


def zeros_like(params):
    """An optimizer's state, before its first step."""
    return foreach.zero_(foreach.clone(params))


@jit
def sgd_step(params, grads, velocities, lr, momentum=0.9, weight_decay=0.0):
    """torch.optim.SGD with momentum."""
    foreach.mul_(velocities, momentum)
    foreach.add_(velocities, foreach.add(grads, params, alpha=weight_decay))
    foreach.sub_(params, velocities, alpha=lr)


@jit
def adamw_step(params, grads, means, squares, step, lr, betas=(0.9, 0.999), eps=1e-8, weight_decay=0.01):
    """torch.optim.AdamW. `step` counts from 1."""
    foreach.mul_(params, 1 - lr * weight_decay)
    foreach.lerp_(means, grads, 1 - betas[0])
    foreach.mul_(squares, betas[1])
    foreach.addcmul_(squares, grads, grads, value=1 - betas[1])
    spreads = foreach.sqrt(squares)
    foreach.mul_(spreads, 1 / np.sqrt(1 - betas[1] ** step))
    foreach.add_(spreads, eps)
    foreach.addcdiv_(params, means, spreads, value=-lr / (1 - betas[0] ** step))


@jit
def clip_by_global_norm(grads, max_norm):
    """torch.nn.utils.clip_grad_norm_. It returns the norm that the gradients had."""
    (total,) = foreach.norm([np.stack(foreach.norm(grads))])
    foreach.mul_(grads, np.minimum(max_norm / (total + 1e-6), 1))
    return total
