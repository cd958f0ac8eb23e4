"""lanewise.testing: each check can fail and says how, and the cases are those that it promises."""

import itertools
import os
import subprocess
import sys

import numpy
import pytest

import lanewise
import lanewise.numpy as np
from lanewise.testing import Failing, OpInfo, Sample, check


def entry(function, **options):
    options.setdefault("samples", lambda draw: [(draw(2, 3), draw(3))])
    return OpInfo("mine", function, **options)


def fails(op, which, message):
    with pytest.raises(AssertionError, match=f"(?s)^mine: the check {which} failed.*{message}") as raised:
        check(op, which)
    return raised.value


def test_trees_keywords_and_static_leaves_reach_the_function():
    def function(parts, mode, *, scale, axis):
        assert (mode, axis) == (slice(1, None), 0)
        return {"total": (parts["x"] * scale).sum(axis), "rest": [parts["y"][0][mode], parts["x"] > 0]}

    samples = lambda draw: [Sample({"x": draw(2), "y": (draw(3),)}, slice(1, None), scale=draw(), axis=0)]
    check(entry(function, reference=function, samples=samples))


@pytest.mark.parametrize(
    "reference, message",
    [
        (numpy.add, r"sample 0 in float64: \(f64\[2,3\], f64\[3\]\).*result\[0, 0\]: the function gives"),
        (lambda x, y: x * y + 1e-12, "the reference gives"),
        (lambda x, y: x * y * numpy.nan, "the reference gives nan"),
        (
            lambda x, y: (x * y).astype(float),
            r"in float32.*gives f32\[2,3\], but the reference gives f64\[2,3\]",
        ),
        (lambda x, y: (x * y)[None], r"the reference gives f64\[1,2,3\]"),
        (lambda x, y: (x * y,), "another tree"),
        (lambda x, y: "text", "not an array"),
    ],
)
def test_a_wrong_reference_fails(reference, message):
    fails(entry(np.multiply, reference=reference), "reference", message)


def test_edges_are_compared_and_not_differentiated():
    op = lambda reference: entry(
        np.sign, reference=reference, samples=lambda draw: [(draw(2),)], edges=lambda draw: [(draw(2) * 0,)]
    )
    check(op(numpy.sign))
    fails(op(lambda x: numpy.copysign(numpy.ones_like(x), x)), "reference", "edge 0")


@pytest.mark.parametrize(
    "error, fragment, extent, message",
    [
        (TypeError, "broadcasting", 3, "it does not fail"),
        (ValueError, "broadcasting", 2, "another kind of error: TypeError: mul"),
        (Exception, "negative", 2, 'without "negative"'),
    ],
)
def test_an_input_must_fail_as_it_says(error, fragment, extent, message):
    errors = lambda draw: [Failing(error, fragment, draw(extent), draw(3))]
    fails(entry(np.multiply, errors=errors), "errors", message)


def with_rule(function, rule):
    function = lanewise.custom_jvp(function)
    function.defjvp(lambda primals, tangents: (function(*primals), rule(*primals, *tangents)))
    return function


def test_a_derivative_that_is_slightly_wrong_fails():
    wrong = with_rule(lambda x, y: x * y, lambda x, y, dx, dy: dx * y + x * dy * 1.0001)
    fails(entry(wrong), "derivatives", r"jvp by args\[1\].*finite difference")
    check(entry(wrong, nondiff_argnums=[1]), "derivatives")


def test_a_wrong_second_derivative_fails():
    wrong = with_rule(lambda x, y: x * y, lambda x, y, dx, dy: dx * lanewise.lax.stop_gradient(y) + x * dy)
    fails(entry(wrong), "derivatives", "jvp of jvp")
    check(entry(wrong, order=1), "derivatives")


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_wrong_reverse_rule_beside_a_right_forward_one_fails(dtype):
    f = lanewise.custom_transforms(np.sin)
    lanewise.defjvp(f, lambda g, ans, x: g * np.cos(x))
    lanewise.defvjp(f, lambda g, ans, x: g * np.cos(x) * (1.01 if x.dtype == dtype else 1))
    fails(entry(f, samples=lambda draw: [(draw(3),)]), "derivatives", f"in {dtype}.*vjp gives the slope")


def test_float32_alone_has_its_own_step():
    check(entry(lambda x, y: np.sin(x) * y, dtypes=["float32"]), "derivatives")
    wrong = with_rule(lambda x, y: x * y, lambda x, y, dx, dy: dx * y - x * dy)
    fails(entry(wrong, dtypes=["float32"]), "derivatives", "finite difference")


def test_without_x64_float32_is_the_main_dtype():
    lanewise.config.update("jax_enable_x64", False)
    try:
        check(entry(np.multiply, reference=numpy.multiply), "reference")
        wrong = with_rule(lambda x, y: x * y, lambda x, y, dx, dy: dx * y - x * dy)
        fails(entry(wrong), "derivatives", "in float32.*finite difference")
    finally:
        lanewise.config.update("jax_enable_x64", True)


