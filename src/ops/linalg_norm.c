/* Norms of vectors and matrices, by NumPy's formulas. Each keeps its axes until the end. */
#include <math.h>

#include "ops/linalg.h"
#include "ops/ops.h"

static node reduce_in_place(builder *b, primitive op, node x, axis_set axes) {
    return insert_axes(b, build_reduce(b, op, x, axes), axes);
}

static node sum_of_sizes(builder *b, node x, int axis) {
    return reduce_in_place(b, OP_reduce_sum, build_unary(b, OP_abs, x), AXIS(axis));
}

static node euclidean(builder *b, node x, axis_set axes) {
    return build_unary(b, OP_sqrt, reduce_in_place(b, OP_reduce_sum, build_binary(b, OP_mul, x, x), axes));
}

/* The largest of some sizes if the order is positive, and otherwise the smallest. The largest of none is 0.
 */
static node extreme(builder *b, node sizes, int axis, double order, type given) {
    bool empty = expr_equal(type_of(b, sizes).shape[axis], expr_int(0));
    if (empty && order < 0)
        fail(LW_ERROR_VALUE, "norm: order %g takes the least over a zero-size axis of %s", order,
             type_text(given));
    return reduce_in_place(b,
                           empty       ? OP_reduce_sum
                           : order > 0 ? OP_reduce_max
                                       : OP_reduce_min,
                           sizes, AXIS(axis));
}

static node vector_norm(builder *b, node x, int axis, double order) {
    if (order == 2) return euclidean(b, x, AXIS(axis));
    if (order == 1) return sum_of_sizes(b, x, axis);
    if (order == 0) {
        node counted_ones =
            convert(b, build_binary(b, OP_ne, x, constant_like(b, x, 0)), element_type_of(b, x));
        return reduce_in_place(b, OP_reduce_sum, counted_ones, AXIS(axis));
    }
    node sizes = build_unary(b, OP_abs, x);
    if (isinf(order)) return extreme(b, sizes, axis, order, type_of(b, x));
    node powers = build_binary(b, OP_pow, sizes, constant_like(b, sizes, order));
    node total = reduce_in_place(b, OP_reduce_sum, powers, AXIS(axis));
    return build_binary(b, OP_pow, total, constant_like(b, total, 1 / order));
}

/* The singular values, along the last axis of an array that has lost the two given. */
static node singular_values(builder *b, node x, const int *axes) {
    x = op_moveaxis(b, x, LW_AXES(axes[0], axes[1]), LW_AXES(-2, -1));
    extents shape = extents_of(type_of(b, x));
    int last = shape.rank - 1;
    if (!expr_equal(expr_mul(shape.shape[last - 1], shape.shape[last]), expr_int(0)))
        return op_singular_values(b, x);
    shape.shape[last - 1] = expr_int(0);
    return build_reshape(b, x, last, shape.shape);
}

static node matrix_norm(builder *b, node x, const int *axes, lw_norm_kind kind, double order) {
    type t = type_of(b, x);
    axis_set both = AXIS(axes[0]) | AXIS(axes[1]);
    if (kind == LW_NORM_FROBENIUS) return euclidean(b, x, both);
    if (kind == LW_NORM_NUCLEAR || fabs(order) == 2) {
        node values = singular_values(b, x, axes);
        node norm = kind == LW_NORM_NUCLEAR ? reduce_in_place(b, OP_reduce_sum, values, AXIS(t.rank - 2))
                                            : extreme(b, values, t.rank - 2, order, t);
        return insert_axes(b, remove_axes(b, norm, AXIS(t.rank - 2)), both);
    }
    if (fabs(order) != 1 && !isinf(order))
        fail(LW_ERROR_VALUE,
             "norm: the order of a matrix's norm must be 1, 2 or infinity, or minus one of those, not %g",
             order);
    bool by_rows = isinf(order);
    return extreme(b, sum_of_sizes(b, x, axes[by_rows]), axes[!by_rows], order, t);
}

node op_norm(builder *b, node x, const lw_norm_options *options) {
    lw_norm_kind kind =
        options->kind == LW_NORM_DEFAULT && options->order != 0 ? LW_NORM_ORDER : options->kind;
    if ((unsigned)kind > LW_NORM_NUCLEAR) fail(LW_ERROR_VALUE, "norm: %d is no kind of norm", (int)kind);
    type t = type_of(b, x);
    x = convert(b, x, strong(inexact_type(common_type(b, &x, 1)).dtype));
    bool listed = list_given(options->axes);
    axis_set reduced = listed ? checked_axes("norm", options->axes, t, 0) : every_axis(t.rank);
    int count = __builtin_popcount(reduced), axes[] = {0, 1};
    if ((listed || kind != LW_NORM_DEFAULT) && count != 1 && count != 2)
        fail(LW_ERROR_VALUE,
             "norm: it takes one axis for vectors or two for matrices, but was given %d of %s", count,
             type_text(t));
    if (count == 1 && kind > LW_NORM_ORDER)
        fail(LW_ERROR_VALUE, "norm: the %s norm is of matrices, but was given one axis of %s",
             kind == LW_NORM_NUCLEAR ? "nuclear" : "Frobenius", type_text(t));
    for (int i = 0; listed && i < count; i++) axes[i] = checked_axis("norm", options->axes.items[i], t, 0);
    node norm = kind == LW_NORM_DEFAULT ? euclidean(b, x, reduced)
                : count == 1            ? vector_norm(b, x, axes[0], options->order)
                                        : matrix_norm(b, x, axes, kind, options->order);
    return options->keepdims ? norm : remove_axes(b, norm, reduced);
}
