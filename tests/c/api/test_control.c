/* Loops and branches from C: their macros, what they close over, and their errors. */
#include "api/values.h"

static lw_value accumulate(lw_value total, lw_value x) { return lw_tuple(lw_add(total, x), total); }

SCOPED_TEST(scan_runs_either_way_and_promotes_a_weak_carry) {
    lw_value xs = lw_cast(VECTOR(1, 2, 4), LW_F32), forward = lw_scan(lw_def(accumulate), 0, xs);
    CHECK_PRINTS(forward, "(7.0, [0. 1. 3.])");
    CHECK(lw_dtype_of(lw_item(forward, 0)) == LW_F32);
    CHECK_PRINTS(lw_scan(lw_def(accumulate), 0, xs, .reverse = true), "(7.0, [6. 4. 0.])");
}

BODY(scale) { return lw_tuple(lw_dict("x", lw_mul(lw_field(arguments[0], "x"), captured)), lw_none()); }

static lw_value fourth_power(lw_value x) {
    lw_value result =
        lw_scan(lw_closure(scale, .captured = x), lw_dict("x", 1.0), lw_none(), .length = lw_int(4));
    return lw_field(lw_item(result, 0), "x");
}

SCOPED_TEST(a_body_closes_over_a_traced_value) {
    CHECK_ELEMENTS(fourth_power(lw_float(2)), 16);
    CHECK_ELEMENTS(lw_call(lw_jit(lw_vmap(lw_grad(lw_def(fourth_power)))), VECTOR(1, 2, 3)), 4, 32, 108);
}

static lw_value add_index(lw_value i, lw_value counts) {
    return lw_update(counts, LW_INDEX(LW_AT(lw_mod(i, 3))), i, .combine = LW_ADD);
}

static lw_value histogram(lw_value n) { return lw_fori_loop(1, n, lw_def(add_index), VECTOR(0, 0, 0)); }
static lw_value histogram_of_five(void) { return histogram(lw_int(5)); }

SCOPED_TEST(fori_loop_takes_known_and_traced_bounds) {
    CHECK_ELEMENTS(histogram_of_five(), 3, 5, 2);
    CHECK_ELEMENTS(lw_call(lw_jit(lw_def(histogram_of_five))), 3, 5, 2);
    CHECK_ELEMENTS(lw_call(lw_vmap(lw_def(histogram)), lw_cast(VECTOR(0, 3), LW_I32)), 0, 0, 0, 0, 1, 2);
}

static lw_value below_ten(lw_value x) { return lw_less(x, 10); }
static lw_value square(lw_value x) { return lw_square(x); }
static lw_value square_until_ten(lw_value x) { return lw_while_loop(lw_def(below_ten), lw_def(square), x); }

SCOPED_TEST(each_sample_leaves_a_while_loop_on_its_own) {
    CHECK_PRINTS(lw_while_loop(lw_def(below_ten), lw_def(square), 2), "16");
    CHECK_PRINTS(lw_call(lw_vmap(lw_value_and_grad(lw_def(square_until_ten))), VECTOR(2, 4, 11)),
                 "([16. 16. 11.], [32.  8.  1.])");
}

static lw_value sum(lw_value x, lw_value y) { return lw_add(x, y); }
static lw_value product(lw_value x, lw_value y) { return lw_mul(x, y); }
static lw_value one(void) { return lw_int(1); }
static lw_value two(void) { return lw_int(2); }

SCOPED_TEST(cond_and_switch_run_one_branch) {
    CHECK_ELEMENTS(lw_cond(0.5, lw_def(sum), lw_def(product), 3, 4), 7);
    CHECK_ELEMENTS(lw_cond(0, lw_def(one), lw_def(two)), 2);
    CHECK_ELEMENTS(lw_switch(9, lw_tuple(lw_def(sum), lw_def(product)), 3, VECTOR(4, 5)), 12, 15);
    CHECK_ELEMENTS(lw_switch(-9, lw_list(lw_def(one), lw_def(two))), 1);
}

static lw_value power(lw_value x, lw_value exponent) {
    return number_in(exponent) == 2 ? lw_square(x) : lw_mul(x, lw_square(x));
}

SCOPED_TEST(map_and_checkpoint_change_no_result) {
    CHECK_ELEMENTS(lw_map(lw_def(square_until_ten), VECTOR(2, 3, 11), .batch_size = 2), 16, 81, 11);
    CHECK_ELEMENTS(lw_call(lw_grad(lw_checkpoint(lw_def(square))), 3.0), 6);
    CHECK_ELEMENTS(lw_call(lw_grad(lw_checkpoint(lw_def(power), .static_argnums = lw_int(1))), 2.0, 3), 12);
}

static lw_value refuse(UNUSED lw_value x) { return lw_fail(LW_ERROR_CALLBACK, "not this one"); }
static lw_value peek(lw_value x) { return is_true(x) ? x : lw_neg(x); }

BODY(nest) {
    int depth = *(const int *)environment - 1;
    if (depth < 0) return arguments[0];
    lw_fn inner = lw_closure(nest, .environment = &depth, .environment_size = sizeof depth);
    return lw_while_loop(lw_def(below_ten), inner, arguments[0]);
}

SCOPED_TEST(bad_loops_and_branches_are_errors) {
    lw_fn step = lw_def(accumulate);
    CHECK_ERROR(LW_ERROR_TYPE, "args[0] enters accumulate as f64[] and leaves it as f64[2]",
                lw_scan(step, 0.0, ramp(LW_SHAPE(3, 2), 0, 1)));
    CHECK_ERROR(LW_ERROR_VALUE, "length is 3, but xs is f64[2]",
                lw_scan(step, 0, VECTOR(1, 2), .length = lw_int(3)));
    CHECK_ERROR(LW_ERROR_VALUE, "no length", lw_scan_with(step, lw_int(0), lw_none(), NULL));
    CHECK_ERROR(LW_ERROR_TYPE, "scan: expected a function", lw_scan(lw_int(1), 0, VECTOR(1)));
    CHECK_ERROR(LW_ERROR_TYPE, "takes 2 arguments", lw_while_loop(lw_def(below_ten), step, 0));
    CHECK_ERROR(LW_ERROR_CALLBACK, "not this one", lw_cond(true, lw_def(square), lw_def(refuse), 1));
    CHECK_ERROR(LW_ERROR_ABSTRACT, "while_loop(peek)", lw_while_loop(lw_def(below_ten), lw_def(peek), 0));
    CHECK_ERROR(LW_ERROR_TYPE, "a tuple or a list of functions", lw_switch(0, step));
    CHECK_ERROR(LW_ERROR_TYPE, "switch: expected a function", lw_switch(0, lw_tuple(1)));
    CHECK_ERROR(LW_ERROR_VALUE, "cond", lw_cond_of(lw_int(1), step, step, 2, NULL));
    CHECK_ERROR(LW_ERROR_VALUE, "nested more than",
                lw_call(lw_closure(nest, .environment = &(int){200}, .environment_size = sizeof(int)), 10));
}
