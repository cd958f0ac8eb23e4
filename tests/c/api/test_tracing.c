/* Transforms inside transforms, closures over traced values, reading them, and their escape. */
#include "api/values.h"

/* Each step of a nest maps a function of one array to another, and has a twin that works on plain numbers:
 * a loop for vmap, and finite differences for the derivatives. */
typedef enum step { JIT, GRAD, JACFWD, JVP, VJP, VMAP, STEP_COUNT } step;

static const double SHIFTS[] = {-0.25, 0.5};

BODY(base) {
    return lw_add(lw_sin(lw_mul(arguments[0], captured)), lw_mul(lw_exp(arguments[0]), lw_square(captured)));
}

typedef struct nest {
    int depth;
    step steps[3];
} nest;

/* `captured` is a traced value of the level outside, which each level mixes into what it passes on. */
BODY(nested) {
    nest inner = *(const nest *)environment;
    lw_value x = arguments[0];
    if (!inner.depth) return base(NULL, captured, count, arguments);
    step taken = inner.steps[--inner.depth];
    lw_fn f = lw_closure(nested, .environment = &inner, .environment_size = sizeof inner,
                         .captured = lw_add(captured, lw_mul(x, 0.5)));
    switch (taken) {
    case JIT: return lw_call(lw_jit(f), x);
    case GRAD: return lw_call(lw_grad(f), x);
    case JACFWD: return lw_call(lw_jacfwd(f), x);
    case JVP: return lw_item(lw_jvp(f, lw_tuple(x), lw_tuple(x)), 1);
    case VJP: return lw_item(lw_call(lw_item(lw_vjp(f, lw_tuple(x)), 1), x), 0);
    default: return lw_sum(lw_call(lw_jit(lw_vmap(f)), lw_add(x, lw_array(LW_F64, LW_SHAPE(2), SHIFTS))));
    }
}

static long double plain(nest inner, long double captured, long double x) {
    if (!inner.depth) return sinl(x * captured) + expl(x) * captured * captured;
    step taken = inner.steps[--inner.depth];
    captured += x / 2;
    if (taken == JIT) return plain(inner, captured, x);
    if (taken == VMAP) return plain(inner, captured, x + SHIFTS[0]) + plain(inner, captured, x + SHIFTS[1]);
    const long double h = 4e-3L;
    long double near = plain(inner, captured, x + h) - plain(inner, captured, x - h);
    long double far = plain(inner, captured, x + 2 * h) - plain(inner, captured, x - 2 * h);
    return (8 * near - far) / (12 * h) * (taken == JVP || taken == VJP ? x : 1);
}

SCOPED_TEST(transforms_nest_in_every_order_over_closures) {
    for (int code = 0; code < STEP_COUNT * STEP_COUNT * STEP_COUNT; code++) {
        nest steps = {3, {code % STEP_COUNT, code / STEP_COUNT % STEP_COUNT, code / STEP_COUNT / STEP_COUNT}};
        lw_fn f = lw_closure(nested, .environment = &steps, .environment_size = sizeof steps,
                             .captured = lw_float(0.3));
        CHECK_NEAR(number_in(lw_call(f, 0.7)), (double)plain(steps, 0.3L, 0.7L), 1e-6);
    }
}

BODY(plus_captured) { return lw_add(captured, arguments[0]); }

static lw_value times_inner_slope(lw_value x) {
    return lw_mul(x, lw_call(lw_grad(lw_closure(plus_captured, .captured = x)), x));
}

SCOPED_TEST(an_inner_derivative_does_not_see_an_outer_one) {
    CHECK(number_in(lw_call(lw_grad(lw_def(times_inner_slope)), 5.0)) == 1);
}

static lw_value piecewise(lw_value x) {
    return is_true(lw_greater(lw_square(x), 4)) ? lw_mul(x, lw_square(x)) : lw_neg(x);
}

BODY(piecewise_times) { return lw_mul(piecewise(captured), arguments[0]); }

static lw_value branch_on_outer(lw_value x) {
    return lw_sum(lw_call(lw_jit(lw_vmap(lw_closure(piecewise_times, .captured = x))), VECTOR(1, 2)));
}

SCOPED_TEST(a_function_may_branch_on_what_it_is_differentiated_by) {
    lw_fn slope = lw_grad(lw_def(piecewise));
    CHECK(number_in(lw_call(slope, 3.0)) == 27 && number_in(lw_call(slope, 1.0)) == -1);
    CHECK(number_in(lw_call(lw_grad(slope), 3.0)) == 18);
    CHECK(number_in(lw_call(lw_grad(lw_def(branch_on_outer)), 3.0)) == 81);
}

