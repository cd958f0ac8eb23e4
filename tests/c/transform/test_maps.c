/* Each way to run a map gives what its samples give alone. */
#include "transform/evaluating.h"
#include "transform/loops.h"

#include "transform/batch.h"

enum { SAMPLES = 5, IN_TURN = -1 };

/* `way` is an interchange, or IN_TURN. The body's inputs have the batch at `in_axes`. */
static const graph *run_one_way(const graph *body, const int *in_axes, const int *out_axes, int way) {
    builder *b = builder_new();
    node *operands = NEW(scratch(), node, body->input_count);
    for (int i = 0; i < body->input_count; i++) {
        type t = body->nodes[i].type;
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): each input has an axis
        if (in_axes[i] != MAP_SHARED) t = type_with_axis(t, in_axes[i], N(SAMPLES));
        operands[i] = build_input(b, t);
    }
    node map = build_map(b, N(SAMPLES), body, operands, in_axes, out_axes);
    node made = way == IN_TURN ? map_as_scan(b, data_of(b, map), operands)
                               : map_by_rules(b, data_of(b, map), operands, (interchange)way);
    const graph *changed = builder_finish(b, build_results(b, made), body->output_count);
    check_same_values(builder_finish(b, build_results(b, map), body->output_count), changed, -2);
    return changed;
}

static node position(builder *b, node x) {
    return build_cast(b, add(b, x, build_full(b, NUMBER, 2)), LW_I64, false);
}

/* (x[2], rows[3, 2]) -> a scan's last carry and stack, and the sum and the stack of a map over the rows. */
static const graph *over_rows(void) {
    builder *b = builder_new(), *step = scan_body(), *each = builder_new();
    node x = build_input(b, F64(N(2))), rows = build_input(b, F64(N(3), N(2)));
    node carry = build_input(step, F64(N(2))), row = build_input(step, F64(N(2)));
    node window = build_dynamic_slice(step, row, &(node){0}, (expr[]){N(1)});
    node next = build_dynamic_update(step, OP_dynamic_add, sine(step, carry), window, &(node){0});
    node *scanned = scan_over(b, 3, 0, 1, builder_finish(step, (node[]){next, mul(step, row, carry)}, 2),
                              (node[]){x, rows});
    node scale = build_broadcast(each, build_input(each, NUMBER), SHAPE(N(3)), NULL);
    node column = mul(each, scale, build_input(each, F64(N(3))));
    node *mapped = build_results(b, build_map(b, N(2), builder_finish(each, (node[]){column, column}, 2),
                                              (node[]){x, rows}, (int[]){0, 1}, (int[]){MAP_SUMMED, 1}));
    return builder_finish(b, (node[]){scanned[0], scanned[1], mapped[0], mapped[1]}, 4);
}

TEST(the_batch_may_be_at_any_axis_of_scans_and_maps) {
    for (int way = IN_TURN; way <= INTERCHANGE_UNIFORM; way++)
        for (int first = MAP_SHARED; first < 2; first++)
            for (int second = MAP_SHARED; second < 3; second++) {
                const graph *g =
                    run_one_way(over_rows(), (int[]){first, second}, (int[]){first, second, 1, 2}, way);
                if (way == INTERCHANGE_UNIFORM) CHECK(count_all(g, OP_map) == 1 && first_of(g, OP_scan));
            }
}

/* x -> x after as many steps of sin as position(x) says, but at most 3. */
static node some_steps(builder *b, node x, bool reverse) {
    builder *step = scan_body();
    node next = add(step, sine(step, build_input(step, NUMBER)), build_cast(step, 0, LW_F64, false));
    node scan =
        build_scan(b, (scan_form){N(3), reverse, 0, 1}, finish(step, next), (node[]){position(b, x), x});
    return build_result(b, scan, 0);
}

TEST(samples_keep_their_own_courses_and_run_no_loop_of_another) {
    builder *b = builder_new();
    node x = build_input(b, NUMBER), negated = build_unary(b, OP_neg, x);
    node outputs[] = {if_below(b, negated, 0, doubling(), x), some_steps(b, x, false),
                      some_steps(b, x, true)};
    const graph *body = builder_finish(b, outputs, 3);
    for (int way = IN_TURN; way <= INTERCHANGE_UNIFORM; way++) {
        const graph *g = run_one_way(body, (int[]){0}, (int[]){0, 0, MAP_SUMMED}, way);
        CHECK(count_all(g, OP_map) == (way == IN_TURN ? 0 : 3));
    }
}

TEST(a_carry_that_samples_share_is_computed_once) {
    builder *b = builder_new(), *step = scan_body();
    node primal = build_input(step, NUMBER), tangent = build_input(step, NUMBER);
    node next[] = {sine(step, primal), mul(step, build_unary(step, OP_cos, primal), tangent)};
    node operands[] = {build_input(b, NUMBER), build_input(b, NUMBER)};
    const graph *body = builder_finish(b, scan_over(b, 4, 0, 2, builder_finish(step, next, 2), operands), 2);
    const graph *g = run_one_way(body, (int[]){MAP_SHARED, 0}, (int[]){0, 0}, INTERCHANGE_UNIFORM);
    CHECK(first_of(g, OP_scan)->results[0].rank == 0 && first_of(g, OP_scan)->results[1].rank == 1);
}

/* x -> a table of zeros to which a scan adds, through a branch. With `peeking`, what it adds depends on the
 * table. */
static const graph *tallying(bool peeking) {
    builder *b = builder_new(), *step = scan_body(), *adding = builder_new();
    node table = build_input(adding, F64(N(100))), start = build_size(adding, N(7));
    node window =
        peeking ? build_unary(adding, OP_cos, build_dynamic_slice(adding, table, &start, (expr[]){N(2)}))
                : build_full(adding, F64(N(2)), 3);
    const graph *update = finish(adding, build_dynamic_update(adding, OP_dynamic_add, table, window, &start));
    node shared = build_input(step, NUMBER),
         next = if_below(step, shared, 1, update, build_input(step, F64(N(100))));
    node operands[] = {build_input(b, NUMBER), build_zero(b, F64(N(100)))};
    return finish(b, scan_over(b, 3, 1, 1, finish(step, next), operands)[0]);
}

TEST(a_total_takes_the_place_of_zeros_that_are_only_added_to) {
    for (int peeking = 0; peeking < 2; peeking++)
        CHECK(count_all(run_one_way(tallying(peeking), (int[]){0}, (int[]){MAP_SUMMED}, IN_TURN), OP_add) ==
              peeking);
}
