"""Times lanewise's own matrix products beside NumPy's BLAS, and checks that their results agree.

    python products.py [--threads N]

Each library runs in a fresh process, since a BLAS's threads spin after it returns. A time is the best that
was seen, and includes a call from Python. The exit status is 1 if any result differs.
"""

import argparse
import os
import sys
from functools import partial
from typing import Any, NamedTuple

import numpy
from timing import agree, best_time, in_fresh_process, report


class Case(NamedTuple):
    rows: int
    depth: int
    columns: int
    transposed: str = ""  # which of a and b
    batch: int = 1
    dtype: str = "float32"

    def __str__(self) -> str:
        a, b = (name + ".T" * (name in self.transposed) for name in "ab")
        batch = f"{self.batch} of " if self.batch > 1 else ""
        return f"{batch}{self.rows} x {self.depth} x {self.columns}, {a} @ {b}, {self.dtype}"


CASES = [
    *(Case(n, n, n) for n in (32, 64, 128, 256, 512, 1024, 2048)),
    Case(4096, 1024, 4096),  # the least work for which a BLAS is raced
    *(Case(n, n, n, dtype="float64") for n in (128, 1024)),
    Case(784, 512, 512, "a"),
    Case(512, 512, 512, "b"),
    Case(16, 16, 16, batch=1000),
    Case(64, 64, 64, "b", batch=100),
    Case(512, 512, 10),
    Case(16, 1024, 1024),
    Case(1, 2048, 2048),
    Case(2048, 2048, 1),
    Case(100_000, 32, 32),
    Case(32, 1_000_000, 16, "a"),
]


def operands(case: Case) -> list[Any]:
    shapes = {"a": (case.rows, case.depth), "b": (case.depth, case.columns)}
    random = numpy.random.default_rng(0)
    return [
        random.uniform(-1, 1, (case.batch, *shape[:: -1 if name in case.transposed else 1])).astype(
            case.dtype
        )
        for name, shape in shapes.items()
    ]


def multiply(transposed: str, a: Any, b: Any) -> Any:
    return (a.mT if "a" in transposed else a) @ (b.mT if "b" in transposed else b)


def measure(case: Case, library: str) -> tuple[float, Any]:
    function: Any = partial(multiply, case.transposed)
    args = operands(case)
    if library == "lanewise":
        import lanewise

        lanewise.set_backend("native")
        function, args = lanewise.jit(function), lanewise.device_put(args)
    result = numpy.array(function(*args))
    return best_time(lambda: function(*args), 0.3), result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--threads", help="for both libraries; by default, all")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        library, path = options.child
        report(path, [measure(case, library) for case in CASES])
        return 0
    os.environ["LANEWISE_BLAS"] = "builtin"
    if options.threads:
        os.environ.update(dict.fromkeys(("LANEWISE_THREADS", "OMP_NUM_THREADS"), options.threads))
    runs = [in_fresh_process([sys.executable, __file__, "--child", name]) for name in ("lanewise", "numpy")]
    print("| rows x depth x columns | lanewise, GFLOP/s | NumPy's BLAS | ratio |\n|---|---|---|---|")
    all_agree = True
    for case, (ours, result), (theirs, expected) in zip(CASES, *runs, strict=True):
        work = 2e-9 * case.batch * case.rows * case.depth * case.columns
        agrees = agree([result], [expected])
        ratio = f"{theirs / ours:.2f}" if agrees else "results differ"
        print(f"| {case} | {work / ours:.0f} | {work / theirs:.0f} | {ratio} |")
        all_agree &= agrees
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
