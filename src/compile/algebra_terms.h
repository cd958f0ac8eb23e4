/* Multiplying a formula out into a sum of products, each of which is summed without being formed.
 *
 * The algebra is that of finite real numbers. What rounding, range and NaN do to it is for the checks. */
#ifndef LW_COMPILE_ALGEBRA_TERMS_H
#define LW_COMPILE_ALGEBRA_TERMS_H

#include "compile/algebra_formulas.h"

/* A sum of squares, beside what it would be if the terms of what is squared did not cancel. */
typedef struct cancellation {
    tensor actual, uncancelled;
} cancellation;

typedef struct factored_sum {
    tensor value;
    LIST(cancellation) squares; /* one for each square of several terms, along the kept labels */
    /* Where there are several terms and no such square, a float64 scalar: the sum of the squares of all the
     * products that went into the value. Otherwise NO_NODE. */
    node magnitude;
    bool may_cancel; /* it has a square of a sum, or several terms */
} factored_sum;

/* The factor that stands for a division by x. */
tensor reciprocal_of(network *net, tensor x, lw_dtype dtype);

/* Works in `dtype`. False if there are too many terms, or two sums that differ are multiplied. */
bool factor_summand(network *net, const summand *s, lw_dtype dtype, factored_sum *result);

#endif
