/* jit: traces a function once for each signature, and runs or inlines the graph that it remembers. */
#include "api/jit.h"

#include <string.h>

#include "api/jit_cache.h"
#include "api/scope.h"
#include "api/tree.h"
#include "api/vmap.h"
#include "transform/transform.h"

typedef struct jit {
    function function;
    const branch *static_numbers, *static_names;
    const function *vmap; /* directly inside, or through other jits, if its batch can have any size */
    jit_cache cache;
} jit;

static int position_among(const branch *names, value name) {
    for (int i = 0; names && i < names->count; i++)
        if (strcmp(names->items[i].string->characters, name.string->characters) == 0) return i;
    return -1;
}

/* A parameter is static however it is passed. `position` is -1, or `name` is not given, if it is unknown. */
static bool is_static_parameter(const jit *j, const call *c, int position, value name) {
    for (int i = 0; position >= 0 && i < j->static_numbers->count; i++) {
        int64_t number = (int64_t)j->static_numbers->items[i].number;
        if ((number < 0 ? number + c->positional : number) == position) return true;
    }
    return is_given(name) && position_among(j->static_names, name) >= 0;
}

static bool *static_leaves(const jit *j, const call *c) {
    bool *is_static = NEW(scratch(), bool, c->leaf_count), *next = is_static;
    if (!j->static_numbers->count && !j->static_names->count) return is_static;
    const branch *parameters = j->function.parameters.branch;
    for (int i = 0; i < c->positional; i++) {
        value name = parameters && i < parameters->count ? parameters->items[i] : (value){0};
        bool chosen = is_static_parameter(j, c, i, name);
        for (int leaf = 0; leaf < leaf_count(c->arguments[i]); leaf++) *next++ = chosen;
    }
    const branch *keywords = c->positional < c->count ? c->arguments[c->positional].branch : NULL;
    for (int i = 0; keywords && i < keywords->count; i++) {
        int position = child_position(keywords, i);
        value name = keywords->keys[position];
        bool chosen = is_static_parameter(j, c, position_among(parameters, name), name);
        for (int leaf = 0; leaf < leaf_count(keywords->items[position]); leaf++) *next++ = chosen;
    }
    return is_static;
}

static signature signature_of_call(const jit *j, const call *c) {
    batch_layout layout = j->vmap ? vmap_layout(j->vmap, c) : (batch_layout){0};
    return signature_of(c, static_leaves(j, c), layout.axes, layout.size.value);
}

static type with_extent(type t, int axis, expr extent) {
    expr *shape = COPY(scratch(), t.shape, t.rank);
    shape[axis] = extent;
    t.shape = shape;
    return t;
}

static jit_entry *trace_entry(const signature *key) {
    const call *c = key->call;
    expr batch_size = key->mapped_axes ? expr_symbol(expr_pool_new(), "n", key->batch_size) : expr_int(0);
    trace *t = trace_open("jit", TRACE_JIT, c);
    value *leaves = COPY(scratch(), c->leaves, c->leaf_count);
    for (int i = 0; i < c->leaf_count; i++) {
        if (key->is_static[i]) continue;
        type stand_in = value_type(leaves[i]);
        if (key->mapped_axes && key->mapped_axes[i] != NOT_BATCHED)
            stand_in = with_extent(stand_in, key->mapped_axes[i], batch_size);
        leaves[i] = trace_argument(t, i, stand_in);
    }
    int argument_count = t->sources.count;
    value result = call_with_leaves(c, leaves);
    const graph *g = trace_close(t, leaf_count(result), result_leaves("jit", c->function, result));
    int captured_count = t->sources.count - argument_count;
    jit_entry *entry = jit_entry_new(
        key, g, result, tuple_new(captured_count, captured_count ? t->sources.items + argument_count : NULL));
    entry->rule_version = t->rule_version;
    return entry;
}

static const jit_entry *entry_for(jit *j, const signature *key) {
    jit_entry *entry = jit_cache_find(&j->cache, key);
    if (entry) return rely_on_rules(entry->rule_version), entry;
    entry = trace_entry(key);
    /* An outer trace's values end with it, so a graph that needs them serves this call alone. */
    for (int i = 0; i < entry->captured.branch->count; i++)
        if (entry->captured.branch->items[i].traced) return entry;
    jit_cache_add(&j->cache, entry);
    return entry;
}

