/* When jit traces, and when it remembers. */
#include "api/values.h"

static int traces;

BODY(counted_identity) {
    traces++;
    return lw_tuple_of(count, arguments);
}

BODY(counted_constant) {
    traces++;
    return lw_int(traces);
}

/* How many times some calls trace. */
#define TRACES(...) (traces = 0, (__VA_ARGS__), traces)

SCOPED_TEST(each_part_of_the_signature_traces_once) {
    lw_fn f = lw_jit(lw_closure(counted_identity));
    lw_value arguments[] = {lw_float(1),
                            lw_cast(1, LW_F64),
                            lw_cast(1, LW_F32),
                            lw_int(1),
                            VECTOR(1),
                            VECTOR(1, 2),
                            lw_none(),
                            lw_tuple(1.0),
                            lw_list(1.0),
                            lw_dict("a", 1, "b", 2),
                            lw_dict("b", 2, "a", 1),
                            lw_dict("a", 1, "c", 2),
                            lw_keywords("a", 1, "b", 2)};
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < COUNT_OF(arguments); i++) {
            traces = 0;
            CHECK_PRINTS(lw_call(f, arguments[i]), lw_format(lw_tuple(arguments[i])));
            CHECK_THAT(traces == !round, "argument %d traced %d times", i, traces);
        }
    }
    CHECK(TRACES(lw_call(f, 2.0)) == 0 && lw_is_weak(lw_item(lw_call(f, 2.0), 0)));
    lw_set_x64(false);
    CHECK(TRACES(lw_call(f, arguments[2])) == 1);
    lw_set_x64(true);
}

SCOPED_TEST(static_values_differ_by_kind_type_and_bits) {
    static token one = {.key = 1}, two = {.key = 2}, also_one = {.key = 1};
    lw_fn f = lw_jit(lw_closure(counted_constant), .static_argnums = lw_int(-1));
    lw_value statics[] = {lw_int(1),
                          lw_float(1),
                          lw_bool(true),
                          lw_float(0.0),
                          lw_float(-0.0),
                          lw_float(NAN),
                          lw_string("1"),
                          lw_tuple(1, 2),
                          lw_tuple(2, 1),
                          lw_object(&token_class, &one),
                          lw_object(&token_class, &two)};
    traces = 0;
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < COUNT_OF(statics); i++) CHECK(number_in(lw_call(f, 0.5, statics[i])) == i + 1);
    CHECK(TRACES(lw_call(f, 0.5, lw_object(&token_class, &also_one)), lw_call(f, 0.5, lw_string("1"))) == 0);
    CHECK_ERROR(LW_ERROR_VALUE, "args[1][0] is static, but it is an array",
                lw_call(f, 0.5, lw_tuple(VECTOR(1))));
    CHECK_ERROR(LW_ERROR_TYPE, "args[0] is a string", lw_call(f, lw_string("s"), 1));
}

BODY(count_traced) {
    lw_value leaves = lw_tree_leaves(lw_tuple_of(count, arguments));
    int digits = 0;
    for (int i = 0; i < lw_length(leaves); i++) digits = 10 * digits + 1 + lw_is_traced(lw_item(leaves, i));
    return lw_int(digits);
}

SCOPED_TEST(a_parameter_is_static_by_position_or_by_name) {
    lw_fn f = lw_closure(count_traced, .parameters = NAMES("x", "mode", "y"));
    lw_fn spellings[] = {lw_jit(f, .static_argnums = lw_tuple(1)),
                         lw_jit(f, .static_argnames = lw_string("mode"))};
    for (int i = 0; i < 2; i++) {
        CHECK(number_in(lw_call(spellings[i], 1, 2, 3)) == 212);
        CHECK(number_in(lw_call(spellings[i], 1, lw_keywords("y", lw_tuple(3, 4), "mode", 2))) == 2122);
        CHECK(number_in(lw_call(spellings[i], 1)) == 2);
    }
}

static lw_value scaled_norm(lw_value scale, lw_value x) {
    traces++;
    return lw_tuple(lw_mul(scale, lw_dot(x, x)), scale);
}

static void check_batches(lw_fn f, const int *sizes, int count) {
    traces = 0;
    for (int i = 0; i < count; i++) {
        int n = sizes[i];
        double *norms = NEW(scratch(), double, n), *scales = NEW(scratch(), double, n);
        for (int k = 0; k < n; k++) norms[k] = 3.0 * (k * k + (n + k) * (n + k)), scales[k] = 3;
        lw_value result = lw_call(f, 3.0, ramp(LW_SHAPE(2, n), 0, 1));
        check_elements(__FILE__, __LINE__, lw_item(result, 0), n, norms, 0);
        check_elements(__FILE__, __LINE__, lw_item(result, 1), n, scales, 0);
    }
    CHECK_THAT(traces == 1, "traced %d times from a batch of %d", traces, sizes[0]);
}

