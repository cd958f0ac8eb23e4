/* Indexing by known positions and slices, and diagonals. Each is one strided slice and a reshape. */
#include "ops/ops.h"

static axis_range whole(expr extent) { return (axis_range){expr_int(0), extent, 1}; }

/* A guard keeps a symbolic range simple, where min and max would stay in every size that follows from it. */
static expr clamp(expr x, expr low, expr high) {
    if (expr_decide(expr_lt(x, low))) return low;
    return expr_decide(expr_lt(high, x)) ? high : x;
}

static expr from_front(expr position, expr extent) {
    return expr_decide(expr_lt(position, expr_int(0))) ? expr_add(position, extent) : position;
}

static axis_range position_range(expr position, type t, int axis) {
    expr extent = t.shape[axis];
    if (expr_equal(extent, expr_int(0)))
        fail(LW_ERROR_INDEX, "index: position %s is out of bounds for axis %d of %s, which is empty",
             expr_text(position), axis, type_text(t));
    expr last = expr_sub(extent, expr_int(1));
    return (axis_range){clamp(from_front(position, extent), expr_int(0), last), expr_int(1), 1};
}

/* Python's rule. Going backward, a slice runs from extent - 1 at most to just before -1. */
static axis_range slice_range(const index_item *item, expr extent) {
    if (item->step == 0) fail(LW_ERROR_VALUE, "index: a slice's step cannot be zero");
    bool forward = item->step > 0;
    int64_t step = MAX(item->step, -INT64_MAX);
    expr low = expr_int(forward ? 0 : -1), high = expr_add(extent, low);
    expr start = item->has_start ? clamp(from_front(item->start, extent), low, high) : forward ? low : high;
    expr stop = item->has_stop ? clamp(from_front(item->stop, extent), low, high) : forward ? high : low;
    expr span = forward ? expr_sub(stop, start) : expr_sub(start, stop);
    if (expr_is(span, 0) || expr_decide(expr_lt(span, expr_int(0)))) return whole(expr_int(0));

    /* A step that is never taken may be huge, and must not reach a stride. */
    expr stride = expr_int(forward ? step : -step);
    if (stride.value > 1 && expr_decide(expr_le(span, stride)))
        return expr_equal(span, expr_int(0)) ? whole(span) : (axis_range){start, expr_int(1), 1};
    return (axis_range){start, expr_ceil_div(span, stride), step};
}

/* How many axes the items leave to the ellipsis, or to the end if there is none. */
static int spare_axes(type t, const index_item *items, int count) {
    int used = 0, ellipses = 0;
    for (int i = 0; i < count; i++) {
        used += items[i].kind == LW_INDEX_AT || items[i].kind == LW_INDEX_SLICE;
        ellipses += items[i].kind == LW_INDEX_ELLIPSIS;
    }
    if (ellipses > 1) fail(LW_ERROR_INDEX, "index: there can be only a single ellipsis, not %d", ellipses);
    if (used > t.rank)
        fail(LW_ERROR_INDEX, "index: too many indices: %d for %s, of rank %d", used, type_text(t), t.rank);
    return t.rank - used;
}

node op_index(builder *b, node x, const index_item *items, int count) {
    type t = type_of(b, x);
    int spare = spare_axes(t, items, count), axis = 0;
    axis_range ranges[MAX_RANK];
    for (int i = 0; i < t.rank; i++) ranges[i] = whole(t.shape[i]);
    extents result = {0};
    for (int i = 0; i < count; i++) {
        switch (items[i].kind) {
        case LW_INDEX_AT:
            ranges[axis] = position_range(items[i].start, t, axis);
            axis++;
            break;
        case LW_INDEX_SLICE:
            ranges[axis] = slice_range(&items[i], t.shape[axis]);
            add_extent("index", &result, ranges[axis++].extent);
            break;
        case LW_INDEX_NEW_AXIS: add_extent("index", &result, expr_int(1)); break;
        case LW_INDEX_ELLIPSIS:
            for (; spare > 0; spare--) add_extent("index", &result, t.shape[axis++]);
            break;
        default: fail(LW_ERROR_INDEX, "index: item %d has the unknown kind %d", i, (int)items[i].kind);
        }
    }
    while (axis < t.rank) add_extent("index", &result, t.shape[axis++]);
    return build_reshape(b, build_slice(b, x, ranges), result.rank, result.shape);
}

/* In a flattened matrix, a diagonal is a slice whose step is one more than a row. No other element is read,
 * so a NaN beside the diagonal cannot leak into it, as it would through a product with a mask. */
static axis_range diagonal_range(expr rows, int64_t columns, int64_t offset) {
    if (offset >= columns || expr_decide(expr_le(expr_add(rows, expr_int(MIN(offset, 0))), expr_int(0))))
        return whole(expr_int(0));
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
    for (int i = 0; i < t.rank - 2; i++) ranges[i] = whole(flat.shape[i]);
    ranges[t.rank - 2] = diagonal_range(rows, expr_fix(columns), offset);
    return build_slice(b, x, ranges);
}
