/* Planning: choosing the range of sizes, lowering each kernel, and giving every statement that leaves its
 * kernel a buffer. */
#include "compile/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "compile/lower.h"
#include "graph/builder.h"

enum {
    FEW_LANES = 16,
    /* From either of these on, a few samples are better run with lanes along each. */
    WIDE_SAMPLE = 1 << 16,
    LONG_AXIS = 1 << 12,
    RECENT_SPARES = 32,
    NO_BUFFER = -1
};

typedef struct assembly {
    plan *plan;
    planner planner;
    LIST(expr) sizes;
    LIST(plan_buffer) buffers;
    int *buffer_of;  /* by statement */
    int *last_step;  /* by statement: the last that touches it */
    LIST(int) spare; /* temporaries whose statements are dead */
} assembly;

static bool has_wide_sample(const graph *g) {
    for (node n = 0; n < g->node_count; n++) {
        type t = g->nodes[n].type;
        double fixed = 1;
        for (int axis = 0; axis < t.rank; axis++) {
            if (!expr_is_constant(t.shape[axis])) continue;
            if (t.shape[axis].value >= LONG_AXIS) return true;
            fixed *= (double)t.shape[axis].value;
        }
        if (fixed >= WIDE_SAMPLE) return true;
    }
    return false;
}

/* The graph again, with symbols of the plan's own, so that its guards are the plan's range. Each size too
 * small to fill lanes is a range by itself. */
static const graph *specialise(const graph *g, expr_pool *pool, const int64_t *symbols) {
    int count = expr_symbol_count(g->sizes);
    expr *values = NEW(scratch(), expr, count);
    for (int i = 0; i < count; i++) {
        values[i] = expr_symbol(pool, expr_text(expr_symbol_at(g->sizes, i)), symbols[i]);
        if (expr_decide(expr_lt(values[i], expr_int(has_wide_sample(g) ? FEW_LANES : 2))))
            values[i] = expr_int(expr_fix(values[i]));
    }
    builder *b = builder_new();
    node *inputs = NEW(scratch(), node, g->input_count), *outputs = NEW(scratch(), node, g->output_count);
    for (int i = 0; i < g->input_count; i++) {
        type t = g->nodes[i].type;
        expr *shape = NEW(scratch(), expr, t.rank);
        for (int axis = 0; axis < t.rank; axis++) shape[axis] = expr_substitute(t.shape[axis], values);
        t.shape = shape;
        inputs[i] = build_input(b, t);
    }
    build_inline(b, g, inputs, outputs);
    return builder_finish(b, outputs, g->output_count);
}

static size_index add_sizes(assembly *a, const expr *sizes, int count) {
    for (int i = 0; i < count; i++) PUSH(scratch(), &a->sizes, sizes[i]);
    return a->sizes.count - count;
}

static int add_buffer(assembly *a, plan_buffer made) {
    PUSH(scratch(), &a->buffers, made);
    return a->buffers.count - 1;
}

/* Takes the spare temporary nearest in size, and grows it if need be. Looking only at the latest few to die
 * keeps planning linear, and finds those still in cache. */
static int temporary_of(assembly *a, expr bytes) {
    int best = -1;
    int64_t least_gap = INT64_MAX;
    for (int i = a->spare.count - 1; i >= MAX(0, a->spare.count - RECENT_SPARES); i--) {
        int64_t gap = llabs(a->sizes.items[a->buffers.items[a->spare.items[i]].bytes].value - bytes.value);
        if (gap < least_gap) best = i, least_gap = gap;
    }
    if (best < 0)
        return add_buffer(a, (plan_buffer){.origin = BUFFER_TEMPORARY, .bytes = add_sizes(a, &bytes, 1)});
    int found = a->spare.items[best];
    expr *size = &a->sizes.items[a->buffers.items[found].bytes];
    *size = expr_max(*size, bytes);
    a->spare.items[best] = a->spare.items[--a->spare.count];
    return found;
}

/* `output` is the number of the output that the statement is, or -1. */
static int buffer_for(assembly *a, int index, int output) {
    const statement *s = planned(&a->planner, index);
    int *known = &a->buffer_of[index];
    if (*known != NO_BUFFER) return *known;
    if (s->kind == STATEMENT_INPUT)
        return *known = add_buffer(a, (plan_buffer){BUFFER_INPUT, .index = s->input});
    if (output >= 0) return *known = add_buffer(a, (plan_buffer){BUFFER_OUTPUT, .index = output});
    expr bytes = expr_mul(expr_product(s->extents, s->rank), expr_int(dtype_size(s->dtype)));
    if (s->kind != STATEMENT_TABLE) return *known = temporary_of(a, bytes);
    const void *data = arena_copy(&a->plan->memory, s->elements, (size_t)bytes.value, 1);
    return *known = add_buffer(a, (plan_buffer){BUFFER_CONSTANT, .data = data});
}

