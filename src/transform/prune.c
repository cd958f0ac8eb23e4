/* Dropping the operands, carries and results of control nodes that nothing needs. */
#include "transform/prune.h"

#include "transform/bodies.h"
#include "transform/dependence.h"

static int total(const int *runs, int first, int count) {
    int sum = 0;
    for (int i = first; i < first + count; i++) sum += runs[i];
    return sum;
}

static const int *repeat_axes(const node_data *map, int (*axis)(const node_data *, int), const int *runs,
                              int count) {
    LIST(int) axes = {0};
    for (int i = 0; i < count; i++)
        for (int k = 0; k < runs[i]; k++) PUSH(scratch(), &axes, axis(map, i));
    return axes.items;
}

node build_resized(builder *b, const node_data *n, const graph *const *bodies, const node *operands,
                   const int *operand_runs, const int *result_runs) {
    if (n->op == OP_while) return build_while(b, bodies[WHILE_TEST], bodies[WHILE_STEP], operands);
    if (n->op == OP_branch) return build_branch(b, bodies, n->body_count, operands);
    if (n->op == OP_checkpoint) return build_checkpoint(b, bodies[0], operands, checkpoint_is_apart(n));
    if (n->op == OP_map)
        return build_map(b, map_size(n), bodies[0], operands,
                         repeat_axes(n, map_in_axis, operand_runs, n->operand_count),
                         repeat_axes(n, map_out_axis, result_runs, n->result_count));
    scan_form form = scan_form_of(n);
    form.shared = total(operand_runs, 1, form.shared);
    form.carries = total(result_runs, 0, form.carries);
    return build_scan(b, form, bodies[0], operands);
}

static int *runs_of(const bool *marks, int count) {
    int *runs = NEW(scratch(), int, count);
    for (int i = 0; i < count; i++) runs[i] = marks[i];
    return runs;
}

/* Given what needed_operands says of the wanted results, of which there is at least one. */
static node *build_needed(builder *b, const node_data *n, const node *operands, const bool *needed,
                          const bool *wanted) {
    bool *kept = COPY(scratch(), wanted, n->result_count);
    carry_span carries = carries_of(n);
    for (int i = 0; i < carries.count; i++) kept[i] = needed[carries.first + i];
    if (count_marks(needed, n->operand_count) == n->operand_count &&
        count_marks(kept, n->result_count) == n->result_count)
        return build_results(b, build_like(b, n, operands));

    const graph **bodies = NEW(scratch(), const graph *, n->body_count);
    for (int k = 0; k < n->body_count; k++)
        bodies[k] = prune_graph(n->bodies[k], needed + skipped_operands(n), is_test(n, k) ? NULL : kept);
    node *given = NEW(scratch(), node, n->operand_count), *results = NEW(scratch(), node, n->result_count);
    for (int i = 0, at = 0; i < n->operand_count; i++)
        if (needed[i]) given[at++] = operands[i];
    node pruned =
        build_resized(b, n, bodies, given, runs_of(needed, n->operand_count), runs_of(kept, n->result_count));
    for (int i = 0, at = 0; i < n->result_count; i++)
        results[i] = kept[i] ? build_result(b, pruned, at++) : NO_NODE;
    return results;
}

node *build_pruned(builder *b, const node_data *n, const node *operands, const bool *wanted) {
    if (!count_marks(wanted, n->result_count)) return no_nodes(n->result_count);
    return build_needed(b, n, operands, needed_operands(n, wanted), wanted);
}

/* What is known of one node. The last three are for control nodes. */
typedef struct usage {
    bool needed;
    bool *wanted_results;
    const bool *needed_operands;
    const node *results;
} usage;

static usage *find_usage(const graph *g, const bool *outputs) {
    usage *uses = NEW(scratch(), usage, g->node_count);
    for (int i = 0; i < g->output_count; i++) uses[g->outputs[i]].needed |= !outputs || outputs[i];
    for (node i = g->node_count - 1; i >= 0; i--) {
        const node_data *n = &g->nodes[i];
        if (!uses[i].needed) continue;
        if (n->op == OP_result && is_control(&g->nodes[n->operands[0]])) {
            bool **wanted = &uses[n->operands[0]].wanted_results;
            if (!*wanted) *wanted = NEW(scratch(), bool, g->nodes[n->operands[0]].result_count);
            (*wanted)[n->parameters[0].value] = true;
        }
        if (is_control(n)) uses[i].needed_operands = needed_operands(n, uses[i].wanted_results);
        for (int k = 0; k < n->operand_count; k++)
            uses[n->operands[k]].needed |= !uses[i].needed_operands || uses[i].needed_operands[k];
    }
    return uses;
}

const graph *prune_graph(const graph *g, const bool *inputs, const bool *outputs) {
    usage *uses = find_usage(g, outputs);
    builder *b = builder_new();
    node *copies = NEW(scratch(), node, g->node_count), *kept = NEW(scratch(), node, g->output_count);
    for (node i = 0; i < g->input_count; i++) {
        ENSURE(!inputs || inputs[i] || !uses[i].needed);
        if (!inputs || inputs[i]) copies[i] = build_input(b, g->nodes[i].type);
    }
    for (node i = g->input_count; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        if (!uses[i].needed) continue;
        if (is_control(n))
            uses[i].results = build_needed(b, n, operands_among(n, copies), uses[i].needed_operands,
                                           uses[i].wanted_results);
        else if (n->op == OP_result && uses[n->operands[0]].results)
            copies[i] = uses[n->operands[0]].results[n->parameters[0].value];
        else
            copies[i] = build_copy(b, n, copies);
    }
    int count = 0;
    for (int i = 0; i < g->output_count; i++)
        if (!outputs || outputs[i]) kept[count++] = copies[g->outputs[i]];
    return builder_close(b, kept, count);
}
