/* A scan as a primal scan that stacks residuals, and a linear scan that reads them. */
#include <math.h>

#include "transform/bodies.h"
#include "transform/dependence.h"
#include "transform/tape.h"

/* Blocks cost one more primal pass. That is repaid once a long scan's tape is far out of the cache, or any
 * scan's is a burden on memory, provided that they shorten it by this factor. */
enum { LONG_SCAN = 1024, FAR_OUT_OF_CACHE = 1 << 20, BURDEN = 1 << 26, LEAST_SAVING = 4 };

typedef struct scan_split {
    const mixed_node *m;
    scan_form form;
    const graph *body;     /* separated */
    const bool *invariant; /* for each operand */
    const role *roles;
    node *results;
    node *stacks; /* for each residual that is neither invariant nor the row number */
} scan_split;

static bool is_carry(scan_form form, int operand) {
    return operand >= first_carry(form) && operand < first_row(form);
}

/* Shared operands, and carries that the body passes on as they are. */
static const bool *find_invariant_operands(const node_data *scan) {
    scan_form form = scan_form_of(scan);
    bool *invariant = NEW(scratch(), bool, scan->operand_count);
    for (int i = 1; i < first_row(form); i++)
        invariant[i] = !is_carry(form, i) || scan->bodies[0]->outputs[i - first_carry(form)] == i;
    return invariant;
}

/* An operand that the linear scan reads costs nothing here, but may have to be taped further out. */
static taped_body describe_body(const mixed_node *m, const bool *invariant) {
    const node_data *n = m->model;
    scan_form form = scan_form_of(n);
    double runs = (double)MAX(1, form.length.value), *weights = NEW(scratch(), double, n->operand_count);
    bool *lasting = NEW(scratch(), bool, n->operand_count);
    for (int i = 0; i < n->operand_count; i++) {
        bool changes = is_carry(form, i) && !invariant[i];
        lasting[i] = i == 0 || (m->lasting[i] && !changes);
        weights[i] = lasting[i] ? 0 : changes ? 1 : invariant[i] ? 0.5 / runs : 0.5;
    }
    separated body = separate(n->bodies[0], marks_in_body(n, m->linear, m->linear_results), lasting);
    return (taped_body){body, m->linear_results, weights, invariant, runs};
}

static void build_primal_scan(builder *b, const scan_split *s) {
    const mixed_node *m = s->m;
    const graph *g = s->body;
    scan_form form = {.length = s->form.length, .reverse = s->form.reverse};
    open_body body = body_open(b);
    node *copies = NEW(scratch(), node, g->node_count);
    for (node i = 0; i < g->input_count; i++) {
        if (s->roles[i] == TANGENT) continue;
        copies[i] = take_as(&body, m->operands[i], g->nodes[i].type);
        form.shared += i > 0 && i < first_carry(s->form);
        form.carries += is_carry(s->form, i);
        if (i >= first_row(s->form)) s->stacks[i] = m->operands[i];
    }
    copy_primal_half(body.b, g, s->roles, copies);
    int *places = NEW(scratch(), int, g->node_count); /* of a node among the stacks, from 1 */
    for (int i = 0; i < g->output_count; i++) {
        if (m->linear_results[i]) continue;
        push(&body.outputs, copies[g->outputs[i]]);
        if (i >= s->form.carries) places[g->outputs[i]] = body.outputs.count;
    }
    for (node i = 1; i < g->node_count; i++) {
        bool forwarded = i < g->input_count && (s->invariant[i] || i >= first_row(s->form));
        if (s->roles[i] != RESIDUAL || forwarded || places[i]) continue;
        push(&body.outputs, copies[i]);
        places[i] = body.outputs.count;
    }
    node scan = build_scan(b, form, body_close(&body), body.operands.items);
    for (int i = 0, at = 0; i < g->output_count; i++)
        if (!m->linear_results[i]) s->results[i] = build_result(b, scan, at++);
    for (node i = 1; i < g->node_count; i++)
        if (places[i] && s->stacks[i] == NO_NODE) s->stacks[i] = build_result(b, scan, places[i] - 1);
}

