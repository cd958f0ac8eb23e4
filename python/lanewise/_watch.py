"""Describing the state of any object as checks for a Guard, which hold while that state is unchanged.

The checks keep copies of numbers, strings and arrays, and know all other objects by address alone. What
cannot be looked into raises Opaque.
"""

import array
import collections
import dataclasses
import enum
import functools
import operator
import re
import struct
import sys
import threading
import types
import weakref
from collections.abc import Callable, Container, Iterator
from typing import Any

import numpy

from lanewise import _core
from lanewise._reads import APPENDS, STORE, WHOLE, Paths, reads_of, reads_of_first
from lanewise.tree_util import tree_leaves

Check = tuple[str, Any, list[Any]]


def check(test: str, operand: Any = None, *checks: Check) -> Check:
    """python/extension/guard.c has the tests."""
    return test, operand, list(checks)


class Opaque(Exception):
    """An object has state that no check can see."""


@dataclasses.dataclass
class Input:
    """Stands for an array that is passed to the compiled code, so that its elements may change."""

    array: Any


_MISSING: Any = object()
_HEAP_TYPE, _IMMUTABLE_TYPE, _MANAGED_DICT = 1 << 9, 1 << 8, 1 << 4
_POINTER = struct.calcsize("P")

_ATOMS = frozenset({type(None), bool, int, float, str, bytes, type(...)})

# Nothing that a result could depend on changes in these.
_INERT = (
    numpy.dtype, numpy.ufunc, type(numpy.sum), re.Pattern, types.CodeType, type(threading.Lock()),
    type(threading.RLock()), types.MethodDescriptorType, types.WrapperDescriptorType, types.GenericAlias,
    types.UnionType,
)  # fmt: skip
_INERT_BY_NAME = frozenset({
    "logging.Logger", "logging.RootLogger", "decimal.Decimal", "datetime.date", "datetime.datetime",
    "datetime.time", "datetime.timedelta",
})  # fmt: skip

_MEMOIZED = type(functools.cache(len))
_BUFFERS = (numpy.ndarray, numpy.generic, bytes, bytearray, array.array, memoryview)

# The state that each of these types keeps in C: attributes, and functions that read it.
_PARTS: dict[type, tuple[str | Callable[[Any], Any], ...]] = {
    **dict.fromkeys([object, types.SimpleNamespace, tuple, list, dict, *_BUFFERS], ()),
    **dict.fromkeys([set, frozenset, collections.deque], (tuple,)),
    **dict.fromkeys([range, slice], ("start", "stop", "step")),
    **dict.fromkeys([types.BuiltinFunctionType, types.MethodWrapperType], ("__name__", "__self__")),
    **dict.fromkeys([operator.itemgetter, operator.attrgetter], (operator.methodcaller("__reduce__"),)),
    int: (int.__int__,),
    float: (float.__float__,),
    str: (str.__str__,),
    complex: ("real", "imag"),
    collections.OrderedDict: (lambda items: tuple(collections.OrderedDict.keys(items)),),
    collections.defaultdict: ("default_factory",),
    types.MappingProxyType: (dict,),
    functools.partial: ("func", "args", "keywords"),
    weakref.ref: (operator.call,),
}

_FIELD_DESCRIPTORS = (
    types.MemberDescriptorType,
    types.GetSetDescriptorType,
    type(vars(collections.namedtuple("Pair", "field"))["field"]),
)


def _is_constant(obj: Any) -> bool:
    kind = type(obj)
    if kind is types.BuiltinFunctionType:
        return isinstance(obj.__self__, types.ModuleType | None)
    return (
        kind in _ATOMS or issubclass(kind, _INERT) or f"{kind.__module__}.{kind.__name__}" in _INERT_BY_NAME
    )


def _slots(kind: type) -> list[str]:
    return [
        name
        for each in kind.__mro__
        if "__slots__" in vars(each)
        for name, value in vars(each).items()
        if type(value) is types.MemberDescriptorType
    ]


def _base(kind: type) -> type | None:
    """The type in _PARTS to which this one adds nothing but Python's attributes, going by its size."""
    base = next(each for each in kind.__mro__ if each in _PARTS)
    if issubclass(kind, numpy.generic):
        return numpy.generic
    added = len(_slots(kind))
    added += bool(kind.__dictoffset__ and not base.__dictoffset__ and not kind.__flags__ & _MANAGED_DICT)
    added += kind.__weakrefoffset__ > 0 and not base.__weakrefoffset__
    same = (
        kind.__basicsize__ == base.__basicsize__ + added * _POINTER and kind.__itemsize__ == base.__itemsize__
    )
    return base if same else None


def _is_mutable(kind: type) -> bool:
    return kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) == _HEAP_TYPE


