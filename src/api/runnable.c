/* Taking the user's code out of a graph before it is planned, and running that code when a plan asks. */
#include "api/runnable.h"

#include <string.h>

#include "api/operator.h"
#include "api/scope.h"
#include "api/tree.h"
#include "transform/operator.h"

/* The looping fallback */

static _Atomic lw_fallback fallback_chosen;

void lw_set_vmap_fallback(lw_fallback fallback) {
    if ((unsigned)fallback <= LW_FALLBACK_ALLOW) atomic_store(&fallback_chosen, fallback);
}

lw_fallback lw_vmap_fallback(void) { return atomic_load(&fallback_chosen); }

static void report_fallback(user_operator *op) {
    const char *name = op->function.name;
    lw_fallback fallback = op->sequential ? LW_FALLBACK_ALLOW : lw_vmap_fallback();
    if (fallback == LW_FALLBACK_ERROR)
        fail(LW_ERROR_VALUE, "%s: it has no batching rule, and vmap_fallback forbids a loop over the samples",
             name);
    if (fallback == LW_FALLBACK_WARN && !atomic_exchange(&op->warned, true))
        warn("%s: it has no batching rule, so vmap falls back to a slow loop over the samples", name);
}

/* Running an implementation */

static lw_buffer buffer_of(const array *a) {
    return (lw_buffer){a->dtype, {a->rank, a->shape}, a->size, array_data(a)};
}

typedef struct implementation_call {
    lw_implementation *implementation;
    lw_run run;
} implementation_call;

/* The handles are what the operator captured, and the arguments. */
static lw_value run_implementation(void *context, const lw_value *handles) {
    implementation_call *c = context;
    c->run.captured = handles[0];
    c->run.arguments = handles + 1;
    return c->implementation(&c->run);
}

static void copy_results(const operator_site *s, value given, array *const *outputs) {
    const char *name = s->op->function.name;
    const value *leaves = leaves_like_result(s, "its implementation", given);
    for (int i = 0; i < leaf_count(given); i++) {
        if (leaves[i].traced)
            fail(LW_ERROR_ESCAPED, "%s: its implementation gave a traced %s", name, value_summary(leaves[i]));
        const array *found = value_array(name, leaves[i]), *wanted = outputs[i];
        if (!type_same(array_type(found), array_type(wanted)))
            fail(LW_ERROR_TYPE, "%s: its implementation gave %s for result%s, which was declared as %s", name,
                 type_text(array_type(found)), leaf_path(given, i), type_text(array_type(wanted)));
        memcpy(array_data(wanted), array_data(found), (size_t)(found->size * dtype_size(found->dtype)));
    }
}

static void run_site(const operator_site *s, array *const *inputs, array *const *outputs) {
    const branch *given = s->arguments.branch;
    int result_count = leaf_count(s->result);
    value *values = NEW(scratch(), value, 1 + given->count);
    lw_buffer *buffers = NEW(scratch(), lw_buffer, given->count + result_count);
    values[0] = s->op->captured;
    for (int i = 0; i < given->count; i++) {
        values[1 + i] = is_static_argument(s->op, i) ? given->items[i] : array_value(*inputs);
        if (!is_static_argument(s->op, i)) buffers[i] = buffer_of(*inputs++);
    }
    for (int i = 0; i < result_count; i++) buffers[given->count + i] = buffer_of(outputs[i]);
    implementation_call c = {s->op->implementation,
                             {.argument_count = given->count,
                              .result_count = result_count,
                              .inputs = buffers,
                              .outputs = buffers + given->count}};
    set_traces_aside();
    value result = call_out(s->op->function.name, run_implementation, &c, 1 + given->count, values);
    if (result.kind != LW_NONE) copy_results(s, result, outputs);
}

/* Numbering */

typedef struct site_table {
    callbacks callbacks;
    arena memory;
    LIST(const operator_site *) sites; /* each is a copy with no other holder, for a host's collector */
} site_table;

static void run_numbered(const callbacks *self, const callback_step *step, array *const *arrays) {
    const operator_site *s = ((const site_table *)self)->sites.items[step->number];
    if (step->looped) report_fallback(s->op);
    run_site(s, arrays, arrays + step->operand_count);
}

static void finish_table(void *finished) { arena_free(&((site_table *)finished)->memory); }

/* Calls that do the same get one number, which lets the builder merge them. */
static int number_of(site_table *known, const operator_site *s) {
    for (int i = 0; i < known->sites.count; i++) {
        const operator_site *other = known->sites.items[i];
        if (other->op == s->op && tree_same(other->arguments, s->arguments, SAME_LEAVES) &&
            tree_same(other->result, s->result, SAME_NODES))
            return i;
    }
    const operator_site *own = arena_hold(&known->memory, s->attachment.copy(&s->attachment));
    PUSH(&known->memory, &known->sites, own);
    return known->sites.count - 1;
}

static node number_callback(builder *b, const node_data *n, const node *operands, void *known) {
    callback_form form = callback_form_of(n);
    form.number = number_of(known, as_operator_site(form.attached));
    form.attached = NULL;
    return build_callback(b, form, n, operands);
}

static const graph *graph_to_run(const graph *g, const callbacks **code) {
    g = expand_operators(g);
    if (!has_family(g, FAMILY_CALLBACK)) return g;
    site_table *known = counted_new(sizeof *known, finish_table);
    known->callbacks.run = run_numbered;
    *code = &known->callbacks;
    return replace_nodes(g, 1U << FAMILY_CALLBACK, number_callback, known);
}

/* Shared, so that a jit which is made anew for each call still gets hot and reaches native code. */
runnable runnable_for_jit(const graph *g, writes written) {
    runnable made = {0};
    made.program = program_for_jit(graph_to_run(g, &made.callbacks), written);
    return made;
}

void run_eagerly(const graph *g, array *const *inputs, array **outputs) {
    const callbacks *code = NULL;
    g = graph_to_run(g, &code);
    program_run_graph(g, code, inputs, outputs);
}

int visit_runnable(const visitor *walk, const runnable *r) {
    const site_table *known = (const site_table *)r->callbacks;
    int stop = 0;
    for (int i = 0; known && !stop && i < known->sites.count; i++)
        stop = visit_operator_site(walk, known->sites.items[i]);
    return stop;
}
