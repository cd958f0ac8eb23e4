/* The cost model. Its unit is the time of one vector instruction. */
#include "compile/choice.h"

#include <math.h>

#include "base/error.h"
#include "base/target.h"
#include "compile/contraction.h"

enum {
    MOST_SLOTS = 1 << 14,    /* results of a reduction along the lanes, each with its partial results */
    LONG_ASSEMBLY = 1 << 12, /* an extent that repays a launch for each segment */
    SYMBOLIC_EXTENT = 1 << 12,
    PRODUCT_START = 200,
    MATRIX_START = 60, /* of each product of a batch */
    NEAR_BYTES = 32 << 10,
    UNROLLED_BOX = 1 << 14
};

/* A contraction's extents, with the axes of each role together. */
typedef struct matrices {
    double batch, rows, columns, depth;
    int element_bytes;
} matrices;

static double vector_lanes(matrices m) { return (double)current_target()->vector_bytes / m.element_bytes; }

static double elements_moved(matrices m) {
    return m.batch * (m.rows * m.depth + m.depth * m.columns + m.rows * m.columns);
}

static double time_as_product(matrices m) {
    double lanes = vector_lanes(m);
    double vectors = fmin(m.rows * ceil(m.columns / lanes), m.columns * ceil(m.rows / lanes));
    return PRODUCT_START + m.batch * (MATRIX_START + vectors * m.depth / 2) + elements_moved(m) / lanes;
}

/* Lanes go along the longest axis, and hold the arrays that have it. */
static double time_in_lanes(matrices m) {
    double longest = fmax(fmax(m.batch, m.depth), fmax(m.rows, m.columns)), lanes = vector_lanes(m);
    double left = m.rows * m.depth, right = m.depth * m.columns, result = m.rows * m.columns;
    double held = longest == m.batch   ? left + right + result
                  : longest == m.depth ? result * PARTIALS / lanes
                                       : (result + fmax(left, right)) / longest;
    double each = held * current_target()->vector_bytes > NEAR_BYTES ? 3 : 1;
    return m.batch * result * m.depth * each / lanes;
}

static matrices matrices_of(const statement *s) {
    double extents[PRODUCT_AXES] = {1, 1, 1, 1, 1};
    for (int axis = 0; axis < s->depth; axis++)
        extents[role_of_axis(s, axis)] *=
            expr_is_constant(s->extents[axis]) ? (double)s->extents[axis].value : SYMBOLIC_EXTENT;
    return (matrices){extents[PRODUCT_INNER], extents[PRODUCT_ROWS], extents[PRODUCT_COLUMNS],
                      extents[PRODUCT_DEPTH], dtype_size(s->dtype)};
}

/* Whether most of a statement's elements are the zeros of a basis, given the same of its operands. */
static bool is_mostly_zero(const statement *s, const bool *sparse) {
    int count = 0;
    for (int i = 0; i < s->operand_count; i++) count += sparse[s->operands[i].source];
    if (!is_computed(s)) return s->vanishes && s->rank;
    return s->kind != STATEMENT_REDUCE && count;
}

static bool is_better_as_product(const statement *s, const bool *sparse) {
    matrices m = matrices_of(s);
    double longest = fmax(fmax(m.batch, m.depth), fmax(m.rows, m.columns));
    if ((sparse[s->operands[0].source] || sparse[s->operands[1].source]) &&
        m.batch * m.rows * m.columns * m.depth <= UNROLLED_BOX * longest)
        return false;
    return time_as_product(m) + 4 * elements_moved(m) / vector_lanes(m) < time_in_lanes(m);
}

const bool *choose_products(const statements *all) {
    bool *chosen = NEW(scratch(), bool, all->list.count), *sparse = NEW(scratch(), bool, all->list.count);
    for (int i = 0; i < all->list.count; i++) {
        const statement *s = &all->list.items[i];
        contraction form;
        sparse[i] = is_mostly_zero(s, sparse);
        chosen[i] = is_contraction(s) && is_better_as_product(s, sparse) && as_product(all, s, &form);
    }
    return chosen;
}

/* Whether lanes can reduce along an axis, with partial results for each element. Where that axis can be of
 * any length, it is worth many of them: its operands then need not be stored. */
static bool suits_slots(const statement *s, int axis) {
    if (!expr_is_constant(expr_product(s->extents, s->rank))) return false;
    bool repays = !expr_is_constant(s->extents[axis]) && s->operand_count == 1;
    return statement_size(s) <= MOST_SLOTS || repays;
}

int choose_lane_axis(const axis_class *classes, const statement *s) {
    int best = NO_AXIS;
    for (int axis = 0; axis < s->depth; axis++) {
        bool divisible = is_segmented(s, axis) &&
                         (s->extents[axis].value >= LONG_ASSEMBLY || !expr_is_constant(s->extents[axis]));
        if (is_cut(s, axis) ? !divisible : !classes[s->classes[axis]].suits_lanes) continue;
        if (axis >= s->rank && !suits_slots(s, axis)) continue;
        if (outranks(classes, s, axis, best)) best = axis;
    }
    return best;
}
