/* The transposes of scans, branches, maps and checkpoints. Each is one node of the same kind. */
#include "transform/backward.h"
#include "transform/batch.h"
#include "transform/bodies.h"
#include "transform/dependence.h"
#include "transform/linear.h"
#include "transform/tape.h"

bool threads_total(const node_data *n, int operand) {
    if (n->op == OP_map) return map_in_axis(n, operand) == MAP_SHARED;
    return n->op == OP_branch || n->op == OP_checkpoint || operand < carries_of(n).first;
}

/* A transposed body as it is written. The arrays go with the inputs and outputs of the original. */
typedef struct reversed_body {
    open_body out;
    const graph *original;
    const bool *linear;
    node *inputs, *cotangents, *totals;
} reversed_body;

static reversed_body start_body(builder *b, const graph *original, const bool *linear) {
    return (reversed_body){body_open(b),
                           original,
                           linear,
                           no_nodes(original->input_count),
                           no_nodes(original->output_count),
                           no_nodes(original->input_count)};
}

static type input_type(const reversed_body *r, int input) { return r->original->nodes[input].type; }

/* Its outputs are the totals of the linear inputs. */
static const graph *finish_body(reversed_body *r, bool repeated) {
    pull_back(r->out.b, r->original, r->linear, r->inputs, r->cotangents, r->totals, repeated);
    for (int i = 0; i < r->original->input_count; i++)
        if (r->linear[i]) push(&r->out.outputs, or_zero(r->out.b, r->totals[i], input_type(r, i)));
    return body_close(&r->out);
}

static void give_shares(builder *b, const compound_pullback *p, const bool *linear, node transposed) {
    for (int i = 0, at = 0; i < p->model->operand_count; i++)
        if (linear[i]) p->shares[i] = build_result(b, transposed, at++);
}

static bool is_stack_of_count(const graph *g, node rows, node count) {
    const node_data *n = &g->nodes[rows], *source = n->op == OP_result ? &g->nodes[n->operands[0]] : n;
    return source->op == OP_scan && source->operands[0] == count &&
           n->parameters[0].value >= scan_form_of(source).carries;
}

/* A row that the scan does not visit has no cotangent, but the stack holds anything there. */
static node clear_unvisited(builder *b, node stack, node count) {
    type t = type_of(b, stack);
    node visited =
        build_binary(b, OP_lt, build_iota(b, t.shape[0]), build_broadcast(b, count, 1, t.shape, NULL));
    return build_select(b, build_broadcast(b, visited, t.rank, t.shape, (int[]){0}), stack, build_zero(b, t));
}

/* The totals of the shared operands become carries, ahead of the carries' cotangents. */
static void scan_transpose(builder *b, const compound_pullback *p, const graph *holder) {
    const node_data *n = p->model;
    if (p->linear[0]) fail_nonlinear("scan", "has a number of steps that depends on a tangent");
    scan_form form = scan_form_of(n), reversed = {.length = form.length, .reverse = !form.reverse};
    bool *linear = COPY(scratch(), p->linear, n->operand_count);
    for (int i = first_carry(form); i < first_row(form); i++) linear[i] = true;
    reversed_body r = start_body(b, n->bodies[0], linear);
    for (int i = 0; i < first_carry(form); i++)
        if (!linear[i]) r.inputs[i] = take_as(&r.out, p->operands[i], input_type(&r, i));
    reversed.shared = r.out.operands.count - 1;
    for (int i = 0; i < first_carry(form); i++)
        if (linear[i]) r.totals[i] = take(&r.out, or_zero(b, p->shares[i], input_type(&r, i)));
    for (int i = 0; i < form.carries; i++)
        r.cotangents[i] = take(&r.out, or_zero(b, p->cotangents[i], n->results[i]));
    reversed.carries = r.out.operands.count - first_carry(reversed);
    for (int i = first_row(form); i < n->operand_count; i++)
        if (!linear[i]) r.inputs[i] = take_row(&r.out, p->operands[i]);
    for (int i = form.carries; i < n->result_count; i++)
        if (p->cotangents[i] != NO_NODE) r.cotangents[i] = take_row(&r.out, p->cotangents[i]);
    give_shares(b, p, linear, build_scan(b, reversed, finish_body(&r, true), r.out.operands.items));
    if (scan_is_full(n, data_of(b, p->operands[0]))) return;
    for (int i = first_row(form); i < n->operand_count; i++)
        if (linear[i] && !is_stack_of_count(holder, n->operands[i], n->operands[0]))
            p->shares[i] = clear_unvisited(b, p->shares[i], p->operands[0]);
}

