/* The helpers that batching rules share, and the ready rules. None reads the size of the batch. */
#include "api/scope.h"
#include "api/trace.h"
#include "api/tree.h"
#include "lanewise/operators.h"
#include "ops/broadcasting.h"

static node padded(builder *b, const char *name, node x, int axis, int rank) {
    if (axis == LW_NOT_BATCHED) return x;
    x = build_move_axis(b, x, checked_axis(name, axis, type_of(b, x), 0), 0);
    type t = type_of(b, x);
    extents wanted = {0};
    add_extent(name, &wanted, t.shape[0]);
    for (int missing = rank - (t.rank - 1); missing > 0; missing--) add_extent(name, &wanted, expr_int(1));
    for (int i = 1; i < t.rank; i++) add_extent(name, &wanted, t.shape[i]);
    return build_reshape(b, x, wanted.rank, wanted.shape);
}

static value pad_to_rank(const char *name, value x, int axis, int rank) {
    if (axis == LW_NOT_BATCHED) return x;
    EXPECT_NUMERIC(name, x, "x");
    if (rank < 0) fail(LW_ERROR_VALUE, "%s: the rank is negative: %d", name, rank);
    fragment f = fragment_open(name, 1, &x);
    return *fragment_close(&f, 1, (node[]){padded(f.builder, name, f.inputs[0], axis, rank)});
}

lw_value lw_batch_to_front(lw_value x, int axis) {
    RETURN_VALUE(pad_to_rank("batch_to_front", value_of("batch_to_front", x), axis, 0));
}

lw_value lw_pad_to_rank(lw_value x, int axis, int rank) {
    RETURN_VALUE(pad_to_rank("pad_to_rank", value_of("pad_to_rank", x), axis, rank));
}

static value *arguments_of(const char *name, const lw_batch *batch) {
    if (!batch || batch->count < 1 || !batch->arguments)
        fail(LW_ERROR_VALUE, "%s: the batch is NULL, or has no arguments", name);
    value *arguments = NEW(scratch(), value, batch->count);
    for (int i = 0; i < batch->count; i++) arguments[i] = value_of(name, batch->arguments[i].value);
    return arguments;
}

static value with_batch_in_front(const char *name, const lw_batch *batch, const value *arguments) {
    return pair_new(function_call(function_of(name, batch->op), batch->count, arguments),
                    number_value(LW_I64, 0));
}

static value pointwise_rule(const char *name, const lw_batch *batch) {
    value *arguments = arguments_of(name, batch);
    value_list arrays = {0};
    LIST(int) positions = {0};
    int rank = 0;
    for (int i = 0; i < batch->count; i++) {
        if (arguments[i].kind != LW_ARRAY) continue;
        rank = MAX(rank, value_outline(arguments[i]).rank - (batch->arguments[i].axis != LW_NOT_BATCHED));
        PUSH(scratch(), &arrays, arguments[i]);
        PUSH(scratch(), &positions, i);
    }
    fragment f = fragment_open(name, arrays.count, arrays.items);
    node *aligned = NEW(scratch(), node, arrays.count);
    for (int i = 0; i < arrays.count; i++)
        aligned[i] = padded(f.builder, name, f.inputs[i], batch->arguments[positions.items[i]].axis, rank);
    extents common = common_extents(f.builder, function_of(name, batch->op)->name, aligned, arrays.count);
    for (int i = 0; i < arrays.count; i++) aligned[i] = broadcast_to(f.builder, name, aligned[i], &common);
    const value *widened = fragment_close(&f, arrays.count, aligned);
    for (int i = 0; i < arrays.count; i++) arguments[positions.items[i]] = widened[i];
    return with_batch_in_front(name, batch, arguments);
}

lw_value lw_pointwise_rule(const lw_batch *batch) { RETURN_VALUE(pointwise_rule("pointwise_rule", batch)); }

/* Axes of a sample, as axes of a batch that is in front. */
static value behind_batch(const char *name, value axes, type sample) {
    value listed = option_items(name, "the axes", axes, is_integer, "an integer");
    int count = axes.kind == LW_NONE ? sample.rank : listed.branch->count;
    value *shifted = NEW(scratch(), value, count);
    for (int i = 0; i < count; i++) {
        int64_t axis = axes.kind == LW_NONE ? i : (int64_t)listed.branch->items[i].number;
        shifted[i] = number_value(LW_I64, (scalar)checked_axis(name, axis, sample, 0) + 1);
    }
    return is_integer(axes) ? shifted[0] : tuple_new(count, shifted);
}

static value reduction_rule(const char *name, const lw_batch *batch) {
    value *arguments = arguments_of(name, batch);
    const char *op = function_of(name, batch->op)->name;
    bool fits = batch->count >= 2;
    for (int i = 0; i < batch->count; i++) fits &= (batch->arguments[i].axis != LW_NOT_BATCHED) == (i == 0);
    if (!fits) fail(LW_ERROR_VALUE, "%s: %s must take (x, axes, ...), of which only x is batched", name, op);
    arguments[0] = pad_to_rank(name, arguments[0], batch->arguments[0].axis, 0);
    arguments[1] = behind_batch(op, arguments[1], type_without_axis(value_type(arguments[0]), 0));
    return with_batch_in_front(name, batch, arguments);
}

lw_value lw_reduction_rule(const lw_batch *batch) { RETURN_VALUE(reduction_rule("reduction_rule", batch)); }
