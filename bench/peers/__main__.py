"""Times the main workloads in lanewise and in its peers, and names the fastest peer for each.

    python -m peers [NAME ...] [--peers PEER ...] [--newest PYTHON] [--limit SECONDS]

Each figure comes from a fresh process on all the CPUs that it may use, and is the best steady time over two
sets of inputs. Results are checked against JAX's. The exit status is 1 if lanewise's differ or it fails;
a peer that does so is marked in the table, and is never the fastest.
"""

import argparse
import importlib
import os
import subprocess
import sys
from typing import Any

import workloads
from timing import agree, best_in_turns, in_fresh_process, nudged, report

from peers import argument_leaves

# For each column: its library, the module that has the workloads, and more arguments for its `prepare`.
COLUMNS = {
    "lanewise": ("lanewise", "with_jax", ["lanewise"]),
    "jax": ("jax", "with_jax", []),
    "newest": ("jax", "with_jax", []),
    "casadi": ("casadi", "with_casadi", []),
    "drjit": ("drjit", "with_drjit", []),
    "torch": ("torch", "with_torch", []),
}
ALWAYS = ["lanewise", "jax"]
SECONDS = 1.0


def measure(name: str, column: str) -> dict[str, Any]:
    library, source, more = COLUMNS[column]
    try:
        version = importlib.import_module(library).__version__.partition("+")[0]
        module = importlib.import_module(f"peers.{source}")
    except ImportError:
        return {"problem": "missing"}
    if name not in module.WORKLOADS:
        return {"problem": "cannot express"}
    prepared = module.prepare(name, len(os.sched_getaffinity(0)), *more)
    leaves = argument_leaves(name)
    host_sets = [leaves, [nudged(leaf) for leaf in leaves]]
    sets = [prepared.hold(leaves) for leaves in host_sets]
    results = [leaf.ravel() for args in sets for leaf in prepared.read(prepared.run(*args))]
    seconds = best_in_turns(prepared.run, sets, SECONDS)[0]
    return {"title": f"{library} {version}", "seconds": seconds, "results": results}


def measure_apart(name: str, column: str, options: argparse.Namespace) -> dict[str, Any]:
    python = options.newest if column == "newest" else sys.executable
    if not python:
        return {"problem": "missing"}
    try:
        return in_fresh_process([python, "-m", "peers", name, "--measure", column], options.limit)
    except FileNotFoundError:
        return {"problem": "missing"}
    except subprocess.TimeoutExpired:
        return {"problem": f"over {options.limit:g} s"}
    except subprocess.CalledProcessError:
        return {"problem": "FAILED"}


def measure_row(name: str, options: argparse.Namespace) -> dict[str, dict[str, Any]]:
    row = {column: measure_apart(name, column, options) for column in ALWAYS + options.peers}
    for figures in row.values():
        if "results" in figures and "results" not in row["jax"]:
            figures["problem"] = "UNCHECKED"
        elif "results" in figures and not agree(figures["results"], row["jax"]["results"]):
            figures["problem"] = "DIFFERS"
    return row


def row_text(row: dict[str, dict[str, Any]]) -> str:
    cells = [figures.get("problem") or f"{figures['seconds'] * 1e3:.3f}" for figures in row.values()]
    text = "".join(f"{cell:>15}" for cell in cells)
    ours, *theirs = row.values()
    sound = [figures for figures in theirs if "problem" not in figures]
    if "problem" in ours or not sound:
        return text
    fastest = min(sound, key=lambda figures: figures["seconds"])
    return f"{text}{fastest['title']:>15}{fastest['seconds'] / ours['seconds']:8.1f}x"


def main() -> int:
    optional = [column for column in COLUMNS if column not in ALWAYS]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peers", nargs="*", choices=optional, default=optional)
    parser.add_argument("--newest", help="a Python interpreter that has the newest JAX")
    parser.add_argument("--limit", type=float, default=120, help="seconds for one figure, with compiling")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        column, path = options.measure
        report(path, measure(options.names[0], column))
        return 0

    print("steady milliseconds; then the fastest peer, and how many times faster lanewise is")
    print(f"{'':12}" + "".join(f"{column:>15}" for column in ALWAYS + options.peers))
    wrong, titles = False, {}
    for name in options.names or workloads.WORKLOADS:
        row = measure_row(name, options)
        print(f"{name:12}{row_text(row)}", flush=True)
        titles |= {column: figures["title"] for column, figures in row.items() if "title" in figures}
        wrong |= "problem" in row["lanewise"]
    print("versions:", ", ".join(titles.values()))
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
