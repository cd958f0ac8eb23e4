/* What simplify_graph leaves of loops, branches and maps. */
#include "transform/evaluating.h"
#include "transform/loops.h"

#include "transform/simplify.h"

/* It must keep the values, and leave nothing for a second time. */
static const graph *simplified(const graph *g) {
    const graph *simple = simplify_graph(g);
    CHECK(simplify_graph(simple) == simple);
    check_same_values(g, simple, 0.1);
    return simple;
}

TEST(a_straight_graph_is_untouched) {
    builder *b = builder_new();
    const graph *g = finish(b, build_unary(b, OP_stop_gradient, build_input(b, NUMBER)));
    CHECK(simplify_graph(g) == g);
}

TEST(dead_repeated_and_unchanging_parts_of_a_scan_go) {
    builder *b = builder_new(), *body = scan_body();
    node first = build_input(body, NUMBER), again = build_input(body, NUMBER);
    node live = build_input(body, NUMBER), dead = build_input(body, NUMBER),
         fixed = build_input(body, NUMBER);
    node row = build_input(body, NUMBER);
    node next = add(body, mul(body, add(body, live, first), again), mul(body, fixed, row));
    node outputs[] = {next, sine(body, dead), fixed, next, next, row, first};
    node x = build_input(b, NUMBER), y = build_input(b, NUMBER), rows = build_input(b, F64(N(5)));
    node *results = scan_over(b, 5, 2, 3, builder_finish(body, outputs, 7), (node[]){x, x, y, x, y, rows});
    results[1] = results[0];
    const node_data *scan = first_of(simplified(builder_finish(b, results, 7)), OP_scan);
    CHECK(scan->operand_count == 5 && scan_form_of(scan).carries == 1 && scan->result_count == 2);
}

TEST(a_scan_over_a_ramp_whose_rows_are_summed_stores_nothing) {
    builder *b = builder_new(), *body = scan_body();
    node carry = build_input(body, NUMBER), time = build_input(body, NUMBER),
         rate = build_input(body, NUMBER);
    node next = sine(body, add(body, mul(body, carry, rate), time));
    node x = build_input(b, NUMBER), ramp = build_cast(b, build_iota(b, N(90)), LW_F64, false);
    node operands[] = {x, mul(b, ramp, build_full(b, F64(N(90)), 0.5)),
                       build_broadcast(b, x, SHAPE(N(90)), NULL)};
    node stack = scan_over(b, 90, 0, 1, builder_finish(body, (node[]){next, next}, 2), operands)[1];
    const graph *g = simplified(finish(b, build_reduce(b, OP_reduce_sum, stack, AXIS(0))));
    for (node i = 0; i < g->node_count; i++) CHECK(g->nodes[i].type.rank == 0);
}

TEST(the_unvisited_rows_of_a_scan_are_neither_summed_nor_filled) {
    builder *b = builder_new(), *body = scan_body();
    node zero = build_zero(body, NUMBER), count = build_input(b, (type){.dtype = LW_I64});
    node scan =
        build_scan(b, (scan_form){.length = N(9)}, builder_finish(body, (node[]){zero, zero}, 2), &count);
    node outputs[] = {build_result(b, scan, 0),
                      build_reduce(b, OP_reduce_sum, build_result(b, scan, 1), AXIS(0))};
    const node_data *kept = first_of(simplify_graph(builder_finish(b, outputs, 2)), OP_scan);
    CHECK(kept->result_count == 2 && scan_form_of(kept).carries == 0);
}

/* (rate, x) -> x after some steps of sin(x * work(rate)). */
static const graph *with_invariant(const graph *work) {
    builder *b = builder_new(), *body = scan_body();
    node rate = build_input(body, NUMBER), x = build_input(body, NUMBER);
    const graph *step = finish(body, sine(body, mul(body, x, build_body(body, work, &rate)[0])));
    return finish(b,
                  scan_over(b, 4, 1, 1, step, (node[]){build_input(b, NUMBER), build_input(b, NUMBER)})[0]);
}