static const value *graph_inputs(const jit_entry *entry, const signature *key) {
    const call *c = key->call;
    const branch *captured = entry->captured.branch;
    if (!captured->count && entry->graph->input_count == c->leaf_count) return c->leaves;
    value *inputs = NEW(scratch(), value, entry->graph->input_count), *next = inputs;
    for (int i = 0; i < c->leaf_count; i++)
        if (!key->is_static[i]) *next++ = c->leaves[i];
    for (int i = 0; i < captured->count; i++) *next++ = captured->items[i];
    return inputs;
}

static bool has_symbolic_size(const call *c) {
    for (int i = 0; i < c->leaf_count; i++)
        for (int axis = 0; c->leaves[i].traced && axis < c->leaves[i].tracer->type.rank; axis++)
            if (!expr_is_constant(c->leaves[i].tracer->type.shape[axis])) return true;
    return false;
}

/* The enclosing jit has the symbol, and will remember the trace. */
static value call_through(const signature *key) {
    const call *c = key->call;
    trace *t = innermost_trace();
    value *leaves = COPY(scratch(), c->leaves, c->leaf_count);
    for (int i = 0; i < c->leaf_count; i++)
        if (!key->is_static[i]) leaves[i] = tracer_new(t, trace_lift("jit", t, leaves[i]));
    return call_with_leaves(c, leaves);
}

static value call_jit(function *f, int count, const value *arguments) {
    jit *j = (jit *)f;
    signature key = signature_of_call(j, call_new(f->inner, count, arguments));
    if (has_symbolic_size(key.call)) return call_through(&key);
    const jit_entry *entry = entry_for(j, &key);
    return tree_rebuild(entry->result,
                        apply_graph("jit", entry->graph, &entry->compiled, graph_inputs(entry, &key)));
}

static void finish_jit(function *f) { jit_cache_free(&((jit *)f)->cache); }

static int visit_jit(function *f, const visitor *walk) { return jit_cache_visit(&((jit *)f)->cache, walk); }

static const function_kind jit_kind = {call_jit, finish_jit, visit_jit};

static value jit_new(function *inner, const lw_jit_options *given) {
    lw_jit_options options;
    read_options("jit", &options, sizeof options, given);
    value numbers = option_items("jit", "static_argnums", option_of("jit", options.static_argnums),
                                 is_integer, "an integer");
    value names = option_items("jit", "static_argnames", option_of("jit", options.static_argnames), is_string,
                               "a string");
    jit *j = function_new(&jit_kind, sizeof *j, inner);
    j->static_numbers = function_hold(&j->function, numbers).branch;
    j->static_names = function_hold(&j->function, names).branch;
    j->vmap = inner->kind == &jit_kind     ? ((const jit *)inner)->vmap
              : is_vmap_of_any_size(inner) ? inner
                                           : NULL;
    return function_value(&j->function);
}

lw_fn lw_jit_with(lw_fn handle, const lw_jit_options *options) {
    RETURN_VALUE(jit_new(function_of("jit", handle), options));
}

lowered lower_call(const char *name, lw_fn handle, int count, const lw_value *arguments) {
    function *f = function_of(name, handle);
    if (f->kind != &jit_kind) fail(LW_ERROR_TYPE, "%s: %s did not come from lw_jit", name, f->name);
    signature key = signature_of_call((jit *)f, call_new(f->inner, count, values_of(name, count, arguments)));
    const jit_entry *entry = entry_for((jit *)f, &key);
    const value *inputs = graph_inputs(entry, &key);
    lowered made = {entry->compiled, NEW(scratch(), array *, entry->graph->input_count),
                    entry->captured.branch};
    for (int i = 0; i < entry->graph->input_count; i++) {
        /* Nothing runs, so only the types matter, and a traced argument will do. */
        outline found = value_outline(inputs[i]);
        made.inputs[i] = array_borrow(found.dtype, found.rank, found.shape, NULL, made.inputs);
    }
    return made;
}

static bool compile(lowered made) { return program_compile(made.compiled.program, made.inputs), true; }

bool lw_compile_with(lw_fn handle, int count, const lw_value *arguments) {
    RETURN_GUARDED(bool, false, compile(lower_call("lw_compile", handle, count, arguments)));
}

static value explain(lw_fn handle, lw_stage stage, int count, const lw_value *arguments) {
    if ((unsigned)stage > LW_STAGE_SOURCE) fail(LW_ERROR_VALUE, "lw_explain: %d is not a stage", (int)stage);
    lowered made = lower_call("lw_explain", handle, count, arguments);
    return string_value(program_text(made.compiled.program, stage, made.inputs));
}

lw_value lw_explain(lw_fn handle, lw_stage stage, int count, const lw_value *arguments) {
    RETURN_VALUE(explain(handle, stage, count, arguments));
}
