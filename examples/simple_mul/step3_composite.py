"""Step 3: a composite operator, which needs no rule, and the entry that yields its tests."""

from typing import Any

import numpy
from step1_cases import show

from lanewise import operators
from lanewise.testing import Draw, Failing, OpInfo, check


@operators.composite
def simple_mul(x: Any, y: Any) -> Any:
    return x * y


def samples(draw: Draw) -> list[tuple[Any, Any]]:
    return [(draw(), draw()), (draw(3), draw()), (draw(4, 3), draw(3)), (draw(2, 1), draw(3, 1, 3))]


OP_INFO = OpInfo(
    "simple_mul_composite",
    simple_mul,
    reference=numpy.multiply,
    samples=samples,
    errors=lambda draw: [Failing(TypeError, "broadcasting", draw(2), draw(3))],
)

if __name__ == "__main__":
    show(simple_mul)
    check(OP_INFO)
