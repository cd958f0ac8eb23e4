/* jvp and vjp: a derivative applied to one tangent, or to cotangents through a pullback. */
#include "api/derivative.h"
#include "api/scope.h"
#include "api/tree.h"
#include "transform/transform.h"

static value sequence_argument(const char *name, const char *argument, lw_value handle) {
    value v = value_of(name, handle);
    if (!is_sequence(v))
        fail(LW_ERROR_TYPE, "%s: %s must be a tuple with an entry for each argument, not %s", name, argument,
             value_summary(v));
    return tuple_new(v.branch->count, v.branch->items);
}

static primal_trace trace_at(const char *name, lw_fn handle, value primals, const lw_diff_options *given) {
    lw_diff_options options;
    read_options(name, &options, sizeof options, given);
    const call *c = call_new(function_of(name, handle), primals.branch->count, primals.branch->items);
    int *all = NEW(scratch(), int, c->leaf_count);
    for (int i = 0; i < c->leaf_count; i++) all[i] = i;
    return trace_primal(name, c, c->leaf_count, all, options.has_aux);
}

/* What tangents or cotangents are checked against, and how a fault in them is reported. */
typedef struct counterpart {
    const char *name, *given, *primal;
    lw_status status;      /* of a wrong tree or dtype, which JAX reports differently in the two modes */
    bool any_for_integers; /* the tangent of an integer is never read, so its dtype is free */
} counterpart;

static const counterpart of_primals = {"jvp", "tangents", "primals", LW_ERROR_TYPE, true};
static const counterpart of_result = {"vjp", "cotangent", "result", LW_ERROR_VALUE, true};
static const counterpart of_residuals = {"vjp", "residuals", "originals", LW_ERROR_VALUE, false};

/* The leaves of `tree`, which must be shaped as `like` and have the types of these input nodes. */
static const value *checked_leaves(const counterpart *role, value like, const node_data *inputs, value tree) {
    value_list leaves = {0};
    mismatch found = tree_match(like, tree, &leaves, NULL);
    if (found.path)
        fail(role->status, "%s: the %s and the %s differ as trees\n  %s%s: %s", role->name, role->given,
             role->primal, role->given, found.path, found.difference);
    for (int i = 0; i < leaves.count; i++) {
        value leaf = leaves.items[i];
        type wanted = inputs[i].type, given = is_numeric(leaf) ? value_type(leaf) : wanted;
        bool dtype_fits =
            is_numeric(leaf) && (given.dtype == wanted.dtype ||
                                 (role->any_for_integers && !dtype_is(wanted.dtype, KIND_INEXACT)));
        given.dtype = wanted.dtype;
        if (dtype_fits && type_same(given, wanted)) continue;
        const char *path = leaf_path(like, i);
        fail(dtype_fits ? LW_ERROR_VALUE : role->status,
             "%s: %s%s is %s, but %s%s is %s; they must have one shape and dtype", role->name, role->given,
             path, is_numeric(leaf) ? type_text(value_type(leaf)) : value_summary(leaf), role->primal, path,
             type_text(wanted));
    }
    return leaves.items;
}

/* Applies a graph whose last `count` inputs are tangents or cotangents. */
static value *apply_linear(const char *name, const graph *g, const value *others, int count,
                           const value *tangents) {
    int first = g->input_count - count;
    value *sources = NEW(scratch(), value, g->input_count);
    for (int i = 0; i < g->input_count; i++) sources[i] = i < first ? others[i] : tangents[i - first];
    fragment whole = fragment_open(name, g->input_count, sources);
    for (int i = first; i < g->input_count; i++) {
        type wanted = g->nodes[i].type;
        whole.inputs[i] = dtype_is(wanted.dtype, KIND_INEXACT)
                              ? build_cast(whole.builder, whole.inputs[i], wanted.dtype, wanted.weak)
                              : build_full(whole.builder, wanted, 0);
    }
    return fragment_close(&whole, g->output_count, fragment_inline(&whole, g));
}

/* (result, second) or (result, second, aux), from outputs that start with the primal graph's. */
static value with_primal(const primal_trace *p, const value *outputs, value second) {
    value items[] = {tree_rebuild(p->result, outputs), second, rebuild_aux(p, outputs + p->differentiated)};
    return tuple_new(is_given(p->aux) ? 3 : 2, items);
}

