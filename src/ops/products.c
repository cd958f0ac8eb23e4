/* Products of vectors and matrices. Those that sum are one `contract`, whose labels say how the axes pair. */
#include "ops/ops.h"

typedef struct factor {
    node value;
    int labels[MAX_RANK];
} factor;

/* Checks the size of the result, whose axes are the labels below `rank`. */
static void check_result(builder *b, const char *name, const factor *factors, int rank) {
    extents result = {0};
    for (int i = 0; i < rank; i++) add_extent(name, &result, expr_int(1));
    for (int side = 0; side < 2; side++) {
        type t = type_of(b, factors[side].value);
        for (int i = 0; i < t.rank; i++)
            if (factors[side].labels[i] < rank) result.shape[factors[side].labels[i]] = t.shape[i];
    }
    check_extents(name, &result);
}

/* Bools are summed as floats, because a count of them must not wrap round to zero. */
static node contract(builder *b, const char *name, const factor *factors, int rank) {
    check_result(b, name, factors, rank);
    element_type common = common_type(b, (node[]){factors[0].value, factors[1].value}, 2);
    element_type working = common.dtype == LW_BOOL ? strong(LW_F32) : common;
    node x = convert(b, factors[0].value, working), y = convert(b, factors[1].value, working);
    return convert(b, build_contract(b, x, factors[0].labels, y, factors[1].labels, rank), common);
}

/* The axis of the right operand that is summed over. On the left it is the last. */
static int inner_axis(const char *name, type left, type right) {
    int axis = MAX(right.rank - 2, 0);
    if (!expr_equal(left.shape[left.rank - 1], right.shape[axis]))
        fail(LW_ERROR_TYPE, "%s: the inner sizes differ: %s and %s", name, type_text(left), type_text(right));
    return axis;
}

node op_dot(builder *b, node x, node y) {
    type left = type_of(b, x), right = type_of(b, y);
    if (left.rank == 0 || right.rank == 0) return op_pointwise(b, POINTWISE_mul, (node[]){x, y});
    int inner = inner_axis("dot", left, right), rank = left.rank + right.rank - 2, next = 0;
    factor factors[] = {{.value = x}, {.value = y}};
    for (int i = 0; i < left.rank; i++) factors[0].labels[i] = i == left.rank - 1 ? rank : next++;
    for (int i = 0; i < right.rank; i++) factors[1].labels[i] = i == inner ? rank : next++;
    return contract(b, "dot", factors, rank);
}

/* Labels the batch axes of one operand, and gives its other two, or its only one, the labels that follow.
 * An axis that would stretch is dropped instead, so the product sees that the operand is shared along it. */
static factor matrix_factor(builder *b, node x, const extents *batch, int first_label, int second_label) {
    type t = type_of(b, x);
    int batch_rank = MAX(t.rank - 2, 0), count = 0;
    factor result = {0};
    axis_set stretched = 0;
    for (int i = 0; i < batch_rank; i++) {
        int label = batch->rank - batch_rank + i;
        bool stretches = expr_is(t.shape[i], 1) ? !expr_is(batch->shape[label], 1)
                                                : !expr_equal(t.shape[i], batch->shape[label]);
        if (!stretches)
            result.labels[count++] = label;
        else
            stretched |= AXIS(i);
    }
    result.labels[count++] = first_label;
    if (t.rank > 1) result.labels[count] = second_label;
    result.value = remove_axes(b, x, stretched);
    return result;
}

node op_matmul(builder *b, node x, node y) {
    type left = type_of(b, x), right = type_of(b, y);
    if (left.rank == 0 || right.rank == 0)
        fail(LW_ERROR_VALUE, "matmul: neither operand may be a scalar: %s and %s", type_text(left),
             type_text(right));
    extents batch = {0};
    merge_extents(&batch, MAX(left.rank - 2, 0), left.shape);
    if (!merge_extents(&batch, MAX(right.rank - 2, 0), right.shape))
        fail(LW_ERROR_VALUE, "matmul: the batch axes are incompatible for broadcasting: %s and %s",
             type_text(left), type_text(right));
    inner_axis("matmul", left, right);

    int rank = batch.rank + (left.rank > 1) + (right.rank > 1);
    int row = batch.rank, column = rank - 1, inner = rank;
    factor factors[] = {matrix_factor(b, x, &batch, left.rank > 1 ? row : inner, inner),
                        matrix_factor(b, y, &batch, inner, column)};
    return contract(b, "matmul", factors, rank);
}

node op_outer(builder *b, node x, node y) {
    factor factors[] = {{op_ravel(b, x), {0}}, {op_ravel(b, y), {1}}};
    return contract(b, "outer", factors, 2);
}

/* Splits the vectors along an axis into three components, and counts those that were there. */
static int split_vectors(builder *b, node x, int64_t axis, node *components) {
    type t = type_of(b, x);
    int along = checked_axis("cross", axis, t, 0);
    int64_t length = expr_fix(t.shape[along]);
    if (length != 2 && length != 3)
        fail(LW_ERROR_VALUE, "cross: the vectors must have 2 or 3 elements, but lie along axis %d of %s",
             along, type_text(t));
    for (int i = 0; i < length; i++)
        components[i] = remove_axes(b, build_slice_axis(b, x, along, expr_int(i), expr_int(1)), AXIS(along));
    if (length == 2) components[2] = constant_like(b, components[0], 0);
    return (int)length;
}

node op_cross(builder *b, node x, node y, lw_ints axes) {
    lw_ints last = LW_AXES(-1, -1, -1);
    if (!list_given(axes)) axes = last;
    check_list("cross", "the axes", axes);
    if (axes.count != 3) fail(LW_ERROR_VALUE, "cross: the axes must be three, not %s", list_text(axes));
    element_type working = strong(common_type(b, (node[]){x, y}, 2).dtype);
    if (working.dtype == LW_BOOL)
        fail(LW_ERROR_TYPE, "cross: it does not accept dtype bool, and was given %s and %s",
             type_text(type_of(b, x)), type_text(type_of(b, y)));

    node u[3], v[3], product[3];
    int given = split_vectors(b, x, axes.items[0], u) + split_vectors(b, y, axes.items[1], v);
    extents batch = extents_of(type_of(b, u[0]));
    if (!merge_extents(&batch, type_of(b, v[0]).rank, type_of(b, v[0]).shape))
        fail(LW_ERROR_TYPE, "cross: the shapes are incompatible for broadcasting: %s and %s",
             type_text(type_of(b, x)), type_text(type_of(b, y)));
    for (int i = 0; i < 3; i++) {
        u[i] = broadcast_to(b, "cross", convert(b, u[i], working), &batch);
        v[i] = broadcast_to(b, "cross", convert(b, v[i], working), &batch);
    }
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        product[i] =
            build_binary(b, OP_sub, build_binary(b, OP_mul, u[j], v[k]), build_binary(b, OP_mul, u[k], v[j]));
    }
    if (given == 4) return product[2];
    return op_stack(b, product, 3, checked_axis("cross", axes.items[2], type_of(b, product[0]), 1));
}

node op_trace(builder *b, node x, int64_t offset, lw_ints axes, lw_dtype dtype) {
    reduction along_diagonal = {.name = "trace", .axes = LW_AXES(-1), .dtype = dtype};
    return op_sum(b, op_diagonal(b, "trace", x, offset, axes), &along_diagonal);
}
