"""Step 1: four uses of vmap on a broadcasting product, each written again without vmap."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

from lanewise import vmap


class Case(NamedTuple):
    x_shape: tuple[int, ...]
    y_shape: tuple[int, ...]
    mapped: Callable[..., Any]  # takes the operator
    without_vmap: Callable[..., Any]

    def arguments(self) -> tuple[Any, Any]:
        random = numpy.random.default_rng(0)
        return random.normal(size=self.x_shape), random.normal(size=self.y_shape)


CASES = {
    "A": Case((2,), (2,), vmap, lambda x, y: x * y),
    "B": Case((3,), (2,), lambda op: vmap(op, (None, 0)), lambda x, y: x * y[:, None]),
    "C": Case((4, 3), (3, 2), lambda op: vmap(op, (None, 1)), lambda x, y: x * y.T[:, None, :]),
    "D": Case((2,), (3,), lambda op: vmap(vmap(op, (0, None)), (None, 0)), lambda x, y: x * y[:, None]),
}


def show(op: Callable[..., Any]) -> None:
    for name, case in CASES.items():
        found = case.mapped(op)(*case.arguments())
        print(name, found.shape, numpy.array_equal(found, case.without_vmap(*case.arguments())))


if __name__ == "__main__":
    show(lambda x, y: x * y)
