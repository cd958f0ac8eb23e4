/* Users' operators from C: rules, the fallback, failures, threads, and each allocation failing in turn. */
#include <pthread.h>

#include "api/failing.h"

#include "../../../examples/simple_mul/simple_mul.c" /* NOLINT(bugprone-suspicious-include) */

static atomic_int calls;

static lw_value same(lw_value x) { return x; }

static lw_value run_root(const lw_run *run) {
    const double *x = run->inputs[0].data;
    calls++;
    for (int64_t i = 0; i < run->inputs[0].count; i++) {
        if (x[i] < 0) return lw_fail(LW_ERROR_VALUE, "root: a number is negative");
        ((double *)run->outputs[0].data)[i] = sqrt(x[i]);
    }
    return lw_none();
}

static lw_fn root_with(lw_batch_rule *rule) {
    calls = 0;
    return lw_operator("root", .type_rule = lw_def(same), .implementation = run_root, .batch_rule = rule);
}

static lw_value slope(lw_value tangent, lw_value root, UNUSED lw_value x) {
    return lw_div(tangent, lw_mul(2, root));
}

static lw_fn differentiable(lw_fn root) { return lw_defjvp(lw_custom(root), lw_def(slope)); }

BODY(root_if_positive) { return lw_cond(lw_greater(arguments[0], 0), captured, lw_def(same), arguments[0]); }

static lw_fn guarded(lw_fn root) { return lw_closure(root_if_positive, .captured = root); }

SCOPED_TEST(the_example_passes_its_table) {
    lw_value entry = lw_item(lanewise_operators(), 0);
    CHECK(lw_check_op(entry, LW_CHECK_REFERENCE) && lw_check_op(entry, LW_CHECK_HAS_BATCH_RULE) &&
          lw_check_op(entry, LW_CHECK_VMAP_OF_GRAD));
}

static lw_value source_of_vmap(lw_fn f) {
    return lw_explain(lw_jit(lw_vmap(f)), LW_STAGE_SOURCE, LW_VALUES(VECTOR(1, 2, 3), VECTOR(4, 5, 6)));
}

SCOPED_TEST(a_composite_operator_is_its_body) {
    CHECK_PRINTS(source_of_vmap(lw_operator("product", .body = lw_def(reference))),
                 lw_format(source_of_vmap(lw_def(reference))));
}

SCOPED_TEST(a_rule_makes_one_call_of_a_batch) {
    lw_fn each = lw_jit(lw_vmap(lw_vmap(lw_grad(guarded(differentiable(root_with(lw_pointwise_rule)))))));
    CHECK_ELEMENTS(lw_call(each, lw_array(LW_F64, LW_SHAPE(2, 2), DOUBLES(4, -1, -2, 0.25))), 0.25, 1, 1, 1);
    CHECK(calls == 1);
}

static int warnings;
static void count_warning(const char *message) { warnings += strstr(message, "root: ") == message; }

SCOPED_TEST(the_fallback_warns_once_and_can_be_an_error) {
    lw_set_host(&(lw_host){sizeof(lw_host), failing_allocate, counting_deallocate, .warn = count_warning});
    lw_fn each = lw_jit(lw_vmap(guarded(root_with(NULL))));
    for (int turn = 0; turn < 2; turn++) CHECK_ELEMENTS(lw_call(each, VECTOR(4, -1, 9)), 2, -1, 3);
    CHECK(calls == 4 && warnings == 1);
    lw_set_vmap_fallback(LW_FALLBACK_ERROR);
    CHECK_ERROR(LW_ERROR_VALUE, "root: it has no batching rule", lw_call(each, VECTOR(4, -1, 9)));
    lw_set_vmap_fallback(LW_FALLBACK_WARN);
}

static lw_value times_size(const lw_batch *batch) {
    lw_batched x = batch->arguments[0];
    return lw_tuple(lw_mul(x.value, lw_extent(x.value, x.axis)), x.axis);
}

SCOPED_TEST(a_compiled_function_follows_the_rule_and_the_size_that_it_read) {
    lw_fn op = lw_operator("same", .body = lw_def(same)), each = lw_jit(lw_vmap(op));
    CHECK_ELEMENTS(lw_call(each, VECTOR(1, 2)), 1, 2);
    lw_defbatch(op, times_size);
    CHECK_ELEMENTS(lw_call(each, VECTOR(1, 2)), 2, 4);
    CHECK_ELEMENTS(lw_call(each, VECTOR(1, 2, 3)), 3, 6, 9);
    lw_defbatch(op, NULL);
    CHECK_ELEMENTS(lw_call(each, VECTOR(1, 2)), 1, 2);
}

static lw_value extremes(lw_value x, lw_value axis) {
    lw_ints axes = LW_AXES((int64_t)number_in(axis));
    return lw_tuple(lw_min(x, .axes = axes), lw_max(x, .axes = axes));
}

static lw_value call_captured(const lw_run *run) {
    return lw_call_with(run->captured, run->argument_count, run->arguments);
}

BODY(along_first_axis) { return lw_call(captured, arguments[0], 0); }

static lw_value extremes_of_columns(void) {
    lw_fn op =
        lw_operator("extremes", .type_rule = lw_def(extremes), .implementation = call_captured,
                    .batch_rule = lw_reduction_rule, .statics = LW_ARG(1), .captured = lw_def(extremes));
    lw_fn each = lw_vmap(lw_closure(along_first_axis, .captured = op), .in_axes = lw_int(1));
    return lw_call(each, lw_array(LW_F64, LW_SHAPE(2, 2), DOUBLES(1, 7, 3, 5)));
}