SCOPED_TEST(a_new_batch_size_never_traces) {
    static const int sizes[] = {0, 1, 2, 37, 1000, 1, 0};
    lw_fn each = lw_vmap(lw_def(scaled_norm), .in_axes = lw_tuple(lw_none(), -1));
    for (int first = 0; first < 4; first++) {
        check_batches(lw_jit(each), sizes + first, COUNT_OF(sizes) - first);
        check_batches(lw_jit(lw_jit(each)), sizes + first, COUNT_OF(sizes) - first);
    }
}

SCOPED_TEST(only_the_outer_mapped_axis_is_left_out_of_the_signature) {
    lw_fn f = lw_jit(lw_vmap(lw_vmap(lw_closure(counted_identity))));
    CHECK(TRACES(lw_call(f, ramp(LW_SHAPE(2, 3), 0, 1)), lw_call(f, ramp(LW_SHAPE(5, 3), 0, 1))) == 1);
    CHECK(TRACES(lw_call(f, ramp(LW_SHAPE(2, 4), 0, 1))) == 1);
}

BODY(sum_of_captured_call) { return lw_sum(lw_item(lw_call(captured, arguments[0], arguments[1]), 0)); }

SCOPED_TEST(a_remembered_graph_is_inlined_in_other_traces_at_any_size) {
    lw_fn each = lw_jit(lw_vmap(lw_def(scaled_norm), .shared = LW_ARG(0)));
    lw_fn slope = lw_grad(lw_closure(sum_of_captured_call, .captured = each));
    CHECK(TRACES(lw_call(each, 1.0, ramp(LW_SHAPE(5, 2), 0, 1))) == 1);
    CHECK(TRACES(CHECK(number_in(lw_call(slope, 1.0, ramp(LW_SHAPE(2, 2), 0, 1))) == 14)) == 0);
    CHECK(TRACES(CHECK(number_in(lw_call(lw_jit(slope), 1.0, ramp(LW_SHAPE(1, 2), 1, 1))) == 5)) == 0);
}

static lw_value outside;

static lw_value times_outside(lw_value x) {
    traces++;
    return lw_mul(x, outside);
}

BODY(call_with_outside) {
    outside = arguments[0];
    return lw_call(captured, 3.0);
}

SCOPED_TEST(a_trace_over_an_outer_traced_value_is_not_remembered) {
    lw_fn slope = lw_grad(lw_closure(call_with_outside, .captured = lw_jit(lw_def(times_outside))));
    CHECK(TRACES(CHECK(number_in(lw_call(slope, 1.0)) == 3), CHECK(number_in(lw_call(slope, 2.0)) == 3)) ==
          2);
}

SCOPED_TEST(a_trace_keeps_a_copy_of_the_memory_that_it_captured) {
    for (int size = 2; size <= 200; size *= 10) {
        double *elements = NEW(scratch(), double, size);
        elements[size - 1] = 5;
        lw_fn f = lw_jit(lw_def(times_outside));
        lw_scope inner = lw_enter();
        outside = lw_borrow(LW_F64, LW_SHAPE(size), NULL, elements);
        lw_call(f, 1.0);
        CHECK(lw_leave(inner));
        elements[0] = 100;
        CHECK(number_in(lw_sum(lw_call(f, 2.0))) == 10);
    }
}

SCOPED_TEST(the_cache_forgets_what_was_used_longest_ago) {
    lw_fn f = lw_jit(lw_closure(counted_constant), .static_argnums = lw_int(0));
    for (int i = 0; i < 600; i++) lw_call(f, i), lw_call(f, 0);
    CHECK(TRACES(lw_call(f, 0), lw_call(f, 599)) == 0 && TRACES(lw_call(f, 1)) == 1);
}

SCOPED_TEST(compiling_and_explaining_share_the_trace_of_a_call) {
    lw_fn f = lw_jit(lw_def(scaled_norm));
    CHECK(TRACES(CHECK(lw_compile(f, 2.0, VECTOR(0, 0)))) == 1);
    for (lw_stage stage = LW_STAGE_GRAPH; stage <= LW_STAGE_SOURCE; stage++)
        CHECK(strlen(lw_string_of(lw_explain(f, stage, LW_VALUES(2.0, VECTOR(0, 0))))) > 0);
    CHECK_PRINTS(lw_call(f, 2.0, VECTOR(1, 2)), "(10.0, 2.0)");
    CHECK(traces == 1);
    CHECK_ERROR(LW_ERROR_TYPE, "did not come from lw_jit", lw_compile(lw_def(scaled_norm), 1.0, 1.0));
    CHECK_ERROR(LW_ERROR_VALUE, "not a stage", lw_explain(f, (lw_stage)9, 0, NULL));
}
