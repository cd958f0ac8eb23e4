/* Tracing the user's batching rule into a graph, and checking what it gives. */
#include <inttypes.h>

#include "api/operator.h"
#include "api/scope.h"
#include "api/tree.h"
#include "transform/transform.h"

/* A rule that maps its own operator never ends. */
enum { MOST_NESTED_RULES = 32 };

static void check_nesting(const char *name) {
    int nesting = 0;
    for (const trace *t = innermost_trace(); t; t = t->outer) nesting += t->kind == TRACE_BATCHING;
    if (nesting >= MOST_NESTED_RULES)
        fail(LW_ERROR_VALUE, "%s: batching rules nest more than %d deep; does one vmap its own operator?",
             name, MOST_NESTED_RULES);
}

/* The handles are the operator, what it captured, and the arguments. */
typedef struct rule_call {
    lw_batch_rule *rule;
    int count;
    lw_batched *arguments;
} rule_call;

static lw_value run_rule(void *context, const lw_value *handles) {
    const rule_call *c = context;
    for (int i = 0; i < c->count; i++) c->arguments[i].value = handles[2 + i];
    return c->rule(&(lw_batch){handles[0], handles[1], c->count, c->arguments});
}

static value stand_in(trace *t, const batch_request *asked, int operand, value replaced) {
    type whole = asked->operands[operand];
    if (asked->axes[operand] != NOT_BATCHED) whole = type_with_axis(whole, asked->axes[operand], asked->size);
    return trace_unknown(t, whole, "an argument of the batching rule", replaced);
}

static value call_batching_rule(trace *t, const operator_site *s, lw_batch_rule *rule,
                                const batch_request *asked) {
    const char *name = s->op->function.name;
    const branch *given = s->arguments.branch;
    rule_call c = {rule, given->count, NEW(scratch(), lw_batched, given->count)};
    value *values = NEW(scratch(), value, 2 + given->count);
    values[0] = function_value(&s->op->function);
    values[1] = s->op->captured;
    int operand = 0;
    for (int i = 0; i < given->count; i++) {
        bool is_static = is_static_argument(s->op, i);
        bool is_batched = !is_static && asked->axes[operand] != NOT_BATCHED;
        c.arguments[i].axis = is_batched ? asked->axes[operand] : LW_NOT_BATCHED;
        values[2 + i] = is_static ? given->items[i] : stand_in(t, asked, operand++, (value){0});
    }
    for (const value *closed = s->closed.branch->items; operand < asked->operand_count; operand++) {
        if (asked->axes[operand] != NOT_BATCHED)
            fail(LW_ERROR_VALUE,
                 "%s: it closes over a batched %s, which its batching rule cannot be given\n"
                 "Pass the value as an argument.",
                 name, type_text(asked->operands[operand]));
        stand_in(t, asked, operand, *closed++);
    }
    return call_out(name, run_rule, &c, 2 + given->count, values);
}

/* The integer or None that stands over each leaf of the result. */
static const value *axes_of_leaves(const operator_site *s, value prefix) {
    value_list subtrees = {0}, given = {0}, axes = {0};
    if (is_sequence(prefix) && is_sequence(s->result)) prefix.kind = s->result.kind;
    mismatch found = tree_match(prefix, s->result, &subtrees, &given);
    if (found.path)
        fail(LW_ERROR_VALUE, "%s: its batching rule gave axes that do not match its result\n  result%s: %s",
             s->op->function.name, found.path, found.difference);
    for (int i = 0; i < subtrees.count; i++)
        for (int leaf = 0; leaf < leaf_count(subtrees.items[i]); leaf++)
            PUSH(scratch(), &axes, given.items[i]);
    return axes.items;
}

static int result_axis_given(const operator_site *s, int leaf, value given, type sample) {
    const char *name = s->op->function.name, *path = leaf_path(s->result, leaf);
    if (given.kind == LW_NONE) return NOT_BATCHED;
    if (!is_integer(given))
        fail(LW_ERROR_TYPE, "%s: its batching rule gave %s as the axis of result%s, not an integer or None",
             name, value_summary(given), path);
    int64_t axis = (int64_t)given.number, rank = sample.rank + 1;
    if (axis == LW_NOT_BATCHED) return NOT_BATCHED;
    if (axis < -rank || axis >= rank || rank > MAX_RANK)
        fail(LW_ERROR_VALUE,
             "%s: its batching rule gave axis %" PRId64 " for result%s, but a batch of %s has no such axis",
             name, axis, path, type_text(sample));
    return (int)(axis < 0 ? axis + rank : axis);
}

static type checked_type(const operator_site *s, const batch_request *asked, int leaf, int axis, type found) {
    type sample = asked->results[leaf];
    type wanted = axis == NOT_BATCHED ? sample : type_with_axis(sample, axis, asked->size);
    if (type_fits(found, wanted)) return wanted;
    fail(LW_ERROR_TYPE,
         "%s: its batching rule gave %s for result%s, %s, where %s was expected\n"
         "One sample's result is %s, and the batch has %" PRId64 " samples.",
         s->op->function.name, type_text(found), leaf_path(s->result, leaf),
         axis == NOT_BATCHED ? "not batched" : format("with the batch at axis %d", axis), type_text(wanted),
         type_text(sample), asked->size.value);
}

/* The graph over the operands alone. What else the rule closed over becomes constants. */
static const graph *over_operands(const operator_site *s, const trace *t, const graph *g, int operand_count,
                                  const type *results) {
    builder *b = builder_new();
    node *inputs = NEW(scratch(), node, g->input_count);
    for (int i = 0; i < g->input_count; i++) {
        value source = t->sources.items[i];
        if (source.traced)
            fail(LW_ERROR_ESCAPED,
                 "%s: its batching rule closes over a traced %s that the operator does not use\n"
                 "Pass the value as an argument.",
                 s->op->function.name, value_summary(source));
        inputs[i] = i < operand_count ? build_input(b, g->nodes[i].type)
                                      : build_constant(b, array_type(source.array), array_data(source.array));
    }
    node *outputs = build_body(b, g, inputs);
    for (int i = 0; i < g->output_count; i++) outputs[i] = build_retype(b, outputs[i], results[i]);
    return builder_close(b, outputs, g->output_count);
}

const graph *batch_by_users_rule(const attachment *self, const batch_request *asked, int *result_axes) {
    const operator_site *s = (const operator_site *)self;
    const char *name = s->op->function.name;
    lw_batch_rule *rule = atomic_load(&s->op->batch_rule);
    if (!rule) return NULL;
    check_nesting(name);
    trace *t = trace_open("vmap", TRACE_BATCHING, call_new(&s->op->function, 0, NULL));
    value pair = call_batching_rule(t, s, rule, asked);
    if (!is_sequence(pair) || pair.branch->count != 2)
        fail(LW_ERROR_TYPE, "%s: its batching rule must give a pair (result, axis), but gave %s", name,
             value_summary(pair));
    const value *leaves = leaves_like_result(s, "its batching rule", pair.branch->items[0]);
    const value *axes = axes_of_leaves(s, pair.branch->items[1]);
    type *results = NEW(scratch(), type, asked->result_count);
    for (int i = 0; i < asked->result_count; i++) {
        result_axes[i] = result_axis_given(s, i, axes[i], asked->results[i]);
        results[i] = checked_type(s, asked, i, result_axes[i], value_type(leaves[i]));
    }
    return over_operands(s, t, trace_close(t, asked->result_count, leaves), asked->operand_count, results);
}
