/* What transformed graphs look like, and that passes scale. */
#include "transform/running.h"

#include <stdlib.h>

#include "lanewise/settings.h"

static int count_of(const graph *g, primitive op) {
    int count = 0;
    for (node i = 0; i < g->node_count; i++) count += g->nodes[i].op == op;
    return count;
}

TEST(shared_work_stays_unbatched_and_the_axis_stays_put) {
    builder *b = builder_new();
    node x = build_input(b, F64(N(2), N(3))),
         shared = build_unary(b, OP_exp, build_input(b, F64(N(2), N(3))));
    graph *g = builder_finish(b, (node[]){build_binary(b, OP_mul, x, shared), shared}, 2);
    int axes[2];
    graph *batch = batch_graph(g, (int[]){2, NOT_BATCHED}, N(7), NULL, axes);
    CHECK(axes[0] == 2 && axes[1] == NOT_BATCHED);
    CHECK(count_of(batch, OP_transpose) == 0 && count_of(batch, OP_exp) == 1);
    batch_graph(g, (int[]){2, 1}, N(7), NULL, axes);
    CHECK(axes[0] == 0 && axes[1] == 1);
}

TEST(too_many_axes_are_a_clear_error) {
    expr ones[MAX_RANK];
    for (int i = 0; i < MAX_RANK; i++) ones[i] = N(1);
    builder *b = builder_new();
    graph *g = finish(b, build_broadcast(b, build_input(b, F64(N(1))), MAX_RANK, ones, (int[]){0}));
    int axis = 0;
    CHECK_FAILS(LW_ERROR_VALUE, "at most 32", batch_graph(g, (int[]){0}, N(2), NULL, &axis));
    CHECK_FAILS(LW_ERROR_VALUE, "jacfwd", derivative(g, 0, false));
    CHECK_FAILS(LW_ERROR_VALUE, "jacrev", derivative(g, 0, true));
}

TEST(residuals_are_small_and_hold_no_constant) {
    builder *b = builder_new();
    node x = build_input(b, F64(N(1000))),
         y = build_broadcast(b, build_input(b, NUMBER), SHAPE(N(1000)), NULL);
    node ramp = build_cast(b, build_iota(b, N(1000)), LW_F64, false);
    node scaled = build_binary(b, OP_mul, build_binary(b, OP_div, x, y), build_full(b, type_of(b, x), 3));
    graph *forward =
        vjp_graph(finish(b, build_binary(b, OP_add, scaled, ramp)), (bool[]){true, false}, 1).forward;
    CHECK(forward->output_count == 2 && forward->nodes[forward->outputs[1]].type.rank == 0);
}

TEST(columns_of_a_jacobian_share_their_divisions) {
    builder *b = builder_new();
    node x = build_input(b, F64(N(5)));
    graph *g = derivative(finish(b, build_binary(b, OP_div, build_unary(b, OP_log, x), x)), 0, false);
    for (node i = 0; i < g->node_count; i++) CHECK(g->nodes[i].op != OP_div || g->nodes[i].type.rank == 1);
}

TEST(many_indexings_transpose_to_one_embed) {
    enum { COUNT = 2000 };
    builder *b = builder_new();
    node x = build_input(b, F64(N(COUNT))), total = build_full(b, NUMBER, 0);
    for (int i = 0; i < COUNT; i++)
        total =
            build_binary(b, OP_add, total, build_reshape(b, build_slice_axis(b, x, 0, N(i), N(1)), 0, NULL));
    graph *g = derivative(finish(b, total), 0, true);
    CHECK(count_of(g, OP_embed) == 1 && count_of(g, OP_add) == 0);
}

TEST(a_jacobian_of_many_inputs_is_not_quadratic) {
    enum { COUNT = 1000 };
    builder *b = builder_new();
    bool active[COUNT];
    node total = build_full(b, NUMBER, 0);
    for (int i = 0; i < COUNT; i++) {
        total = build_unary(b, OP_sin, build_binary(b, OP_add, total, build_input(b, NUMBER)));
        active[i] = true;
    }
    CHECK(jacobian_graph(finish(b, total), active, 1, false)->node_count < 30 * COUNT);
}

enum { CHAIN = 1000000 };

static graph *long_chain(void) {
    builder *b = builder_new();
    node x = build_input(b, NUMBER);
    for (int i = 0; i < CHAIN; i++) x = build_unary(b, OP_neg, x);
    return builder_close(b, &x, 1);
}

TEST(a_million_nodes_batch) {
    int axis = 0;
    CHECK(batch_graph(long_chain(), (int[]){0}, N(3), NULL, &axis)->node_count == CHAIN + 1);
}

/* This passes through forward mode, the split, transposition and inlining. */
TEST(a_million_nodes_differentiate) {
    graph *g = jacobian_graph(long_chain(), (bool[]){true}, 1, true);
    const node_data *slope = &g->nodes[g->outputs[1]];
    CHECK(slope->op == OP_constant && *(const double *)slope->data == 1);
}

static int allocations_left, live_allocations;

static void *failing_allocate(size_t bytes) {
    if (allocations_left-- == 0) return NULL;
    live_allocations++;
    return malloc(bytes);
}

static void counting_deallocate(void *memory) {
    live_allocations--;
    free(memory);
}

static bool transforms_succeed(void) {
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) {
        CHECK(guard.failure.status == LW_ERROR_MEMORY);
        return false;
    }
    builder *b = builder_new();
    graph *g = finish(b, build_reduce(b, OP_reduce_prod, build_input(b, F64(N(5))), AXIS(0)));
    g = derivative(derivative(g, 0, true), 0, false);
    int axis = 0;
    graph_text(batch_graph(g, (int[]){0}, expr_symbol(expr_pool_new(), "n", 3), NULL, &axis));
    trap_leave(&guard);
    return true;
}

TEST(a_failed_allocation_leaks_nothing) {
    lw_set_host(
        &(lw_host){.size = sizeof(lw_host), .allocate = failing_allocate, .deallocate = counting_deallocate});
    int failures = 0;
    do {
        allocations_left = failures++;
    } while (!transforms_succeed());
    lw_set_host(NULL);
    CHECK(failures > 20 && live_allocations == 0);
}
