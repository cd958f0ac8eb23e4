/* The parts of the logarithms that other families use. */
#ifndef LW_KERNEL_MATH_LOGARITHM_H
#define LW_KERNEL_MATH_LOGARITHM_H

#include "kernel/math/formula.h"

/* mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2). Both are floats. */
typedef struct float_parts {
    term mantissa, exponent;
} float_parts;

/* Unless x is positive and finite, the parts are finite and mean nothing. */
float_parts split_float(term x);

/* log(m), for a mantissa. */
term log_of_mantissa(term m);

/* `value` where x is positive and finite, and otherwise log(x). */
term with_log_edges(term x, term value);

#endif
