/* The parts of the exponentials that other families use. */
#ifndef LW_KERNEL_MATH_EXPONENTIAL_H
#define LW_KERNEL_MATH_EXPONENTIAL_H

#include "kernel/math/formula.h"

/* Past 2 to this power, or its negative, results are infinite or 0. */
static inline double exponent_limit(term x) { return exponent_bias(x) + fraction_bits(x) + 3; }

/* Infinity where x > limit, 0 where x < -limit, and otherwise `value`. */
term saturate_exponential(term x, double limit, term value);

/* Like rounder(), for the whole part n of a power of 2. */
static inline double exp2_rounder(term x) { return rounder(x) + 2 * exponent_bias(x); }

/* x 2^n, given n + exp2_rounder(), for |n| below twice the bias. It overflows and underflows gradually. */
term scale_by_exp2(term x, term rounded);

/* 2^(n + r), given the same, for |r| <= 1/2. */
term exp2_of_parts(term rounded, term r);

#endif
