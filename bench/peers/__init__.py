"""The main workloads in other libraries. Each `with_<library>` has `WORKLOADS` and `prepare`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import workloads


class Prepared(NamedTuple):
    """A workload in one library. Only `run` is timed, so it may hold data in any layout."""

    hold: Callable[[list[Any]], Any]  # from the NumPy leaves of the arguments to run's arguments
    run: Callable[..., Any]  # returns when the work is done
    read: Callable[[Any], list[Any]]  # from run's result to NumPy leaves, in JAX's order


def argument_leaves(name: str, **size: int) -> list[Any]:
    import lanewise

    return list(lanewise.tree.leaves(workloads.build(name, lanewise, **size)[1]))
