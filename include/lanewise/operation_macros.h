/* Macros over operations.h, for C alone: they accept plain numbers as operands, and fill in options.
 *
 * A macro that has its function's name leaves the function within reach: &lw_add, (lw_add)(x, y). */
#ifndef LANEWISE_OPERATION_MACROS_H
#define LANEWISE_OPERATION_MACROS_H

#include "macros.h"
#include "operations.h"

#ifndef __cplusplus

#define lw_neg(x) lw_neg(LW_VALUE(x))
#define lw_positive(x) lw_positive(LW_VALUE(x))
#define lw_abs(x) lw_abs(LW_VALUE(x))
#define lw_sign(x) lw_sign(LW_VALUE(x))
#define lw_square(x) lw_square(LW_VALUE(x))
#define lw_reciprocal(x) lw_reciprocal(LW_VALUE(x))
#define lw_floor(x) lw_floor(LW_VALUE(x))
#define lw_ceil(x) lw_ceil(LW_VALUE(x))
#define lw_trunc(x) lw_trunc(LW_VALUE(x))
#define lw_rint(x) lw_rint(LW_VALUE(x))
#define lw_sqrt(x) lw_sqrt(LW_VALUE(x))
#define lw_cbrt(x) lw_cbrt(LW_VALUE(x))
#define lw_exp(x) lw_exp(LW_VALUE(x))
#define lw_exp2(x) lw_exp2(LW_VALUE(x))
#define lw_expm1(x) lw_expm1(LW_VALUE(x))
#define lw_log(x) lw_log(LW_VALUE(x))
#define lw_log2(x) lw_log2(LW_VALUE(x))
#define lw_log10(x) lw_log10(LW_VALUE(x))
#define lw_log1p(x) lw_log1p(LW_VALUE(x))
#define lw_sin(x) lw_sin(LW_VALUE(x))
#define lw_cos(x) lw_cos(LW_VALUE(x))
#define lw_tan(x) lw_tan(LW_VALUE(x))
#define lw_asin(x) lw_asin(LW_VALUE(x))
#define lw_acos(x) lw_acos(LW_VALUE(x))
#define lw_atan(x) lw_atan(LW_VALUE(x))
#define lw_sinh(x) lw_sinh(LW_VALUE(x))
#define lw_cosh(x) lw_cosh(LW_VALUE(x))
#define lw_tanh(x) lw_tanh(LW_VALUE(x))
#define lw_asinh(x) lw_asinh(LW_VALUE(x))
#define lw_acosh(x) lw_acosh(LW_VALUE(x))
#define lw_atanh(x) lw_atanh(LW_VALUE(x))
#define lw_erf(x) lw_erf(LW_VALUE(x))
#define lw_rsqrt(x) lw_rsqrt(LW_VALUE(x))
#define lw_isnan(x) lw_isnan(LW_VALUE(x))
#define lw_isinf(x) lw_isinf(LW_VALUE(x))
#define lw_isfinite(x) lw_isfinite(LW_VALUE(x))
#define lw_logical_not(x) lw_logical_not(LW_VALUE(x))
#define lw_bitwise_not(x) lw_bitwise_not(LW_VALUE(x))
#define lw_stop_gradient(x) lw_stop_gradient(LW_VALUE(x))
#define lw_ravel(x) lw_ravel(LW_VALUE(x))

