/* The error function and its relatives. */
#include "kernel/math/coefficients.h"
#include "kernel/math/exponential.h"
#include "kernel/math/logarithm.h"

/* Two short polynomials run side by side. */
kvalue k_erf(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument), a = magnitude(x);
    const double *landmarks = row_for(x, erf_landmarks)->items;
    double change = landmarks[0], centre = landmarks[1], end = landmarks[2];
    term inner = mad(a, series_at(squared(a), erf_series), a);
    term root = squared(squared(series_at(centre ? minus(a, centre) : a, erfc_root_series)));
    term outer = choose(less(end, a), 1, mad(negated(root), root, 1));
    return flipped(choose(less(a, change), inner, outer), sign_bit(x)).value;
}

/* (1 + 2 a) exp(a^2) erfc(a) - 1, for a >= 0. */
static term scaled_erfc_excess(term a) {
    term s = over(a, plus(a, 3));
    return times(s, series_at(minus(s, 0.5), erfc_series));
}

/* For a >= 0, erfc(a) = 2^n (1 + m) (1 + p) / (1 + 2 a), where the first two factors are exp(-a^2). Both m
 * and p are small, so their errors count for little. The power of 2 comes last, for a subnormal result. */
kvalue k_erfc(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    double end = is_float32(x) ? 10.25 : 27.5; /* the result has underflowed to 0 */
    term a = choose(less(end, magnitude(x)), end, magnitude(x));
    term p = scaled_erfc_excess(a);

    const double *ln2 = row_for(x, ln2_pieces)->items;
    term_pair square = long_product(a, a);
    term rounded = mad(square.high, -M_LOG2E, exp2_rounder(x)), n = minus(exp2_rounder(x), rounded);
    term r = plus(mad(n, ln2[0], negated(square.high)), mad(n, ln2[1], negated(square.low)));
    term m = mad(squared(r), series_at(r, expm1_series), r);

    term value = scale_by_exp2(over(plus(plus(mad(m, p, p), m), 1), mad(a, 2, 1)), rounded);
    return choose(less(x, 0), minus(2, value), value).value;
}

static term logarithm(term x) { return term_of(x.builder, k_log(x.builder, x.value)); }

/* scale y, where erfc(y) = tail, for a tail below 1/200. Newton's method runs in float64 on the logarithm of
 * that equation, which is nearly a parabola and does not underflow. */
static kvalue far_inverse(kbuilder *b, kvalue argument, kvalue sign, double scale) {
    term tail = converted(term_of(b, argument), LW_F64), depth = negated(logarithm(tail));
    term y = square_root(mad(logarithm(times(depth, M_PI)), -0.5, depth));
    for (int step = 0; step < 3; step++) {
        term scaled = over(plus(scaled_erfc_excess(y), 1), mad(y, 2, 1));
        y = mad(plus(mad(negated(y), y, depth), logarithm(scaled)), times(scaled, 1 / M_2_SQRTPI), y);
    }
    term size = choose(equal(tail, 0), INFINITY, times(y, scale));
    return k_copysign(b, k_cast(b, size.value, k_dtype(b, argument)), sign);
}

static kvalue far_erf_inv(kbuilder *b, kvalue tail, kvalue sign) { return far_inverse(b, tail, sign, 1); }
static kvalue far_ndtri(kbuilder *b, kvalue tail, kvalue sign) { return far_inverse(b, tail, sign, M_SQRT2); }

/* scale erf_inv(x), given also tail = 1 - |x|, which holds the bits that x lacks near its ends. */
static term inverse(term x, term tail, double scale, routine_body *far) {
    float_parts parts = split_float(times(tail, minus(2, tail)));
    term w = negated(mad(parts.exponent, M_LN2, log_of_mantissa(parts.mantissa)));
    term slope = series_at(minus(w, 2.5), inverse_erf_series);
    term excess = mad(scale == 1 ? w : times(w, scale), slope, scale / M_2_SQRTPI - 1);
    term usual = choose(equal(x, 0), x, mad(x, excess, x));
    return rarely(less(tail, 0.003375), usual, far, tail, x); /* where w passes 5 */
}

kvalue k_erf_inv(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    return inverse(x, minus(1, magnitude(x)), 1, far_erf_inv).value;
}

kvalue k_ndtri(kbuilder *b, kvalue argument) {
    term p = term_of(b, argument), nearer = choose(less(p, 0.5), p, minus(1, p));
    return inverse(mad(p, 2, -1), plus(nearer, nearer), M_SQRT2, far_ndtri).value;
}