/* For a branch or a checkpoint, whose bodies run at most once. */
static void once_transpose(builder *b, const compound_pullback *p, bool repeated) {
    const node_data *n = p->model;
    int skipped = skipped_operands(n);
    if (skipped && p->linear[0]) fail_nonlinear("cond or switch", "chooses its branch by a tangent");
    const graph **bodies = NEW(scratch(), const graph *, n->body_count);
    reversed_body r = {0};
    for (int k = 0; k < n->body_count; k++) {
        r = start_body(b, n->bodies[k], p->linear + skipped);
        push_all(&r.out.operands, p->operands, skipped);
        for (int i = skipped; i < n->operand_count; i++) {
            if (!p->linear[i]) r.inputs[i - skipped] = take(&r.out, p->operands[i]);
            if (p->shares[i] != NO_NODE) r.totals[i - skipped] = take(&r.out, p->shares[i]);
        }
        for (int i = 0; i < n->result_count; i++)
            if (p->cotangents[i] != NO_NODE) r.cotangents[i] = take(&r.out, p->cotangents[i]);
        bodies[k] = finish_body(&r, repeated);
    }
    const node *operands = r.out.operands.items;
    give_shares(b, p, p->linear,
                skipped ? build_branch(b, bodies, n->body_count, operands)
                        : build_checkpoint(b, bodies[0], operands, true));
}

/* Whether a summed cotangent would cost more to make than all the work of the map, as for a few look-ups in a
 * large table. */
static bool is_sparse(const compound_pullback *p) {
    const node_data *n = p->model;
    if (!expr_is_constant(map_size(n))) return false;
    double work = graph_work(n->bodies[0]) * (double)map_size(n).value;
    for (int i = 0; i < n->operand_count; i++)
        if (p->linear[i] && threads_total(n, i) &&
            element_count(n->bodies[0]->nodes[i].type) > MAX(work, BIG_ARRAY))
            return true;
    return false;
}

static void map_transpose_in_turn(builder *b, const compound_pullback *p, const graph *holder) {
    const node_data *n = p->model;
    builder *turns = builder_new();
    node *inputs = NEW(scratch(), node, n->operand_count);
    for (int i = 0; i < n->operand_count; i++)
        inputs[i] = build_input(turns, holder->nodes[n->operands[i]].type);
    const graph *g =
        builder_close(turns, build_results(turns, map_as_scan(turns, n, inputs)), n->result_count);
    pull_back(b, g, p->linear, p->operands, p->cotangents, p->shares, true);
}

/* What was shared is summed, and what was summed is shared. */
static void map_transpose(builder *b, const compound_pullback *p) {
    const node_data *n = p->model;
    reversed_body r = start_body(b, n->bodies[0], p->linear);
    LIST(int) in_axes = {0};
    LIST(int) out_axes = {0};
    for (int i = 0; i < n->operand_count; i++) {
        if (p->linear[i]) {
            PUSH(scratch(), &out_axes, threads_total(n, i) ? MAP_SUMMED : map_in_axis(n, i));
        } else {
            r.inputs[i] = take_as(&r.out, p->operands[i], input_type(&r, i));
            PUSH(scratch(), &in_axes, map_in_axis(n, i));
        }
    }
    for (int i = 0; i < n->result_count; i++) {
        if (p->cotangents[i] == NO_NODE) continue;
        r.cotangents[i] = take_as(&r.out, p->cotangents[i], output_type(r.original, i));
        PUSH(scratch(), &in_axes, map_out_axis(n, i) == MAP_SUMMED ? MAP_SHARED : map_out_axis(n, i));
    }
    const node *totals = COPY(scratch(), p->shares, n->operand_count);
    give_shares(b, p, p->linear,
                build_map(b, map_size(n), finish_body(&r, true), r.out.operands.items, in_axes.items,
                          out_axes.items));
    for (int i = 0; i < n->operand_count; i++)
        if (totals[i] != NO_NODE) p->shares[i] = build_binary(b, OP_add, totals[i], p->shares[i]);
}

void control_transpose(builder *b, const compound_pullback *p, const graph *holder, bool repeated) {
    primitive op = p->model->op;
    if (op == OP_scan)
        scan_transpose(b, p, holder);
    else if (op == OP_while)
        while_transpose(b, p);
    else if (op != OP_map)
        once_transpose(b, p, repeated);
    else if (repeated && is_sparse(p))
        map_transpose_in_turn(b, p, holder);
    else
        map_transpose(b, p);
}