#define lw_add(x, y) lw_add(LW_VALUE(x), LW_VALUE(y))
#define lw_sub(x, y) lw_sub(LW_VALUE(x), LW_VALUE(y))
#define lw_mul(x, y) lw_mul(LW_VALUE(x), LW_VALUE(y))
#define lw_div(x, y) lw_div(LW_VALUE(x), LW_VALUE(y))
#define lw_floor_divide(x, y) lw_floor_divide(LW_VALUE(x), LW_VALUE(y))
#define lw_mod(x, y) lw_mod(LW_VALUE(x), LW_VALUE(y))
#define lw_fmod(x, y) lw_fmod(LW_VALUE(x), LW_VALUE(y))
#define lw_quotient(x, y) lw_quotient(LW_VALUE(x), LW_VALUE(y))
#define lw_rem(x, y) lw_rem(LW_VALUE(x), LW_VALUE(y))
#define lw_pow(x, y) lw_pow(LW_VALUE(x), LW_VALUE(y))
#define lw_minimum(x, y) lw_minimum(LW_VALUE(x), LW_VALUE(y))
#define lw_maximum(x, y) lw_maximum(LW_VALUE(x), LW_VALUE(y))
#define lw_copysign(x, y) lw_copysign(LW_VALUE(x), LW_VALUE(y))
#define lw_hypot(x, y) lw_hypot(LW_VALUE(x), LW_VALUE(y))
#define lw_atan2(y, x) lw_atan2(LW_VALUE(y), LW_VALUE(x))
#define lw_logaddexp(x, y) lw_logaddexp(LW_VALUE(x), LW_VALUE(y))
#define lw_equal(x, y) lw_equal(LW_VALUE(x), LW_VALUE(y))
#define lw_not_equal(x, y) lw_not_equal(LW_VALUE(x), LW_VALUE(y))
#define lw_less(x, y) lw_less(LW_VALUE(x), LW_VALUE(y))
#define lw_less_equal(x, y) lw_less_equal(LW_VALUE(x), LW_VALUE(y))
#define lw_greater(x, y) lw_greater(LW_VALUE(x), LW_VALUE(y))
#define lw_greater_equal(x, y) lw_greater_equal(LW_VALUE(x), LW_VALUE(y))
#define lw_logical_and(x, y) lw_logical_and(LW_VALUE(x), LW_VALUE(y))
#define lw_logical_or(x, y) lw_logical_or(LW_VALUE(x), LW_VALUE(y))
#define lw_logical_xor(x, y) lw_logical_xor(LW_VALUE(x), LW_VALUE(y))
#define lw_bitwise_and(x, y) lw_bitwise_and(LW_VALUE(x), LW_VALUE(y))
#define lw_bitwise_or(x, y) lw_bitwise_or(LW_VALUE(x), LW_VALUE(y))
#define lw_bitwise_xor(x, y) lw_bitwise_xor(LW_VALUE(x), LW_VALUE(y))
#define lw_left_shift(x, places) lw_left_shift(LW_VALUE(x), LW_VALUE(places))
#define lw_right_shift(x, places) lw_right_shift(LW_VALUE(x), LW_VALUE(places))
#define lw_dot(x, y) lw_dot(LW_VALUE(x), LW_VALUE(y))
#define lw_matmul(x, y) lw_matmul(LW_VALUE(x), LW_VALUE(y))
#define lw_outer(x, y) lw_outer(LW_VALUE(x), LW_VALUE(y))

#define lw_clip(x, low, high) lw_clip(LW_VALUE(x), LW_VALUE(low), LW_VALUE(high))
#define lw_where(condition, x, y) lw_where(LW_VALUE(condition), LW_VALUE(x), LW_VALUE(y))
#define lw_arange(dtype, start, stop, step) lw_arange(dtype, LW_VALUE(start), LW_VALUE(stop), LW_VALUE(step))
#define lw_full(dtype, shape, fill) lw_full(dtype, shape, LW_VALUE(fill))

#define lw_cast(x, ...) lw_cast(LW_VALUE(x), __VA_ARGS__)
#define lw_cast_weak(x, ...) lw_cast_weak(LW_VALUE(x), __VA_ARGS__)
#define lw_reshape(x, ...) lw_reshape(LW_VALUE(x), __VA_ARGS__)
#define lw_broadcast_to(x, ...) lw_broadcast_to(LW_VALUE(x), __VA_ARGS__)
#define lw_expand_dims(x, ...) lw_expand_dims(LW_VALUE(x), __VA_ARGS__)
#define lw_swapaxes(x, ...) lw_swapaxes(LW_VALUE(x), __VA_ARGS__)
#define lw_moveaxis(x, ...) lw_moveaxis(LW_VALUE(x), __VA_ARGS__)
#define lw_psum(x, ...) lw_psum(LW_VALUE(x), __VA_ARGS__)
#define lw_pmean(x, ...) lw_pmean(LW_VALUE(x), __VA_ARGS__)
#define lw_pmin(x, ...) lw_pmin(LW_VALUE(x), __VA_ARGS__)
#define lw_pmax(x, ...) lw_pmax(LW_VALUE(x), __VA_ARGS__)

#define lw_result_dtype(...) lw_result_dtype_of(LW_VALUES(__VA_ARGS__))
#define lw_stack(...) lw_stack_of(LW_VALUES(__VA_ARGS__), 0)
#define lw_concatenate(...) lw_concatenate_of(LW_VALUES(__VA_ARGS__), 0)
#define lw_stack_along(axis, ...) lw_stack_of(LW_VALUES(__VA_ARGS__), axis)
#define lw_concatenate_along(axis, ...) lw_concatenate_of(LW_VALUES(__VA_ARGS__), axis)
#define lw_at(x, ...) lw_at_of(LW_VALUE(x), LW_VALUES(__VA_ARGS__))

/* The items of lw_index. LW_END is a bound of a slice that is left out. */
#define LW_AT(position) ((lw_index_item){.kind = LW_INDEX_AT, .start = LW_VALUE(position)})
#define LW_SLICE_BY(start, stop, step)                                                                       \
    ((lw_index_item){LW_INDEX_SLICE, LW_VALUE(start), LW_VALUE(stop), LW_VALUE(step)})
