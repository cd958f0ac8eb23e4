/* Running the failed parts of rules again, where a derivative is applied.
 *
 * A rule is first traced at the call, when no tangent or cotangent has a value. Here they may have one, so a
 * rule that branches on them, or hands them to other code, can go on. */
#include "api/custom.h"

/* A rule may take a derivative whose own rule fails, and so on without end. */
enum { MOST_NESTED_RETRIES = 8 };

/* A part that fails while a rule is being traced stays in that rule, and is tried where that is applied. */
static bool may_retry(void) {
    int nesting = 0;
    for (const trace *t = innermost_trace(); t; t = t->outer) {
        if (t->kind == TRACE_RULE) return false;
        nesting += t->kind == TRACE_RETRY;
    }
    return nesting < MOST_NESTED_RETRIES;
}

static bool has_second_try(const node_data *n) { return is_failed_call(n) && linear_form_of(n).fixed; }

/* A function with both rules keeps them as the sides of a linear call, of which this one runs. */
static const graph *running_side(const node_data *n) {
    return n->op == OP_linear_call ? linear_form_of(n).forward : NULL;
}

static bool holds_second_try(const graph *g) {
    for (node i = 0; g && has_family(g, FAMILY_CALL) && i < g->node_count; i++)
        if (has_second_try(&g->nodes[i]) || holds_second_try(running_side(&g->nodes[i]))) return true;
    return false;
}

typedef node node_copier(builder *b, const node_data *n, const node *operands);

static node *copy_graph(builder *b, const graph *g, const node *inputs, node_copier *copy_call) {
    node *copies = NEW(scratch(), node, g->node_count), *outputs = NEW(scratch(), node, g->output_count);
    for (node i = 0; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        node *operands = NEW(scratch(), node, n->operand_count);
        for (int k = 0; k < n->operand_count; k++) operands[k] = copies[n->operands[k]];
        if (i < g->input_count)
            copies[i] = build_cast(b, inputs[i], n->type.dtype, n->type.weak);
        else if (n->op == OP_linear_call)
            copies[i] = copy_call(b, n, operands);
        else
            copies[i] = build_copy(b, n, copies);
    }
    for (int i = 0; i < g->output_count; i++) outputs[i] = copies[g->outputs[i]];
    return outputs;
}

static node open_side(builder *b, const node_data *n, const node *operands) {
    if (!holds_second_try(running_side(n))) return build_like(b, n, operands);
    return build_tuple(b, copy_graph(b, running_side(n), operands, open_side), n->result_count);
}

/* Closing the graph drops the parts that nothing uses, which must not run. */
static const graph *with_sides_opened(const graph *g) {
    builder *b = builder_new();
    return builder_close(b, copy_graph(b, g, build_inputs_like(b, g), open_side), g->output_count);
}

typedef struct second_try {
    part_name part;
    const node_data *failed;
    const node *operands;
    node *results; /* NULL unless it succeeds */
} second_try;

static void run_second_try(custom_site *s, void *context, arena *lasting) {
    second_try *t = context;
    const node *results = record_part_again(s, t->part, t->failed, t->operands);
    if (results) t->results = COPY(lasting, results, t->failed->result_count);
}

/* The first failure stands unless it came of reading, since a second may only be that a closure has ended. */
static node retry_call(builder *b, const node_data *n, const node *operands) {
    if (!has_second_try(n)) return build_like(b, n, operands);
    second_try t = {.failed = n, .operands = operands};
    custom_site s = site_of_failure(n->attached, &t.part);
    bool is_batched = type_of(b, operands[0]).rank != s.function->nodes[0].type.rank;
    const attachment *failed = is_batched ? NULL : attempt(&s, run_second_try, &t);
    if (t.results) return build_tuple(b, t.results, n->result_count);
    node_data again = *n;
    if (failed && failed_on_reading(n->attached)) again.attached = failed;
    return build_like(b, &again, operands);
}

const graph *retry_failed_parts(const char *name, const graph *g, const value **sources) {
    if (!holds_second_try(g) || !may_retry()) return g;
    g = with_sides_opened(g);
    trace *t = trace_open(name, TRACE_RETRY, &(call){.function = &(function){.name = "its rules"}});
    node *inputs = NEW(scratch(), node, g->input_count);
    for (int i = 0; i < g->input_count; i++) inputs[i] = trace_lift(name, t, (*sources)[i]);
    const node *outputs = copy_graph(t->builder, g, inputs, retry_call);
    const graph *retried = trace_close(t, g->output_count, tracers_of(t, g->output_count, outputs));
    *sources = t->sources.items;
    return retried;
}
