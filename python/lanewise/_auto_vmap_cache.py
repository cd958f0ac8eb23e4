"""The traces that one auto_vmap function keeps, each behind a guard on its undeclared arguments."""

import contextlib
import functools
import gc
import types
import weakref
from typing import Any, NamedTuple

from lanewise import _core
from lanewise._watch import Watcher

_MOST_ENTRIES = 64
_MOST_COPIED_BYTES = 16 << 20
_FEWEST_ENTRIES = 2
_MOST_STEADY_MISSES = 4


class Entry(NamedTuple):
    """python/extension/dispatcher.c reads the first two."""

    guard: _core.Guard
    mapper: _core.Mapper
    lifts: bool
    copied_bytes: int
    owner: int
    references: list[Any]
    """Weak ones, which are here for their callbacks."""


class Cache:
    """The entries used last, and the latest of each living owner, so that many objects can take turns.

    A weak reference's callback can come between any two steps here. So no entry is trusted to have left a
    list: revoking its guard is what ends it.
    """

    def __init__(self) -> None:
        self.recent: list[Entry] = []
        self.by_owner: dict[int, Entry] = {}
        self._misses = 0

    def note_miss(self) -> bool:
        """Counts a call that no entry serves. True after so many that some value must keep changing."""
        self._misses += 1
        return self._misses > _MOST_STEADY_MISSES

    def add(
        self, guard: _core.Guard, mapper: _core.Mapper, lifts: bool, watcher: Watcher, owner: Any
    ) -> None:
        forget = functools.partial(self.forget, guard, id(owner))
        references = [
            weakref.ref(obj, forget) for obj in watcher.pinned.values() if type(obj).__weakrefoffset__
        ]
        entry = Entry(guard, mapper, lifts, watcher.copied_bytes, id(owner), references)
        if type(owner).__weakrefoffset__:
            references.append(weakref.ref(owner, functools.partial(self.by_owner.pop, id(owner))))
            self.by_owner[id(owner)] = entry
        kept, copied = [entry], entry.copied_bytes
        for other in self.recent[: _MOST_ENTRIES - 1]:
            copied += other.copied_bytes
            if copied <= _MOST_COPIED_BYTES or len(kept) < _FEWEST_ENTRIES:
                kept.append(other)
        self.recent[:] = kept

    def forget(self, guard: _core.Guard, owner: int, _reference: Any = None) -> None:
        guard.revoke()
        self.recent[:] = [entry for entry in self.recent[:] if entry.guard is not guard]
        with contextlib.suppress(KeyError):
            if self.by_owner[owner].guard is guard:
                del self.by_owner[owner]


def holds_any(mapper: _core.Mapper, addresses: set[int]) -> bool:
    """Whether a trace keeps one of these objects alive, as a callback or a custom rule can by its closure."""
    seen, pending = set(), gc.get_referents(mapper)
    while pending:
        obj = pending.pop()
        if id(obj) in addresses:
            return True
        lasts = isinstance(obj, type | types.ModuleType) or (
            type(obj) is dict and "__name__" in obj and "__doc__" in obj
        )
        if id(obj) not in seen and not lasts:
            seen.add(id(obj))
            pending += gc.get_referents(obj)
    return False
