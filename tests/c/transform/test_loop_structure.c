/* What the derivatives of control nodes tape, and how they pass big arrays along. */
#include "transform/running.h"

#include "graph/control.h"
#include "transform/cut.h"

#define INDEX ((type){.dtype = LW_I64})

enum { BIG = 5000 };

/* A step from a row number, a shared array, a carry and a row to the next carry. */
typedef node step_function(builder *b, node index, node shared, node carry, node row);

static node add(builder *b, node x, node y) { return build_binary(b, OP_add, x, y); }
static node mul(builder *b, node x, node y) { return build_binary(b, OP_mul, x, y); }
static node sine(builder *b, node x) { return build_unary(b, OP_sin, x); }

static node read_at(builder *b, node x, node index) {
    return build_reshape(b, build_dynamic_slice(b, x, &index, (expr[]){N(1)}), 0, NULL);
}

static node write_at(builder *b, node x, node index, node value) {
    return build_dynamic_update(b, OP_dynamic_set, x, build_reshape(b, value, SHAPE(N(1))), &index);
}

static node scan_of(builder *b, step_function *step, int64_t length, node shared, node carry, node rows) {
    builder *inside = builder_new();
    node index = build_input(inside, INDEX), table = build_input(inside, type_of(b, shared));
    node state = build_input(inside, type_of(b, carry)), row = build_input(inside, NUMBER);
    node operands[] = {build_size(b, N(length)), shared, carry, rows};
    const graph *body = finish(inside, step(inside, index, table, state, row));
    return build_result(b, build_scan(b, (scan_form){N(length), false, 1, 1}, body, operands), 0);
}

static node short_scan(builder *b, step_function *step, node shared, node carry) {
    return scan_of(b, step, 3, shared, carry, build_full(b, F64(N(3)), 2));
}

static graph *loop_graph(step_function *step, int64_t length, type carry) {
    builder *b = builder_new();
    node shared = build_input(b, F64(N(BIG))), start = build_input(b, carry);
    return finish(b, scan_of(b, step, length, shared, start, build_input(b, F64(N(length)))));
}

static vjp_graphs reverse_of(const graph *g) { return vjp_graph(g, (bool[]){true, true, true}, 1); }

/* The elements of the residuals that are not inputs. */
static int64_t taped(const graph *g) {
    const graph *forward = reverse_of(g).forward;
    int64_t elements = 0;
    for (int i = 1; i < forward->output_count; i++)
        if (forward->outputs[i] >= forward->input_count) elements += type_size(output_type(forward, i)).value;
    return elements;
}

static int64_t count_nodes(const graph *g) {
    int64_t count = g->node_count;
    for (node i = 0; i < g->node_count; i++)
        for (int k = 0; k < g->nodes[i].body_count; k++) count += count_nodes(g->nodes[i].bodies[k]);
    return count;
}

/* The nodes inside bodies that make a big array other than by an update in place. */
static int whole_array_work(const graph *g, bool inside) {
    int count = 0;
    for (node i = g->input_count; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        bool in_place = n->op == OP_result || n->op == OP_reshape || primitives[n->op].family == FAMILY_INDEX;
        count += inside && !in_place && type_size(n->type).value >= BIG;
        for (int k = 0; k < n->body_count; k++) count += whole_array_work(n->bodies[k], true);
    }
    return count;
}

#define STEP(name)                                                                                           \
    static node name(builder *b, __attribute__((unused)) node index, __attribute__((unused)) node shared,    \
                     node carry, __attribute__((unused)) node row)

STEP(cheap_step) { return mul(b, build_unary(b, OP_neg, carry), add(b, carry, row)); }
STEP(sine_step) { return mul(b, sine(b, carry), row); }

STEP(invariant_step) {
    node scale = build_unary(b, OP_exp, build_reduce(b, OP_reduce_sum, shared, AXIS(0)));
    return add(b, mul(b, build_unary(b, OP_exp, carry), scale), build_cast(b, index, LW_F64, false));
}

