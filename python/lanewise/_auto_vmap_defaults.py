"""Ranks and shapes by argument name, for every auto_vmap function of a program."""

import collections
import contextlib
import operator
import threading
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, SupportsIndex

from lanewise import _core
from lanewise.tree_util import tree_map


class Defaults(NamedTuple):
    """Never changed, so a trace can tell by identity which ones it was made under."""

    ranks: dict[str, Any]
    shapes: dict[str, Any]


current = [Defaults({}, {})]
"""A list of one, so that a guard can look into it."""

_recent = collections.deque(current, maxlen=8)  # so that traces serve again after a `with` block
_lock = threading.RLock()


def plain_integer(value: Any) -> Any:
    """An integer of any type as an int, and anything else as it is."""
    if isinstance(value, SupportsIndex) and not isinstance(value, bool):
        with contextlib.suppress(TypeError):
            return operator.index(value)
    return value


def _by_name(what: str, mapping: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    if mapping is not None and not (
        isinstance(mapping, Mapping) and all(type(key) is str for key in mapping)
    ):
        raise ValueError(f"auto_vmap: {what} is {mapping!r}; expected a mapping from the names of arguments")
    return {**(mapping or {}), **keywords}


def checked_ranks(mapping: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of some ranks, which the library has accepted."""
    given = _by_name("sample_ranks", mapping, keywords)
    ranks = {name: tree_map(plain_integer, rank) for name, rank in given.items()}
    _core.Mapper("", tuple(ranks), tuple(ranks.values()))
    return ranks


def checked_shapes(mapping: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of some shapes. What they come to is checked at a call."""

    def checked(name: str, shape: Any) -> Any:
        def leaf(given: Any) -> Any:
            extent = plain_integer(given)
            if type(extent) is str or callable(extent) or (type(extent) is int and extent >= 0):
                return extent
            raise ValueError(
                f"auto_vmap: the shape of {name} is given as {shape!r}; expected None, an int from 0, the "
                "name of an attribute, a tuple of these, or a callable"
            )

        return tree_map(leaf, shape)

    return {
        name: checked(name, shape) for name, shape in _by_name("sample_shapes", mapping, keywords).items()
    }


def _replace(field: str, values: dict[str, Any]) -> None:
    with _lock:
        wanted = current[0]._replace(**{field: values})
        if wanted not in _recent:
            _recent.append(wanted)
        current[0] = _recent[_recent.index(wanted)]


def _get(field: str) -> dict[str, Any]:
    return {name: tree_map(lambda leaf: leaf, value) for name, value in getattr(current[0], field).items()}


def _update(field: str, values: dict[str, Any]) -> dict[str, Any]:
    with _lock:
        _replace(field, getattr(current[0], field) | values)
        return _get(field)


@contextlib.contextmanager
def _during(field: str, values: dict[str, Any]) -> Iterator[dict[str, Any]]:
    before = getattr(current[0], field)
    try:
        yield _update(field, values)
    finally:
        _replace(field, before)


def set_auto_vmap_defaults(mapping: Mapping[str, Any] | None = None, /, **ranks: Any) -> dict[str, Any]:
    """Adds default ranks, for arguments of these names that a function does not declare. Gives them all."""
    return _update("ranks", checked_ranks(mapping, ranks))


def get_auto_vmap_defaults() -> dict[str, Any]:
    """A copy of the default ranks."""
    return _get("ranks")


def reset_auto_vmap_defaults() -> None:
    """Removes all default ranks."""
    _replace("ranks", {})


def auto_vmap_defaults(
    mapping: Mapping[str, Any] | None = None, /, **ranks: Any
) -> contextlib.AbstractContextManager[dict[str, Any]]:
    """Adds default ranks until a `with` block ends, in every thread."""
    return _during("ranks", checked_ranks(mapping, ranks))


def set_auto_vmap_default_shapes(
    mapping: Mapping[str, Any] | None = None, /, **shapes: Any
) -> dict[str, Any]:
    """Adds default shapes, for the functions that validate shapes. Gives them all."""
    return _update("shapes", checked_shapes(mapping, shapes))


def get_auto_vmap_default_shapes() -> dict[str, Any]:
    """A copy of the default shapes."""
    return _get("shapes")


def reset_auto_vmap_default_shapes() -> None:
    """Removes all default shapes."""
    _replace("shapes", {})


def auto_vmap_default_shapes(
    mapping: Mapping[str, Any] | None = None, /, **shapes: Any
) -> contextlib.AbstractContextManager[dict[str, Any]]:
    """Adds default shapes until a `with` block ends, in every thread."""
    return _during("shapes", checked_shapes(mapping, shapes))
