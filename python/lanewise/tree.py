"""Short names for the functions of `lanewise.tree_util`."""

from lanewise import tree_util as _tree_util

__all__ = ["all", "flatten", "leaves", "map", "reduce", "structure", "unflatten"]

all = _tree_util.tree_all
flatten = _tree_util.tree_flatten
leaves = _tree_util.tree_leaves
map = _tree_util.tree_map
reduce = _tree_util.tree_reduce
structure = _tree_util.tree_structure
unflatten = _tree_util.tree_unflatten