TEST(invariant_work_leaves_a_loop_but_an_invariant_loop_does_not) {
    builder *b = builder_new();
    const graph *g = simplified(with_invariant(finish(b, build_unary(b, OP_exp, build_input(b, NUMBER)))));
    CHECK(count_all(g, OP_exp) == 1 && count_all(first_of(g, OP_scan)->bodies[0], OP_exp) == 0);
    g = simplified(with_invariant(doubling()));
    CHECK(count_all(first_of(g, OP_scan)->bodies[0], OP_while) == 1);
}

TEST(a_shared_loop_leaves_a_map_but_not_a_branch_in_it) {
    for (int guarded = 0; guarded < 2; guarded++) {
        builder *b = builder_new(), *body = builder_new();
        node shared = build_input(body, NUMBER), x = build_input(body, NUMBER);
        node y =
            guarded ? if_below(body, x, 1, doubling(), shared) : build_body(body, doubling(), &shared)[0];
        node operands[] = {build_input(b, NUMBER), build_input(b, F64(N(6)))};
        node map =
            build_map(b, N(6), finish(body, mul(body, x, y)), operands, (int[]){MAP_SHARED, 0}, (int[]){0});
        const graph *g = simplified(finish(b, build_result(b, map, 0)));
        CHECK(count_all(first_of(g, OP_map)->bodies[0], OP_while) == guarded && count_all(g, OP_while) == 1);
    }
}

TEST(a_table_that_a_loop_indexes_is_made_once) {
    builder *b = builder_new(), *body = scan_body();
    node source = build_input(body, F64(N(4))), x = build_input(body, NUMBER);
    node table = build_concatenate(body, (node[]){source, source}, 2, 0);
    node entry = build_retype(body, build_dynamic_slice(body, table, &(node){0}, (expr[]){N(1)}), NUMBER);
    node operands[] = {build_input(b, F64(N(4))), build_input(b, NUMBER)};
    const graph *g =
        simplified(finish(b, scan_over(b, 8, 1, 1, finish(body, mul(body, x, entry)), operands)[0]));
    CHECK(count_all(first_of(g, OP_scan)->bodies[0], OP_concatenate) == 0);
}

/* x -> (x after some steps of sin(step(x)), and with `taped` each x on the way). */
static const graph *iterated(const graph *step, bool taped) {
    builder *b = builder_new(), *body = scan_body();
    node x = build_input(body, NUMBER), *stepped = build_body(body, step, &x);
    node outputs[] = {sine(body, stepped[0]), stepped[step->output_count - 1]};
    node *results =
        scan_over(b, 2, 0, 1, builder_finish(body, outputs, 1 + taped), &(node){build_input(b, NUMBER)});
    return builder_finish(b, results, 1 + taped);
}

/* x -> (y, how many steps it took). */
static const graph *counted_doubling(void) {
    builder *b = builder_new(), *test = builder_new(), *step = builder_new();
    node going = is_below(test, build_input(test, NUMBER), 8), y = build_input(step, NUMBER);
    build_input(test, NUMBER);
    node next[] = {add(step, y, y), add(step, build_input(step, NUMBER), build_full(step, NUMBER, 1))};
    node operands[] = {build_input(b, NUMBER), build_full(b, NUMBER, 0)};
    return builder_finish(
        b, build_results(b, build_while(b, finish(test, going), builder_finish(step, next, 2), operands)), 2);
}

static const graph *side_by_side(const graph *plain, const graph *taped, bool apart) {
    builder *b = builder_new();
    node x = build_input(b, NUMBER), *again = build_results(b, build_checkpoint(b, taped, &x, apart));
    return builder_finish(b, (node[]){build_body(b, plain, &x)[0], again[1]}, 2);
}

static const graph *square(void) {
    builder *b = builder_new();
    node x = build_input(b, NUMBER);
    return finish(b, mul(b, x, x));
}

