/* A jit function that writes to its arguments does so in place, and writes everything or nothing. */
#include "api/failing.h"

enum { LEAVES = 9, LONG = 1 << 17 };

static atomic_size_t largest_allocation;
static int questions;

static lw_value leaves_of(int64_t length) {
    static double elements[LONG + LEAVES];
    lw_value leaves[LEAVES];
    for (int i = 0; i < LEAVES; i++) {
        for (int64_t k = 0; k < length + i; k++) elements[k] = i + 1;
        leaves[i] = lw_array(LW_F64, LW_SHAPE(length + i), elements);
    }
    return lw_list_of(LEAVES, leaves);
}

static bool are_scaled(lw_value leaves, double scale) {
    bool right = true;
    for (int i = 0; i < LEAVES; i++) {
        const double *elements = lw_data(lw_item(leaves, i));
        for (int64_t k = 0, count = lw_shape(lw_item(leaves, i)).items[0]; k < count; k++)
            right &= elements[k] == (i + 1) * scale;
    }
    return right;
}

/* Doubles the leaves, in two passes with scalar work between them. */
static lw_value double_all(lw_value leaves) {
    lw_value largest = lw_foreach("max", leaves), total = lw_item(largest, 0);
    for (int i = 1; i < LEAVES; i++) total = lw_add(total, lw_item(largest, i));
    lw_foreach("mul_", leaves, lw_minimum(total, 2));
    return total;
}

TEST(a_failed_allocation_writes_everything_or_nothing) {
    for (long at = 0, reached = true; reached; at++) {
        lw_scope outer = lw_enter();
        lw_value leaves = leaves_of(20);
        lw_clear_caches();
        lw_scope inner = lw_enter();
        made = 0;
        first_failure = at;
        lw_call(lw_jit(lw_def(double_all)), leaves);
        first_failure = -1;
        reached = made > at;
        bool passed = lw_leave(inner);
        CHECK_THAT(are_scaled(leaves, 2) || (!passed && are_scaled(leaves, 1)), "allocation %ld", at);
        lw_leave(outer);
    }
}

static lw_value doubled_total(void) { return lw_call(lw_jit(lw_def(double_all)), leaves_of(20)); }

TEST(planning_tables_leaks_nothing) {
    lw_scope scope = lw_enter();
    const char *expected = format("%s", lw_format(lw_sum(VECTOR(45))));
    lw_leave(scope);
    fail_each_allocation(doubled_total, expected);
}

static void *measuring_allocate(size_t bytes) {
    if (bytes > largest_allocation) largest_allocation = bytes;
    return failing_allocate(bytes);
}

static bool always_interrupts(void) { return ++questions; }

static void use_host(bool (*interrupted)(void)) {
    lw_set_host(
        &(lw_host){sizeof(lw_host), measuring_allocate, counting_deallocate, .interrupted = interrupted});
}

SCOPED_TEST(a_step_allocates_nothing_as_large_as_an_array) {
    lw_value leaves = leaves_of(LONG);
    use_host(NULL);
    lw_set_threads(2);
    lw_clear_caches();
    largest_allocation = 0;
    lw_call(lw_jit(lw_def(double_all)), leaves);
    CHECK(are_scaled(leaves, 2) && largest_allocation < LONG * sizeof(double) / 4);
}

static lw_value is_positive(lw_value x) { return lw_greater(x, 0); }

static lw_value grow(lw_value x) { return lw_add(x, 1); }

static lw_value write_then_loop(lw_value leaves) {
    lw_foreach("mul_", leaves, 2);
    return lw_while_loop(lw_def(is_positive), lw_def(grow), lw_max(lw_item(leaves, 0)));
}

SCOPED_TEST(an_interrupted_call_writes_nothing) {
    lw_value leaves = leaves_of(100);
    use_host(always_interrupts);
    CHECK_ERROR(LW_ERROR_INTERRUPTED, "interrupted", lw_call(lw_jit(lw_def(write_then_loop)), leaves));
    use_host(NULL);
    CHECK(are_scaled(leaves, 1));
}

/* Long enough that the host would be asked several times. */
static lw_value negate_slowly(lw_value leaves) {
    lw_value zeros = lw_foreach("mul", leaves, 0);
    for (int i = 0; i < 20; i++) zeros = lw_foreach("sin", zeros);
    return lw_foreach("sub_", leaves, lw_foreach("add", zeros, leaves), 2);
}

SCOPED_TEST(a_call_that_has_begun_to_write_is_not_interrupted) {
    lw_value leaves = leaves_of(LONG);
    use_host(always_interrupts);
    questions = 0;
    lw_call(lw_jit(lw_def(negate_slowly)), leaves);
    use_host(NULL);
    CHECK(!questions && are_scaled(leaves, -1));
}

static lw_value doubles(lw_value leaves) { return lw_foreach("mul", leaves, 2); }

SCOPED_TEST(a_prepared_call_runs_a_table_but_refuses_to_write) {
    lw_value leaves = leaves_of(20), results = leaves_of(20);
    CHECK_ERROR(LW_ERROR_VALUE, "writes to its arguments", lw_prepare(lw_jit(lw_def(double_all)), leaves));
    const lw_prepared *call = lw_prepare(lw_jit(lw_def(doubles)), leaves);
    const void *inputs[LEAVES];
    void *outputs[LEAVES], *room = NEW(scratch(), char, call->scratch_bytes);
    for (int i = 0; i < LEAVES; i++)
        inputs[i] = lw_data(lw_item(leaves, i)), outputs[i] = (void *)lw_data(lw_item(results, i));
    made = 0;
    CHECK(!lw_launch(call, (lw_inputs){LEAVES, inputs}, (lw_outputs){LEAVES, outputs}, room,
                     call->scratch_bytes));
    CHECK(!made && are_scaled(results, 2));
    lw_prepared_free(call);
}
