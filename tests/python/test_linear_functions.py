"""linearize, linear_transpose and closure_convert, against derivatives worked by hand."""

from types import SimpleNamespace

import numpy
import pytest
from custom_spellings import XS, by_defjvp, fails, same, spellings

import lanewise as lw
import lanewise.numpy as np
from lanewise import (
    custom_vjp,
    grad,
    jit,
    vjp,
    vmap,
)


class TestLinearFunctions:
    def test_linearize_keeps_the_derivative_and_runs_the_function_once(self):
        calls = []

        def f(x, d):
            calls.append(x)
            return {"y": np.sin(x) * d["k"]}, "note"

        result, derivative, aux = lw.linearize(f, XS, {"k": 2.0}, has_aux=True)
        same(result, 2 * numpy.sin(XS))
        same(derivative(XS, {"k": 3.0}), 2 * numpy.cos(XS) * XS + 3 * numpy.sin(XS))
        same(vmap(derivative, (0, None))(numpy.eye(3), {"k": 0.0}), numpy.diag(2 * numpy.cos(XS)))
        same(jit(lambda d: d(XS, {"k": 0.0}))(derivative), 2 * numpy.cos(XS) * XS)
        assert aux == "note" and len(calls) == 1
        with fails(ValueError, "linearize: tangents[0] is f64[], but primals[0] is f64[3]"):
            derivative(1.0, {"k": 1.0})
        with fails(ValueError, "the tangents and the primals differ as trees"):
            derivative(XS)

    @spellings
    def test_linearize_and_its_transpose_use_rules(self, spell):
        derivative = lw.linearize(spell(np.sin, lambda x, ans: 3 * x), 2.0)[1]
        same([derivative(1.0), lw.linear_transpose(derivative, 0.0)(1.0)], [6, 6])

    def test_linear_transpose_needs_only_types_and_may_close_over_traced_values(self):
        matrix = numpy.arange(6.0).reshape(2, 3)
        example = SimpleNamespace(shape=(3,), dtype=numpy.dtype("f8"))
        f = lambda k: lw.linear_transpose(lambda x, y: [k * (matrix @ x) - y / 2], example, 0.0)([XS[:2]])
        same(f(2.0), (2 * XS[:2] @ matrix, 0.5))
        same(lw.jacrev(f)(2.0), (XS[:2] @ matrix, 0))
        with pytest.raises(TypeError, match="linear"):
            lw.linear_transpose(np.sin, 1.0)
        with fails(TypeError, "linear_transpose: x is i64[], but only functions of floats"):
            lw.linear_transpose(lambda x: x, 1)
        with fails(TypeError, "linear_transpose: cotangent is f32[], but result is f64[]"):
            lw.linear_transpose(lambda x: x, 1.0)(numpy.float32(1))

    def test_closure_convert_lets_a_rule_differentiate_what_was_closed_over(self):
        apply = custom_vjp(lambda f, x, *hoisted: f(x, *hoisted), nondiff_argnums=(0,))
        apply.defvjp(
            lambda f, *args: vjp(f, *args), lambda f, pullback, g: tuple(10 * c for c in pullback(g))
        )

        def outer(k, x, count):
            converted, hoisted = lw.closure_convert(lambda x: (k * x * count * XS).sum(), x)
            assert len(hoisted) == 1
            return apply(converted, x, *hoisted)

        for f in (outer, jit(outer)):
            same(grad(f, (0, 1))(2.0, 3.0, 4), (120, 80))

    def test_a_converted_function_keeps_rules_and_checks_its_arguments(self):
        converted, hoisted = lw.closure_convert(by_defjvp(lambda x: 2 * x, lambda x, ans: 3.0), 1.0)
        assert hoisted == []
        same(lw.value_and_grad(converted)(5.0), (10, 3))
        with fails(TypeError, "args[0] is f64[3], but <lambda> was converted for f64[]"):
            converted(XS)
        with fails(TypeError, "takes 1 arguments and then 0 hoisted values, but was given 2"):
            converted(1.0, 2.0)
