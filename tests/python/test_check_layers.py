"""The check on layers passes what the architecture allows, and catches what it does not."""

import runpy
from pathlib import Path

import pytest

violations = runpy.run_path(str(Path(__file__).parents[2] / "tools" / "check_layers.py"))["violations"]


def reported(root, name, header):
    (root / name).parent.mkdir(parents=True)
    (root / name).write_text(f"/* A file. */\n#include {header}\n")
    return list(violations(root))


@pytest.mark.parametrize(
    "name, header",
    [
        ("src/graph/a.c", '"graph/graph.h"'),
        ("src/compile/a.c", '"kernel/kernel.h"'),
        ("src/base/a.c", "<sys/wait.h>"),
        ("python/extension/a.c", "<lanewise.h>"),
    ],
)
def test_a_right_include_passes(tmp_path, name, header):
    assert reported(tmp_path, name, header) == []


@pytest.mark.parametrize(
    "name, header",
    [
        ("src/base/a.h", '"graph/graph.h"'),
        ("src/graph/a.c", "<api/value.h>"),
        ("src/kernel/math/a.c", '"graph/graph.h"'),
        ("src/backend/c/a.c", '"compile/plan.h"'),
        ("src/expr/a.c", '"../graph/graph.h"'),
        ("src/expr/a.c", '"base/../graph/graph.h"'),
        ("include/lanewise/a.h", '"base/error.h"'),
        ("python/extension/a.c", '"base/error.h"'),
    ],
)
def test_a_wrong_include_is_caught(tmp_path, name, header):
    assert reported(tmp_path, name, header) == [f"{name}:2: may not include {header[1:-1]}"]
