/* Operations on arrays. They are recorded inside a traced function, and run at once outside any.
 *
 * Operands broadcast as in NumPy and promote as in JAX, and a negative axis counts from the end. In C an
 * operand may be a plain number: lw_mul(x, 0.5). A function whose name ends in _with takes options, as in
 * functions.h, and has a macro without that ending: lw_sum(x), lw_sum(x, .axes = LW_AXES(0)). */
#ifndef LANEWISE_OPERATIONS_H
#define LANEWISE_OPERATIONS_H

#include "arrays.h"

/* Arithmetic ------------------------------------------------------------------------------------------ */

/* Integers wrap. On bools, lw_add is "or" and lw_mul is "and". lw_div always gives floats. */
LW_API lw_value lw_add(lw_value x, lw_value y);
LW_API lw_value lw_sub(lw_value x, lw_value y);
LW_API lw_value lw_mul(lw_value x, lw_value y);
LW_API lw_value lw_div(lw_value x, lw_value y);

/* Python's // and %, whose remainder has the sign of y; and C's fmod, whose remainder has the sign of x. */
LW_API lw_value lw_floor_divide(lw_value x, lw_value y);
LW_API lw_value lw_mod(lw_value x, lw_value y);
LW_API lw_value lw_fmod(lw_value x, lw_value y);

/* C's / and %, in the operands' own dtype. An integer quotient is truncated; by 0, the two give -1 and x. */
LW_API lw_value lw_quotient(lw_value x, lw_value y);
LW_API lw_value lw_rem(lw_value x, lw_value y);

/* x to the power y. If y is one integer that is not traced, this is a product that has the dtype of x. */
LW_API lw_value lw_pow(lw_value x, lw_value y);

/* -x, +x, |x|, the sign as -1, 0 or 1, x * x and 1 / x. */
LW_API lw_value lw_neg(lw_value x);
LW_API lw_value lw_positive(lw_value x);
LW_API lw_value lw_abs(lw_value x);
LW_API lw_value lw_sign(lw_value x);
LW_API lw_value lw_square(lw_value x);
LW_API lw_value lw_reciprocal(lw_value x);

/* The lesser and the greater, or NaN if either is. A bound of lw_clip may be lw_none(). */
LW_API lw_value lw_minimum(lw_value x, lw_value y);
LW_API lw_value lw_maximum(lw_value x, lw_value y);
LW_API lw_value lw_clip(lw_value x, lw_value low, lw_value high);

/* The magnitude of x with the sign of y. */
LW_API lw_value lw_copysign(lw_value x, lw_value y);

/* Rounding down, up and toward zero, which keep the dtype; and to the nearest, ties to even, as floats. */
LW_API lw_value lw_floor(lw_value x);
LW_API lw_value lw_ceil(lw_value x);
LW_API lw_value lw_trunc(lw_value x);
LW_API lw_value lw_rint(lw_value x);

typedef struct lw_round_options {
    size_t size;
    int decimals; /* the places to keep after the point */
} lw_round_options;

/* Rounding to the nearest, ties to even, which keeps the dtype. */
LW_API lw_value lw_round_with(lw_value x, const lw_round_options *options);

/* Elementary functions -------------------------------------------------------------------------------- */

/* Each is the function of that name in <math.h>. Integers and bools become floats first: float64 if they
 * have 64 bits, and float32 otherwise. */
LW_API lw_value lw_sqrt(lw_value x);
LW_API lw_value lw_cbrt(lw_value x);
LW_API lw_value lw_hypot(lw_value x, lw_value y);
LW_API lw_value lw_exp(lw_value x);
LW_API lw_value lw_exp2(lw_value x);
LW_API lw_value lw_expm1(lw_value x);
LW_API lw_value lw_log(lw_value x);
LW_API lw_value lw_log2(lw_value x);
LW_API lw_value lw_log10(lw_value x);
LW_API lw_value lw_log1p(lw_value x);
LW_API lw_value lw_sin(lw_value x);
LW_API lw_value lw_cos(lw_value x);
LW_API lw_value lw_tan(lw_value x);
LW_API lw_value lw_asin(lw_value x);
LW_API lw_value lw_acos(lw_value x);
LW_API lw_value lw_atan(lw_value x);
LW_API lw_value lw_atan2(lw_value y, lw_value x);
LW_API lw_value lw_sinh(lw_value x);
LW_API lw_value lw_cosh(lw_value x);
LW_API lw_value lw_tanh(lw_value x);
LW_API lw_value lw_asinh(lw_value x);
LW_API lw_value lw_acosh(lw_value x);
LW_API lw_value lw_atanh(lw_value x);
LW_API lw_value lw_erf(lw_value x);
LW_API lw_value lw_erfc(lw_value x);
LW_API lw_value lw_lgamma(lw_value x);

