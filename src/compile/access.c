/* The geometry of statements and of the ways in which they are read. */
#include "compile/statement.h"

int64_t statement_size(const statement *s) {
    expr size = expr_int(1);
    for (int axis = 0; axis < s->rank; axis++) size = expr_mul(size, expr_int(s->extents[axis].value));
    return size.value;
}

double statement_work(const statement *s) {
    double work = 1;
    for (int axis = 0; axis < s->depth; axis++) work *= (double)s->extents[axis].value;
    return work;
}

expr statement_stride(const statement *s, int axis) {
    return expr_product(s->extents + axis + 1, s->rank - axis - 1);
}

expr access_offset(const statement *source, const access *a) {
    expr offset = expr_int(0);
    for (int axis = 0; axis < source->rank; axis++)
        offset = expr_add(expr_mul(offset, source->extents[axis]), a->start[axis]);
    return offset;
}

expr walk_stride(const statement *source, walk w) {
    return w.axis == NO_AXIS ? expr_int(0) : expr_mul(w.step, statement_stride(source, w.axis));
}

int followed_axis(const statement *source, const access *a, int axis) {
    walk w = a->walks[axis];
    bool follows = w.axis != NO_AXIS && !(a->mixed & AXIS(w.axis)) && expr_is(w.step, 1) &&
                   expr_same(w.extent, source->extents[w.axis]);
    return follows ? w.axis : NO_AXIS;
}

bool walks_merge(const statement *source, walk outer, walk inner) {
    return expr_same(walk_stride(source, outer), expr_mul(walk_stride(source, inner), inner.extent));
}

walk merge_walks(access *a, walk outer, walk inner) {
    if (outer.axis != inner.axis)
        for (int axis = MIN(outer.axis, inner.axis); axis <= MAX(outer.axis, inner.axis); axis++)
            a->mixed |= AXIS(axis);
    inner.extent = expr_mul(outer.extent, inner.extent);
    return inner;
}
