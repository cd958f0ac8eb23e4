"""Times small batches from C, on one thread: lw_launch on a prepared call, beside CasADi's generated code.

    python -m peers.from_c [NAME ...] [--batches N ...]

The two take turns, and a time is the least CPU time that was seen. Both results are checked against JAX's;
the exit status is 1 if any differs.
"""

import argparse
import ctypes
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import jax
import numpy
import workloads
from timing import agree

import lanewise
from peers import argument_leaves, with_casadi

ROUNDS, ROUND_SECONDS = 100, 0.002


def load_harness() -> Any:
    source, libraries = Path(__file__).with_name("prepared.c"), lanewise.get_library_dir()
    with tempfile.TemporaryDirectory() as folder:
        build = ["cc", "-O2", "-shared", "-fPIC", f"-I{lanewise.get_include()}", str(source)]
        subprocess.run([*build, f"-L{libraries}", "-llanewise", "-o", f"{folder}/prepared.so"], check=True)
        harness = ctypes.CDLL(f"{folder}/prepared.so")
    harness.prepare_workload.restype = ctypes.POINTER(ctypes.c_size_t)  # its first field is scratch_bytes
    harness.time_lanewise.restype = harness.time_casadi.restype = ctypes.c_double
    return harness


def measure(harness: Any, name: str, batch: int) -> tuple[float, float, bool]:
    """Our seconds, CasADi's seconds, and whether both results agree with JAX's."""
    inputs = argument_leaves(name, batch=batch)
    expected = [numpy.ravel(leaf) for leaf in jax.tree.leaves(workloads.build(name, jax)[0](*inputs))]
    function = with_casadi.mapped(with_casadi.WORKLOADS[name](), inputs)
    entry, peer = with_casadi.compiled(function, numpy.float32), with_casadi.Call(function, inputs)
    call = harness.prepare_workload(name.encode(), batch)
    if not call:
        raise RuntimeError(f"lanewise could not prepare {name}")
    outputs, scratch = [numpy.zeros_like(leaf) for leaf in expected], ctypes.create_string_buffer(call[0])
    tables = [with_casadi.addresses(arrays, len(arrays)) for arrays in (inputs, outputs)]
    timers = [
        lambda calls: harness.time_lanewise(calls, call, *tables, scratch),
        lambda calls: harness.time_casadi(calls, entry, *peer.arguments),
    ]
    counts = [math.ceil(ROUND_SECONDS / max(timer(100), 1e-8)) for timer in timers]
    rounds = [[timer(calls) for timer, calls in zip(timers, counts, strict=True)] for _ in range(ROUNDS)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    return ours, theirs, min(ours, theirs) > 0 and agree(outputs, expected) and agree(peer.outputs, expected)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=["arm", "cartpole"])
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 64])
    options = parser.parse_args()
    jax.config.update("jax_enable_x64", True)
    harness, wrong = load_harness(), False
    print("from C: the batch; microseconds, CasADi's, and the ratio (bar: at least 1)")
    for name in options.names:
        for batch in options.batches:
            ours, theirs, same = measure(harness, name, batch)
            cells = f"{batch:6}{ours * 1e6:11.3f}{theirs * 1e6:11.3f}{theirs / ours:8.2f}x"
            print(f"{name:12}{cells}{'' if same else '  RESULTS DIFFER'}", flush=True)
            wrong |= not same
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