def other_when_mapped(x, y):
    """Breaks the law of vmap by asking whether it can read its argument."""
    try:
        bool(y[0] > 0)
    except lanewise.errors.ConcretizationTypeError:
        return x * y * 2
    return x * y


@pytest.mark.parametrize("which", ["vmap_exhaustive", "has_batch_rule", "vmap_of_grad", "grad_of_vmap"])
def test_a_function_that_breaks_the_law_fails(which):
    fails(entry(other_when_mapped), which, r"in_axes \(args\[0\]: \w+, args\[1\]: \w+\).*a loop gives")


def test_the_samples_of_a_batch_differ_and_stay_in_their_domain():
    seen = []
    samples = lambda draw: [(draw(4, low=2, high=5),)]
    for dtype in "uint8", "float32":
        check(
            entry(lambda x: x, reference=lambda x: seen.append(x) or x, samples=samples, dtypes=[dtype]),
            "reference",
        )
    assert len({x.tobytes() for x in seen}) == len(seen) == 12
    assert {(min(x) >= 2, max(x) <= 5) for x in seen} == {(True, True)}
    assert set(numpy.concatenate(seen[:6]).tolist()) == {2, 3, 4, 5}


def test_samples_that_never_differ_are_refused():
    fails(entry(np.sin, samples=lambda draw: [(numpy.ones(3),)]), "vmap_exhaustive", "the same in every draw")


def test_samples_must_keep_their_shapes():
    extents = itertools.count(1)
    fails(entry(np.sin, samples=lambda draw: [(draw(next(extents)),)]), "reference", "in another draw")


def test_an_exception_is_the_cause_of_the_failure_and_ctrl_c_stays_itself():
    def raising(error):
        def function(x, y):
            raise error

        return entry(function, errors=lambda draw: [Failing(Exception, "", 1, 2)])

    assert isinstance(
        fails(raising(KeyError("lost")), "vmap_exhaustive", "KeyError: 'lost'").__cause__, KeyError
    )
    for which in "reference", "errors":
        with pytest.raises(KeyboardInterrupt):
            check(raising(KeyboardInterrupt()), which)


@pytest.mark.parametrize(
    "options, error",
    [
        ({"dtypes": []}, ValueError),
        ({"dtypes": ["float16"]}, TypeError),
        ({"order": 3}, ValueError),
        ({"tolerance": 0}, ValueError),
        ({"nondiff_argnums": [-1]}, ValueError),
        ({"samples": None}, ValueError),
    ],
)
def test_a_bad_entry_is_refused(options, error):
    with pytest.raises(error, match=r"^(OpInfo|op_info): "):
        check(entry(np.multiply, **options))


TABLE = """
import lanewise.numpy as np
from lanewise import testing

class TestMine(testing.OpTests):
    ops = [
        testing.OpInfo(name, function, samples=lambda draw: [(draw(2), draw())], dtypes=["float64"])
        for name, function in {"simple_mul": np.multiply, "plus": np.add, "most": np.maximum}.items()
    ]
"""


def run_pytest(folder, *arguments, **environment):
    (folder / "test_mine.py").write_text(TABLE)
    command = [sys.executable, "-m", "pytest", "-v", "-p", "no:hypothesispytest", *arguments]
    environment = {**os.environ, "LANEWISE_CACHE_DIR": str(folder / "cache"), **environment}
    printed = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True).stdout
    return [
        line.split("::")[-1].split()[:2] for line in printed.splitlines() if line.startswith("test_mine.py::")
    ]


def test_pytest_selects_one_operator_by_its_name(tmp_path):
    names = (
        "reference errors vmap_exhaustive op_has_batch_rule derivatives vmap_of_grad grad_of_vmap backends"
    )
    assert run_pytest(tmp_path, "-k", "simple_mul") == [
        [f"test_{x}[simple_mul]", "PASSED"] for x in names.split()
    ]


def test_wrong_native_code_fails_its_own_entry_alone(tmp_path):
    compiler = tmp_path / "miscompile"
    compiler.write_text(
        '#!/bin/sh\nfor a; do case $a in *.c) sed -i.old "/define add_f64/s/ + / - /" "$a";; esac; done\n'
        'exec cc "$@"\n'
    )
    compiler.chmod(0o755)
    outcomes = run_pytest(tmp_path, "-k", "backends", LANEWISE_CC=str(compiler))
    assert [outcome for _, outcome in outcomes] == ["PASSED", "FAILED", "PASSED"]


def test_the_package_does_not_import_pytest(run_python):
    assert run_python("import sys, lanewise.testing; print('pytest' in sys.modules)") == "False\n"