TEST(several_results_from_an_implementation_that_calls_the_library) {
    fail_each_allocation(extremes_of_columns, "([1. 5.], [3. 7.])");
}

static lw_value says_shared(const lw_batch *batch) {
    return lw_tuple(batch->arguments[0].value, LW_NOT_BATCHED);
}
static lw_value says_axis_two(const lw_batch *batch) { return lw_tuple(batch->arguments[0].value, 2); }
static lw_value gives_up(UNUSED const lw_batch *batch) { return lw_fail(LW_ERROR_INDEX, "no rule today"); }
static lw_value gives_a_number(UNUSED const lw_run *run) { return lw_float(1); }

SCOPED_TEST(faults_name_the_operator) {
    lw_value xs = VECTOR(1, -4);
    CHECK_ERROR(LW_ERROR_VALUE, "root: a number is negative", lw_call(lw_jit(root_with(NULL)), xs));
    CHECK_ERROR(LW_ERROR_TYPE, "root: its batching rule gave f64[2]",
                lw_call(lw_vmap(root_with(says_shared)), xs));
    CHECK_ERROR(LW_ERROR_VALUE, "root: its batching rule gave axis 2",
                lw_call(lw_vmap(root_with(says_axis_two)), xs));
    CHECK_ERROR(LW_ERROR_INDEX, "no rule today", lw_call(lw_vmap(root_with(gives_up)), xs));
    CHECK_ERROR(LW_ERROR_VALUE, "root must take (x, axes",
                lw_call(lw_vmap(root_with(lw_reduction_rule)), xs));
    CHECK_ERROR(LW_ERROR_VALUE, "root: cannot differentiate", lw_call(lw_grad(root_with(NULL)), 1.0));
    CHECK_ERROR(
        LW_ERROR_TYPE, "liar: its implementation gave f64[]",
        lw_call(lw_operator("liar", .type_rule = lw_def(same), .implementation = gives_a_number), xs));
    CHECK_ERROR(LW_ERROR_TYPE, "is static, but it is an array",
                lw_call(lw_operator("root", .type_rule = lw_def(same), .implementation = run_root,
                                    .statics = LW_ARG(0)),
                        xs));
    CHECK_ERROR(LW_ERROR_VALUE, "give empty either a body", lw_operator("empty"));
    CHECK_ERROR(LW_ERROR_VALUE, "give half either a body", lw_operator("half", .implementation = run_root));
    CHECK_ERROR(LW_ERROR_VALUE, "the name is NULL", lw_operator_with(NULL, NULL));
    CHECK_ERROR(LW_ERROR_TYPE, "did not come from lw_operator", lw_defbatch(lw_def(same), times_size));
    CHECK_ERROR(LW_ERROR_VALUE, "the batch is NULL", lw_pointwise_rule(NULL));
}

TEST(what_an_operator_captured_ends_with_it) {
    token held = {0};
    lw_scope scope = lw_enter();
    lw_fn op = lw_operator("root", .type_rule = lw_def(same), .implementation = run_root,
                           .batch_rule = lw_pointwise_rule, .captured = lw_object(&token_class, &held));
    CHECK_ELEMENTS(lw_call(op, 4.0), 2);
    CHECK_ELEMENTS(lw_call(lw_jit(lw_vmap(op)), VECTOR(4, 9)), 2, 3);
    CHECK(held.releases == 0 && lw_leave(scope) && held.releases == 1);
}

static void *call_often(void *kept) {
    bool right = true;
    for (int size = 1; size < 40; size++) {
        lw_scope scope = lw_enter();
        lw_value roots = lw_call(*(lw_fn *)kept, lw_full(LW_F64, LW_SHAPE(size), lw_float(4)));
        right &= number_in(lw_sum(roots)) == 2 * size;
        right &= lw_leave(scope);
    }
    return right ? kept : NULL;
}

SCOPED_TEST(threads_share_an_operator) {
    lw_fn kept = lw_keep(lw_jit(lw_vmap(root_with(lw_pointwise_rule))));
    pthread_t threads[3];
    for (int i = 0; i < COUNT_OF(threads); i++) pthread_create(&threads[i], NULL, call_often, &kept);
    for (int i = 0; i < COUNT_OF(threads); i++) {
        void *right = NULL;
        pthread_join(threads[i], &right);
        CHECK(right);
    }
    CHECK(calls == 3 * 39);
    lw_drop(kept);
}

static lw_value gradients_with(lw_batch_rule *rule) {
    return lw_call(lw_jit(lw_vmap(lw_grad(guarded(differentiable(root_with(rule)))))), VECTOR(4, -1));
}

static lw_value gradients_by_rule(void) { return gradients_with(lw_pointwise_rule); }
static lw_value gradients_by_loop(void) { return gradients_with(NULL); }

static lw_value gradients_of_composite(void) {
    lw_fn op = lw_operator("product", .body = lw_def(reference), .batch_rule = simple_mul_batch_rule);
    return lw_call(lw_jit(lw_vmap(lw_grad(op))), VECTOR(1, 2), VECTOR(3, 4));
}

TEST(each_allocation_may_fail) {
    lw_set_vmap_fallback(LW_FALLBACK_ALLOW);
    fail_each_allocation(gradients_by_rule, "[0.25 1.  ]");
    fail_each_allocation(gradients_by_loop, "[0.25 1.  ]");
    fail_each_allocation(gradients_of_composite, "[3. 4.]");
    lw_set_vmap_fallback(LW_FALLBACK_WARN);
}
