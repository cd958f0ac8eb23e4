/* Reductions over an array's axes, and over the samples of a named mapped axis. Their results are strong. */
#include <math.h>

#include "ops/ops.h"

axis_set reduced_axes(const builder *b, node x, const reduction *how) {
    type t = type_of(b, x);
    return list_given(how->axes) ? checked_axes(how->name, how->axes, t, 0) : every_axis(t.rank);
}

static expr reduced_count(const builder *b, node x, const reduction *how) {
    type t = type_of(b, x);
    axis_set axes = reduced_axes(b, x, how);
    expr count = expr_int(1);
    for (int i = 0; i < t.rank; i++)
        if (axes & AXIS(i)) count = expr_mul(count, t.shape[i]);
    return count;
}

static node reduce_as(builder *b, primitive op, node x, element_type working, const reduction *how) {
    axis_set axes = reduced_axes(b, x, how);
    node result = build_reduce(b, op, convert(b, x, working), axes);
    return how->keepdims ? insert_axes(b, result, axes) : result;
}

static element_type own_type(const builder *b, node x) { return strong(common_type(b, &x, 1).dtype); }

static node as_requested(builder *b, node result, const reduction *how) {
    return convert(b, result, requested_type(how->name, how->dtype, own_type(b, result)));
}

static node accumulate(builder *b, primitive op, primitive on_bools, node x, const reduction *how) {
    lw_dtype own = type_of(b, x).dtype;
    lw_dtype widened = dtype_is(own, KIND_INEXACT) ? own : dtype_is(own, KIND_UNSIGNED) ? LW_U64 : LW_I64;
    element_type working = requested_type(how->name, how->dtype, strong(widened));
    return reduce_as(b, working.dtype == LW_BOOL ? on_bools : op, x, working, how);
}

node op_sum(builder *b, node x, const reduction *how) {
    return accumulate(b, OP_reduce_sum, OP_reduce_max, x, how);
}

node op_prod(builder *b, node x, const reduction *how) {
    return accumulate(b, OP_reduce_prod, OP_reduce_min, x, how);
}

static node extreme(builder *b, primitive op, node x, const reduction *how) {
    if (expr_equal(reduced_count(b, x, how), expr_int(0)))
        fail(LW_ERROR_VALUE, "%s: a zero-size axis of %s is reduced, and there is no identity to give",
             how->name, type_text(type_of(b, x)));
    return as_requested(b, reduce_as(b, op, x, own_type(b, x), how), how);
}

node op_min(builder *b, node x, const reduction *how) { return extreme(b, OP_reduce_min, x, how); }

node op_max(builder *b, node x, const reduction *how) { return extreme(b, OP_reduce_max, x, how); }

node op_any(builder *b, node x, const reduction *how) {
    return as_requested(b, reduce_as(b, OP_reduce_max, x, strong(LW_BOOL), how), how);
}

node op_all(builder *b, node x, const reduction *how) {
    return as_requested(b, reduce_as(b, OP_reduce_min, x, strong(LW_BOOL), how), how);
}

/* Divides in the total's own dtype. */
static node divide(builder *b, const char *name, node total, node divisor) {
    node operands[] = {total, divisor};
    unify(b, name, operands, 2, element_type_of(b, total));
    return build_binary(b, OP_div, operands[0], operands[1]);
}

node op_mean(builder *b, node x, const reduction *how) {
    element_type working = requested_type(how->name, how->dtype, inexact_type(own_type(b, x)));
    if (working.dtype == LW_BOOL) fail(LW_ERROR_TYPE, "%s: the dtype cannot be bool", how->name);
    node total = reduce_as(b, OP_reduce_sum, x, working, how);
    return divide(b, how->name, total, build_size(b, reduced_count(b, x, how)));
}

/* The count less ddof, or NaN where that leaves nothing. */
static node degrees_of_freedom(builder *b, expr count, double ddof) {
    node whole = convert(b, build_size(b, count), strong(LW_F64));
    node left = build_binary(b, OP_sub, whole, constant_like(b, whole, ddof));
    node positive = build_binary(b, OP_lt, constant_like(b, left, 0), left);
    return build_select(b, positive, left, constant_like(b, left, NAN));
}

node op_var(builder *b, node x, const reduction *how) {
    element_type result = requested_type(how->name, how->dtype, inexact_type(own_type(b, x)));
    if (!dtype_is(result.dtype, KIND_INEXACT))
        fail(LW_ERROR_VALUE, "%s: the dtype must be a float, not %s", how->name, dtypes[result.dtype].name);
    reduction centring = {.name = how->name, .axes = how->axes, .keepdims = true, .dtype = result.dtype};
    node operands[] = {x, op_mean(b, x, &centring)};
    unify(b, how->name, operands, 2, result);
    node deviation = build_binary(b, OP_sub, operands[0], operands[1]);
    node total = reduce_as(b, OP_reduce_sum, build_binary(b, OP_mul, deviation, deviation), result, how);
    return divide(b, how->name, total, degrees_of_freedom(b, reduced_count(b, x, how), how->ddof));
}

node op_std(builder *b, node x, const reduction *how) { return build_unary(b, OP_sqrt, op_var(b, x, how)); }

static node collective(builder *b, const char *name, primitive op, node x, const char *axis_name) {
    if (!axis_name) fail(LW_ERROR_VALUE, "%s: the axis name is NULL", name);
    return build_collective(b, op, x, axis_name);
}

node op_psum(builder *b, node x, const char *axis_name) {
    return collective(b, "psum", OP_psum, convert(b, x, numeric_type(own_type(b, x))), axis_name);
}

node op_pmean(builder *b, node x, const char *axis_name) {
    node total = collective(b, "pmean", OP_psum, convert(b, x, inexact_type(own_type(b, x))), axis_name);
    node count = build_collective(b, OP_psum, build_size(b, expr_int(1)), axis_name);
    return divide(b, "pmean", total, count);
}

node op_pmin(builder *b, node x, const char *axis_name) {
    return collective(b, "pmin", OP_pmin, strengthen(b, x), axis_name);
}

node op_pmax(builder *b, node x, const char *axis_name) {
    return collective(b, "pmax", OP_pmax, strengthen(b, x), axis_name);
}

node op_axis_index(builder *b, const char *axis_name) {
    return collective(b, "axis_index", OP_axis_index, NO_NODE, axis_name);
}
