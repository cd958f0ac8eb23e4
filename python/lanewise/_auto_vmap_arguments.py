"""The arguments of an auto_vmap call as the library takes them: arrays, and shapes made of plain ints."""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from lanewise import _core
from lanewise._auto_vmap_defaults import plain_integer
from lanewise._watch import Check, Watcher, check
from lanewise.numpy._conversion import as_operand, is_usable_array
from lanewise.tree_util import tree_map, tree_structure

_MISSING: Any = object()
_OPERAND_TYPES = (_core.Array, numpy.ndarray, numpy.float64, int)


def as_declared(name: str, ranks: Any, value: Any) -> Any:
    """A declared argument with an operand at each rank. If the trees differ, the library says how."""
    if type(ranks) is int:
        return as_operand("auto_vmap", name, value)
    structure = tree_structure(ranks, lambda node: node is None)
    try:
        parts = structure.flatten_up_to(value)
    except ValueError:
        return value

    def convert(leaf: Any) -> Any:
        return as_operand("auto_vmap", f"a leaf of {name}", leaf)

    pairs = zip(structure.flatten_up_to(ranks), parts, strict=True)
    return structure.unflatten(
        [tree_map(convert, part) if rank is None else convert(part) for rank, part in pairs]
    )


def replace_arrays(value: Any, replace: Callable[[Any], Any]) -> Any:
    """Replaces the arrays in tuples, lists and dicts, in order. What holds none stays the same object."""
    kind = type(value)
    if kind in (numpy.ndarray, _core.Array):
        return replace(value) if is_usable_array(value) else value
    is_named = issubclass(kind, tuple) and hasattr(kind, "_make") and not kind.__dictoffset__
    if kind not in (tuple, list, dict) and not is_named:
        return value
    items = list(value.values() if kind is dict else value)
    replaced = [replace_arrays(item, replace) for item in items]
    if all(new is old for new, old in zip(replaced, items, strict=True)):
        return value
    if kind is dict:
        return dict(zip(value, replaced, strict=True))
    return tuple.__new__(kind, replaced) if is_named else kind(replaced)


class ShapeReader:
    """Finds what the entries of `sample_shapes` come to in one call, and remembers where it looked."""

    def __init__(self, names: tuple[str, ...], arguments: tuple[Any, ...], operands: Sequence[int]) -> None:
        """The arguments at `operands` are arrays or numbers in every call that the checks will see."""
        self._names, self._arguments, self._operands = names, arguments, operands
        self._attributes: dict[tuple[int, str], Any] = {}
        self._calls: list[tuple[Callable[..., Any], Any]] = []

    def shapes(self, name: str, ranks: Any, entry: Any) -> Any:
        """A tuple of extents, or None, for each rank."""
        entry = self._called(name, entry)
        if entry is None or type(ranks) is int:
            return entry if entry is None else tuple(self._extents(name, entry))
        structure = tree_structure(ranks)
        try:
            entries = structure.flatten_up_to(entry)
        except ValueError:
            raise ValueError(
                f"auto_vmap: {name} has the shapes {entry!r}; expected a tree like its ranks, {ranks!r}"
            ) from None
        return structure.unflatten([self.shapes(name, 0, each) for each in entries])

    def checks(self, watcher: Watcher) -> list[Check]:
        """Checks on the tuple of arguments, which hold while the shapes would be the same."""
        checks = []
        for (index, name), value in self._attributes.items():
            found = (
                check("lacks", name) if value is _MISSING else check("attribute", name, watcher.watch(value))
            )
            checks.append(check("item", index, found))
        calls = [check("call", function, watcher.watch(value)) for function, value in self._calls]
        return checks + [check("named", self._names, each) for each in calls]

    def _called(self, name: str, entry: Any) -> Any:
        if not callable(entry):
            return entry
        try:
            value = entry(dict(zip(self._names, self._arguments, strict=True)))
        except (AttributeError, LookupError) as error:
            raise ValueError(
                f"auto_vmap: the callable for the shape of {name} raised {error!r}; it is given a "
                f"mapping with the keys {self._names}"
            ) from error
        self._calls.append((entry, value))
        return value

    def _extents(self, name: str, entry: Any) -> list[int | None]:
        extents: list[int | None] = []
        for item in entry if isinstance(entry, tuple | list) else [entry]:
            value = self._attribute(name, item) if isinstance(item, str) else self._called(name, item)
            for extent in map(plain_integer, value if isinstance(value, tuple | list) else [value]):
                if item is not None and (type(extent) is not int or extent < 0):
                    source = f"the attribute {item!r}, which is " if isinstance(item, str) else ""
                    raise ValueError(
                        f"auto_vmap: the shape of {name} has {source}{reprlib.repr(value)}; expected an "
                        "int from 0, or a tuple of them"
                    )
                extents.append(extent)
        return extents

    def _attribute(self, name: str, attribute: str) -> Any:
        order = sorted(range(len(self._names)), key=lambda i: {"self": 0, "cls": 1}.get(self._names[i], 2))
        for index in order:
            if index in self._operands and not any(hasattr(kind, attribute) for kind in _OPERAND_TYPES):
                continue
            value = self._attributes[index, attribute] = getattr(self._arguments[index], attribute, _MISSING)
            if value is not _MISSING:
                return value
        searched = ", ".join(f"{self._names[i]} ({type(self._arguments[i]).__name__})" for i in order)
        raise ValueError(
            f"auto_vmap: the shape of {name} names the attribute {attribute!r}, which no argument has; "
            f"expected it on one of {searched}"
        )
