/* Reading a traced value: evaluates the nodes that it needs, one at a time, and remembers each. */
#include <string.h>

#include "api/trace.h"

typedef struct place {
    trace *trace;
    node node;
} place;

typedef struct reading {
    const char *name;
    const tracer *wanted;
    LIST(place) pending;
} reading;

static contents *known_at(place p) {
    while (p.trace->known.count <= p.node) PUSH(&p.trace->memory, &p.trace->known, (contents){0});
    return &p.trace->known.items[p.node];
}

static void remember(place p, array *a, bool has_derivative) {
    contents found = {arena_hold(&p.trace->memory, a), has_derivative && dtype_is(a->dtype, KIND_INEXACT)};
    *known_at(p) = found;
}

static _Noreturn void fail_as_abstract(const reading *r, const char *cause, const char *advice) {
    fail(LW_ERROR_ABSTRACT, "%s: the contents of a traced %s are not known, since it depends on %s\n%s",
         r->name, type_text(r->wanted->type), cause, advice);
}

static _Noreturn void fail_on_argument(const reading *r, const trace *t, int leaf) {
    bool mapped = t->kind == TRACE_VMAP;
    const char *cause = format("%s, %s argument of %s(%s)", leaf_name(t->call, leaf),
                               mapped ? "a mapped" : "an", t->transform, t->function_name);
    fail_as_abstract(
        r, cause,
        mapped ? "The function runs once for all samples, so it cannot branch on one. Choose between "
                 "values with where, or give None for the argument in in_axes."
               : "The function runs once for all values of its arguments, so it cannot branch on one. "
                 "Choose between values with where, or list the argument in static_argnums.");
}

/* Whether a node is known. If not, it is next to be evaluated. */
static bool require(reading *r, place p) {
    if (known_at(p)->array) return true;
    PUSH(scratch(), &r->pending, p);
    return false;
}

static void evaluate_input(reading *r, place p, int position) {
    int leaf = p.trace->inputs.items[position].leaf;
    value source = p.trace->sources.items[position];
    if (leaf >= 0 && p.trace->kind != TRACE_DERIVATIVE) fail_on_argument(r, p.trace, leaf);
    if (source.traced && !require(r, (place){source.tracer->trace, source.tracer->node})) return;
    contents outside = contents_of(r->name, source);
    remember(p, outside.array, leaf >= 0 || outside.has_derivative);
}

static array *constant_array(const node_data *data) {
    int64_t shape[MAX_RANK];
    for (int axis = 0; axis < data->type.rank; axis++) shape[axis] = data->type.shape[axis].value;
    array *made = array_new(data->type.dtype, data->type.weak, data->type.rank, shape);
    if (made->size)
        memcpy(array_data(made), data->data, (size_t)made->size * (size_t)dtype_size(made->dtype));
    return made;
}

static void run_node(place p, const node_data *data) {
    builder *b = builder_new();
    node *operands = NEW(scratch(), node, data->operand_count);
    array **inputs = NEW(scratch(), array *, data->operand_count), *output = NULL;
    bool has_derivative = false;
    for (int i = 0; i < data->operand_count; i++) {
        contents operand = *known_at((place){p.trace, data->operands[i]});
        inputs[i] = operand.array;
        operands[i] = build_input(b, array_type(operand.array));
        has_derivative |= operand.has_derivative;
    }
    node result = build_like(b, data, operands);
    program_run_graph(builder_finish(b, &result, 1), inputs, &output);
    remember(p, output, has_derivative && data->op != OP_stop_gradient);
}

/* A trap of its own frees each node's builder and graph before the next. */
static void run_node_and_tidy(place p, const node_data *data) {
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) fail_again(&guard.failure);
    run_node(p, data);
    trap_leave(&guard);
}

/* Evaluates a node, or else puts what it still needs on top of it. */
static void evaluate(reading *r, place p) {
    const node_data *data = data_of(p.trace->builder, p.node);
    if (primitives[data->op].family == FAMILY_COLLECTIVE)
        fail_as_abstract(
            r, format("%s over the axis '%s'", primitives[data->op].name, (const char *)data->data),
            "A collective has a value only once its vmap has run. Choose between values with where.");
    bool ready = true;
    for (int i = 0; i < data->operand_count; i++) ready &= require(r, (place){p.trace, data->operands[i]});
    if (data->op == OP_input)
        evaluate_input(r, p, (int)data->parameters[0].value);
    else if (data->op == OP_constant)
        remember(p, constant_array(data), false);
    else if (ready)
        run_node_and_tidy(p, data);
}

contents contents_of(const char *name, value v) {
    if (!v.traced) return (contents){value_array(name, v), false};
    check_not_escaped(name, v.tracer);
    place goal = {v.tracer->trace, v.tracer->node};
    reading r = {.name = name, .wanted = v.tracer};
    require(&r, goal);
    while (r.pending.count) {
        place top = r.pending.items[r.pending.count - 1];
        if (known_at(top)->array)
            r.pending.count--;
        else
            evaluate(&r, top);
    }
    return *known_at(goal);
}