def _lookup(kind: type, name: str) -> Any:
    return next((vars(each)[name] for each in kind.__mro__ if name in vars(each)), _MISSING)


def _runs_setter(kind: type, name: str) -> bool:
    found = _lookup(kind, name)
    return isinstance(_lookup(kind, "__setattr__"), types.FunctionType) or (
        hasattr(type(found), "__set__") and not isinstance(found, _FIELD_DESCRIPTORS)
    )


def _holds_tracer(value: Any) -> bool:
    try:
        return any(type(leaf) is _core.Array and leaf._is_traced for leaf in tree_leaves(value))
    except (TypeError, ValueError, RecursionError):  # It is no tree.
        return False


def _is_ours(obj: Any) -> bool:
    module = obj.__globals__.get("__name__") if type(obj) is types.FunctionType else type(obj).__module__
    return str(module).partition(".")[0] == "lanewise"


def _is_library(module: types.ModuleType | None) -> bool:
    """Such a module is taken for code, and any other for a place where a program keeps its settings."""
    if module is None:
        return False
    if module.__name__.partition(".")[0] in {"lanewise", "numpy", *sys.stdlib_module_names}:
        return True
    return "-packages" in str(vars(module).get("__file__"))


def _is_bookkeeping(name: str, value: Any) -> bool:
    """Whether a member of a class or a module is Python's own description of it, as `__annotations__` is."""
    if name.startswith("__") and name.endswith("__") and type(value) not in _ATOMS:
        return isinstance(value, type) or not callable(value)
    return name == "_abc_impl" or isinstance(value, _FIELD_DESCRIPTORS)


def plain_code(function: Any) -> types.CodeType | None:
    """The code that gets a callable's arguments under their own names, if that is all that sees them."""
    if isinstance(function, _core.Dispatcher):
        return None if function._validates else plain_code(function.__wrapped__)
    is_plain = type(function) is types.FunctionType and not {"__wrapped__", "__signature__"} & set(
        vars(function)
    )
    return function.__code__ if is_plain else None


@dataclasses.dataclass
class _Watched:
    """An object that has been met. All its checks stand where it was met first."""

    obj: Any
    checks: list[Check] = dataclasses.field(default_factory=list)
    paths: set[tuple[str, ...]] = dataclasses.field(default_factory=set)
    is_pinned: bool = False
    is_whole: bool = False


