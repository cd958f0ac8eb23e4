/* What a call holds in place of a rule's graph: the failure of tracing it, or the means to trace it later. */
#include "api/custom.h"
#include "api/tree.h"

/* A rule that differentiates its own function at the same point never ends. */
enum { MOST_NESTED_RULES = 32 };

/* Failures */

typedef struct failed_rule {
    attachment attachment;
    failure failure;
    value raise; /* a postponed error, if it is given */
} failed_rule;

static const graph *fail_as_before(const attachment *self, const node_data *n) {
    (void)n;
    const failed_rule *r = (const failed_rule *)self;
    if (is_given(r->raise)) function_call(r->raise.function, 0, NULL);
    fail_again(&r->failure);
}

static void finish_failed_rule(void *finished) { value_release(((failed_rule *)finished)->raise); }

/* Other failures are no fault of the rule's, so they cannot wait. */
static bool can_wait(lw_status status) { return status <= LW_ERROR_CALLBACK && status != LW_ERROR_MEMORY; }

static const attachment *failed_rule_new(custom_site *s, const failure *caught) {
    function *raise = s->raise;
    s->raise = NULL;
    arena_adopt(scratch(), raise);
    if (!can_wait(caught->status)) fail_again(caught);
    failed_rule *r = attachment_new(sizeof *r, finish_failed_rule, fail_as_before);
    r->failure = *caught;
    if (raise) r->raise = value_retain(function_value(raise));
    return &r->attachment;
}

const attachment *attempt(custom_site *s, rule_step *step, void *context) {
    arena *lasting = scratch();
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) return failed_rule_new(s, &guard.failure);
    step(s, context, lasting);
    trap_leave(&guard);
    return NULL;
}

value call_rule(custom_site *s, value callee, int count, const value *arguments) {
    value given = function_call(callee.function, count, arguments);
    if (!postponed_error(given)) return given;
    s->raise = retain(postponed_error(given));
    fail(LW_ERROR_CALLBACK, "%s: its rule failed", s->f->function.name);
}

/* Rules that are traced on demand */

enum { HELD_FUNCTION, HELD_KEPT, HELD_ARGUMENTS, HELD_RESULT, HELD_COUNT };

typedef struct late_rule {
    attachment attachment;
    arena memory;
    custom_site site; /* without its call */
    value held[HELD_COUNT];
    int closed_count;
    const closed_value *closed;
    _Atomic(const graph *) traced;
} late_rule;

typedef struct late_trace {
    const late_rule *rule;
    const graph *graph;
} late_trace;

/* The trace's inputs are the arguments, the closed values, the tangents, and what else it captured. */
static const graph *in_order_of_call(const late_rule *r, const graph *g, const value *sources) {
    int arguments = r->site.operand_count;
    builder *b = builder_new();
    const node *operands = build_inputs_like(b, r->site.function);
    node *inputs = NEW(scratch(), node, g->input_count);
    for (int i = 0; i < g->input_count; i++) {
        int closed = i - arguments;
        if (closed < r->closed_count)
            inputs[i] = operands[closed < 0 ? i : r->closed[closed].operand];
        else if (!is_given(sources[i]))
            inputs[i] = build_input(b, g->nodes[i].type);
        else if (!sources[i].traced)
            inputs[i] = build_constant(b, array_type(sources[i].array), array_data(sources[i].array));
        else
            fail(
                LW_ERROR_ESCAPED,
                "%s: a higher derivative needs its rule, which closes over a traced %s that the call did not "
                "keep\nPass the value as an argument.",
                r->site.f->function.name, value_summary(sources[i]));
    }
    return builder_close(b, build_body(b, g, inputs), g->output_count);
}

static void check_nesting(const custom_site *s) {
    int nesting = 0;
    for (const trace *t = innermost_trace(); t; t = t->outer) nesting += t->kind == TRACE_RULE;
    if (nesting >= MOST_NESTED_RULES)
        fail(LW_ERROR_VALUE, "%s: rules nest more than %d deep; does one differentiate its own function?",
             s->f->function.name, MOST_NESTED_RULES);
}