TEST(loops_that_repeat_one_another_are_merged_at_every_depth) {
    const graph *plain = iterated(iterated(square(), false), false);
    const graph *taped = iterated(iterated(square(), true), true);
    const graph *g = simplified(side_by_side(plain, taped, false));
    CHECK(count_all(g, OP_scan) == 2 && count_all(g, OP_sin) == 2 && count_all(g, OP_mul) == 1);
    g = simplified(side_by_side(doubling(), counted_doubling(), false));
    CHECK(count_all(g, OP_while) == 1 && first_of(g, OP_while)->result_count == 2);
}

TEST(a_checkpoint_that_is_apart_shares_no_loop) {
    const graph *g = side_by_side(iterated(square(), false), iterated(square(), true), true);
    CHECK(count_all(simplified(g), OP_scan) == 2);
}

TEST(loops_that_only_seem_alike_keep_their_own_carries) {
    const graph *inner = iterated(square(), false);
    const graph *g = side_by_side(iterated(inner, false), iterated(iterated(inner, false), true), false);
    CHECK(scan_form_of(first_of(simplified(g), OP_scan)).carries == 2);
}

TEST(a_tiny_branch_is_a_select_and_a_costly_one_stays) {
    builder *b = builder_new();
    node x = build_input(b, NUMBER);
    CHECK(count_all(simplified(finish(b, if_below(b, x, 1, square(), x))), OP_branch) == 0);
    CHECK(count_all(simplified(finish(b, if_below(b, x, 1, doubling(), x))), OP_branch) == 1);
}

TEST(one_step_and_one_sample_are_inlined) {
    builder *b = builder_new(), *body = scan_body();
    node row = sine(body, build_input(body, NUMBER)), x = build_input(b, F64(N(1)));
    node stack = scan_over(b, 1, 0, 0, finish(body, row), &x)[0];
    node map = build_map(b, N(1), square(), &stack, (int[]){0}, (int[]){MAP_SUMMED});
    CHECK(!has_family(simplified(finish(b, build_result(b, map, 0))), FAMILY_CONTROL));
}

/* The shared carry, like a filter's covariance, costs much more than the sample's own. */
static const graph *filtered(int64_t samples) {
    builder *b = builder_new(), *sample = builder_new(), *body = scan_body();
    node spread = build_input(body, F64(N(3), N(3))), mean = build_input(body, NUMBER);
    node next = sine(body, build_contract(body, spread, (int[]){0, 2}, spread, (int[]){2, 1}, 2));
    node gain = build_reduce(body, OP_reduce_sum, next, AXIS(0) | AXIS(1));
    node outputs[] = {next, mul(body, gain, add(body, mean, build_input(body, NUMBER))), gain, mean};
    node operands[] = {build_input(sample, F64(N(3), N(3))), build_full(sample, NUMBER, 0),
                       build_input(sample, F64(N(5)))};
    const graph *one =
        builder_finish(sample, scan_over(sample, 5, 0, 2, builder_finish(body, outputs, 4), operands), 4);
    node given[] = {build_input(b, F64(N(3), N(3))), build_input(b, F64(N(samples), N(5)))};
    node map = build_map(b, N(samples), one, given, (int[]){MAP_SHARED, 0}, (int[]){0, 0, 1, MAP_SUMMED});
    return builder_finish(b, build_results(b, map), 4);
}

TEST(the_shared_part_of_a_scan_leaves_a_map_of_many_samples) {
    CHECK(count_all(first_of(simplified(filtered(300)), OP_map)->bodies[0], OP_contract) == 0);
    CHECK(count_all(simplified(filtered(3)), OP_scan) == 1);
}

TEST(deep_nests_and_long_chains_take_little_time) {
    const graph *plain = square(), *taped = plain;
    for (int depth = 0; depth < 28; depth++) {
        plain = iterated(plain, false);
        taped = iterated(taped, true);
    }
    CHECK(count_all(simplify_graph(side_by_side(plain, taped, false)), OP_scan) <= 2 * 28);
    builder *b = builder_new();
    const graph *loop = iterated(square(), true);
    node x = build_input(b, NUMBER);
    for (int i = 0; i < 5000; i++) x = build_body(b, loop, &x)[0];
    CHECK(first_of(simplify_graph(finish(b, x)), OP_scan)->result_count == 1);
}