static void add_outputs(assembly *a, const graph *g) {
    plan_output *outputs = NEW(&a->plan->memory, plan_output, g->output_count);
    for (int i = 0; i < g->output_count; i++) {
        type t = g->nodes[g->outputs[i]].type;
        int index = a->planner.all->outputs[i];
        outputs[i] = (plan_output){index == NO_STATEMENT ? NO_BUFFER : buffer_for(a, index, i), t.dtype,
                                   t.weak, t.rank, add_sizes(a, t.shape, t.rank)};
    }
    a->plan->output_count = g->output_count;
    a->plan->outputs = outputs;
}

static plan_step make_step(assembly *a, lowered made, int number) {
    arena *memory = &a->plan->memory;
    int count = made.kernel->port_count, *buffers = NEW(memory, int, count);
    int64_t *slots = NEW(memory, int64_t, count);
    for (int i = 0; i < count; i++) {
        const statement *s = planned(&a->planner, made.gateways[i].statement);
        buffers[i] = buffer_for(a, made.gateways[i].statement, -1);
        if (made.kernel->ports[i].role > PORT_OUT) slots[i] = expr_fix(expr_product(s->extents, s->rank));
    }
    for (int i = 0; i < count; i++) {
        int *last = &a->last_step[made.gateways[i].statement];
        if (*last != number || a->buffers.items[buffers[i]].origin != BUFFER_TEMPORARY) continue;
        PUSH(scratch(), &a->spare, buffers[i]);
        *last = -1;
    }
    size_index lanes = add_sizes(a, &made.lanes, 1);
    return (plan_step){arena_hold(memory, made.kernel), lanes,
                       add_sizes(a, made.parameters, made.parameter_count), buffers, slots};
}

static void add_steps(assembly *a) {
    fused_list kernels = find_kernels(&a->planner);
    holding *holdings = holdings_new(&a->planner);
    lowered_list made = {0};
    for (int k = 0; k < kernels.count; k++) lower_group(&a->planner, holdings, kernels.items[k], &made);
    for (int k = 0; k < made.count; k++)
        for (int i = 0; i < made.items[k].kernel->port_count; i++)
            a->last_step[made.items[k].gateways[i].statement] = k;
    plan_step *steps = NEW(&a->plan->memory, plan_step, made.count);
    for (int k = 0; k < made.count; k++) steps[k] = make_step(a, made.items[k], k);
    a->plan->step_count = made.count;
    a->plan->steps = steps;
}

static void finish_plan(void *object) { arena_free(&((plan *)object)->memory); }

plan *plan_graph(const graph *g, const int64_t *symbols) {
    expr_pool *pool = g->sizes ? expr_pool_new() : NULL;
    if (pool) g = specialise(g, pool, symbols);
    assembly a = {.plan = counted_new(sizeof(plan), finish_plan), .planner = planner_new(statements_of(g))};
    int count = a.planner.all->list.count;
    a.buffer_of = NEW(scratch(), int, count);
    a.last_step = NEW(scratch(), int, count);
    for (int i = 0; i < count; i++) a.buffer_of[i] = NO_BUFFER;
    add_outputs(&a, g);
    add_steps(&a);
    a.plan->buffer_count = a.buffers.count;
    a.plan->buffers = COPY(&a.plan->memory, a.buffers.items, a.buffers.count);
    a.plan->sizes = expr_precompute(&a.plan->memory, pool, a.sizes.items, a.sizes.count);
    return a.plan;
}

static void append_buffer(text *out, const plan *p, int index, const int64_t *values) {
    plan_buffer b = p->buffers[index];
    if (b.origin == BUFFER_INPUT)
        append(out, " input%d", b.index);
    else if (b.origin == BUFFER_OUTPUT)
        append(out, " output%d", b.index);
    else if (b.origin == BUFFER_CONSTANT)
        append(out, " constant%d", index);
    else
        append(out, " temporary%d(%" PRId64 " bytes)", index, values[b.bytes]);
}

const char *plan_text(const plan *p, const int64_t *values) {
    text out = {0};
    for (int k = 0; k < p->step_count; k++) {
        const plan_step *step = &p->steps[k];
        append(&out, "kernel %d: %" PRId64 " lanes, %d instructions, %" PRId64 " bytes of scratch a lane\n",
               k, values[step->lanes], step->kernel->count, step->kernel->scratch_bytes);
        for (int writes = 0; writes < 2; writes++) {
            append(&out, writes ? "\n  writes" : "  reads");
            for (int i = 0; i < step->kernel->port_count; i++)
                if ((step->kernel->ports[i].role != PORT_IN) == writes)
                    append_buffer(&out, p, step->buffers[i], values);
        }
        append(&out, "\n");
    }
    append(&out, "returns");
    for (int i = 0; i < p->output_count; i++) {
        if (p->outputs[i].buffer == NO_BUFFER)
            append(&out, " empty");
        else
            append_buffer(&out, p, p->outputs[i].buffer, values);
    }
    append(&out, "\n");
    return text_string(&out);
}
