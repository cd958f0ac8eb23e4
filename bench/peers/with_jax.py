"""The workloads as they are, in JAX and in lanewise."""

import importlib

import numpy
import workloads

from peers import Prepared

WORKLOADS = workloads.WORKLOADS


def prepare(name: str, threads: int, library: str = "jax") -> Prepared:
    """Both libraries take every CPU that the process may use, which is `threads`."""
    lib = importlib.import_module(library)
    lib.config.update("jax_enable_x64", True)
    function, args = workloads.build(name, lib)
    function.lower(*args).compile()
    return Prepared(
        hold=lambda leaves: lib.device_put(lib.tree.unflatten(lib.tree.structure(args), leaves)),
        run=lambda *args: lib.block_until_ready(function(*args)),
        read=lambda result: [numpy.array(leaf) for leaf in lib.tree.leaves(result)],
    )
