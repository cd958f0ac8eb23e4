"""The stages of a function under `jit`: wrapped, lowered for some arguments, and compiled."""

from typing import Any, Literal, NamedTuple

from lanewise._function import Transformed

__all__ = ["Compiled", "History", "Lowered", "Wrapped"]


class History(NamedTuple):
    """What a function under `jit` has done so far. A trace is compiled once for each range of sizes."""

    traces: int
    compilations: int
    reason: str
    """Why it last did either."""


class Wrapped(Transformed):
    """What `jit` returns."""

    _static_positions: tuple[int, ...]
    _static_names: tuple[str, ...]

    def history(self) -> History:
        """How often the function has been traced and compiled, and why it last was."""
        return History(*self._history())

    def lower(self, /, *args: Any, **kwargs: Any) -> "Lowered":
        """Traces the function for arguments of these shapes and dtypes, to compile or read. Nothing runs."""
        self._graph(*args, **kwargs)
        return Lowered(self, args, kwargs)


class Lowered:
    """A function under `jit`, with the arguments that it is to be compiled for."""

    def __init__(self, function: Wrapped, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._function, self._args, self._kwargs = function, args, kwargs

    def as_text(self, dialect: Literal["graph", "plan", "kernel", "source"] | None = None) -> str:
        """The program at one stage of compiling, for people to read; by default, its graph."""
        function = self._function
        stages = {
            "graph": function._graph,
            "plan": function._plan,
            "kernel": function._kernel,
            "source": function._source,
        }
        if dialect is not None and dialect not in stages:
            raise ValueError(f"as_text: the dialect must be one of {list(stages)}, got {dialect!r}")
        return stages[dialect or "graph"](*self._args, **self._kwargs)

    def compile(self) -> "Compiled":
        """Waits until native code is ready, or cannot be had. The function itself then uses that code too."""
        function, args, kwargs = self._function, self._args, self._kwargs
        function._compile(*args, **kwargs)
        static = function._static_positions
        positional = {i: arg for i, arg in enumerate(args) if i in static or i - len(args) in static}
        named = {name: arg for name, arg in kwargs.items() if name in function._static_names}
        return Compiled(function, positional, named)


class Compiled:
    """A compiled function. As in JAX, it is called without its static arguments."""

    def __init__(self, function: Wrapped, positional: dict[int, Any], named: dict[str, Any]) -> None:
        self._function, self._positional, self._named = function, positional, named

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        for position, static in self._positional.items():
            args = (*args[:position], static, *args[position:])
        return self._function(*args, **kwargs, **self._named)
