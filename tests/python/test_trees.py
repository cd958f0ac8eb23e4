"""Trees of Python's containers."""

import dataclasses
import enum
import sys
from collections import OrderedDict, defaultdict, namedtuple

import jax
import numpy
import pytest

import lanewise as lw
from lanewise import tree, tree_util

Point = namedtuple("Point", "x y")
Colour = enum.Enum("Colour", "RED BLUE")


@jax.tree_util.register_dataclass
@tree_util.register_dataclass
@dataclasses.dataclass
class Layer:
    weight: object
    bias: object
    power: int = dataclasses.field(default=1, metadata={"static": True})


@jax.tree_util.register_pytree_node_class
@tree_util.register_pytree_node_class
@dataclasses.dataclass
class Labelled:
    items: list
    labels: list  # auxiliary data that cannot be hashed

    def tree_flatten(self):
        return iter(self.items), self.labels

    @classmethod
    def tree_unflatten(cls, labels, items):
        return cls(list(items), labels)


TREES = [
    1,
    None,
    (),
    [1, (2, None, [3]), {}],
    list(range(20)),
    {"b": 1, "a": {"z": 2, "y": 3}, "é": 4, "B": 5},
    {10: 1, 9: 2, -1: 3, 9.5: 4},
    {(2, "a"): 1, (1, "b"): 2},
    Point(1, Point(2, 3)),
    OrderedDict(b=1, a=2),
    defaultdict(list, b=1, a=2),
    Layer(1, [2, 3], power=4),
    Labelled([1, 2], ["p", "q"]),
    ["text", b"bytes", {1}, range(3), 10**30],
]


@pytest.mark.parametrize("example", TREES, ids=repr)
def test_leaves_come_in_jaxs_order_and_the_tree_comes_back(example):
    leaves, structure = tree.flatten(example)
    assert leaves == jax.tree.leaves(example) == tree.leaves(example)
    assert structure.num_leaves == len(leaves)
    assert repr(tree.unflatten(structure, iter(leaves))) == repr(example)


def test_structures_are_equal_when_jaxs_are():
    examples = [*TREES, 2, [], (1, (2, 3)), Point(4, Point(5, 6)), OrderedDict(a=1, b=2), Layer(1, [2, 3], 5)]
    examples += [defaultdict(list, a=1, b=2), defaultdict(int, a=1, b=2), Labelled([3, 4], ["p", "q"])]
    for a in examples:
        for b in examples:
            alike = jax.tree.structure(a) == jax.tree.structure(b)
            assert (
                (tree.structure(a) == tree.structure(b)) == alike != (tree.structure(a) != tree.structure(b))
            )
            assert not alike or hash(tree.structure(a)) == hash(tree.structure(b))


def test_a_structure_prints_as_in_jax():
    example = [1, (2, None), {"a": (3,)}]
    assert repr(tree.structure(example)) == repr(jax.tree.structure(example))


def test_leaves_are_the_very_same_objects():
    leaves = [object(), numpy.ones(2), 1e300, 2**40, "text", lw.numpy.ones(2), len]
    assert all(a is b for a, b in zip(tree.map(lambda x: x, leaves), leaves, strict=True))


def test_the_other_trees_give_their_very_own_subtrees():
    first = {"a": 1, "b": Point(2, defaultdict(int, k=3))}
    logs = {"b": Point([], defaultdict(int, k=[])), "a": []}
    tree.map(lambda x, log: log.append(x), first, logs)
    assert logs == {"a": [1], "b": Point([2], {"k": [3]})}


def test_is_leaf_stops_the_descent():
    pair = [1, 2]
    assert tree.leaves((pair, None), is_leaf=lambda x: isinstance(x, list))[0] is pair
    assert tree.map(lambda a, b: (a, b), [None, 1], [2, None], is_leaf=lambda x: x is None) == [
        (None, 2),
        (1, None),
    ]


def test_keys_of_any_type_match_whatever_their_order():
    keys = [Colour.RED, "k", 3, None, (1, Colour.BLUE), Colour.BLUE, 10**30, "a\0", b"k", int, 0.5]
    first = {key: i for i, key in enumerate(keys)}
    total = tree.map(lambda a, b: a + b, first, dict(reversed(first.items())))
    assert list(total.items()) == [(key, 2 * i) for i, key in enumerate(keys)]


def test_reduce_and_all():
    assert tree.reduce(lambda a, b: a + b, {"b": "x", "a": ["y", "z"]}) == "yzx"
    assert tree.reduce(lambda a, b: a + b, [], 7) == 7
    assert tree.all([1, {"a": True}]) and not tree.all([1, (0,)])


@pytest.mark.parametrize("other", [(1, 2), [1], [1, 2, 3], 1, None, {0: 1, 1: 2}, Point(1, 2)], ids=repr)
def test_trees_that_differ_do_not_map(other):
    with pytest.raises(ValueError):
        tree.map(lambda a, b: a, [1, 2], other)


def test_a_mismatch_names_the_key():
    with pytest.raises(ValueError, match="culprit"):
        tree.map(lambda a, b: a, {"culprit": [1, 2]}, {"culprit": [1]})


def test_the_wrong_number_of_leaves():
    with pytest.raises(ValueError):
        tree.structure([1, 2]).unflatten([1])


def test_registered_nodes_go_through_transforms():
    slope = lw.jit(lw.grad(lambda layer: layer.weight**layer.power + layer.bias))
    assert slope(Layer(3.0, 1.0, power=2)) == Layer(6.0, 1.0, power=2)
    assert slope(Layer(3.0, 1.0, power=3)) == Layer(27.0, 1.0, power=3)
    count = lw.jit(lambda node: len(node.labels[0]))
    assert (count(Labelled([1], ["a"])), count(Labelled([1], ["ab"]))) == (1, 2)
    assert lw.vmap(lambda p: p.weight + p.bias, (Layer(0, None),))(Layer(numpy.ones(2), 1)).tolist() == [2, 2]


def test_faulty_registrations():
    @dataclasses.dataclass
    class Pair:
        a: int
        b: int

    with pytest.raises(ValueError, match="already"):
        tree_util.register_dataclass(Layer)
    with pytest.raises(ValueError, match="fields"):
        tree_util.register_dataclass(Pair, ["a"], [])
    tree_util.register_pytree_node(Pair, lambda pair: [pair.a], lambda aux, children: None)
    with pytest.raises(ValueError, match="flatten"):
        tree.leaves(Pair(1, 2))


@pytest.mark.parametrize("use", [tree.leaves, lw.jit(lambda x: x), lambda x: lw.jit(lambda: x)()])
def test_an_endless_or_very_deep_tree_is_an_error(use):
    endless, deep = [], []
    endless.extend([endless, endless])
    for _ in range(100_000):
        deep = [deep]
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(10**6)
    try:
        for example in (endless, deep):
            with pytest.raises(RecursionError):
                use(example)
    finally:
        sys.setrecursionlimit(limit)


def test_a_list_that_changes_while_it_is_read():
    items = [[i] for i in range(50)]
    assert tree.leaves(items, is_leaf=lambda x: x is not items and items.clear()) == list(range(50))


@pytest.mark.parametrize("keys", [["a", "b", "c"], [1, 2, 3]])
def test_numpys_keys_sort_and_match_as_pythons(keys):
    plain = dict(zip(keys, range(3), strict=True))
    mixed = {keys[2]: 2, numpy.array(keys)[0]: 0, keys[1]: 1}
    assert tree.leaves(mixed) == jax.tree.leaves(mixed)
    assert tree.map(lambda a, b: a - b, plain, mixed) == dict.fromkeys(keys, 0)