static void build_linear_scan(builder *b, const scan_split *s) {
    const mixed_node *m = s->m;
    const graph *g = s->body;
    scan_form form = {.length = s->form.length, .reverse = s->form.reverse};
    open_body body = body_open(b);
    node *copies = no_nodes(g->node_count);
    copies[0] = take_as(&body, m->operands[0], g->nodes[0].type);
    for (node i = 1; i < first_row(s->form); i++)
        if (s->roles[i] == TANGENT ? !is_carry(s->form, i) : s->roles[i] == RESIDUAL && s->invariant[i]) {
            copies[i] = take_as(&body, m->operands[i], g->nodes[i].type);
            form.shared++;
        }
    for (node i = first_carry(s->form); i < first_row(s->form); i++)
        if (s->roles[i] == TANGENT) {
            copies[i] = take_as(&body, m->operands[i], g->nodes[i].type);
            form.carries++;
        }
    for (node i = first_row(s->form); i < g->input_count; i++)
        if (s->roles[i] == TANGENT) copies[i] = take_as(&body, m->operands[i], g->nodes[i].type);
    for (node i = 1; i < g->node_count; i++)
        if (s->roles[i] == RESIDUAL && copies[i] == NO_NODE)
            copies[i] = take_as(&body, s->stacks[i], g->nodes[i].type);
    copy_linear_half(body.b, g, s->roles, copies);
    for (int i = 0; i < g->output_count; i++)
        if (m->linear_results[i]) push(&body.outputs, copies[g->outputs[i]]);
    node scan = build_scan(b, form, body_close(&body), body.operands.items);
    for (int i = 0, at = 0; i < g->output_count; i++)
        if (m->linear_results[i]) s->results[i] = build_result(b, scan, at++);
}

/* The scan over `length` rows whose numbers start at operand 0. */
static node *scan_from(builder *b, const scan_split *s, int64_t length, const node *operands) {
    open_body body = body_open(b);
    node row = take(&body, build_count(b, length)), *inputs = NEW(scratch(), node, s->body->input_count);
    for (node i = 0; i < s->body->input_count; i++)
        inputs[i] = take_as(&body, operands[i], s->body->nodes[i].type);
    inputs[0] = build_binary(body.b, OP_add, inputs[0], row);
    push_all(&body.outputs, build_body(body.b, s->body, inputs), s->body->output_count);
    scan_form form = {expr_int(length), s->form.reverse, s->form.shared + 1, s->form.carries};
    return build_results(b, build_scan(b, form, body_close(&body), body.operands.items));
}

/* A scan of checkpoints, each of which holds a scan of one block. */
static node *scan_in_blocks(builder *b, const scan_split *s, int64_t blocks, int64_t block,
                            const node *operands) {
    int count = s->body->input_count, result_count = s->body->output_count;
    open_body outer = body_open(b);
    node *inputs = NEW(scratch(), node, count);
    inputs[0] =
        build_binary(outer.b, OP_mul, take(&outer, build_count(b, blocks)), build_count(outer.b, block));
    for (int i = 1; i < first_row(s->form); i++) inputs[i] = take(&outer, operands[i]);
    for (int i = first_row(s->form); i < count; i++) {
        type t =
            type_with_axis(type_with_axis(s->body->nodes[i].type, 0, expr_int(block)), 0, expr_int(blocks));
        inputs[i] = take_row(&outer, build_reshape(b, operands[i], t.rank, t.shape));
    }
    open_body kept = body_open(outer.b);
    push_all(&kept.outputs, scan_from(kept.b, s, block, take_all(&kept, inputs, count)), result_count);
    node checkpoint = build_checkpoint(outer.b, body_close(&kept), kept.operands.items, false);
    push_all(&outer.outputs, build_results(outer.b, checkpoint), result_count);
    scan_form form = s->form;
    form.length = expr_int(blocks);
    node *results = build_results(b, build_scan(b, form, body_close(&outer), outer.operands.items));
    for (int i = form.carries; i < result_count; i++)
        results[i] =
            build_retype(b, results[i], type_with_axis(output_type(s->body, i), 0, expr_int(blocks * block)));
    return results;
}

