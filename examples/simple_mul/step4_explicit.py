"""Step 4: an explicit operator. NumPy does the work, so it needs rules for batching and for derivatives."""

import dataclasses
from typing import Any

import numpy
import step3_composite
from step1_cases import show

import lanewise
from lanewise import operators
from lanewise.testing import check

simple_mul = operators.explicit(numpy.multiply, lambda x, y: x * y, name="simple_mul")
lanewise.defjvp(simple_mul, lambda dx, _, x, y: dx * y, lambda dy, _, x, y: x * dy)


@simple_mul.def_batch_rule
def simple_mul_batch_rule(x: Any, x_axis: int | None, y: Any, y_axis: int | None) -> tuple[Any, int]:
    rank = max(x.ndim - (x_axis is not None), y.ndim - (y_axis is not None))
    return simple_mul(operators.pad_to_rank(x, x_axis, rank), operators.pad_to_rank(y, y_axis, rank)), 0


OP_INFO = dataclasses.replace(step3_composite.OP_INFO, name="simple_mul_explicit", function=simple_mul)

if __name__ == "__main__":
    show(simple_mul)
    check(OP_INFO)
