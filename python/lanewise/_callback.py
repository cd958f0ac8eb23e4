"""JAX's `pure_callback`, as an explicit operator that is made for one call."""

from collections.abc import Sequence
from typing import Any

from lanewise._core import Array
from lanewise._function import _name_of
from lanewise._struct import ShapeDtypeStruct
from lanewise._transforms import Function
from lanewise.numpy import broadcast_to
from lanewise.operators import _as_arrays, _check_callable, _Definition, batch_to_front
from lanewise.tree_util import tree_flatten, tree_leaves, tree_unflatten

_SEQUENTIAL = ("sequential", "sequential_unrolled")
_METHODS = (*_SEQUENTIAL, "expand_dims", "broadcast_all", "legacy_vectorized")


def _call(
    name: str, run: Function, types: list[ShapeDtypeStruct], method: str | None, arrays: Sequence[Any]
) -> Any:
    def shared(x: Array, size: int) -> Array:
        if method == "legacy_vectorized":
            return x
        return broadcast_to(x, (size if method == "broadcast_all" else 1, *x.shape))

    def rule(*arrays_and_axes: Any) -> Any:
        if method is None:
            raise NotImplementedError(
                f"{name}: vmap is only supported when vmap_method is one of {', '.join(map(repr, _METHODS))}"
            )
        pairs = list(zip(arrays_and_axes[::2], arrays_and_axes[1::2], strict=True))
        size = next(x.shape[axis] for x, axis in pairs if axis is not None)
        batched = [shared(x, size) if axis is None else batch_to_front(x, axis) for x, axis in pairs]
        stacked = [ShapeDtypeStruct((size, *sample.shape), sample.dtype) for sample in types]
        return _call(name, run, stacked, method, batched), 0

    definition = _Definition(name, lambda *_: _as_arrays(types), run, sequential=method in _SEQUENTIAL)
    if method not in _SEQUENTIAL:
        definition.set_rule(rule)
    return definition.function(*arrays)


def pure_callback(
    callback: Function,
    result_shape_dtypes: Any,
    *args: Any,
    sharding: object = None,
    vmap_method: str | None = None,
    **kwargs: Any,
) -> Any:
    """Calls a pure Python function on trees of read-only NumPy arrays, under any transform.

    `result_shape_dtypes` is a tree whose leaves have the `shape` and `dtype` of the results. Under `vmap`,
    "sequential" and "sequential_unrolled" call it for each sample. The other methods call it once, with the
    batch in front. An argument that is not batched gets an axis of size 1 with "expand_dims", is repeated
    with "broadcast_all", and is left alone with "legacy_vectorized". `sharding` is ignored.
    """
    _check_callable("pure_callback", "the callback", callback)
    if vmap_method is not None and vmap_method not in _METHODS:
        raise ValueError(f"pure_callback: vmap_method must be None or one of {_METHODS}, got {vmap_method!r}")
    arrays, arguments = tree_flatten((args, kwargs))
    results, result_tree = tree_flatten(result_shape_dtypes)
    for leaf in results:
        if not hasattr(leaf, "shape") or not hasattr(leaf, "dtype"):
            raise TypeError(f"pure_callback: result_shape_dtypes has {leaf!r}, which has no shape and dtype")

    def run(*leaves: Any) -> list[Any]:
        positional, keywords = tree_unflatten(arguments, leaves)
        return tree_leaves(callback(*positional, **keywords))

    types = [ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in results]
    name = f"pure_callback({_name_of(callback)})"
    return tree_unflatten(result_tree, _call(name, run, types, vmap_method, arrays))
