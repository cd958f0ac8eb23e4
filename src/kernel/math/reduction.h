/* Exact remainders of huge quotients, in 64-bit integers, for the routines behind k_rare. */
#ifndef LW_KERNEL_MATH_REDUCTION_H
#define LW_KERNEL_MATH_REDUCTION_H

#include "kernel/math/formula.h"

/* quarter_turns * pi / 2 + rest. Only the low two bits of the count, an integer as wide as the rest, matter.
 */
typedef struct reduced_angle {
    term quarter_turns, rest;
} reduced_angle;

/* For a finite x with |x| >= 2^17. */
reduced_angle reduce_huge_angle(term x);

/* fmod(x, y), for finite x >= y > 0. */
term reduce_huge_quotient(term x, term y);

#endif
