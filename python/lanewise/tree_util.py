"""Trees: nested containers, with anything else as their leaves.

Tuples, lists, dicts, named tuples, OrderedDicts, defaultdicts, None and registered classes are nodes. Leaves
come in order, with a dict's sorted by key. Unlike in JAX, a rebuilt dict keeps the order that it had, and its
keys may be of mixed types.
"""

import functools
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, overload

from lanewise import _core
from lanewise._core import PyTreeDef

__all__ = [
    "PyTreeDef",
    "register_dataclass",
    "register_pytree_node",
    "register_pytree_node_class",
    "tree_all",
    "tree_flatten",
    "tree_leaves",
    "tree_map",
    "tree_reduce",
    "tree_structure",
    "tree_unflatten",
]

T = TypeVar("T")
Class = TypeVar("Class", bound=type)
IsLeaf = Callable[[Any], bool] | None

_NOT_GIVEN: Any = object()


def tree_flatten(tree: Any, is_leaf: IsLeaf = None) -> tuple[list[Any], PyTreeDef]:
    """The leaves of a tree, and its structure. A subtree for which `is_leaf` is true counts as a leaf."""
    return _core.flatten(tree, is_leaf)


def tree_unflatten(treedef: PyTreeDef, leaves: Iterable[Any]) -> Any:
    """The tree of that structure with those leaves."""
    return treedef.unflatten(leaves)


def tree_leaves(tree: Any, is_leaf: IsLeaf = None) -> list[Any]:
    """The leaves of a tree."""
    return _core.flatten(tree, is_leaf)[0]


def tree_structure(tree: Any, is_leaf: IsLeaf = None) -> PyTreeDef:
    """The structure of a tree."""
    return _core.flatten(tree, is_leaf)[1]


def tree_map(f: Callable[..., Any], tree: Any, *rest: Any, is_leaf: IsLeaf = None) -> Any:
    """Calls `f` on each leaf of `tree`, with what stands at the same place in the other trees."""
    leaves, treedef = _core.flatten(tree, is_leaf)
    others = [treedef.flatten_up_to(other) for other in rest]
    return treedef.unflatten([f(*items) for items in zip(leaves, *others, strict=True)])


def tree_reduce(
    function: Callable[[T, Any], T], tree: Any, initializer: T = _NOT_GIVEN, is_leaf: IsLeaf = None
) -> T:
    """`functools.reduce` over the leaves."""
    start = () if initializer is _NOT_GIVEN else (initializer,)
    result: T = functools.reduce(function, tree_leaves(tree, is_leaf), *start)
    return result


def tree_all(tree: Any, *, is_leaf: IsLeaf = None) -> bool:
    """Whether every leaf is true."""
    return all(tree_leaves(tree, is_leaf))


def _register(
    nodetype: type,
    flatten: Callable[[Any], tuple[Iterable[Any], Any]],
    unflatten: Callable[[Any, Any], Any],
    names: tuple[str, ...] | None = None,
) -> None:
    if not isinstance(nodetype, type):
        raise TypeError(f"register_pytree_node: expected a class, got {nodetype!r}")
    if nodetype in _core.node_registry or nodetype in (tuple, list, dict, type(None)):
        raise ValueError(f"register_pytree_node: {nodetype!r} is a node already")
    _core.node_registry[nodetype] = (flatten, unflatten, names)


def register_pytree_node(
    nodetype: type[T],
    flatten_func: Callable[[T], tuple[Iterable[Any], Any]],
    unflatten_func: Callable[[Any, Any], T],
) -> None:
    """Makes a class a node.

    `flatten_func(node)` gives `(children, aux_data)`, and `unflatten_func(aux_data, children)` undoes that.
    The auxiliary data is part of the structure, so `jit` traces again when it differs.
    """
    _register(nodetype, flatten_func, unflatten_func)


def register_pytree_node_class(cls: Class) -> Class:
    """Makes a node of a class that has the method `tree_flatten` and the class method `tree_unflatten`."""
    _register(cls, lambda node: node.tree_flatten(), cls.tree_unflatten)  # type: ignore[attr-defined]
    return cls


def _split_fields(
    nodetype: type, data: Sequence[str] | None, meta: Sequence[str] | None, dropped: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    import dataclasses  # late, since it is slow to import and whoever has a dataclass has paid for that

    if (data is None) != (meta is None):
        raise TypeError("register_dataclass: give both data_fields and meta_fields, or neither")
    if not dataclasses.is_dataclass(nodetype):
        if data is None or meta is None:
            raise TypeError(f"register_dataclass: {nodetype!r} is no dataclass, so its fields must be given")
        return tuple(data), tuple(meta)
    fields = [field for field in dataclasses.fields(nodetype) if field.init and field.name not in dropped]
    if data is None or meta is None:
        meta = [field.name for field in fields if field.metadata.get("static")]
        data = [field.name for field in fields if field.name not in meta]
    given, expected = sorted([*data, *meta]), sorted(field.name for field in fields)
    if given != expected:
        raise ValueError(f"register_dataclass: the fields given are {given}, but {nodetype!r} has {expected}")
    return tuple(data), tuple(meta)


@overload
def register_dataclass(
    nodetype: Class,
    data_fields: Sequence[str] | None = None,
    meta_fields: Sequence[str] | None = None,
    drop_fields: Sequence[str] = (),
) -> Class: ...
@overload
def register_dataclass(
    *,
    data_fields: Sequence[str] | None = None,
    meta_fields: Sequence[str] | None = None,
    drop_fields: Sequence[str] = (),
) -> Callable[[Class], Class]: ...
def register_dataclass(
    nodetype: type | None = None,
    data_fields: Sequence[str] | None = None,
    meta_fields: Sequence[str] | None = None,
    drop_fields: Sequence[str] = (),
) -> Any:
    """Makes a dataclass a node, whose children are its data fields and whose meta fields are static.

    By default the meta fields are those declared with `field(metadata={"static": True})`.
    """
    if nodetype is None:
        return lambda cls: register_dataclass(cls, data_fields, meta_fields, drop_fields)
    data, meta = _split_fields(nodetype, data_fields, meta_fields, drop_fields)

    def flatten(node: Any) -> tuple[list[Any], tuple[Any, ...]]:
        return [getattr(node, name) for name in data], tuple(getattr(node, name) for name in meta)

    def unflatten(static: tuple[Any, ...], children: tuple[Any, ...]) -> Any:
        return nodetype(**dict(zip(meta + data, static + children, strict=True)))

    _register(nodetype, flatten, unflatten, data)
    return nodetype


_register(
    OrderedDict,
    lambda node: (node.values(), tuple(node)),
    lambda keys, children: OrderedDict(zip(keys, children, strict=True)),
)
# Its one child is a plain dict, whose order and matching it thereby shares.
_register(
    defaultdict,
    lambda node: ((dict(node),), node.default_factory),
    lambda factory, children: defaultdict(factory, children[0]),
)