/* An integer cannot move, so a tangent that says it does is a mistake, most often a missing decimal point. */
static void check_integer_tangent(value primals, int leaf, type primal, value tangent) {
    if (dtype_is(primal.dtype, KIND_INEXACT) || tangent.traced) return;
    const array *a = value_array("jvp", tangent);
    for (int64_t i = 0; i < a->size; i++)
        if (scalar_as_double(a->dtype, scalar_load(a->dtype, array_data(a), i)) != 0)
            fail(LW_ERROR_TYPE,
                 "jvp: primals%s is %s, so its tangent must be zero; only floats can be differentiated",
                 leaf_path(primals, leaf), type_text(primal));
}

static value jvp(lw_fn handle, lw_value primal_handle, lw_value tangent_handle,
                 const lw_diff_options *options) {
    value primals = sequence_argument("jvp", "primals", primal_handle);
    value tangents = sequence_argument("jvp", "tangents", tangent_handle);
    primal_trace p = trace_at("jvp", handle, primals, options);
    const value *leaves = checked_leaves(&of_primals, primals, p.graph->nodes, tangents);
    for (int i = 0; i < leaf_count(primals); i++)
        check_integer_tangent(primals, i, p.graph->nodes[i].type, leaves[i]);
    const graph *g = jvp_graph(p.graph, p.active, p.differentiated);
    const value *outputs = apply_linear("jvp", g, p.sources, leaf_count(primals), leaves);
    return with_primal(&p, outputs, tree_rebuild(p.result, outputs + p.graph->output_count));
}

lw_value lw_jvp_with(lw_fn handle, lw_value primals, lw_value tangents, const lw_diff_options *options) {
    RETURN_VALUE(jvp(handle, primals, tangents, options));
}

/* It takes the residuals and then the cotangent. The user gets it as the tag of a node of the residuals. */
typedef struct pullback {
    function function;
    const graph *backward;
    value residuals, primals, result; /* skeletons */
} pullback;

static value call_pullback(function *f, int count, const value *arguments) {
    const pullback *p = (const pullback *)f;
    int kept = leaf_count(p->residuals);
    if (count != kept + 1)
        fail(LW_ERROR_TYPE,
             "vjp: a pullback takes one cotangent, shaped as the result, but was given %d arguments",
             count - kept);
    const value *residuals =
        checked_leaves(&of_residuals, p->residuals, p->backward->nodes, tuple_new(kept, arguments));
    const value *cotangents =
        checked_leaves(&of_result, p->result, p->backward->nodes + kept, arguments[kept]);
    return tree_rebuild(p->primals,
                        apply_linear("vjp", p->backward, residuals, leaf_count(p->result), cotangents));
}

static void finish_pullback(function *f) { release(((pullback *)f)->backward); }

static value pullback_new(const graph *backward, value residuals, value primals, value result) {
    static const function_kind kind = {.call = call_pullback, .finish = finish_pullback};
    pullback *p = function_new(&kind, sizeof *p, NULL);
    p->function.name = "pullback";
    p->backward = retain(backward);
    p->residuals = function_hold(&p->function, tree_skeleton(residuals));
    p->primals = function_hold(&p->function, tree_skeleton(primals));
    p->result = function_hold(&p->function, tree_skeleton(result));
    return branch_new("vjp", LW_NODE, function_value(&p->function), residuals.branch->count, NULL,
                      residuals.branch->items);
}

static value vjp(lw_fn handle, lw_value primal_handle, const lw_diff_options *options) {
    value primals = sequence_argument("vjp", "primals", primal_handle);
    primal_trace p = trace_at("vjp", handle, primals, options);
    vjp_graphs halves = vjp_graph(p.graph, p.active, p.differentiated);
    const value *outputs = apply_graph("vjp", halves.forward, NULL, p.sources);
    int first_residual = p.graph->output_count;
    value residuals = tuple_new(halves.forward->output_count - first_residual, outputs + first_residual);
    return with_primal(&p, outputs, pullback_new(halves.backward, residuals, primals, p.result));
}

lw_value lw_vjp_with(lw_fn handle, lw_value primals, const lw_diff_options *options) {
    RETURN_VALUE(vjp(handle, primals, options));
}
