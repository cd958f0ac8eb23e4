"""Step 2: what the cases have in common, as one function on NumPy arrays."""

from typing import Any

import numpy
from step1_cases import CASES


def mul_batched(in_axes: tuple[int | None, int | None], x: Any, y: Any) -> tuple[Any, int | None]:
    """The products of a batch, and the axis at which they have it."""
    x_axis, y_axis = in_axes
    if x_axis is None and y_axis is None:
        return x * y, None
    rank = max(x.ndim - (x_axis is not None), y.ndim - (y_axis is not None))

    # Broadcasting pairs axes from the back, so the batch must stand before all of a sample's.
    def aligned(array: Any, axis: int | None) -> Any:
        if axis is None:
            return array
        array = numpy.moveaxis(array, axis, 0)
        return array.reshape(array.shape[:1] + (1,) * (rank + 1 - array.ndim) + array.shape[1:])

    return aligned(x, x_axis) * aligned(y, y_axis), 0


if __name__ == "__main__":
    for name, in_axes in ("A", (0, 0)), ("B", (None, 0)), ("C", (None, 1)):
        found, _ = mul_batched(in_axes, *CASES[name].arguments())
        print(name, found.shape, numpy.array_equal(found, CASES[name].without_vmap(*CASES[name].arguments())))