/* The derivative of lgamma; and that function's own derivative of a whole order, from 0 up. No derivative is
 * taken with respect to the order. */
LW_API lw_value lw_digamma(lw_value x);
LW_API lw_value lw_polygamma(lw_value order, lw_value x);

/* 1 / sqrt(x); and log(exp(x) + exp(y)), without overflow. */
LW_API lw_value lw_rsqrt(lw_value x);
LW_API lw_value lw_logaddexp(lw_value x, lw_value y);

/* Comparisons and logic ------------------------------------------------------------------------------- */

/* These give bools. A NaN is unequal to everything, and neither less nor greater. */
LW_API lw_value lw_equal(lw_value x, lw_value y);
LW_API lw_value lw_not_equal(lw_value x, lw_value y);
LW_API lw_value lw_less(lw_value x, lw_value y);
LW_API lw_value lw_less_equal(lw_value x, lw_value y);
LW_API lw_value lw_greater(lw_value x, lw_value y);
LW_API lw_value lw_greater_equal(lw_value x, lw_value y);
LW_API lw_value lw_isnan(lw_value x);
LW_API lw_value lw_isinf(lw_value x);
LW_API lw_value lw_isfinite(lw_value x);

/* These take any dtype, in which all but zero is true, and give bools. */
LW_API lw_value lw_logical_and(lw_value x, lw_value y);
LW_API lw_value lw_logical_or(lw_value x, lw_value y);
LW_API lw_value lw_logical_xor(lw_value x, lw_value y);
LW_API lw_value lw_logical_not(lw_value x);

/* These take integers and bools. A shift to the right keeps the sign; one that is negative or too long
 * shifts every bit out. */
LW_API lw_value lw_bitwise_and(lw_value x, lw_value y);
LW_API lw_value lw_bitwise_or(lw_value x, lw_value y);
LW_API lw_value lw_bitwise_xor(lw_value x, lw_value y);
LW_API lw_value lw_bitwise_not(lw_value x);
LW_API lw_value lw_left_shift(lw_value x, lw_value places);
LW_API lw_value lw_right_shift(lw_value x, lw_value places);

/* x where the condition is not zero, and y elsewhere. */
LW_API lw_value lw_where(lw_value condition, lw_value x, lw_value y);

/* Dtypes and derivatives ------------------------------------------------------------------------------ */

/* x in another dtype, or in its own for LW_DEFAULT. Integers wrap; floats truncate and saturate, and NaN
 * becomes 0. The result of lw_cast is strong, and that of lw_cast_weak yields in promotion as a number does.
 */
LW_API lw_value lw_cast(lw_value x, lw_dtype dtype);
LW_API lw_value lw_cast_weak(lw_value x, lw_dtype dtype);

/* The dtype that two dtypes promote to, and that one or more arrays or numbers do. LW_DEFAULT on failure.
 * lw_result_dtype(a, b, ...) stands over the second. */
LW_API lw_dtype lw_promote_dtypes(lw_dtype a, lw_dtype b);
LW_API lw_dtype lw_result_dtype_of(int count, const lw_value *arrays);

/* The same array, or tree of arrays, with a derivative of zero. */
LW_API lw_value lw_stop_gradient(lw_value tree);

/* Reductions ------------------------------------------------------------------------------------------ */

/* A list of axes that is all zeros is "not given". This one is given, and empty. */
#define LW_NO_AXES ((lw_ints){0, (const int64_t[]){0}})

typedef struct lw_reduce_options {
    size_t size;
    lw_ints axes;   /* all of them by default */
    bool keepdims;  /* the reduced axes stay, with an extent of 1 */
    lw_dtype dtype; /* of the result */
} lw_reduce_options;

/* By default, sums and products of bools and integers have 64 bits, and their means are floats. */
LW_API lw_value lw_sum_with(lw_value x, const lw_reduce_options *options);
LW_API lw_value lw_prod_with(lw_value x, const lw_reduce_options *options);
LW_API lw_value lw_mean_with(lw_value x, const lw_reduce_options *options);

/* The least and the greatest, or NaN if any is. Reducing an empty axis is an error. */
LW_API lw_value lw_min_with(lw_value x, const lw_reduce_options *options);
LW_API lw_value lw_max_with(lw_value x, const lw_reduce_options *options);

/* Whether any element is not zero, and whether none is zero. */
LW_API lw_value lw_any_with(lw_value x, const lw_reduce_options *options);
LW_API lw_value lw_all_with(lw_value x, const lw_reduce_options *options);

typedef struct lw_variance_options {
    size_t size;
    lw_ints axes; /* these three are as above */
    bool keepdims;
    lw_dtype dtype;
    double ddof; /* the divisor is the number of elements less this */
} lw_variance_options;

