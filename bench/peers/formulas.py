"""The parts of the workloads that are arithmetic on scalars. `lib` is any library with sin, exp and so on."""

from typing import Any

import numpy
from workloads import ARM_LINKS

KALMAN_MOVE = numpy.eye(4) + 0.1 * numpy.eye(4, k=2)


def price(lib: Any, spot: Any, strike: Any, years: Any, rate: Any, vol: Any) -> Any:
    spread = vol * lib.sqrt(years)
    d1 = (lib.log(spot / strike) + (rate + 0.5 * vol * vol) * years) / spread
    cdf = lambda d: 0.5 * (1.0 + lib.erf(d * 0.7071067811865476))
    return spot * cdf(d1) - strike * lib.exp(-rate * years) * cdf(d1 - spread)


def link_matrices(lib: Any, angles: Any) -> list[list[list[Any]]]:
    """Each joint's 4x4 transform, as rows of scalars and plain numbers."""
    matrices = []
    for joint, (a, d, twist) in enumerate(ARM_LINKS):
        c, s, ca, sa = lib.cos(angles[joint]), lib.sin(angles[joint]), float(twist == 0), float(twist)
        rows = [c, -s, 0.0, a], [s * ca, c * ca, -sa, -sa * d], [s * sa, c * sa, ca, ca * d]
        matrices.append([*rows, [0.0, 0.0, 0.0, 1.0]])
    return matrices


def strain_energy(lib: Any, stretch: Any, volume: Any) -> Any:
    return 0.4 * (stretch * volume ** (-2.0 / 3.0) - 3.0) + 1.5 * lib.log(volume) ** 2


def cartpole_step(lib: Any, state: list[Any], force: Any, dt: float = 0.01) -> tuple[list[Any], Any]:
    """The next state, and the step's cost."""

    def slope(_, angle, speed, spin):
        s, c = lib.sin(angle), lib.cos(angle)
        push = (force + 0.05 * spin * spin * s) / 1.1
        turn = (9.81 * s - c * push) / (0.5 * (4.0 / 3.0 - 0.1 * c * c / 1.1))
        return speed, spin, push - 0.05 * turn * c / 1.1, turn

    moved = lambda time, rates: [x + time * rate for x, rate in zip(state, rates, strict=True)]
    k1 = slope(*state)
    k2 = slope(*moved(0.5 * dt, k1))
    k3 = slope(*moved(0.5 * dt, k2))
    k4 = slope(*moved(dt, k3))
    after = moved(dt / 6.0, [a + 2.0 * b + 2.0 * c + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)])
    return after, sum(x * x for x in after) + 0.01 * force * force


def kepler_start(lib: Any, mean: Any, e: Any) -> Any:
    return mean + 0.85 * e * lib.sign(lib.sin(mean))


def newton_move(lib: Any, x: Any, mean: Any, e: Any) -> Any:
    """At the root it is 0, and x less this has the root's derivatives in `mean` and `e`."""
    return (x - e * lib.sin(x) - mean) / (1.0 - e * lib.cos(x))


def radial_velocity(lib: Any, x: Any, e: Any) -> Any:
    return (lib.cos(x) - e) / (1.0 - e * lib.cos(x)) + e


def gelu(lib: Any, x: Any) -> Any:
    return 0.5 * x * (1.0 + lib.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))