STEP(rich_step) {
    for (int i = 0; i < 20; i++) carry = sine(b, carry);
    return carry;
}

TEST(cheap_work_is_done_again_and_functions_are_stored) {
    CHECK(taped(loop_graph(cheap_step, 100, NUMBER)) == 100);
    CHECK(taped(loop_graph(sine_step, 100, NUMBER)) == 200);
    CHECK(taped(loop_graph(rich_step, 100, NUMBER)) == 2000);
}

TEST(invariants_are_not_stacked) { CHECK(taped(loop_graph(invariant_step, 100, NUMBER)) <= 102); }

TEST(a_tape_that_would_outgrow_the_cache_keeps_the_carries) {
    CHECK(taped(loop_graph(rich_step, 500, F64(N(100)))) == 500 * 100);
}

TEST(a_very_long_scan_keeps_a_carry_for_each_block) {
    CHECK(taped(loop_graph(rich_step, 1000000, F64(N(4)))) <= 40000);
}

STEP(update_step) {
    node first = build_reshape(b, build_slice_axis(b, carry, 0, N(0), N(1)), 0, NULL);
    return write_at(b, carry, index,
                    mul(b, add(b, read_at(b, carry, index), first), read_at(b, shared, index)));
}

STEP(look_up_step) { return mul(b, carry, read_at(b, shared, index)); }
STEP(nested_update_step) { return short_scan(b, update_step, shared, carry); }

/* The inner scan reads the carry, and nothing makes it come before the update. */
STEP(read_beside_update_step) {
    node updated = write_at(b, carry, index, row);
    return write_at(b, updated, build_size(b, N(7)), short_scan(b, look_up_step, carry, row));
}

STEP(branching_step) {
    const graph *bodies[2];
    for (int k = 0; k < 2; k++) {
        builder *inside = builder_new();
        node at = build_input(inside, INDEX), table = build_input(inside, F64(N(BIG)));
        node state = build_input(inside, F64(N(BIG)));
        bodies[k] = finish(inside, k ? update_step(inside, at, table, state, NO_NODE) : state);
    }
    return build_result(b, build_branch(b, bodies, 2, (node[]){index, index, shared, carry}), 0);
}

STEP(gather_step) {
    builder *inside = builder_new();
    node table = build_input(inside, F64(N(BIG)));
    const graph *sample = finish(inside, sine(inside, read_at(inside, table, build_input(inside, INDEX))));
    node operands[] = {carry, build_iota(b, N(4))};
    node sum =
        build_result(b, build_map(b, N(4), sample, operands, (int[]){MAP_SHARED, 0}, (int[]){MAP_SUMMED}), 0);
    return write_at(b, carry, index, sine(b, sum));
}

STEP(checkpoint_step) {
    builder *inside = builder_new();
    node at = build_input(inside, INDEX), table = build_input(inside, F64(N(BIG)));
    const graph *body =
        finish(inside, update_step(inside, at, table, build_input(inside, F64(N(BIG))), NO_NODE));
    return build_result(b, build_checkpoint(b, body, (node[]){index, shared, carry}, false), 0);
}

STEP(scaled_table_step) {
    node scaled = mul(b, build_slice(b, shared, &(axis_range){N(BIG - 1), N(BIG), -1}), shared);
    return write_at(b, carry, index, read_at(b, scaled, index));
}

TEST(a_step_costs_what_it_touches_in_reverse) {
    step_function *steps[] = {update_step,    nested_update_step, read_beside_update_step,
                              branching_step, gather_step,        checkpoint_step};
    for (int i = 0; i < COUNT_OF(steps); i++) {
        const graph *g = loop_graph(steps[i], 100, F64(N(BIG)));
        CHECK_THAT(taped(g) < BIG, "step %d tapes a big array", i);
        CHECK_THAT(!whole_array_work(reverse_of(g).backward, false), "step %d:\n%s", i,
                   graph_text(reverse_of(g).backward));
    }
}