static void trace_late(custom_site *s, void *context, arena *lasting) {
    late_trace *made = context;
    const late_rule *r = made->rule;
    check_nesting(s);
    late_calls inside = {.is_late = true};
    trace *t = trace_open("custom_call", TRACE_RULE, s->call);
    t->late_calls = &inside;
    const char *what = "an operand in the rule, traced on demand,";
    value *operands = NEW(scratch(), value, s->operand_count);
    for (int i = 0; i < s->operand_count; i++)
        operands[i] = trace_unknown(t, s->function->nodes[i].type, what, (value){0});
    for (int i = 0; i < r->closed_count; i++) {
        trace_unknown(t, s->function->nodes[r->closed[i].operand].type, what, r->closed[i].tracer);
        PUSH(scratch(), &inside.offered, r->closed[i].tracer);
    }
    const value *outputs = record_rule(s, current_rules(s->f), operands);
    const graph *g = trace_close(t, 2 * s->function->output_count, outputs);
    made->graph = arena_hold(lasting, in_order_of_call(r, g, t->sources.items));
}

static bool is_no_newer(const attachment *attached, const void *than) {
    return attached->serial <= ((const attachment *)than)->serial;
}

static const graph *trace_on_demand(const attachment *self, const node_data *n) {
    late_rule *r = (late_rule *)self;
    const graph *known = atomic_load(&r->traced);
    if (known) return known;
    custom_site s = r->site;
    const branch *arguments = r->held[HELD_ARGUMENTS].branch;
    s.call = call_new(s.f->function.inner, arguments->count, arguments->items);
    late_trace made = {r, NULL};
    const attachment *failed = attempt(&s, trace_late, &made);
    if (failed) return failed->rule(failed, n);
    /* Through a jit's cache the rule may come to hold this very attachment, and keeping it would be a cycle.
     */
    if (!find_attached(made.graph, is_no_newer, self) &&
        atomic_compare_exchange_strong(&r->traced, &known, made.graph))
        retain(made.graph);
    return made.graph;
}

static void finish_late_rule(void *finished) {
    late_rule *r = finished;
    release(atomic_load(&r->traced));
    arena_free(&r->memory);
}

const attachment *late_rule_new(const custom_site *s, const graph *whole, int count,
                                const closed_value *closed) {
    value *blanks = NEW(scratch(), value, s->operand_count);
    for (int i = 0; i < s->operand_count; i++) blanks[i] = number_value(LW_I64, 0);
    late_rule *r = attachment_new(sizeof *r, finish_late_rule, trace_on_demand);
    value held[HELD_COUNT] = {[HELD_FUNCTION] = function_value(&s->f->function)};
    if (s->f->keeper) held[HELD_KEPT] = function_call(s->f->keeper, 0, NULL);
    held[HELD_ARGUMENTS] = value_owned(tuple_new(s->call->count, arguments_with(s, blanks)));
    held[HELD_RESULT] = tree_skeleton(s->result);
    for (int i = 0; i < HELD_COUNT; i++) {
        arena_hold(&r->memory, value_counted(held[i]));
        r->held[i] = held[i];
    }
    r->site = (custom_site){.f = s->f, .operand_count = s->operand_count, .result = held[HELD_RESULT]};
    r->site.is_nondiff = COPY(&r->memory, s->is_nondiff, s->call->count);
    r->site.is_operand = COPY(&r->memory, s->is_operand, s->call->leaf_count);
    r->site.function = arena_hold(&r->memory, whole);
    r->closed_count = count;
    r->closed = COPY(&r->memory, closed, count);
    for (int i = 0; i < count; i++) arena_hold(&r->memory, closed[i].tracer.shared);
    return &r->attachment;
}

/* The collector */

static bool has_one_holder(const counted *held) { return held && atomic_load(&held->references) == 1; }

static int visit_attachment(const visitor *walk, const attachment *attached) {
    if (attached->rule == fail_as_before)
        return visit_values(walk, 1, &((const failed_rule *)attached)->raise);
    if (attached->rule != trace_on_demand) return 0;
    late_rule *r = (late_rule *)attached;
    int stop = visit_values(walk, HELD_COUNT, r->held);
    return stop ? stop : visit_graph(walk, atomic_load(&r->traced));
}

int visit_graph(const visitor *walk, const graph *g) {
    if (!g || !has_family(g, FAMILY_CALL) || !has_one_holder(&g->counted)) return 0;
    int stop = 0;
    for (node i = 0; !stop && i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        if (n->attached && has_one_holder(&n->attached->counted)) stop = visit_attachment(walk, n->attached);
        for (int k = 0; !stop && k < n->body_count; k++) stop = visit_graph(walk, n->bodies[k]);
    }
    return stop;
}