class Watcher:
    """Makes the checks of one guard. It holds all that it meets, so it must not be kept with them."""

    def __init__(self) -> None:
        self._met: dict[int, _Watched] = {}
        self.pinned: dict[int, Any] = {}
        """The objects that are known by address. The checks are void once any of them has died."""
        self.seen: set[int] = set()
        """The addresses of all objects that could change, even of those that nothing reads."""
        self.copied_bytes = 0

    def watch(self, obj: Any, paths: Paths = WHOLE) -> Check:
        """A check that all which `paths` reach from the object is as it is now."""
        kind = type(obj)
        is_constant = _is_constant(obj)
        if not is_constant and kind is not tuple and not issubclass(kind, type | types.ModuleType):
            self.seen.add(id(obj))
        if not paths:
            return check("all")
        if is_constant:
            return self._address(obj) if kind.__weakrefoffset__ else check("same", obj)
        if kind is Input:
            return self._input(obj.array)
        if kind is tuple:
            return check("all", None, self.same_type(obj), self._items(obj))
        if id(obj) in self._met:
            watched = self._met[id(obj)]
            self._pin(watched)
            self._read(watched, paths)
            return check("address", id(obj))
        watched = self._met[id(obj)] = _Watched(obj, [self.same_type(obj)])
        self._read(watched, paths)
        return "all", None, watched.checks

    def named_classes(self, obj: Any, code: types.CodeType) -> list[Check]:
        """Checks on what a method of the object reads as `Model.scale`, and not through `self`."""
        classes = [
            each for each in (obj if isinstance(obj, type) else type(obj)).__mro__ if _is_mutable(each)
        ]
        return [self._elsewhere(each, paths) for each in classes if (paths := reads_of(code, each.__name__))]

    def cells(self, function: types.FunctionType, only: Container[str]) -> Iterator[Check]:
        """Checks on the function, for what it can read of these variables of its closure."""
        code = function.__code__
        for index, cell in enumerate(function.__closure__ or ()):
            if (name := code.co_freevars[index]) in only:
                try:
                    contents = self._attribute(cell, "cell_contents", reads_of(code, name))
                except ValueError:  # The cell is empty.
                    raise Opaque from None
                yield check("attribute", "__closure__", check("item", index, contents))

    def drop_traced_properties(self) -> None:
        """Empties each cached property that a trace has filled with values that ended with it."""
        for watched in self._met.values():
            kind = type(watched.obj)
            if not (watched.is_whole and kind.__dictoffset__) or issubclass(kind, type):
                continue
            for name, value in list(vars(watched.obj).items()):
                if isinstance(_lookup(kind, name), functools.cached_property) and _holds_tracer(value):
                    vars(watched.obj).pop(name, None)

    def same_type(self, obj: Any) -> Check:
        if _is_mutable(type(obj)):
            self.pinned[id(type(obj))] = type(obj)
        return check("type", id(type(obj)))

    def _address(self, obj: Any) -> Check:
        self.pinned[id(obj)] = obj
        return check("address", id(obj))

    def _pin(self, watched: _Watched) -> None:
        if not watched.is_pinned:
            watched.is_pinned = True
            watched.checks.insert(0, self._address(watched.obj))

    def _input(self, given: Any) -> Check:
        dtype = [] if type(given) is _core.Array else [self._attribute(given, "dtype")]
        return check("all", None, self.same_type(given), *dtype, check("input"))

    def _items(self, sequence: Any) -> Check:
        items = (tuple if isinstance(sequence, tuple) else list).__iter__(sequence)
        return check("items", None, *map(self.watch, items))

    def _entries(self, mapping: Any) -> Check:
        return check("entries", None, *(self.watch(x) for pair in list(dict.items(mapping)) for x in pair))

    def _attribute(self, obj: Any, name: str, paths: Paths = WHOLE) -> Check:
        name = sys.intern(name)
        value = getattr(obj, name, _MISSING)
        return (
            check("lacks", name) if value is _MISSING else check("attribute", name, self.watch(value, paths))
        )

    def _elsewhere(self, kind: type, paths: Paths) -> Check:
        return check("within", weakref.ref(kind), check("call", operator.call, self.watch(kind, paths)))

    # Some attributes

    def _read(self, watched: _Watched, paths: Paths) -> None:
        new = paths - watched.paths
        if watched.is_whole or (type(watched.obj) is list and new == APPENDS):
            return
        watched.paths |= new
        is_enough = () not in new and all(
            self._read_attribute(watched, name, frozenset(path[1:] for path in new if path[0] == name))
            for name in sorted({path[0] for path in new})
        )
        if not is_enough and not watched.is_whole:
            watched.is_whole = True
            watched.checks.extend(list(self._whole(watched)))

    def _read_attribute(self, watched: _Watched, name: str, below: Paths) -> bool:
        """False if looking the attribute up could read others."""
        obj, kind = watched.obj, type(watched.obj)
        if name.startswith(STORE):
            return not _runs_setter(kind, name.removeprefix(STORE))
        found = None
        if isinstance(obj, type):
            self._pin(watched)
            found = _lookup(obj, name)
            simple = isinstance(found, types.FunctionType | classmethod | staticmethod | _core.Dispatcher)
            direct = found is not _MISSING and (simple or not hasattr(type(found), "__get__"))
        elif kind is types.ModuleType:
            direct = name in vars(obj)
        elif _base(kind) not in (object, types.SimpleNamespace) or any(
            "__getattribute__" in vars(each) for each in kind.__mro__ if _is_mutable(each)
        ):
            direct = False
        else:
            found = _lookup(kind, name)
            is_own = bool(kind.__dictoffset__) and name in vars(obj) and not hasattr(type(found), "__set__")
            if not is_own and self._read_method(watched, name, found, below):
                return True
            direct = (
                is_own
                or name == "__class__"
                or (
                    _lookup(kind, "__getattr__") is _MISSING
                    if found is _MISSING
                    else type(found) in (types.MemberDescriptorType, classmethod, staticmethod)
                    or not hasattr(type(found), "__get__")
                )
            )
        if direct:
            watched.checks.append(self._attribute(obj, name, below))
            if code := plain_code(found.__func__ if isinstance(found, staticmethod) else found):
                watched.checks.extend(self.named_classes(obj, code))
        return direct

    def _read_method(self, watched: _Watched, name: str, found: Any, below: Paths) -> bool:
        """A method or a property is not run. What its own code reads is watched instead."""
        is_property = type(found) is property
        function = found.fget if is_property else found
        code, kind = plain_code(function), type(watched.obj)
        if is_property:  # One that raises AttributeError hands over to __getattr__.
            runs_alone = _lookup(kind, "__getattr__") is _MISSING
        else:
            runs_alone = code is not None and below == WHOLE and getattr(kind, name) is found
        if code is None or not runs_alone:
            return False
        same = check("attribute", "fget", self._address(function)) if is_property else self._address(function)
        watched.checks.append(check("class", None, check("attribute", name, same)))
        if kind.__dictoffset__ and not is_property:
            watched.checks.append(check("dict", None, check("omits", name)))
        watched.checks.extend(self.named_classes(watched.obj, code))
        self._read(watched, reads_of_first(code))
        return True

    # Whole objects

    def _whole(self, watched: _Watched) -> Iterator[Check]:
        obj, kind = watched.obj, type(watched.obj)
        if _lookup(kind, "__eq__") is vars(object)["__eq__"] or isinstance(obj, type):
            self._pin(watched)
        if kind is _core.Array:
            yield self._array(obj)
        elif kind is types.MethodType or issubclass(kind, _core.Bound):
            code = plain_code(obj.__func__)
            yield self._attribute(obj, "__func__")
            yield self._attribute(obj, "__self__", reads_of_first(code) if code else WHOLE)
            yield from self.named_classes(obj.__self__, code) if code else []
        elif issubclass(kind, type):
            yield from self._class(obj)
        elif issubclass(kind, types.ModuleType):
            yield from [] if _is_library(obj) else [self._members(obj)]
        elif issubclass(kind, enum.Enum):
            self._pin(watched)
            yield self._members(obj)
        elif (_is_ours(obj) or kind is _MEMOIZED) and hasattr(obj, "__wrapped__"):
            yield self._attribute(obj, "__wrapped__")
        elif kind is types.FunctionType:
            yield from self._function(obj)
        else:
            yield from self._instance(obj)

    def _array(self, value: _core.Array) -> Check:
        if value._is_traced:
            raise Opaque
        self.copied_bytes += value.nbytes
        return check("array", value)

    def _function(self, function: types.FunctionType) -> Iterator[Check]:
        code = function.__code__
        yield self._attribute(function, "__code__")
        yield self._attribute(function, "__defaults__")
        if code.co_kwonlyargcount:
            yield self._attribute(function, "__kwdefaults__")
        yield check("dict", None, self._entries(vars(function)))
        yield from self.cells(function, only=code.co_freevars)

    def _class(self, kind: type) -> Iterator[Check]:
        if _is_mutable(kind):
            yield self._members(kind)
            if _is_mutable(type(kind)) and not _is_library(sys.modules.get(type(kind).__module__)):
                yield check("class", None, self.watch(type(kind)))
            yield from (self._elsewhere(base, WHOLE) for base in kind.__bases__ if _is_mutable(base))

    def _members(self, owner: Any) -> Check:
        pairs = [
            (check("same", name), self._member(name, value)) for name, value in list(vars(owner).items())
        ]
        return check("dict", None, check("entries", None, *(each for pair in pairs for each in pair)))

    def _member(self, name: str, value: Any) -> Check:
        if isinstance(value, types.FunctionType | _core.Dispatcher):
            return self._address(value)
        if isinstance(value, property | classmethod | staticmethod):
            part = "fget" if isinstance(value, property) else "__func__"
            return check("attribute", part, self._member(name, getattr(value, part)))
        return check("all") if _is_bookkeeping(name, value) else self.watch(value)

    def _instance(self, obj: Any) -> Iterator[Check]:
        kind, base = type(obj), _base(type(obj))
        if base is None:
            yield self._foreign_array(obj)
            return
        for part in _PARTS[base]:
            yield (
                self._attribute(obj, part)
                if isinstance(part, str)
                else check("call", part, self.watch(part(obj)))
            )
        if issubclass(base, tuple | list):
            yield self._items(obj)
        elif issubclass(base, dict):
            yield self._entries(obj)
        elif base in _BUFFERS:
            yield from self._buffer(obj)
        if kind.__dictoffset__:
            yield check("dict", None, self._entries(vars(obj)))
        yield from (self._attribute(obj, name) for name in _slots(kind))
        if _is_mutable(kind):
            yield check("class", None, self.watch(kind))

    def _foreign_array(self, obj: Any) -> Check:
        if not hasattr(type(obj), "__array__"):
            raise Opaque
        attributes = [check("dict", None, self._entries(vars(obj)))] if type(obj).__dictoffset__ else []
        return check("all", None, check("call", numpy.asarray, self.watch(numpy.asarray(obj))), *attributes)

    def _buffer(self, obj: Any) -> Iterator[Check]:
        is_numpy = isinstance(obj, numpy.ndarray | numpy.generic)
        if is_numpy and obj.dtype.kind in "SU":  # Such a dtype is made anew for each scalar.
            yield check("attribute", "dtype", self._attribute(obj.dtype, "str"))
        elif is_numpy:
            yield self._attribute(obj, "dtype")
        if is_numpy and obj.dtype.hasobject:
            yield self._attribute(obj, "shape")
            yield check("call", type(obj).tolist, self.watch(obj.tolist()))
            return
        with memoryview(obj) as view:
            if not is_numpy:
                yield check("call", memoryview, check("attribute", "format", check("same", view.format)))
            self.copied_bytes += view.nbytes
            yield check("buffer", ((*(view.shape or ()), *(view.strides or ())), view.tobytes("A")))
