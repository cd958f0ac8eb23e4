/* The derivatives' options, results and errors, against closed forms. */
#include "api/values.h"

static lw_value loss(lw_value w, lw_value x, lw_value y) {
    return lw_square(lw_sub(lw_tanh(lw_dot(w, x)), y));
}

SCOPED_TEST(gradients_of_each_sample_match_the_closed_form) {
    const double w[] = {0.5, -1}, xs[] = {1, 2, 3, 4, 5, 6}, ys[] = {0, 1, 0};
    double expected[6];
    for (int i = 0; i < 6; i++) {
        double t = tanh(w[0] * xs[i / 2 * 2] + w[1] * xs[i / 2 * 2 + 1]);
        expected[i] = 2 * (t - ys[i / 2]) * (1 - t * t) * xs[i];
    }
    lw_fn each = lw_jit(lw_vmap(lw_grad(lw_def(loss)), .shared = LW_ARG(0)));
    lw_value found = lw_call(each, lw_array(LW_F64, LW_SHAPE(2), w), lw_array(LW_F64, LW_SHAPE(3, 2), xs),
                             lw_array(LW_F64, LW_SHAPE(3), ys));
    CHECK(has_shape(found, LW_SHAPE(3, 2)));
    check_elements(__FILE__, __LINE__, found, 6, expected, 1e-13);
}

static lw_value monomial(lw_value p, lw_value z) {
    return lw_mul(lw_mul(lw_field(p, "x"), lw_square(lw_field(p, "a"))), z);
}

static lw_value with_aux(lw_value x, lw_value label) {
    return lw_tuple(lw_square(x), lw_list(label, lw_add(x, 1), 5));
}

static lw_value product(lw_value x, lw_value y) { return lw_mul(x, y); }
static lw_value identity(lw_value x) { return x; }

SCOPED_TEST(a_gradient_is_shaped_as_the_arguments_in_argnums) {
    lw_value p = lw_dict("x", 2.0, "a", 3.0);
    CHECK_PRINTS(lw_call(lw_grad(lw_def(monomial)), p, 5), "{'x': 45.0, 'a': 60.0}");
    CHECK_PRINTS(lw_call(lw_value_and_grad(lw_def(monomial), .argnums = lw_tuple(-1, 0)), p, 5.0),
                 "(90.0, (18.0, {'x': 45.0, 'a': 60.0}))");
    CHECK_PRINTS(lw_call(lw_grad(lw_def(product), .argnums = lw_list(0, 1), .allow_int = true), 2.0, 3),
                 "(3.0, 0)");
    CHECK(lw_dtype_of(lw_call(lw_grad(lw_def(identity)), 1.0)) == LW_F64);
    CHECK(lw_dtype_of(lw_call(lw_grad(lw_def(product)), lw_cast(1, LW_F32), lw_cast(2, LW_F64))) == LW_F32);
}

SCOPED_TEST(aux_may_hold_any_leaves) {
    lw_fn f = lw_def(with_aux);
    lw_value label = lw_string("s");
    CHECK_PRINTS(lw_call(lw_grad(f, .has_aux = true), 3.0, label), "(6.0, ['s', 4.0, 5])");
    CHECK_PRINTS(lw_call(lw_value_and_grad(f, .has_aux = true), 3.0, label), "((9.0, ['s', 4.0, 5]), 6.0)");
    CHECK_PRINTS(lw_call(lw_hessian(f, .has_aux = true), 3.0, label), "(2.0, ['s', 4.0, 5])");
    CHECK_PRINTS(lw_jvp(f, lw_tuple(3.0, 7.0), lw_tuple(2.0, 1.0), .has_aux = true),
                 "(9.0, 12.0, [7.0, 4.0, 5])");
    lw_value triple = lw_vjp(f, lw_tuple(3.0, 7.0), .has_aux = true);
    CHECK_PRINTS(lw_tuple(lw_item(triple, 0), lw_call(lw_item(triple, 1), 1.0), lw_item(triple, 2)),
                 "(9.0, (6.0, 0.0), [7.0, 4.0, 5])");
}

static lw_value two_results(lw_value v, lw_value s) {
    return lw_dict("scaled", lw_mul(v, s), "norm", lw_dot(v, v));
}

SCOPED_TEST(the_results_tree_is_outside_the_arguments) {
    const char *expected = "{'scaled': ([[3. 0.]\n             [0. 3.]], [1. 2.]), 'norm': ([2. 4.], 0.0)}";
    CHECK_PRINTS(lw_call(lw_jacfwd(lw_def(two_results), .argnums = lw_tuple(0, 1)), VECTOR(1, 2), 3.0),
                 expected);
    CHECK_PRINTS(lw_call(lw_jacrev(lw_def(two_results), .argnums = lw_tuple(0, 1)), VECTOR(1, 2), 3.0),
                 expected);
    CHECK_PRINTS(lw_call(lw_hessian(lw_def(monomial)), lw_dict("x", 2.0, "a", 3.0), 1),
                 "{'x': {'x': 0.0, 'a': 6.0}, 'a': {'x': 6.0, 'a': 4.0}}");
}