/* The variance and the standard deviation. */
LW_API lw_value lw_var_with(lw_value x, const lw_variance_options *options);
LW_API lw_value lw_std_with(lw_value x, const lw_variance_options *options);

/* Shapes ---------------------------------------------------------------------------------------------- */

/* The same elements in row-major order: in a shape, of which one extent may be -1; and as a vector. */
LW_API lw_value lw_reshape(lw_value x, lw_ints shape);
LW_API lw_value lw_ravel(lw_value x);

/* x repeated along new leading axes and along axes of extent 1. */
LW_API lw_value lw_broadcast_to(lw_value x, lw_ints shape);

/* Adds axes of extent 1, which are counted in the result. */
LW_API lw_value lw_expand_dims(lw_value x, lw_ints axes);

typedef struct lw_axes_options {
    size_t size;
    lw_ints axes;
} lw_axes_options;

/* Removes axes of extent 1; by default, all such. */
LW_API lw_value lw_squeeze_with(lw_value x, const lw_axes_options *options);

/* Axis i of the result is axes[i] of x; by default, the axes are reversed. */
LW_API lw_value lw_transpose_with(lw_value x, const lw_axes_options *options);

/* Exchanges two axes; and moves some, while the others keep their order. */
LW_API lw_value lw_swapaxes(lw_value x, int a, int b);
LW_API lw_value lw_moveaxis(lw_value x, lw_ints from, lw_ints to);

/* Joins arrays along a new axis, or along one that they have. lw_stack(a, b, ...) and
 * lw_concatenate(a, b, ...) use axis 0; lw_stack_along(axis, a, b, ...) and lw_concatenate_along name it. */
LW_API lw_value lw_stack_of(int count, const lw_value *arrays, int axis);
LW_API lw_value lw_concatenate_of(int count, const lw_value *arrays, int axis);

/* Indexing -------------------------------------------------------------------------------------------- */

typedef enum lw_index_kind {
    LW_INDEX_SLICE,    /* Python's start:stop:step; a part that is none or not given is left out */
    LW_INDEX_AT,       /* picks the position `start`, or each of an array of them, and removes the axis */
    LW_INDEX_NEW_AXIS, /* adds an axis of extent 1 */
    LW_INDEX_ELLIPSIS  /* as many whole axes as the other items leave */
} lw_index_kind;

/* The parts are integers, and a negative one counts from the end. Those of a slice must be known, while
 * positions may be traced. Arrays of positions combine by NumPy's rules. */
typedef struct lw_index_item {
    lw_index_kind kind;
    lw_value start, stop, step;
} lw_index_item;

/* Python's x[1, :, 2:5, ::-1, None, ...] is
 * lw_index(x, LW_AT(1), LW_ALL, LW_SLICE(2, 5), LW_SLICE_BY(LW_END, LW_END, -1), LW_NEW_AXIS, LW_ELLIPSIS).
 */
LW_API lw_value lw_index_of(lw_value x, int count, const lw_index_item *items);

/* Indexing by positions alone: lw_at(x, 1, 2) is x[1, 2]. */
LW_API lw_value lw_at_of(lw_value x, int count, const lw_value *positions);

/* LW_INDEX(LW_AT(i), LW_ALL) makes one in place. It is borrowed for one call. */
typedef struct lw_indices {
    int count;
    const lw_index_item *items;
} lw_indices;

/* What becomes of a position that is out of range. By default a read is clipped, and an update is dropped. */
typedef enum lw_outside {
    LW_OUTSIDE_DEFAULT,
    LW_CLIP, /* it becomes the nearest position */
    LW_DROP, /* a read gives the fill value, and an update changes nothing */
    LW_WRAP  /* it becomes its remainder by the extent */
} lw_outside;

typedef struct lw_get_options {
    size_t size;
    lw_outside outside;
    bool from_front;     /* a negative position is out of range */
    lw_value fill_value; /* NaN, the least signed integer, the greatest unsigned one or true by default */
} lw_get_options;

/* lw_index with options: lw_get(x, LW_INDEX(LW_AT(i)), .outside = LW_DROP). */
LW_API lw_value lw_get_with(lw_value x, lw_indices index, const lw_get_options *options);

typedef enum lw_combination {
    LW_SET,
    LW_ADD,
    LW_SUBTRACT,
    LW_MULTIPLY,
    LW_DIVIDE,
    LW_MIN,
    LW_MAX
} lw_combination;

typedef struct lw_update_options {
    size_t size;
    lw_outside outside;
    bool from_front;        /* as above */
    lw_combination combine; /* how an element and its value make the new element */
} lw_update_options;

