/* Merging the axes of a contraction into those of a product, as far as the strides allow. */
#include "compile/contraction.h"

#include <math.h>

#include "base/error.h"
#include "compile/matrices.h"

enum { LONG_SIDE = 16 }; /* of a matrix that is worth a product of its own */

bool is_contraction(const statement *s) {
    return s->kind == STATEMENT_REDUCE && s->operand_count == 2 && (s->dtype == LW_F32 || s->dtype == LW_F64);
}

product_axis role_of_axis(const statement *s, int axis) {
    return axis_role(s->operands[0].walks[axis].axis != NO_AXIS, s->operands[1].walks[axis].axis != NO_AXIS,
                     axis < s->rank);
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
} run;

typedef struct merging {
    const statement *s;
    const expr *strides[PRODUCT_ARRAYS];
    int count;
    run runs[MAX_DEPTH];
    bool sparingly;
} merging;

static bool is_long(const run *r) { return !expr_is_constant(r->extent) || r->extent.value >= LONG_SIDE; }

static bool continues(const merging *m, const run *inner, const run *outer) {
    product_axis role = role_of_axis(m->s, inner->first);
    if (role != role_of_axis(m->s, outer->first)) return false;
    if (m->sparingly && role != PRODUCT_DEPTH && (role == PRODUCT_INNER || is_long(inner))) return false;
    for (int i = 0; i < PRODUCT_ARRAYS; i++)
        if (!expr_same(m->strides[i][outer->first], expr_mul(m->strides[i][inner->first], inner->extent)))
            return false;
    return true;
}

static bool merge_two(merging *m, expr *steps) {
    for (int i = m->count - 1; i >= 0; i--)
        for (run *inner = &m->runs[i], *outer = m->runs; outer < m->runs + m->count; outer++) {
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

/* Rows and columns that find no place in the matrix serve as a batch. */
static const run *best_for(const merging *m, product_axis place, axis_set placed) {
    const run *best = NULL;
    for (const run *r = m->runs; r < m->runs + m->count; r++) {
        product_axis role = role_of_axis(m->s, r->first);
        if ((r->members & placed) || (place <= PRODUCT_INNER ? role == PRODUCT_DEPTH : role != place))
            continue;
        bool by_length = best && place > PRODUCT_INNER && is_long(r) != is_long(best);
        if (!best || (by_length ? is_long(r) : r->first > best->first)) best = r;
    }
    return best;
}

static bool merge_and_place(merging m, contraction *found) {
    m.count = m.s->depth;
    for (int axis = 0; axis < m.count; axis++) {
        m.runs[axis] = (run){axis, AXIS(axis), m.s->extents[axis]};
        found->map.steps[axis] = expr_int(1);
    }
    while (merge_two(&m, found->map.steps)) continue;
    axis_set placed = 0;
    int left = m.count;
    for (int place = PRODUCT_DEPTH; place >= 0; place--) {
        const run *best = best_for(&m, place, placed);
        found->extents[place] = best ? best->extent : expr_int(1);
        if (!best) continue;
        placed |= best->members;
        left--;
        for (int axis = 0; axis < m.s->depth; axis++)
            if (best->members & AXIS(axis)) found->map.axes[axis] = place;
    }
    return !left;
}

/* Axes stay apart while there is room, so that an epilogue may broadcast along each. The step merges them if
 * it can. */
bool as_product(const statements *all, const statement *s, contraction *found) {
    merging m = {
        s,
        {strides_of(all, s, &s->operands[0]), strides_of(all, s, &s->operands[1]), strides_of(all, s, NULL)},
        .sparingly = true};
    if (merge_and_place(m, found)) return true;
    m.sparingly = false;
    return merge_and_place(m, found);
}

/* Where an axis goes in a copy of an operand. The batch is outermost, and the innermost axis keeps its role
 * innermost. The depth follows the other operand, and the rest follow the result. */
static double rank_in_copy(const statement *s, int axis, bool depth_last, const expr *others) {
    product_axis role = role_of_axis(s, axis);
    double group = role == PRODUCT_INNER ? 0 : (role == PRODUCT_DEPTH) == depth_last ? 2 : 1;
    return group * 2 * MAX_DEPTH +
           (role == PRODUCT_DEPTH ? 1 / (1 + fabs((double)others[axis].value)) : axis);
}

/* Adds a copy of one operand to the list, and has the contraction read that. */
static void copy_operand(statements *all, statement *s, int side) {
    const expr *own = strides_of(all, s, &s->operands[side]),
               *others = strides_of(all, s, &s->operands[!side]);
    access old = s->operands[side], from = old,
           to = {all->list.count, NEW(scratch(), expr, s->depth), COPY(scratch(), old.walks, s->depth), 0};
    int order[MAX_DEPTH], count = 0;
    bool depth_last = false;
    for (int axis = s->rank; axis < s->depth; axis++) depth_last |= expr_is(own[axis], 1);
    for (int axis = 0; axis < s->depth; axis++) {
        if (old.walks[axis].axis == NO_AXIS) continue;
        int at = count++;
        for (; at &&
               rank_in_copy(s, order[at - 1], depth_last, others) > rank_in_copy(s, axis, depth_last, others);
             at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    from.walks = NEW(scratch(), walk, count);
    expr *extents = NEW(scratch(), expr, count);
    for (int k = 0; k < count; k++) {
        from.walks[k] = old.walks[order[k]];
        extents[k] = s->extents[order[k]];
        to.walks[order[k]] = (walk){k, expr_int(1), extents[k]};
    }
    PUSH(scratch(), &all->list,
         (statement){STATEMENT_POINTWISE, OP_cast, s->dtype, count, count, extents, 1,
                     .operands = COPY(scratch(), &from, 1)});
    s->operands[side] = to;
}

static void copy_operands(statements *all, statement *s, int copies) {
    for (int side = 0; side < 2; side++)
        if (copies >> side & 1) copy_operand(all, s, side);
}

/* Each try is on a list of the two sources alone. The smaller is tried first. */
int copies_needed(const statements *all, const statement *s) {
    const statement *left = &all->list.items[s->operands[0].source],
                    *right = &all->list.items[s->operands[1].source];
    int smaller = statement_size(left) <= statement_size(right) ? 1 : 2,
        tries[] = {0, smaller, 3 - smaller, 3};
    for (int i = 0; i < COUNT_OF(tries); i++) {
        statements few = {0};
        statement tried = *s;
        contraction form;
        tried.operands = COPY(scratch(), s->operands, 2);
        for (int side = 0; side < 2; side++) {
            PUSH(scratch(), &few.list, side ? *right : *left);
            tried.operands[side].source = side;
        }
        copy_operands(&few, &tried, tries[i]);
        if (as_product(&few, &tried, &form)) return tries[i];
    }
    return NO_COPIES_SUFFICE;
}

void insert_copies(statements *all) {
    statements old = *all;
    int *renamed = NEW(scratch(), int, old.list.count);
    all->list.items = NULL;
    all->list.count = all->list.capacity = 0;
    for (int i = 0; i < old.list.count; i++) {
        statement s = old.list.items[i];
        for (int k = 0; k < s.operand_count; k++) s.operands[k].source = renamed[s.operands[k].source];
        if (s.product) copy_operands(all, &s, copies_needed(all, &s));
        renamed[i] = all->list.count;
        PUSH(scratch(), &all->list, s);
    }
    for (int i = 0; i < all->output_count; i++)
        if (all->outputs[i] != NO_STATEMENT) all->outputs[i] = renamed[all->outputs[i]];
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
