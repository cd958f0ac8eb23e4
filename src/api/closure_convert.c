/* closure_convert: a function that takes as arguments the traced floats that another closes over. */
#include "api/custom.h"
#include "api/scope.h"
#include "api/size.h"
#include "api/tree.h"

static const char name[] = "closure_convert";

typedef struct converted {
    function function;
    kept_graph kept;
    value examples, result; /* skeletons */
    value captured;         /* a tuple of the graph's last inputs, with None for each that was hoisted */
    int hoisted_count;
} converted;

static void check_input(const converted *f, type wanted, value given, const char *place) {
    EXPECT_NUMERIC(name, given, place);
    if (!type_fits(value_type(given), wanted))
        fail(LW_ERROR_TYPE, "%s: %s is %s, but %s was converted for %s", name, place,
             type_text(value_type(given)), f->function.name, type_text(wanted));
}

static value call_converted(function *callee, int count, const value *arguments) {
    const converted *f = (const converted *)callee;
    int own = f->examples.branch->count, leaves = leaf_count(f->examples);
    if (count != own + f->hoisted_count)
        fail(LW_ERROR_TYPE, "%s: %s takes %d arguments and then %d hoisted values, but was given %d in all",
             name, callee->name, own, f->hoisted_count, count);
    const graph *g = graph_in_use(f->kept);
    value_list inputs = {0};
    mismatch found = tree_match(f->examples, tuple_new(own, arguments), &inputs, NULL);
    if (found.path)
        fail(LW_ERROR_TYPE, "%s: the arguments and the examples differ as trees\n  args%s: %s", name,
             found.path, found.difference);
    for (int i = 0; i < leaves; i++)
        check_input(f, g->nodes[i].type, inputs.items[i], format("args%s", leaf_path(f->examples, i)));
    for (int i = 0, next = own; i < f->captured.branch->count; i++) {
        value kept = f->captured.branch->items[i];
        if (kept.kind == LW_NONE)
            check_input(f, g->nodes[leaves + i].type, arguments[next], format("args[%d]", next));
        PUSH(scratch(), &inputs, kept.kind == LW_NONE ? arguments[next++] : kept);
    }
    return tree_rebuild(f->result, apply_graph(name, g, NULL, inputs.items));
}

static void finish_converted(function *f) { release_kept_graph(((converted *)f)->kept); }

static int visit_converted(function *f, const visitor *walk) {
    return visit_graph(walk, ((converted *)f)->kept.graph);
}

static value closure_convert(function *inner, value examples) {
    static const function_kind kind = {call_converted, finish_converted, visit_converted};
    const call *c = call_new(inner, examples.branch->count, examples.branch->items);
    traced_body body = trace_body(name, c, leaf_types(name, c, NULL), NULL);
    value *captured = COPY(scratch(), body.captured, body.captured_count);
    value_list hoisted = {0};
    for (int i = 0; i < body.captured_count; i++) {
        if (!captured[i].traced || !dtype_is(value_outline(captured[i]).dtype, KIND_INEXACT)) continue;
        PUSH(scratch(), &hoisted, captured[i]);
        captured[i] = none_value();
    }
    converted *f = function_new(&kind, sizeof *f, NULL);
    f->function.name = function_hold(&f->function, string_value(inner->name)).string->characters;
    f->kept = keep_graph(body.graph);
    f->examples = function_hold(&f->function, tree_skeleton(examples));
    f->result = function_hold(&f->function, tree_skeleton(body.result));
    f->captured = function_hold(&f->function, tuple_new(body.captured_count, captured));
    f->hoisted_count = hoisted.count;
    return pair_new(function_value(&f->function),
                    branch_new(name, LW_LIST, (value){0}, hoisted.count, NULL, hoisted.items));
}

lw_value lw_closure_convert(lw_fn handle, lw_value examples) {
    RETURN_VALUE(closure_convert(function_of(name, handle), argument_tuple(name, "examples", examples)));
}
