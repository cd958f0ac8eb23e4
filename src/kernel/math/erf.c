/* The error function and its relatives. */
#include "kernel/math/coefficients.h"
#include "kernel/math/exponential.h"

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

/* For a >= 0, erfc(a) = 2^n (1 + m) (1 + p) / (1 + 2 a), where the first two factors are exp(-a^2). Both m
 * and p are small, so their errors count for little. The power of 2 comes last, for a subnormal result. */
kvalue k_erfc(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    double end = is_float32(x) ? 10.25 : 27.5; /* the result has underflowed to 0 */
    term a = choose(less(end, magnitude(x)), end, magnitude(x));
    term s = over(a, plus(a, 3)), p = times(s, series_at(minus(s, 0.5), erfc_series));

    const double *ln2 = row_for(x, ln2_pieces)->items;
    term_pair square = long_product(a, a);
    term rounded = mad(square.high, -M_LOG2E, exp2_rounder(x)), n = minus(exp2_rounder(x), rounded);
    term r = plus(mad(n, ln2[0], negated(square.high)), mad(n, ln2[1], negated(square.low)));
    term m = mad(squared(r), series_at(r, expm1_series), r);

    term value = scale_by_exp2(over(plus(plus(mad(m, p, p), m), 1), mad(a, 2, 1)), rounded);
    return choose(less(x, 0), minus(2, value), value).value;
}
