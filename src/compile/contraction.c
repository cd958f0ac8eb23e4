/* Merging the axes of a contraction into those of a product, as far as the strides allow. */
#include "compile/contraction.h"

#include "base/error.h"

bool is_contraction(const statement *s) {
    return s->kind == STATEMENT_REDUCE && s->operand_count == 2 && (s->dtype == LW_F32 || s->dtype == LW_F64);
}

product_axis role_of_axis(const statement *s, int axis) {
    if (axis >= s->rank) return PRODUCT_DEPTH;
    if (s->operands[1].walks[axis].axis == NO_AXIS) return PRODUCT_ROWS;
    return s->operands[0].walks[axis].axis == NO_AXIS ? PRODUCT_COLUMNS : PRODUCT_INNER;
}

const expr *strides_of(const statements *all, const statement *s, const access *a) {
    expr *strides = NEW(scratch(), expr, s->depth);
    for (int axis = 0; axis < (a ? s->depth : s->rank); axis++)
        strides[axis] =
            a ? walk_stride(&all->list.items[a->source], a->walks[axis]) : statement_stride(s, axis);
    return strides;
}

/* Axes that move like one in both operands and in the result. It is known by its innermost. */
typedef struct run {
    int first;
    axis_set members;
    expr extent;
    bool placed;
} run;

typedef struct merging {
    const statement *s;
    const expr *strides[PRODUCT_ARRAYS];
    int count;
    run runs[MAX_DEPTH];
    contraction *found;
} merging;

static bool continues(const merging *m, const run *inner, const run *outer) {
    if (role_of_axis(m->s, inner->first) != role_of_axis(m->s, outer->first)) return false;
    for (int i = 0; i < PRODUCT_ARRAYS; i++)
        if (!expr_same(m->strides[i][outer->first], expr_mul(m->strides[i][inner->first], inner->extent)))
            return false;
    return true;
}

static bool merge_two(merging *m) {
    expr *steps = m->found->map.steps;
    for (run *inner = m->runs; inner < m->runs + m->count; inner++)
        for (run *outer = m->runs; outer < m->runs + m->count; outer++) {
            if (inner == outer || !continues(m, inner, outer)) continue;
            for (int axis = 0; axis < m->s->depth; axis++)
                if (outer->members & AXIS(axis)) steps[axis] = expr_mul(steps[axis], inner->extent);
            inner->members |= outer->members;
            inner->extent = expr_mul(inner->extent, outer->extent);
            *outer = m->runs[--m->count];
            return true;
        }
    return false;
}

static bool suits(const merging *m, const run *r, product_axis place) {
    product_axis role = role_of_axis(m->s, r->first);
    if (r->placed) return false;
    return place <= PRODUCT_INNER ? role != PRODUCT_DEPTH && r->first != m->s->rank - 1 : role == place;
}

/* The result is dense along its last axis, so that one is in the matrix. Rows and columns that find no place
 * there serve as a batch. */
static bool is_preferred(const merging *m, const run *r, const run *other, product_axis place) {
    int last = m->s->rank - 1;
    if (place <= PRODUCT_INNER || r->first == last || other->first == last) return r->first > other->first;
    return r->extent.value > other->extent.value;
}

bool as_product(const statements *all, const statement *s, contraction *found) {
    merging m = {
        s,
        {strides_of(all, s, &s->operands[0]), strides_of(all, s, &s->operands[1]), strides_of(all, s, NULL)},
        s->depth,
        .found = found};
    for (int axis = 0; axis < s->depth; axis++) {
        m.runs[axis] = (run){axis, AXIS(axis), s->extents[axis], false};
        found->map.steps[axis] = expr_int(1);
    }
    while (merge_two(&m)) continue;
    int left = m.count;
    for (int place = PRODUCT_DEPTH; place >= 0; place--) {
        run *best = NULL;
        for (run *r = m.runs; r < m.runs + m.count; r++)
            if (suits(&m, r, place) && (!best || is_preferred(&m, r, best, place))) best = r;
        found->extents[place] = best ? best->extent : expr_int(1);
        if (!best) continue;
        best->placed = true;
        left--;
        for (int axis = 0; axis < s->depth; axis++)
            if (best->members & AXIS(axis)) found->map.axes[axis] = place;
    }
    return !left;
}

bool map_axes(const statement *s, const expr *strides, const expr *extents, const layout *wanted,
              axis_map *map) {
    axis_set mapped = 0;
    for (product_axis place = 0; place < PRODUCT_DEPTH; place++)
        for (expr covered = expr_int(1); !expr_same(covered, extents[place]);) {
            expr stride = expr_mul(wanted->strides[place], covered);
            int axis = 0;
            while (axis < s->rank && ((mapped & AXIS(axis)) || !expr_same(strides[axis], stride))) axis++;
            if (axis == s->rank) return false;
            mapped |= AXIS(axis);
            map->axes[axis] = place;
            map->steps[axis] = covered;
            covered = expr_mul(covered, s->extents[axis]);
        }
    return mapped == AXIS(s->rank) - 1;
}

bool find_layout(const statements *all, const statement *s, const access *a, const axis_map *map,
                 layout *found) {
    const expr *strides = strides_of(all, s, a);
    *found = (layout){.offset = a ? access_offset(&all->list.items[a->source], a) : expr_int(0)};
    for (int axis = 0; axis < s->depth; axis++)
        if (expr_is(map->steps[axis], 1)) found->strides[map->axes[axis]] = strides[axis];
    for (int axis = 0; axis < s->depth; axis++)
        if (!expr_same(strides[axis], expr_mul(found->strides[map->axes[axis]], map->steps[axis])))
            return false;
    return true;
}

bool layouts_same(const layout *a, const layout *b) {
    for (int axis = 0; axis < PRODUCT_AXES; axis++)
        if (!expr_same(a->strides[axis], b->strides[axis])) return false;
    return expr_same(a->offset, b->offset);
}
