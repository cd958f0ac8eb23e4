/* What the builder and the passes make of blocks, storage and the bounds of indices. */
#include "support/check.h"
#include "support/interpreting.h"

static kvalue whole(kbuilder *b, int64_t value) { return k_int(b, LW_I64, value); }

static kvalue input(kbuilder *b, lw_dtype dtype) { return load_at(b, in_port(b, dtype, 1), 0); }

static const kernel *finish_with(kbuilder *b, kvalue result) {
    store_at(b, out_port(b, k_dtype(b, result), 1), 0, result);
    return kbuilder_finish(b);
}

/* The number of blocks around the first instruction of a kind. */
static int depth_of(const kernel *k, kernel_op op) {
    int depth = 0;
    for (const instruction *in = k->instructions; in->op != op; in++)
        depth += opens_block(in->op) - (in->op == K_END);
    return depth;
}

TEST(work_leaves_a_loop_but_not_a_branch) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue x = input(b, LW_F64), total = k_variable(b, x), outer = k_loop(b, whole(b, 3));
    kvalue branch = k_if(b, input(b, LW_BOOL)), inner = k_loop(b, k_parameter(b, 0));
    k_set(b, total, k_add(b, k_get(b, total), k_sqrt(b, x)));
    k_end(b, inner);
    k_end(b, branch);
    k_end(b, outer);
    const kernel *k = finish_with(b, k_add(b, k_get(b, total), k_cast(b, k_parameter(b, 0), LW_F64)));
    CHECK(depth_of(k, K_SQRT) == 2 && depth_of(k, K_PARAMETER) == 0 && depth_of(k, K_IF) == 1);
}

TEST(a_constant_condition_leaves_no_branch) {
    for (int taken = 0; taken < 2; taken++) {
        kbuilder *b = kbuilder_new(false, true);
        kvalue cell = k_variable(b, input(b, LW_F64)), branch = k_if(b, k_int(b, LW_BOOL, taken));
        k_set(b, cell, k_sqrt(b, k_get(b, cell)));
        k_end(b, branch);
        const kernel *k = finish_with(b, k_get(b, cell));
        CHECK(count_of_op(k, K_IF) == 0 && count_of_op(k, K_SQRT) == taken);
    }
}

/* Two carries feed each other, and a third decides when to stop. */
static const kernel *searching(bool wanted) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue x = input(b, LW_F64), size = k_variable(b, x), first = k_variable(b, x),
           tape = k_array(b, LW_F64, 1);
    kvalue loop = k_loop(b, whole(b, INT64_MAX));
    k_while(b, loop, k_lt(b, k_get(b, size), k_real(b, LW_F64, 9)));
    k_set(b, size, k_add(b, k_get(b, size), x));
    kvalue old = k_read(b, tape, whole(b, 0));
    k_write(b, tape, whole(b, 0), k_sqrt(b, k_get(b, first)));
    k_set(b, first, old);
    k_end(b, loop);
    return finish_with(b, wanted ? k_get(b, size) : x);
}

TEST(carries_and_loops_that_nothing_needs_are_dropped) {
    const kernel *k = searching(true);
    CHECK(count_of_op(k, K_VARIABLE) == 1 && k->scratch_bytes == 0 && count_of_op(k, K_WHILE) == 1);
    CHECK(k->cost_is_guess && k->cost < 200);
    CHECK(count_of_op(searching(false), K_LOOP) == 0 && !searching(false)->cost_is_guess);
}

