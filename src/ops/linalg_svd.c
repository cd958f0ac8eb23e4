/* Singular values by one-sided Jacobi: pairs of columns are rotated until all are orthogonal, and their
 * lengths are then the values. The same rotations turn the identity into the right singular vectors. */
#include <float.h>
#include <math.h>

#include "ops/linalg_expansions.h"
#include "ops/linalg_loops.h"
#include "ops/ops.h"

enum { MOST_SWEEPS = 40 };

/* What the loops carry. Each column of the matrix is a row of WORK, followed by its vector if those are
 * wanted. */
enum { ROTATED, WORK, SWEEPS };

static node mul(builder *b, node x, node y) { return build_binary(b, OP_mul, x, y); }

static node scaled(builder *b, node x, node factor) {
    type t = type_of(b, x);
    return mul(b, x, build_broadcast(b, factor, t.rank, t.shape, NULL));
}

/* Sums x y over the first `length` columns, and over `axes`. */
static node inner_product(builder *b, node x, node y, expr length, axis_set axes) {
    return build_reduce(b, OP_reduce_sum, build_slice_axis(b, mul(b, x, y), 1, expr_int(0), length), axes);
}

/* The tangent of the smaller angle that makes two rows orthogonal; or 0 if they are so already, or are NaN.
 */
static node rotation_tangent(builder *b, node x, node y, expr length) {
    node xx = inner_product(b, x, x, length, every_axis(2)),
         yy = inner_product(b, y, y, length, every_axis(2));
    node xy = inner_product(b, x, y, length, every_axis(2)), one = constant_like(b, xy, 1);
    double tolerance =
        (type_of(b, x).dtype == LW_F32 ? FLT_EPSILON : DBL_EPSILON) * sqrt((double)length.value);
    node noise = mul(b, build_unary(b, OP_sqrt, mul(b, xx, yy)), constant_like(b, xy, tolerance));
    node cotangent =
        build_binary(b, OP_div, build_binary(b, OP_sub, yy, xx), build_binary(b, OP_add, xy, xy));
    node root = build_unary(b, OP_sqrt, build_binary(b, OP_add, one, mul(b, cotangent, cotangent)));
    node tangent = build_binary(
        b, OP_div, one, build_binary(b, OP_add, cotangent, build_binary(b, OP_copysign, root, cotangent)));
    return build_select(b, build_binary(b, OP_lt, noise, build_unary(b, OP_abs, xy)), tangent,
                        constant_like(b, xy, 0));
}

static void rotate(builder *b, node *state, node first, node second, expr length) {
    expr shape[] = {expr_int(1), type_of(b, state[WORK]).shape[1]};
    node x_at[] = {first, position(b, 0)}, y_at[] = {second, position(b, 0)};
    node x = build_dynamic_slice(b, state[WORK], x_at, shape),
         y = build_dynamic_slice(b, state[WORK], y_at, shape);
    node tangent = rotation_tangent(b, x, y, length), one = constant_like(b, tangent, 1);
    node secant = build_unary(b, OP_sqrt, build_binary(b, OP_add, one, mul(b, tangent, tangent)));
    node cosine = build_binary(b, OP_div, one, secant), sine = mul(b, cosine, tangent);
    node new_x = build_binary(b, OP_sub, scaled(b, x, cosine), scaled(b, y, sine));
    node new_y = build_binary(b, OP_add, scaled(b, y, cosine), scaled(b, x, sine));
    state[WORK] = build_dynamic_update(b, OP_dynamic_set, state[WORK], new_x, x_at);
    state[WORK] = build_dynamic_update(b, OP_dynamic_set, state[WORK], new_y, y_at);
    state[ROTATED] =
        build_binary(b, OP_or, state[ROTATED], build_binary(b, OP_ne, tangent, constant_like(b, tangent, 0)));
}

static node orthogonalize(builder *b, node work, expr length) {
    int64_t count = type_of(b, work).shape[0].value;
    node state[] = {build_scalar(b, LW_BOOL, false, count > 1), work, position(b, 0)};
    loop sweeps = loop_begin(b, state, 3);
    state[ROTATED] = build_scalar(b, LW_BOOL, false, false);
    loop later = loop_begin(b, state, 2), earlier = loop_begin(b, state, 2);
    rotate(b, state, earlier.index, later.index, length);
    loop_end(&earlier, count, later.index);
    loop_end(&later, count, position(b, count));
    state[SWEEPS] = position_after(b, state[SWEEPS], 1);
    node may_go_on = build_binary(b, OP_lt, state[SWEEPS], position(b, MOST_SWEEPS));
    state[ROTATED] = build_binary(b, OP_and, state[ROTATED], may_go_on);
    loop_end_while(&sweeps);
    return state[WORK];
}

void expand_svd(builder *b, const node_data *n, const node *operands, node *results) {
    type t = type_of(b, operands[0]);
    expr length = t.shape[0], square[] = {t.shape[1], t.shape[1]};

    /* Scaling keeps the squares in range. */
    node largest = build_reduce(b, OP_reduce_max, build_unary(b, OP_abs, operands[0]), every_axis(2));
    node scale =
        build_binary(b, OP_max, largest, constant_like(b, largest, t.dtype == LW_F32 ? FLT_MIN : DBL_MIN));
    node scaled_down = build_binary(b, OP_div, operands[0], build_broadcast(b, scale, 2, t.shape, NULL));
    node pieces[] = {transposed_matrix(b, scaled_down), identity_like(b, (type){t.dtype, false, 2, square})};

    node work = orthogonalize(b, build_concatenate(b, pieces, n->result_count, 1), length);
    results[0] = scaled(b, build_unary(b, OP_sqrt, inner_product(b, work, work, length, AXIS(1))), scale);
    if (n->result_count > 1) results[1] = build_slice_axis(b, work, 1, length, t.shape[1]);
}