/* The scan as a graph of its operands: whole blocks, and then the rows that are left over. */
static const graph *blocked_graph(const scan_split *s, int64_t block) {
    const node_data *n = s->m->model;
    builder *b = builder_new();
    node *inputs = NEW(scratch(), node, n->operand_count), *results[2];
    for (node i = 0; i < n->operand_count; i++) {
        type t = s->body->nodes[i].type;
        inputs[i] = build_input(b, i < first_row(s->form) ? t : type_with_axis(t, 0, s->form.length));
    }
    node *operands = COPY(scratch(), inputs, n->operand_count), *outputs = NULL;
    int64_t left_over = s->form.length.value % block, starts[] = {0, s->form.length.value - left_over};
    for (int turn = 0, parts = left_over ? 2 : 1; turn < parts; turn++) {
        int part = s->form.reverse ? parts - 1 - turn : turn;
        operands[0] = build_count(b, starts[part]);
        for (int i = first_row(s->form); i < n->operand_count; i++)
            operands[i] = build_slice_axis(b, inputs[i], 0, expr_int(starts[part]),
                                           expr_int(part ? left_over : starts[1]));
        outputs = results[part] = part ? scan_from(b, s, left_over, operands)
                                       : scan_in_blocks(b, s, starts[1] / block, block, operands);
        for (int i = 0; i < s->form.carries; i++) operands[first_carry(s->form) + i] = outputs[i];
    }
    for (int i = s->form.carries; left_over && i < n->result_count; i++)
        outputs[i] = build_concatenate(b, (node[]){results[0][i], results[1][i]}, 2, 0);
    return builder_close(b, outputs, n->result_count);
}

/* The block that balances the saved carries against one block's tape; or 0 if the scan is better whole. */
static int64_t choose_block(builder *b, const scan_split *s, double taped) {
    const node_data *n = s->m->model;
    int64_t length = s->form.length.value;
    if (!expr_is_constant(s->form.length) || !scan_is_full(n, data_of(b, s->m->operands[0])) ||
        taped <= (length >= LONG_SCAN ? FAR_OUT_OF_CACHE : BURDEN))
        return 0;
    double carried = 1, step = taped / (double)length;
    for (int i = 0; i < n->result_count; i++) {
        if (n->results[i].rank == MAX_RANK) return 0;
        if (i < s->form.carries && !s->m->linear_results[i]) carried += element_count(n->results[i]);
    }
    double best = MAX(2, ceil(sqrt((double)length * carried / step)));
    if (2 * best * LEAST_SAVING > (double)length) return 0;
    for (int64_t block = (int64_t)best; block < 2 * (int64_t)best; block++)
        if (length % block == 0) return block;
    return (int64_t)best;
}

node *separate_scan(builder *b, const mixed_node *m) {
    scan_split s = {.m = m, .form = scan_form_of(m->model), .invariant = find_invariant_operands(m->model)};
    taped_body described = describe_body(m, s.invariant);
    tape quickest = quickest_tape(&described);
    s.body = described.body.g;
    int64_t block = choose_block(b, &s, quickest.elements);
    if (block) return build_body(b, separate(blocked_graph(&s, block), m->linear, m->lasting).g, m->operands);
    s.roles = choose_tape(&described, quickest).roles;
    s.results = no_nodes(m->model->result_count);
    s.stacks = no_nodes(s.body->node_count);
    build_primal_scan(b, &s);
    build_linear_scan(b, &s);
    return s.results;
}
