"""Operators from shared libraries, and what a C compiler needs to build one."""

import os
from pathlib import Path

from lanewise import _core
from lanewise.operators import Operator
from lanewise.testing import OpInfo


def get_include() -> str:
    """The folder that holds lanewise.h."""
    return str(Path(_core.__file__).with_name("include"))


def get_library_dir() -> str:
    """The folder of the liblanewise that this process uses, and that a library of operators must link to."""
    return str(Path(_core.__file__).with_name("lib"))


class Library:
    """The operators of a shared library, as attributes, and their entries in `op_infos`."""

    def __init__(self, operators: dict[str, Operator], op_infos: list[OpInfo]) -> None:
        self.operators, self.op_infos = operators, op_infos

    def __getattr__(self, name: str) -> Operator:
        operators: dict[str, Operator] = vars(self).get("operators", {})
        if name not in operators:
            raise AttributeError(f"the library has no operator {name!r}; it has {', '.join(operators)}")
        return operators[name]


def load_library(path: str | os.PathLike[str]) -> Library:
    """Loads a shared library whose `lanewise_operators` gives a list of `lw_op_info` entries."""
    entries = _core.load_library(os.fsencode(os.path.abspath(path)))
    if not isinstance(entries, list | tuple) or not all(
        isinstance(entry, dict) and "function" in entry for entry in entries
    ):
        raise TypeError(f"load_library: lanewise_operators in {path} must give a list of lw_op_info entries")
    library = Library({}, [])
    for entry in entries:
        name = entry["name"]
        if name in library.operators:
            raise ValueError(f"load_library: {path} has two operators named {name!r}")
        function, statics = _core.as_operator(entry["function"])
        library.operators[name] = Operator(name, lambda *args: None, function, statics)
        library.op_infos.append(OpInfo(**{**entry, "function": function}))
    return library