SCOPED_TEST(a_pullback_owns_its_residuals_and_transforms_like_any_function) {
    double x[] = {1, 2};
    lw_scope inner = lw_enter();
    lw_fn pullback =
        lw_keep(lw_item(lw_vjp(lw_def(product), lw_tuple(lw_borrow(LW_F64, LW_SHAPE(2), NULL, x), 3.0)), 1));
    CHECK(lw_leave(inner));
    x[0] = 100;
    CHECK_PRINTS(lw_call(pullback, VECTOR(1, 10)), "([ 3. 30.], 21.0)");
    CHECK_ELEMENTS(lw_item(lw_call(lw_jit(lw_vmap(pullback)), lw_eye(LW_F64, 2)), 1), 1, 2);
    CHECK_ELEMENTS(lw_item(lw_call(lw_jacrev(pullback), VECTOR(0, 0)), 0), 3, 0, 0, 3);
    lw_drop(pullback);
}

static lw_value pullback_of_product(lw_value x, lw_value y) {
    return lw_item(lw_vjp(lw_def(product), lw_tuple(x, y)), 1);
}

SCOPED_TEST(a_pullback_comes_out_of_jit) {
    lw_fn pullback = lw_call(lw_jit(lw_def(pullback_of_product)), VECTOR(1, 2), 3.0);
    CHECK_PRINTS(lw_call(pullback, VECTOR(1, 10)), "([ 3. 30.], 21.0)");
}

static lw_value float_and_index(lw_value x, lw_value n) { return lw_tuple(lw_mul(x, n), lw_add(n, 1)); }

SCOPED_TEST(integers_have_zero_tangents_and_cotangents) {
    lw_fn f = lw_def(float_and_index);
    CHECK_PRINTS(lw_jvp(f, lw_tuple(2.0, 3), lw_tuple(1.0, 0)), "((6.0, 4), (3.0, 0))");
    CHECK_PRINTS(lw_call(lw_item(lw_vjp(f, lw_tuple(2.0, 3)), 1), lw_tuple(1.0, 1)), "(3.0, 0)");
    CHECK_ERROR(LW_ERROR_TYPE, "primals[1] is i64[], so its tangent must be zero",
                lw_jvp(f, lw_tuple(2.0, 3), lw_tuple(1.0, 1)));
}

static lw_value floored(lw_value x) { return lw_cast(x, LW_I32); }

SCOPED_TEST(what_cannot_be_differentiated_is_an_error) {
    lw_fn f = lw_def(identity);
    CHECK_ERROR(LW_ERROR_TYPE, "scalar result, but identity returned f64[1]", lw_call(lw_grad(f), VECTOR(1)));
    CHECK_ERROR(LW_ERROR_TYPE, "returned a tuple of 1", lw_call(lw_grad(f), lw_tuple(1.0)));
    CHECK_ERROR(LW_ERROR_TYPE, "grad: args[0]['n'] is i64[]", lw_call(lw_grad(f), lw_dict("n", 1)));
    CHECK_ERROR(LW_ERROR_TYPE, "hessian: args[0] is a string", lw_call(lw_hessian(f), lw_string("s")));
    CHECK_ERROR(LW_ERROR_TYPE, "the result of floored is i32[]", lw_call(lw_jacrev(lw_def(floored)), 1.0));
    CHECK_ERROR(LW_ERROR_TYPE, "must return a pair", lw_call(lw_grad(f, .has_aux = true), 1.0));
    CHECK_ERROR(LW_ERROR_TYPE, "argnums has 1",
                lw_call(lw_grad(f, .argnums = lw_int(1)), 1.0, lw_keywords("y", 2.0)));
    CHECK_ERROR(LW_ERROR_VALUE, "twice", lw_call(lw_grad(f, .argnums = lw_tuple(0, -1)), 1.0));
    CHECK_ERROR(LW_ERROR_TYPE, "argnums must be an integer", lw_grad(f, .argnums = lw_float(0)));
}

SCOPED_TEST(tangents_and_cotangents_must_match_their_primals) {
    lw_fn f = lw_def(identity), pullback = lw_item(lw_vjp(f, lw_tuple(lw_dict("x", VECTOR(1, 2)))), 1);
    CHECK_ERROR(LW_ERROR_TYPE, "primals must be a tuple", lw_jvp(f, lw_float(1), lw_tuple(1.0)));
    CHECK_ERROR(LW_ERROR_TYPE, "differ as trees", lw_jvp(f, lw_tuple(1.0), lw_tuple(1.0, 2.0)));
    CHECK_ERROR(LW_ERROR_TYPE, "tangents[0] is i64[], but primals[0] is f64[]",
                lw_jvp(f, lw_tuple(1.0), lw_tuple(1)));
    CHECK_ERROR(LW_ERROR_TYPE, "tangents[0] is a list of 1",
                lw_jvp(f, lw_tuple(1.0), lw_tuple(lw_list(1.0))));
    CHECK_ERROR(LW_ERROR_VALUE, "tangents[0] is f64[1]", lw_jvp(f, lw_tuple(1.0), lw_tuple(VECTOR(1))));
    CHECK_ERROR(LW_ERROR_VALUE, "differ as trees", lw_call(pullback, VECTOR(1, 2)));
    CHECK_ERROR(LW_ERROR_VALUE, "cotangent['x'] is f64[1], but result['x'] is f64[2]",
                lw_call(pullback, lw_dict("x", VECTOR(1))));
    CHECK_ERROR(LW_ERROR_TYPE, "one cotangent", lw_call(pullback));
}
