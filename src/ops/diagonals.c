/* Reading a diagonal, and making a matrix of one. */
#include "ops/selection.h"

/* In a flattened matrix, a diagonal is a slice whose step is one more than a row. No other element is read,
 * so a NaN beside the diagonal cannot leak into it, as it would through a product with a mask. */
static axis_range diagonal_range(expr rows, int64_t columns, int64_t offset) {
    if (offset >= columns || expr_decide(expr_le(expr_add(rows, expr_int(MIN(offset, 0))), expr_int(0))))
        return whole_axis(expr_int(0));
    int64_t first_row = MAX(-offset, 0), first_column = MAX(offset, 0);
    expr length = expr_min(expr_sub(rows, expr_int(first_row)), expr_int(columns - first_column));
    return (axis_range){expr_int(first_row * columns + first_column), length, columns + 1};
}

node op_diagonal(builder *b, const char *name, node x, int64_t offset, lw_ints axes) {
    type t = type_of(b, x);
    if (t.rank < 2)
        fail(LW_ERROR_VALUE, "%s: the array must have at least two axes, but is %s", name, type_text(t));
    lw_ints leading = LW_AXES(0, 1);
    if (!list_given(axes)) axes = leading;
    checked_axes(name, axes, t, 0);
    if (axes.count != 2) fail(LW_ERROR_VALUE, "%s: the axes must be two, not %s", name, list_text(axes));

    x = op_moveaxis(b, strengthen(b, x), axes, LW_AXES(-2, -1));
    extents flat = extents_of(type_of(b, x));
    expr rows = flat.shape[t.rank - 2], columns = flat.shape[t.rank - 1];
    flat.shape[t.rank - 2] = expr_mul(rows, columns);
    x = build_reshape(b, x, t.rank - 1, flat.shape);
    axis_range ranges[MAX_RANK];
    for (int i = 0; i < t.rank - 2; i++) ranges[i] = whole_axis(flat.shape[i]);
    ranges[t.rank - 2] = diagonal_range(rows, expr_fix(columns), offset);
    return build_slice(b, x, ranges);
}

node op_diag(builder *b, node x, int64_t offset) {
    const char *name = "diag";
    type t = type_of(b, x);
    if (t.rank == 2) return op_diagonal(b, name, x, offset, (lw_ints){0});
    if (t.rank != 1) fail(LW_ERROR_VALUE, "%s: the array must be 1d or 2d, but is %s", name, type_text(t));
    expr margin = expr_mul(expr_int(offset), expr_int(offset < 0 ? -1 : 1)),
         side = expr_add(t.shape[0], margin);
    extents square = {2, {side, side}};
    check_extents(name, &square);

    /* Above the main diagonal an element's row is its position in x, and below it its column is. */
    if (offset)
        x = build_concatenate(b, (node[]){x, build_full(b, (type){t.dtype, t.weak, 1, &margin}, 0)}, 2, 0);
    node spread = build_expand(b, x, 2, square.shape, offset < 0 ? AXIS(0) : AXIS(1));
    return build_select(b, op_eye(b, LW_BOOL, side, side, offset), spread, constant_like(b, spread, 0));
}