#define LW_SLICE(start, stop) LW_SLICE_BY(start, stop, LW_END)
#define LW_END ((lw_value){0})
#define LW_ALL ((lw_index_item){.kind = LW_INDEX_SLICE})
#define LW_NEW_AXIS ((lw_index_item){.kind = LW_INDEX_NEW_AXIS})
#define LW_ELLIPSIS ((lw_index_item){.kind = LW_INDEX_ELLIPSIS})
#define lw_index(x, ...)                                                                                     \
    lw_index_of(LW_VALUE(x), (int)(sizeof((const lw_index_item[]){__VA_ARGS__}) / sizeof(lw_index_item)),    \
                (const lw_index_item[]){__VA_ARGS__})
#define LW_INDEX(...)                                                                                        \
    ((lw_indices){(int)(sizeof((const lw_index_item[]){__VA_ARGS__}) / sizeof(lw_index_item)),               \
                  (const lw_index_item[]){__VA_ARGS__}})

/* Callers add an empty last argument, since C11 does not let "..." match nothing. */
#define LW_SIZED_(type, ...) (&(const type){.size = sizeof(type), __VA_ARGS__})
#define LW_UNARY_WITH_(function, type, x, ...) function(LW_VALUE(x), LW_SIZED_(type, __VA_ARGS__))
#define LW_BINARY_WITH_(function, type, x, y, ...)                                                           \
    function(LW_VALUE(x), LW_VALUE(y), LW_SIZED_(type, __VA_ARGS__))
#define LW_GET_(x, index, ...) lw_get_with(LW_VALUE(x), index, LW_SIZED_(lw_get_options, __VA_ARGS__))
#define LW_UPDATE_(x, index, values, ...)                                                                    \
    lw_update_with(LW_VALUE(x), index, LW_VALUE(values), LW_SIZED_(lw_update_options, __VA_ARGS__))
#define LW_EYE_(dtype, rows, ...) lw_eye_with(dtype, rows, LW_SIZED_(lw_eye_options, __VA_ARGS__))
#define LW_LINSPACE_(dtype, start, stop, count, ...)                                                         \
    lw_linspace_with(dtype, LW_VALUE(start), LW_VALUE(stop), count,                                          \
                     LW_SIZED_(lw_linspace_options, __VA_ARGS__))

#define lw_round(...) LW_UNARY_WITH_(lw_round_with, lw_round_options, __VA_ARGS__, )
#define lw_sum(...) LW_UNARY_WITH_(lw_sum_with, lw_reduce_options, __VA_ARGS__, )
#define lw_prod(...) LW_UNARY_WITH_(lw_prod_with, lw_reduce_options, __VA_ARGS__, )
#define lw_mean(...) LW_UNARY_WITH_(lw_mean_with, lw_reduce_options, __VA_ARGS__, )
#define lw_min(...) LW_UNARY_WITH_(lw_min_with, lw_reduce_options, __VA_ARGS__, )
#define lw_max(...) LW_UNARY_WITH_(lw_max_with, lw_reduce_options, __VA_ARGS__, )
#define lw_any(...) LW_UNARY_WITH_(lw_any_with, lw_reduce_options, __VA_ARGS__, )
#define lw_all(...) LW_UNARY_WITH_(lw_all_with, lw_reduce_options, __VA_ARGS__, )
#define lw_var(...) LW_UNARY_WITH_(lw_var_with, lw_variance_options, __VA_ARGS__, )
#define lw_std(...) LW_UNARY_WITH_(lw_std_with, lw_variance_options, __VA_ARGS__, )
#define lw_squeeze(...) LW_UNARY_WITH_(lw_squeeze_with, lw_axes_options, __VA_ARGS__, )
#define lw_transpose(...) LW_UNARY_WITH_(lw_transpose_with, lw_axes_options, __VA_ARGS__, )
#define lw_diagonal(...) LW_UNARY_WITH_(lw_diagonal_with, lw_diagonal_options, __VA_ARGS__, )
#define lw_trace(...) LW_UNARY_WITH_(lw_trace_with, lw_diagonal_options, __VA_ARGS__, )
#define lw_zeros_like(...) LW_UNARY_WITH_(lw_zeros_like_with, lw_like_options, __VA_ARGS__, )
#define lw_ones_like(...) LW_UNARY_WITH_(lw_ones_like_with, lw_like_options, __VA_ARGS__, )
#define lw_cross(...) LW_BINARY_WITH_(lw_cross_with, lw_axes_options, __VA_ARGS__, )
#define lw_full_like(...) LW_BINARY_WITH_(lw_full_like_with, lw_like_options, __VA_ARGS__, )
#define lw_get(...) LW_GET_(__VA_ARGS__, )
#define lw_update(...) LW_UPDATE_(__VA_ARGS__, )
#define lw_eye(...) LW_EYE_(__VA_ARGS__, )
#define lw_linspace(...) LW_LINSPACE_(__VA_ARGS__, )

#endif
#endif
