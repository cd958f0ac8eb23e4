/* New arrays. They are broadcasts and arithmetic on iota, so under jit they take no memory. */
#include <inttypes.h>

#include "ops/ops.h"

node op_full(builder *b, const char *name, lw_dtype dtype, lw_ints shape, node fill) {
    extents wanted = checked_shape(name, shape);
    return broadcast_to(b, name, convert(b, fill, requested_type(name, dtype, element_type_of(b, fill))),
                        &wanted);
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

node op_eye(builder *b, lw_dtype dtype, int64_t rows, int64_t columns, int64_t offset) {
    if (rows < 0 || columns < 0)
        fail(LW_ERROR_VALUE, "eye: the extents cannot be negative, but are %" PRId64 " and %" PRId64, rows,
             columns);
    extents shape = checked_shape("eye", LW_SHAPE(rows, columns));
    node above = build_binary(b, OP_sub, positions(b, &shape, 1), positions(b, &shape, 0));
    node wanted = broadcast_to(b, "eye", build_size(b, expr_int(offset)), &shape);
    return convert(b, build_binary(b, OP_eq, above, wanted), requested_type("eye", dtype, strong(LW_F64)));
}

node op_arange(builder *b, lw_dtype dtype, const node *bounds, int64_t count) {
    element_type working = requested_type("arange", dtype, strong(common_type(b, bounds, 3).dtype));
    if (working.dtype == LW_BOOL) fail(LW_ERROR_TYPE, "arange: the dtype cannot be bool");
    extents shape = checked_shape("arange", LW_SHAPE(count));
    node terms[] = {bounds[0], bounds[2], positions(b, &shape, 0)};
    unify(b, "arange", terms, 3, working);
    return build_binary(b, OP_add, terms[0], build_binary(b, OP_mul, terms[1], terms[2]));
}

/* start * (1 - t) + stop * t meets both ends exactly, and cannot overflow between them. */
node op_linspace(builder *b, lw_dtype dtype, node start, node stop, int64_t count, bool exclude_stop) {
    if (count < 0) fail(LW_ERROR_VALUE, "linspace: the count cannot be negative, but is %" PRId64, count);
    node ends[] = {start, stop};
    element_type result =
        requested_type("linspace", dtype, inexact_type(strong(common_type(b, ends, 2).dtype)));
    extents each = common_extents(b, "linspace", ends, 2), shape = {1, {expr_int(count)}};
    for (int i = 0; i < each.rank; i++) add_extent("linspace", &shape, each.shape[i]);
    check_extents("linspace", &shape);

    node terms[] = {start, stop, positions(b, &shape, 0)};
    unify(b, "linspace", terms, 3, inexact_type(result));
    node intervals = constant_like(b, terms[2], (double)MAX(count - !exclude_stop, 1));
    node t = build_binary(b, OP_div, terms[2], intervals);
    node rest = build_binary(b, OP_sub, constant_like(b, t, 1), t);
    node points = build_binary(b, OP_add, build_binary(b, OP_mul, terms[0], rest),
                               build_binary(b, OP_mul, terms[1], t));
    return convert(b, dtype_is(result.dtype, KIND_INTEGER) ? build_unary(b, OP_floor, points) : points,
                   result);
}
