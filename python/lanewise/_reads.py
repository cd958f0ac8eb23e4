"""Which attributes of a variable a function can read, found from its bytecode.

The answer errs on one side only: any use that is not recognised here counts as reading the whole object.
"""

import dis
import functools
import types
from collections.abc import Iterator, Sequence

Paths = frozenset[tuple[str, ...]]
"""Chains of attribute names. Anything may be read of the object at the end of one."""

WHOLE: Paths = frozenset({()})
APPENDS: Paths = frozenset({("append",)})
"""Of a list, this reads nothing."""

STORE = "="
"""This starts the last name of a chain if that attribute is only assigned to, which may run a setter."""

# These reach a function's variables without naming them.
_REFLECTIVE = frozenset({"super", "locals", "vars", "eval", "exec", "f_locals"})
_VARIABLE_LOADS = ("LOAD_FAST", "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_CONSTANT_LOADS = ("LOAD_CONST", "LOAD_SMALL_INT")


def _uses(following: Sequence[dis.Instruction]) -> Paths:
    """Of the object just loaded. No result depends on what `x.a = b`, `x.a += b` and `x += 1` replace."""
    first, second, third = (following[min(i, len(following) - 1)] for i in range(3))
    if first.opname == "STORE_ATTR":
        return frozenset({(STORE + first.argval,)})
    if first.opname == "COPY" and first.arg == 1 and second.opname == "LOAD_ATTR":
        return frozenset({(STORE + second.argval,)})
    counts = first.opname in _CONSTANT_LOADS and second.argrepr == "+="
    return frozenset() if counts and third.opname in ("STORE_DEREF", "STORE_GLOBAL") else WHOLE


def _paths(code: types.CodeType, variable: str) -> Iterator[tuple[str, ...]]:
    if not _REFLECTIVE.isdisjoint(code.co_names):
        yield ()
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    for index, instruction in enumerate(instructions):
        if not any(load in instruction.opname for load in _VARIABLE_LOADS):
            continue
        # Newer Pythons join two instructions into one, whose last variable ends on top of the stack.
        *below, top = instruction.argval if isinstance(instruction.argval, tuple) else [instruction.argval]
        if variable in below:
            yield ()
        if top == variable:
            end = index + 1
            while instructions[end].opname in _ATTRIBUTE_LOADS:
                end += 1
            chain = tuple(each.argval for each in instructions[index + 1 : end])
            yield from (chain + use for use in _uses(instructions[end : end + 3]))
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _paths(constant, variable)


@functools.lru_cache(maxsize=4096)
def reads_of(code: types.CodeType, variable: str) -> Paths:
    """What the code, and the functions defined in it, can read of a parameter, a cell or a global."""
    return frozenset(_paths(code, variable))


def reads_of_first(code: types.CodeType) -> Paths:
    """The same for the parameter that a method is bound by."""
    return reads_of(code, code.co_varnames[0]) if code.co_argcount else WHOLE
