/* NumPy's operations, written with primitives. They promote, broadcast and check what they are given, so a
 * failure is the user's error. lanewise/operations.h says what each computes. */
#ifndef LW_OPS_OPS_H
#define LW_OPS_OPS_H

#include "lanewise/operations.h"
#include "ops/broadcasting.h"

/* pointwise.c */

typedef enum pointwise_operation {
#define POINTWISE(name, arity, promotion, kinds, rule, primitive) POINTWISE_##name,
#include "ops/pointwise.def"
#undef POINTWISE
} pointwise_operation;

node op_pointwise(builder *b, pointwise_operation operation, const node *operands);
node op_where(builder *b, node condition, node x, node y);
node op_clip(builder *b, node x, node low, node high); /* a bound may be NO_NODE */
node op_round(builder *b, node x, int decimals);

/* powers.c */

node op_pow(builder *b, node x, node y);
node op_integer_pow(builder *b, node x, int64_t exponent);
node op_power_by_bits(builder *b, node x, node y, int bits); /* of one integer type; y's low bits count */

/* reductions.c */

typedef struct reduction {
    const char *name;
    lw_ints axes; /* all of them if it is all zeros */
    bool keepdims;
    lw_dtype dtype;
    double ddof;
} reduction;

axis_set reduced_axes(const builder *b, node x, const reduction *how);

node op_sum(builder *b, node x, const reduction *how);
node op_prod(builder *b, node x, const reduction *how);
node op_mean(builder *b, node x, const reduction *how);
node op_min(builder *b, node x, const reduction *how);
node op_max(builder *b, node x, const reduction *how);
node op_any(builder *b, node x, const reduction *how);
node op_all(builder *b, node x, const reduction *how);
node op_var(builder *b, node x, const reduction *how);
node op_std(builder *b, node x, const reduction *how);

node op_psum(builder *b, node x, const char *axis_name);
node op_pmean(builder *b, node x, const char *axis_name);
node op_pmin(builder *b, node x, const char *axis_name);
node op_pmax(builder *b, node x, const char *axis_name);
node op_axis_index(builder *b, const char *axis_name);

/* special.c */

node op_special(builder *b, const char *name, const node *operands, int count);
node op_glu(builder *b, node x, int64_t axis);

/* normalizing.c. A mask, the weights and each of the moments may be NO_NODE. */

typedef struct moments {
    node mean, variance, epsilon;
    bool from_squares;
} moments;

/* If `sign` is not NULL, it gets the sum's sign, and the result is the logarithm of the sum's size. */
node op_logsumexp(builder *b, node x, node weights, node mask, const reduction *how, node *sign);
node op_softmax(builder *b, node x, node mask, const reduction *how);
node op_log_softmax(builder *b, node x, node mask, const reduction *how);
node op_standardize(builder *b, node x, const moments *given, node mask, const reduction *how);
node op_one_hot(builder *b, node x, expr count, int64_t axis, lw_dtype dtype);

/* shapes.c */

/* Adds or removes axes of extent 1. They are axes of whichever of x and the result has more. */
node insert_axes(builder *b, node x, axis_set axes);
node remove_axes(builder *b, node x, axis_set axes);

node op_reshape(builder *b, node x, const extents *shape);
node op_ravel(builder *b, node x);
node op_broadcast_to(builder *b, node x, const extents *shape);
node op_expand_dims(builder *b, node x, lw_ints axes);
node op_squeeze(builder *b, node x, lw_ints axes);
node op_transpose(builder *b, node x, lw_ints axes);
node op_swapaxes(builder *b, node x, int64_t first, int64_t second);
node op_moveaxis(builder *b, node x, lw_ints from, lw_ints to);
node op_stack(builder *b, const node *pieces, int count, int axis);
node op_concatenate(builder *b, const node *pieces, int count, int axis);

/* indexing.c */

typedef struct index_item {
    lw_index_kind kind;
    bool has_start, has_stop;
    expr start, stop;
    int64_t step;
    bool has_positions; /* in place of `start`, for LW_INDEX_AT */
    node positions;
} index_item;

typedef struct index_mode {
    lw_outside outside; /* not the default */
    bool from_end;      /* a negative position counts from the end */
} index_mode;

node op_index(builder *b, node x, const index_item *items, int count);
node op_get(builder *b, node x, const index_item *items, int count, index_mode mode,
            node fill); /* may be NO_NODE */
node op_dynamic_slice(builder *b, node x, const node *starts, int count, const extents *sizes);

/* updates.c */

node op_update(builder *b, lw_combination how, node x, const index_item *items, int count, index_mode mode,
               node values);
node op_dynamic_update_slice(builder *b, node x, node update, const node *starts, int count);

/* diagonals.c */

node op_diagonal(builder *b, const char *name, node x, int64_t offset, lw_ints axes);
node op_diag(builder *b, node x, int64_t offset);

/* products.c */

node op_dot(builder *b, node x, node y);
node op_matmul(builder *b, node x, node y);
node op_outer(builder *b, node x, node y);
node op_cross(builder *b, node x, node y, lw_ints axes);
node op_trace(builder *b, node x, int64_t offset, lw_ints axes, lw_dtype dtype);

/* creation.c */

node op_full(builder *b, const char *name, lw_dtype dtype, const extents *shape, node fill);
node op_full_like(builder *b, const char *name, lw_dtype dtype, node model, node fill);
node op_eye(builder *b, lw_dtype dtype, expr rows, expr columns, int64_t offset);
node op_linspace(builder *b, lw_dtype dtype, node start, node stop, expr count, bool exclude_stop);

/* `bounds` are start, stop and step. The caller, who knows their contents, counts the elements. */
node op_arange(builder *b, lw_dtype dtype, const node *bounds, expr count);

#endif