static lw_value count_up(lw_value x) {
    for (int i = 0; i < 20000; i++) x = lw_add(x, 1);
    while (is_true(lw_less(x, 22000))) x = lw_add(x, 1);
    return lw_cast(lw_concrete(x), LW_F64);
}

SCOPED_TEST(long_chains_are_read_without_recursion_or_repeating) {
    CHECK_PRINTS(lw_call(lw_value_and_grad(lw_def(count_up)), 0.5), "(22000.5, 0.0)");
}

static lw_value as_float(lw_value x) { return lw_float(number_in(lw_sin(x))); }
static lw_value as_data(lw_value x) { return lw_data(x) ? x : lw_neg(x); }
static lw_value stopped(lw_value x) {
    return lw_mul(x, number_in(lw_add(lw_stop_gradient(x), lw_cast(x, LW_I32))));
}

BODY(captured_as_float) { return lw_mul(arguments[0], number_in(lw_neg(captured))); }

static lw_value outer_as_float(lw_value x) {
    return lw_call(lw_grad(lw_closure(captured_as_float, .captured = x)), 1.0);
}

SCOPED_TEST(floats_that_carry_a_derivative_cannot_be_read) {
    CHECK_ERROR(LW_ERROR_ABSTRACT, "drop its derivative", lw_call(lw_grad(lw_def(as_float)), 1.0));
    CHECK_ERROR(LW_ERROR_ABSTRACT, "lw_data", lw_call(lw_grad(lw_def(as_data)), 1.0));
    CHECK_ERROR(LW_ERROR_ABSTRACT, "drop its derivative", lw_call(lw_grad(lw_def(outer_as_float)), 1.0));
    CHECK(number_in(lw_call(lw_grad(lw_def(stopped)), 2.5)) == 4.5);
}

static lw_value reads_a_constant(lw_value x) { return lw_mul(x, number_in(lw_sum(lw_square(VECTOR(1, 2))))); }

SCOPED_TEST(under_jit_and_vmap_only_what_is_free_of_the_arguments_can_be_read) {
    CHECK(number_in(lw_call(lw_jit(lw_def(reads_a_constant)), 2.0)) == 10);
    CHECK_ERROR(LW_ERROR_ABSTRACT, "args[0], an argument of jit(piecewise)",
                lw_call(lw_jit(lw_grad(lw_def(piecewise))), 1.0));
    CHECK_ERROR(LW_ERROR_ABSTRACT, "a mapped argument of vmap(piecewise)",
                lw_call(lw_vmap(lw_def(piecewise)), VECTOR(1)));
}

BODY(prints_as) {
    CHECK_PRINTS(lw_neg(arguments[0]), lw_string_of(captured));
    return lw_sum(arguments[0]);
}

SCOPED_TEST(a_traced_value_prints_its_type_and_any_known_contents) {
    lw_call(lw_jit(lw_closure(prints_as, .captured = lw_string("Traced<f64[2]>"))), VECTOR(1, 2));
    lw_call(lw_grad(lw_closure(prints_as, .captured = lw_string("Traced<f64[2]> [-1. -2.]"))), VECTOR(1, 2));
}

static lw_value leaked;

static lw_value leak(lw_value x) {
    leaked = lw_keep(x);
    return x;
}

static lw_value return_leaked(UNUSED lw_value x) { return leaked; }

SCOPED_TEST(a_value_that_escaped_names_its_transform_and_function) {
    lw_call(lw_vmap(lw_def(leak)), ramp(LW_SHAPE(2, 3), 0, 1));
    const char *message = "a traced f64[3] escaped from vmap(leak)";
    CHECK_ERROR(LW_ERROR_ESCAPED, message, lw_sin(leaked));
    CHECK_ERROR(LW_ERROR_ESCAPED, message, lw_concrete(leaked));
    CHECK_ERROR(LW_ERROR_ESCAPED, message, lw_call(lw_jit(lw_def(return_leaked)), 1.0));
    CHECK_ERROR(LW_ERROR_ESCAPED, message, lw_call(lw_jacfwd(lw_def(piecewise)), leaked));
    CHECK(has_shape(leaked, LW_SHAPE(3)));
    CHECK_PRINTS(leaked, "Traced<f64[3]>");
    lw_drop(leaked);
}