/* x with other elements at an index: lw_update(x, LW_INDEX(LW_AT(i)), 1, .combine = LW_ADD). The values
 * broadcast, and repeated positions all land, in order. The result has the type of x, except that dividing
 * gives floats. In compiled code, an x that is not used again is updated in place. */
LW_API lw_value lw_update_with(lw_value x, lw_indices index, lw_value values,
                               const lw_update_options *options);

/* A window of a fixed size, and x with `update` in place of one. `starts` is a tuple with an integer scalar
 * for each axis, or a vector. A negative start counts from the end, and is then clamped so that the window
 * fits. */
LW_API lw_value lw_dynamic_slice(lw_value x, lw_value starts, lw_ints sizes);
LW_API lw_value lw_dynamic_update_slice(lw_value x, lw_value update, lw_value starts);

/* The diagonal of a matrix that is `offset` above the main one; or the square matrix with a vector there. */
LW_API lw_value lw_diag(lw_value x, int64_t offset);

/* Products -------------------------------------------------------------------------------------------- */

/* Sums over the last axis of x and the last but one of y, or its only one. A scalar just multiplies. */
LW_API lw_value lw_dot(lw_value x, lw_value y);

/* The products of the matrices in the last two axes, with the others broadcast. Either may be a vector. */
LW_API lw_value lw_matmul(lw_value x, lw_value y);

/* The matrix of each element of x times each element of y. */
LW_API lw_value lw_outer(lw_value x, lw_value y);

/* Cross products of vectors of 3 or 2 elements. `axes` says where the vectors lie in x, in y and in the
 * result; by default, last. */
LW_API lw_value lw_cross_with(lw_value x, lw_value y, const lw_axes_options *options);

typedef struct lw_diagonal_options {
    size_t size;
    int64_t offset; /* how far above the main diagonal */
    lw_ints axes;   /* of the rows and the columns; 0 and 1 by default */
    lw_dtype dtype; /* of the result */
} lw_diagonal_options;

/* The diagonal, as a new last axis in place of those two; and its sum. */
LW_API lw_value lw_diagonal_with(lw_value x, const lw_diagonal_options *options);
LW_API lw_value lw_trace_with(lw_value x, const lw_diagonal_options *options);

/* New arrays ------------------------------------------------------------------------------------------ */

/* LW_DEFAULT is float64 for the first two. For lw_full it is the type of `fill`, which is broadcast. */
LW_API lw_value lw_zeros(lw_dtype dtype, lw_ints shape);
LW_API lw_value lw_ones(lw_dtype dtype, lw_ints shape);
LW_API lw_value lw_full(lw_dtype dtype, lw_ints shape, lw_value fill);

typedef struct lw_like_options {
    size_t size;
    lw_dtype dtype; /* in place of the model's */
} lw_like_options;

/* The same, with the shape and the type of a model. */
LW_API lw_value lw_zeros_like_with(lw_value model, const lw_like_options *options);
LW_API lw_value lw_ones_like_with(lw_value model, const lw_like_options *options);
LW_API lw_value lw_full_like_with(lw_value model, lw_value fill, const lw_like_options *options);

typedef struct lw_eye_options {
    size_t size;
    lw_value columns; /* an integer; as many as the rows by default */
    int64_t offset;   /* how far above the main diagonal the ones lie */
} lw_eye_options;

/* A matrix of zeros with ones on a diagonal. LW_DEFAULT is float64. */
LW_API lw_value lw_eye_with(lw_dtype dtype, int64_t rows, const lw_eye_options *options);

/* start, start + step, ... up to but not including stop. The three are scalars whose contents are known.
 * LW_DEFAULT is the dtype that they promote to. */
LW_API lw_value lw_arange(lw_dtype dtype, lw_value start, lw_value stop, lw_value step);

typedef struct lw_linspace_options {
    size_t size;
    bool exclude_stop; /* the last point is one step short of stop */
} lw_linspace_options;

/* `count` evenly spaced points from start to stop, along a new first axis. LW_DEFAULT gives floats. */
LW_API lw_value lw_linspace_with(lw_dtype dtype, lw_value start, lw_value stop, int64_t count,
                                 const lw_linspace_options *options);

/* Across samples -------------------------------------------------------------------------------------- */

/* The sum, mean, least and greatest of an array, or of each in a tree, over the samples of the enclosing
 * lw_vmap that has this axis_name; and the position of this sample among them. */
LW_API lw_value lw_psum(lw_value tree, const char *axis_name);
LW_API lw_value lw_pmean(lw_value tree, const char *axis_name);
LW_API lw_value lw_pmin(lw_value tree, const char *axis_name);
LW_API lw_value lw_pmax(lw_value tree, const char *axis_name);
LW_API lw_value lw_axis_index(const char *axis_name);

#endif
