"""The types of common arguments, and the refusal of those that JAX accepts and lanewise does not."""

from collections.abc import Sequence
from typing import Any, SupportsIndex, TypeAlias

from lanewise.typing import ArrayLike

Operand: TypeAlias = ArrayLike | Sequence[Any]
Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


def refuse(operation: str, **arguments: object) -> None:
    """Raises if any of the arguments is not None."""
    for name, value in arguments.items():
        if value is not None:
            raise NotImplementedError(f"{operation}: the argument '{name}' is not supported")


def require_row_major(operation: str, order: str) -> None:
    if order != "C":
        raise NotImplementedError(f"{operation}: only order='C' is supported, got {order!r}")
