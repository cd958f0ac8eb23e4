/* Sizes inside a function that lw_jit traces once for many shapes.
 *
 * There an extent may be symbolic. lw_size gives it as a number that follows the size of each call, and
 * serves wherever an integer does: as an operand, a position, a slice's bound, a length or an axis_size.
 * lw_expr computes with it, and its comparisons give plain bools.
 *
 * Whatever reads a symbolic size, as lw_extent, lw_shape, lw_read and lw_format do, gets its value in this
 * call and leaves a guard: calls at which the answer would differ are traced again. Once its trace has ended,
 * it is the plain number that it was. */
#ifndef LANEWISE_SIZES_H
#define LANEWISE_SIZES_H

#include "types.h"

/* The extent of an axis as an integer, which is symbolic if the extent is. It leaves no guard. */
LW_API lw_value lw_size(lw_value array, int axis);

/* Whether a value is a number that follows the sizes of a trace. It records no error. */
LW_API bool lw_is_symbolic(lw_value value);

/* An integer for a shape, for the rows of lw_eye or for the count of lw_linspace:
 * lw_reshape(x, LW_SHAPE(lw_dim(n), -1)). For a symbolic size it is a token that lasts as long as the trace
 * and is no number to compute with. INT64_MIN, which is no extent, on failure. */
LW_API int64_t lw_dim(lw_value size);

#endif
