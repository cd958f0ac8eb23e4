/* auto_vmap: puts a vmap around a function for each batch axis that ranks.h finds in a call. */
#include "api/auto_vmap.h"

#include "api/ranks.h"
#include "api/scope.h"
#include "api/trace.h"
#include "api/tree.h"
#include "api/vmap.h"
#include "lanewise/auto_vmap.h"
#include "ops/ops.h"
#include "transform/transform.h"

typedef struct auto_vmap {
    function function;
    declaration declared;
} auto_vmap;

/* The function as the vmaps see it: its arguments are the batched leaves of one call, which it must not
 * outlast. */
typedef struct sample_function {
    function function;
    const declaration *declared;
    const call *call;
    fit *found;
} sample_function;

/* A declared number arrives as an array, as it would in a batch. */
static value call_on_sample(function *f, int count, const value *samples) {
    (void)count;
    const sample_function *s = (const sample_function *)f;
    value *leaves = COPY(scratch(), s->call->leaves, s->call->leaf_count);
    for (int i = 0; i < s->call->leaf_count; i++) {
        if (s->found->batch_ranks[i] > 0) {
            leaves[i] = *samples++;
        } else if (s->found->batch_ranks[i] == 0 && leaves[i].kind == LW_NUMBER) {
            fragment number = fragment_open("auto_vmap", 1, &leaves[i]);
            leaves[i] = *fragment_close(&number, 1, number.inputs);
        }
    }
    value result = call_with_leaves(s->call, leaves);
    check_results(s->declared, s->found, result);
    return result;
}

static function *sample_function_new(const declaration *declared, const call *c, fit *found) {
    static const function_kind kind = {.call = call_on_sample};
    sample_function *s = function_new(&kind, sizeof *s, c->function);
    s->declared = declared;
    s->call = c;
    s->found = found;
    value_list names = {0};
    for (int i = 0; i < c->leaf_count; i++)
        if (found->batch_ranks[i] > 0) PUSH(scratch(), &names, string_value(leaf_name(c, i)));
    s->function.parameters = function_hold(&s->function, tuple_new(names.count, names.items));
    return &s->function;
}

/* A leaf without the axes that stretch, and the axes of the batch along which it then runs. */
typedef struct operand {
    value array;
    axis_set follows;
} operand;

static operand operand_of(value leaf, int batch_rank, const extents *batch) {
    operand made = {leaf, 0};
    axis_set stretched = 0;
    for (int axis = 0; axis < batch_rank; axis++) {
        int in_batch = batch->rank - batch_rank + axis;
        if (expr_equal(value_type(leaf).shape[axis], batch->shape[in_batch]))
            made.follows |= AXIS(in_batch);
        else
            stretched |= AXIS(axis);
    }
    if (!stretched) return made;
    fragment f = fragment_open("auto_vmap", 1, &leaf);
    node squeezed = remove_axes(f.builder, f.inputs[0], stretched);
    made.array = *fragment_close(&f, 1, &squeezed);
    return made;
}

static value call_auto_vmap(function *f, int count, const value *arguments) {
    const declaration *declared = &((const auto_vmap *)f)->declared;
    const call *c = call_new(f->inner, count, arguments);
    fit found = fit_call(declared, c);
    LIST(operand) operands = {0};
    for (int i = 0; i < c->leaf_count; i++)
        if (found.batch_ranks[i] > 0)
            PUSH(scratch(), &operands,
                 operand_of(live_value("auto_vmap", c->leaves[i]), found.batch_ranks[i], &found.batch));

    function *mapped = sample_function_new(declared, c, &found);
    value *items = NEW(scratch(), value, operands.count);
    for (int axis = found.batch.rank - 1; axis >= 0; axis--) {
        for (int i = 0; i < operands.count; i++)
            items[i] = operands.items[i].follows & AXIS(axis) ? number_value(LW_I64, 0) : none_value();
        mapped = vmap_along(mapped, tuple_new(operands.count, items));
    }
    for (int i = 0; i < operands.count; i++) items[i] = operands.items[i].array;
    return function_call(mapped, operands.count, items);
}

static const function_kind auto_vmap_kind = {.call = call_auto_vmap};

bool maps_any_size(const function *f) { return f->kind == &auto_vmap_kind || is_vmap_of_any_size(f); }

const axis_set *mapped_axes(const function *f, const call *c) {
    axis_set *axes = NEW(scratch(), axis_set, c->leaf_count);
    if (f->kind != &auto_vmap_kind) {
        const int *mapped = vmap_layout(f, c).axes;
        for (int i = 0; i < c->leaf_count; i++) axes[i] = mapped[i] == NOT_BATCHED ? 0 : AXIS(mapped[i]);
        return axes;
    }
    /* Where 1 stretches, it decides which vmaps there are, so it has a trace of its own. */
    const declaration *declared = &((const auto_vmap *)f)->declared;
    const int *batch_ranks = fit_call(declared, c).batch_ranks;
    for (int i = 0; i < c->leaf_count; i++)
        for (int axis = 0; axis < batch_ranks[i]; axis++)
            if (!declared->broadcast || value_outline(c->leaves[i]).shape[axis] != 1) axes[i] |= AXIS(axis);
    return axes;
}

static declaration declaration_of(const lw_auto_vmap_options *options) {
    const char *name = "lw_auto_vmap";
    value ranks = option_of(name, options->ranks), shapes = option_of(name, options->shapes);
    if (options->signature ? is_given(ranks) || is_given(shapes) : !is_given(ranks))
        fail(LW_ERROR_VALUE, "%s: give either ranks, with or without shapes, or a signature", name);
    if (options->signature) return declaration_of_signature(options->signature);
    return (declaration){
        .ranks = ranks, .shapes = is_given(shapes) ? shapes : none_value(), .results = none_value()};
}

static value auto_vmap_new(function *inner, const lw_auto_vmap_options *given) {
    lw_auto_vmap_options options;
    read_options("lw_auto_vmap", &options, sizeof options, given);
    declaration d = declaration_of(&options);
    check_declaration(&d, inner);
    auto_vmap *a = function_new(&auto_vmap_kind, sizeof *a, inner);
    a->declared.ranks = function_hold(&a->function, d.ranks);
    a->declared.shapes = function_hold(&a->function, d.shapes);
    a->declared.results = function_hold(&a->function, d.results);
    a->declared.broadcast = options.broadcast;
    return function_value(&a->function);
}

lw_fn lw_auto_vmap_with(lw_fn handle, const lw_auto_vmap_options *options) {
    RETURN_VALUE(auto_vmap_new(function_of("lw_auto_vmap", handle), options));
}

static value axes_of_call(lw_fn handle, int count, const lw_value *arguments) {
    const char *name = "lw_auto_vmap_axes";
    const function *f = function_of(name, handle);
    while (f->kind != &auto_vmap_kind && f->inner) f = f->inner;
    if (f->kind != &auto_vmap_kind)
        fail(LW_ERROR_TYPE, "%s: %s did not come from lw_auto_vmap", name, f->name);
    const call *c = call_new(f->inner, count, values_of(name, count, arguments));
    fit found = fit_call(&((const auto_vmap *)f)->declared, c);
    return tree_rebuild(found.ranks, found.axes.items);
}

lw_value lw_auto_vmap_axes_with(lw_fn handle, int count, const lw_value *arguments) {
    RETURN_VALUE(axes_of_call(handle, count, arguments));
}
