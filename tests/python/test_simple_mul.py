"""The walk-through in examples/simple_mul, and proof that its table catches wrong and missing rules."""

import dataclasses
import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lanewise as lw
from lanewise import operators
from lanewise.testing import OpTests, check

FOLDER = Path(__file__).parents[2] / "examples" / "simple_mul"
sys.path.append(str(FOLDER))
cases, by_hand, composite, explicit, from_c = (
    importlib.import_module(path.stem) for path in sorted(FOLDER.glob("step*.py"))
)


def load(source):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "operators.c")
        path.write_text(source)
        return lw.load_library(from_c.build(path, path.parent))


def edited(old, new):
    source = from_c.SOURCE.read_text()
    assert source.count(old) == 1
    return load(source.replace(old, new))


LIBRARY = load(from_c.SOURCE.read_text())


class TestSimpleMul(OpTests):
    ops = (composite.OP_INFO, explicit.OP_INFO, *LIBRARY.op_infos)


@pytest.mark.parametrize("name, shape", [("A", (2,)), ("B", (2, 3)), ("C", (2, 4, 3)), ("D", (3, 2))])
@pytest.mark.parametrize("op", [composite.simple_mul, explicit.simple_mul, LIBRARY.simple_mul])
def test_the_four_cases(op, name, shape):
    case = cases.CASES[name]
    found = case.mapped(op)(*case.arguments())
    assert found.shape == shape
    assert_array_equal(found, case.without_vmap(*case.arguments()))


@pytest.mark.parametrize("in_axes", [(0, 0), (None, 0), (1, None), (2, 1)])
def test_mul_batched_equals_vmap(in_axes):
    x, y = np.arange(8.0).reshape(2, 2, 2), np.arange(4.0).reshape(2, 2)
    found, axis = by_hand.mul_batched(in_axes, x, y)
    assert_array_equal(found, lw.vmap(lambda x, y: x * y, in_axes, axis)(x, y))


@pytest.mark.parametrize("step", sorted(FOLDER.glob("step*.py")), ids=lambda step: step.stem)
def test_each_step_runs(step):
    printed = subprocess.check_output([sys.executable, "-W", "error", step], text=True).splitlines()
    assert printed[:3] == ["A (2,) True", "B (2, 3) True", "C (2, 4, 3) True"]


def entry_with(rule):
    op = operators.explicit(np.multiply, lambda x, y: x * y, name="simple_mul")
    if rule:
        op.def_batch_rule(lambda *arguments: rule(op, *arguments))
    return dataclasses.replace(explicit.OP_INFO, function=op)


def forgets_to_pad(op, x, x_axis, y, y_axis):
    return op(operators.batch_to_front(x, x_axis), operators.batch_to_front(y, y_axis)), 0


def mixes_samples_up(op, *arguments):
    result, axis = operators.pointwise_rule(op)(*arguments)
    return result[::-1], axis


def takes_the_batch_to_be_in_front(op, x, x_axis, y, y_axis):
    return operators.pointwise_rule(op)(x, x_axis and 0, y, y_axis and 0)


class TestTheTableCatches:
    @pytest.mark.parametrize("rule", [forgets_to_pad, mixes_samples_up, takes_the_batch_to_be_in_front])
    def test_a_wrong_rule(self, rule):
        check(entry_with(rule), "reference")
        with pytest.raises(AssertionError, match="vmap_exhaustive"):
            check(entry_with(rule), "vmap_exhaustive")

    def test_a_wrong_rule_in_c(self):
        wrong = edited("lw_pad_to_rank(y.value, y.axis, rank)", "lw_batch_to_front(y.value, y.axis)")
        with pytest.raises(AssertionError, match="vmap_exhaustive"):
            check(wrong.op_infos, "vmap_exhaustive")

    @pytest.mark.parametrize("language", ["python", "c"])
    def test_a_missing_rule(self, language):
        entry = (
            entry_with(None) if language == "python" else edited("= simple_mul_batch_rule", "= 0").op_infos
        )
        check(entry, "vmap_exhaustive")
        with pytest.raises(AssertionError, match="simple_mul: it has no batching rule"):
            check(entry, "has_batch_rule")
        assert lw.config.vmap_fallback == "warn"


class TestLoadLibrary:
    def test_static_arguments_failures_and_rules_from_python(self):
        library = load("""
            #include <lanewise.h>
            #include <string.h>
            static lw_value like(lw_value x, lw_value mode) { return (void)mode, x; }
            static lw_value run(const lw_run *call) {
                const char *mode = lw_string_of(call->arguments[1]);
                return mode && !strcmp(mode, "negate") ? lw_sub(0, call->arguments[0])
                                                       : lw_fail(LW_ERROR_VALUE, "apply: no such mode");
            }
            lw_value lanewise_operators(void) {
                lw_fn op = lw_operator("apply", .type_rule = lw_def(like), .implementation = run,
                                       .batch_rule = lw_pointwise_rule, .statics = LW_ARG(1));
                return lw_list(lw_op_info("apply", op, .samples = lw_def(like)));
            }
        """)
        lw.defjvp(library.apply, lambda dx, _, x, mode: -dx)
        f = lw.jit(lw.vmap(lw.value_and_grad(lambda x: library.apply(x, "negate"))))
        assert_array_equal(f(np.arange(2.0)), [[0, -1], [-1, -1]])
        with pytest.raises(ValueError, match="apply: no such mode"):
            library.apply(1.0, "other")
        with pytest.raises(AttributeError, match="no operator 'other'; it has apply"):
            library.other(1.0)

    def test_bad_libraries(self, tmp_path):
        with pytest.raises(OSError, match=r"load_library: .*absent\.so"):
            lw.load_library(tmp_path / "absent.so")
        with pytest.raises(OSError, match="does not define lanewise_operators"):
            load("int unrelated;")
        entry = "#include <lanewise.h>\nlw_value lanewise_operators(void) { return %s; }\n"
        with pytest.raises(TypeError, match="must give a list of lw_op_info"):
            load(entry % "lw_int(1)")
        with pytest.raises(ValueError, match="not today"):
            load(entry % 'lw_fail(LW_ERROR_VALUE, "not today")')
        with pytest.raises(OSError, match="another copy of lanewise"):
            load(entry % "lw_none()" + 'const char *lw_version(void) { return "0"; }')
