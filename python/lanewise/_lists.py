"""What the two spellings of the list operations share: their types, and how they are made."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy

from lanewise._core import Array
from lanewise._operations import foreach


class Tensor(Protocol):
    """An Array, a NumPy array or a CPU PyTorch tensor."""

    @property
    def ndim(self) -> int: ...


Number: TypeAlias = bool | int | float | numpy.bool_ | numpy.integer[Any] | numpy.floating[Any]
Inputs: TypeAlias = Sequence[Tensor]
# One number or 0-D array for all positions, or a list with a number or an array for each.
Operand: TypeAlias = Number | Tensor | Sequence[Number | Tensor]
Results: TypeAlias = tuple[Array, ...]
Targets = TypeVar("Targets", bound=Inputs)
F = TypeVar("F")


class Unary(Protocol):
    def __call__(self, inputs: Inputs, /) -> Results: ...


class UnaryInPlace(Protocol):
    def __call__(self, inputs: Targets, /) -> Targets: ...


class Binary(Protocol):
    def __call__(self, inputs: Inputs, other: Operand, /) -> Results: ...


class BinaryInPlace(Protocol):
    def __call__(self, inputs: Targets, other: Operand, /) -> Targets: ...


class Writer(Protocol):
    def __call__(self, name: str, inputs: Targets, /, *operands: object) -> Targets: ...


# The extension's one function, as what it is for each kind of operation.
giving: Callable[..., Results] = foreach
writing: Writer = foreach


def named(function: F, module: str, name: str, doc: str) -> F:
    for attribute, text in ("module", module), ("name", name), ("qualname", name), ("doc", doc):
        setattr(function, f"__{attribute}__", text)
    return function


def _published(function: F, name: str, meaning: str) -> F:
    doc = (
        f"Replaces each x of inputs by {meaning}."
        if name.endswith("_")
        else f"For each x of inputs, {meaning}."
    )
    return named(function, "lanewise.foreach", name, doc)


def _unary(name: str, meaning: str) -> Any:
    full_name = f"foreach.{name}"

    def operation(inputs: Inputs, /) -> Any:
        return foreach(full_name, inputs)

    return _published(operation, name, meaning)


def _binary(name: str, meaning: str) -> Any:
    full_name = f"foreach.{name}"

    def operation(inputs: Inputs, other: Operand, /) -> Any:
        return foreach(full_name, inputs, other)

    return _published(operation, name, meaning)


def unary(name: str, meaning: str = "") -> tuple[Unary, UnaryInPlace]:
    return _unary(name, meaning or f"{name}(x)"), _unary(f"{name}_", meaning or f"{name}(x)")


def binary(name: str, meaning: str) -> tuple[Binary, BinaryInPlace]:
    return _binary(name, meaning), _binary(f"{name}_", meaning)