TEST(a_table_that_each_step_derives_is_transposed_once) {
    CHECK(!whole_array_work(reverse_of(loop_graph(scaled_table_step, 100, F64(N(BIG)))).backward, false));
}

/* Applies a graph of one number as the body of a scan, a while, a branch or a checkpoint. */
static node wrap(builder *b, primitive op, const graph *g, node x) {
    if (op == OP_checkpoint) return build_checkpoint(b, g, &x, false);
    builder *other = builder_new();
    if (op == OP_scan) build_input(other, INDEX);
    node y = build_input(other, NUMBER);
    if (op == OP_scan)
        return build_scan(b, (scan_form){N(2), .carries = 1}, finish(other, build_body(other, g, &y)[0]),
                          (node[]){build_size(b, N(2)), x});
    if (op == OP_while)
        return build_while(b, finish(other, build_binary(other, OP_lt, y, sine(other, y))), g, &x);
    return build_branch(b, (const graph *[]){finish(other, y), g}, 2,
                        (node[]){build_binary(b, OP_lt, x, sine(b, x)), x});
}

static int64_t nodes_in_gradient(primitive op, int depth) {
    const graph *g = NULL;
    for (int level = 0; level <= depth; level++) {
        builder *b = builder_new();
        node x = build_input(b, NUMBER);
        g = finish(b, sine(b, g ? build_result(b, wrap(b, op, g, x), 0) : x));
    }
    return count_nodes(derivative(g, 0, true));
}

TEST(nesting_costs_no_exponential_work) {
    primitive ops[] = {OP_scan, OP_while, OP_branch, OP_checkpoint};
    for (int i = 0; i < COUNT_OF(ops); i++)
        CHECK(nodes_in_gradient(ops[i], 24) < 6 * nodes_in_gradient(ops[i], 12));
}

TEST(a_row_that_is_not_visited_has_no_cotangent) {
    const graph *full = loop_graph(sine_step, 4, NUMBER);
    const node_data *scan = &full->nodes[full->nodes[full->outputs[0]].operands[0]];
    builder *b = builder_new();
    node rows = build_input(b, F64(N(4))), count = build_input(b, INDEX);
    node partial =
        build_like(b, scan, (node[]){count, build_full(b, F64(N(BIG)), 0), build_full(b, NUMBER, 1), rows});
    array *inputs[] = {array_of(F64(N(4)), (double[]){2, 3, 4, 5}), array_of(INDEX, (double[]){2})};
    const array *slopes = run(derivative(finish(b, build_result(b, partial, 0)), 0, true), inputs)[0];
    double expected[] = {3 * cos(2 * sin(1)) * sin(1), sin(2 * sin(1)), 0, 0};
    for (int i = 0; i < 4; i++) CHECK_NEAR(element(slopes, i), expected[i], 1e-14);
}

static int64_t cost_of_cut(const arc *arcs, int count, unsigned sink_side) {
    int64_t cost = 0;
    for (int i = 0; i < count; i++)
        if (!(sink_side >> arcs[i].from & 1) && sink_side >> arcs[i].to & 1) cost += arcs[i].cost;
    return cost;
}

TEST(no_cut_is_cheaper_than_the_minimum) {
    enum { VERTICES = 8, ARCS = 24 };
    uint64_t seed = 1;
    for (int trial = 0; trial < 300; trial++) {
        arc arcs[ARCS];
        for (int i = 0; i < ARCS; i++) {
            arcs[i].from = random_below(&seed, VERTICES);
            arcs[i].to = random_below(&seed, VERTICES);
            arcs[i].cost = random_below(&seed, 9);
        }
        const bool *marks = minimum_cut(VERTICES, arcs, ARCS, 0, 1);
        unsigned found = 0;
        for (int v = 0; v < VERTICES; v++) found |= (unsigned)marks[v] << v;
        CHECK((found & 3) == 2);
        for (unsigned other = 2; other < 1U << VERTICES; other += 4)
            CHECK(cost_of_cut(arcs, ARCS, found) <= cost_of_cut(arcs, ARCS, other));
    }
}