TEST(a_read_gives_what_was_written_only_where_that_is_sure) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue x = input(b, LW_F32), y = k_sqrt(b, x), array = k_array(b, LW_F32, 4), where = input(b, LW_I32);
    kvalue zero = whole(b, 0), one = whole(b, 1);
    k_write(b, array, zero, x);
    k_write(b, array, one, y);
    kvalue branch = k_if(b, input(b, LW_BOOL));
    CHECK(k_read(b, array, zero) == x && k_read(b, array, one) == y);
    k_write(b, array, one, x);
    k_end(b, branch);
    CHECK(k_read(b, array, zero) == x && k_instruction(b, k_read(b, array, one)).op == K_READ);
    kvalue loop = k_loop(b, whole(b, 2));
    CHECK(k_read(b, array, zero) != x);
    k_end(b, loop);
    k_write(b, array, where, y);
    CHECK(k_read(b, array, where) == y && k_read(b, array, zero) != x);
}

TEST(only_a_uniform_variable_stays_uniform_through_a_loop) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue shared = k_uniform_variable(b, whole(b, 0)), own = k_variable(b, whole(b, 0));
    k_loop(b, whole(b, 2));
    CHECK(k_instruction(b, k_get(b, shared)).uniform && !k_instruction(b, k_get(b, own)).uniform);
    CHECK(!k_instruction(b, k_load(b, in_port(b, LW_F32, 0), k_get(b, own))).uniform);
    CHECK_FAILS(LW_ERROR_INTERNAL, "", k_set(b, shared, k_get(b, own)));
}

/* As a window's start is, in an axis of 10. */
static kvalue wrapped_and_clamped(kbuilder *b, kvalue i) {
    lw_dtype dtype = k_dtype(b, i);
    i = k_select(b, k_lt(b, i, k_int(b, dtype, 0)), k_add(b, i, k_int(b, dtype, 10)), i);
    return k_min(b, k_max(b, i, k_int(b, dtype, 0)), k_int(b, dtype, 9));
}

TEST(an_index_is_clamped_only_if_it_can_be_out_of_range) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue i = k_loop(b, whole(b, 10)), back = k_sub(b, whole(b, 9), i), next = k_add(b, i, whole(b, 1));
    CHECK(wrapped_and_clamped(b, i) == i && wrapped_and_clamped(b, back) == back);
    CHECK(k_cast(b, wrapped_and_clamped(b, k_cast(b, i, LW_I32)), LW_I64) == i);
    CHECK(wrapped_and_clamped(b, next) == k_min(b, next, whole(b, 9)) &&
          wrapped_and_clamped(b, next) != next);
    kvalue j = k_loop(b, next);
    CHECK(wrapped_and_clamped(b, j) == j);
    kvalue any = wrapped_and_clamped(b, input(b, LW_I32));
    CHECK(wrapped_and_clamped(b, any) == any);
}

TEST(what_may_wrap_round_has_no_bounds) {
    kbuilder *b = kbuilder_new(false, true);
    kvalue i = k_loop(b, whole(b, 200)), narrow = k_cast(b, i, LW_I8),
           huge = k_mul(b, i, whole(b, INT64_MAX / 100));
    CHECK(!k_is_constant(b, k_lt(b, narrow, k_int(b, LW_I8, 0)), NULL) && k_cast(b, narrow, LW_I64) != i);
    CHECK(!k_is_constant(b, k_lt(b, huge, whole(b, 0)), NULL));
}

/* A loop of 3 trips adds to the slots step * i and step * i + 1. */
static bool revisits(lw_dtype dtype, int64_t step) {
    kbuilder *b = kbuilder_new(false, true);
    int sums = k_port(b, (port){dtype, PORT_SUM, 0, -1});
    kvalue x = input(b, dtype), i = k_loop(b, whole(b, 3)), first = k_mul(b, i, whole(b, step));
    for (int j = 0; j < 2; j++) k_store(b, sums, k_add(b, first, whole(b, j)), x);
    k_end(b, i);
    return kbuilder_finish(b)->revisits_slots;
}

TEST(only_a_float_sum_that_returns_to_a_slot_limits_the_lanes) {
    CHECK(revisits(LW_F32, 0) && revisits(LW_F32, 1) && !revisits(LW_F32, 2) && !revisits(LW_I32, 1));
}
