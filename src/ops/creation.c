/* New arrays. They are broadcasts and arithmetic on iota, so under jit they take no memory. */
#include "ops/ops.h"

node op_full(builder *b, const char *name, lw_dtype dtype, const extents *shape, node fill) {
    check_extents(name, shape);
    return broadcast_to(b, name, convert(b, fill, requested_type(name, dtype, element_type_of(b, fill))),
                        shape);
}

node op_full_like(builder *b, const char *name, lw_dtype dtype, node model, node fill) {
    extents wanted = extents_of(type_of(b, model));
    return broadcast_to(b, name, convert(b, fill, requested_type(name, dtype, element_type_of(b, model))),
                        &wanted);
}

/* An array whose elements are their own positions along one axis. */
static node positions(builder *b, const extents *shape, int axis) {
    return build_broadcast(b, build_iota(b, shape->shape[axis]), shape->rank, shape->shape, &axis);
}

static bool is_negative(expr count) { return expr_decide(expr_lt(count, expr_int(0))); }

node op_eye(builder *b, lw_dtype dtype, expr rows, expr columns, int64_t offset) {
    if (is_negative(rows) || is_negative(columns))
        fail(LW_ERROR_VALUE, "eye: the extents cannot be negative, but are %s and %s", expr_text(rows),
             expr_text(columns));
    extents shape = {2, {rows, columns}};
    check_extents("eye", &shape);
    node above = build_binary(b, OP_sub, positions(b, &shape, 1), positions(b, &shape, 0));
    node wanted = broadcast_to(b, "eye", build_size(b, expr_int(offset)), &shape);
    return convert(b, build_binary(b, OP_eq, above, wanted), requested_type("eye", dtype, strong(LW_F64)));
}

node op_arange(builder *b, lw_dtype dtype, const node *bounds, expr count) {
    element_type working = requested_type("arange", dtype, strong(common_type(b, bounds, 3).dtype));
    if (working.dtype == LW_BOOL) fail(LW_ERROR_TYPE, "arange: the dtype cannot be bool");
    extents shape = {1, {count}};
    check_extents("arange", &shape);
    node terms[] = {bounds[0], bounds[2], positions(b, &shape, 0)};
    unify(b, "arange", terms, 3, working);
    return build_binary(b, OP_add, terms[0], build_binary(b, OP_mul, terms[1], terms[2]));
}

/* start * (1 - t) + stop * t meets both ends exactly, and cannot overflow between them. */
node op_linspace(builder *b, lw_dtype dtype, node start, node stop, expr count, bool exclude_stop) {
    if (is_negative(count))
        fail(LW_ERROR_VALUE, "linspace: the count cannot be negative, but is %s", expr_text(count));
    node ends[] = {start, stop};
    element_type result =
        requested_type("linspace", dtype, inexact_type(strong(common_type(b, ends, 2).dtype)));
    extents each = common_extents(b, "linspace", ends, 2), shape = {1, {count}};
    for (int i = 0; i < each.rank; i++) add_extent("linspace", &shape, each.shape[i]);
    check_extents("linspace", &shape);

    node terms[] = {start, stop, positions(b, &shape, 0)};
    unify(b, "linspace", terms, 3, inexact_type(result));
    node intervals = build_size(b, expr_max(expr_sub(count, expr_int(!exclude_stop)), expr_int(1)));
    intervals = broadcast_to(b, "linspace", convert(b, intervals, element_type_of(b, terms[2])), &shape);
    node t = build_binary(b, OP_div, terms[2], intervals);
    node rest = build_binary(b, OP_sub, constant_like(b, t, 1), t);
    node points = build_binary(b, OP_add, build_binary(b, OP_mul, terms[0], rest),
                               build_binary(b, OP_mul, terms[1], t));
    return convert(b, dtype_is(result.dtype, KIND_INTEGER) ? build_unary(b, OP_floor, points) : points,
                   result);
}
