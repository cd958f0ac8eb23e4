/* The logarithms, and the inverse hyperbolic functions that are made of them. */
#include "kernel/math/logarithm.h"

#include "kernel/math/coefficients.h"

static term exponent_offset(term x, int scaling) {
    return term_like(x, rounder(x) + exponent_bias(x) + scaling);
}

/* The parts of x / 2^scaling, for a normal x, given exponent_offset(x, scaling). */
static float_parts split_normal(term x, term offset) {
    int width = fraction_bits(x);
    term lowest = bits_of(term_like(x, M_SQRT1_2));
    term bias = term_like(lowest, exponent_bias(x) * ldexp(1, width));
    term moved = viewed(plus(bits_of(x), minus(bias, lowest)), KIND_UNSIGNED);
    term mantissa = float_of(plus(bits_of(bit_and(moved, ldexp(1, width) - 1)), lowest));
    term field = float_of(bit_or(bits_of(shift_right(moved, width)), bits_of(term_like(x, rounder(x)))));
    return (float_parts){mantissa, minus(field, offset)};
}

float_parts split_float(term x) {
    int width = fraction_bits(x);
    term subnormal = less(x, ldexp(1, 1 - exponent_bias(x)));
    return split_normal(choose(subnormal, times(x, ldexp(1, width)), x),
                        choose(subnormal, exponent_offset(x, width), exponent_offset(x, 0)));
}

/* For float64, a division is cheaper than the dozen terms that it saves. Since 2 s = f - s f, the quotient's
 * rounding touches only a small correction to f. */
term log_of_mantissa(term m) {
    term f = minus(m, 1);
    if (is_float32(m)) return mad(squared(f), series_at(f, log_series), f);
    term s = over(f, plus(m, 1)), square = squared(s);
    return mad(s, mad(square, series_at(square, log_series), negated(f)), f);
}

term with_log_edges(term x, term value) {
    term at_or_below_zero = choose(equal(x, 0), term_like(x, -INFINITY), NAN);
    return choose(at_most(x, 0), at_or_below_zero, choose(less(x, INFINITY), value, x));
}

/* The edges go in through the exponent, which is ready long before the polynomial. */
kvalue k_log(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    float_parts parts = split_float(x);
    return mad(with_log_edges(x, parts.exponent), M_LN2, log_of_mantissa(parts.mantissa)).value;
}

kvalue k_log2(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    float_parts parts = split_float(x);
    return mad(log_of_mantissa(parts.mantissa), M_LOG2E, with_log_edges(x, parts.exponent)).value;
}

/* Only the last sum has a rounding of any size, so powers of 10 come out whole. */
kvalue k_log10(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    float_parts parts = split_float(x);
    const double *log10_2 = row_for(x, log10_2_pieces)->items;
    term small = mad(log_of_mantissa(parts.mantissa), M_LOG10E, times(parts.exponent, log10_2[1]));
    return mad(with_log_edges(x, parts.exponent), log10_2[0], small).value;
}

/* log(1 + x) + doublings * log(2). What rounding takes from 1 + x is put back to first order. */
static term log_of_successor(term x, term doublings) {
    term sum = plus(x, 1), lost = minus(x, minus(sum, 1));
    float_parts parts = split_normal(sum, minus(exponent_offset(x, 0), doublings));
    return with_log_edges(sum,
                          mad(parts.exponent, M_LN2, plus(log_of_mantissa(parts.mantissa), over(lost, sum))));
}

kvalue k_log1p(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    return choose(equal(x, 0), x, log_of_successor(x, TERM(0))).value;
}

/* log(1 + x), or log(2 a) where a is so large that x, which is made from its square, may have overflowed. */
static term inverse_hyperbolic(term a, term x) {
    term huge = less(0x1p60, a);
    return log_of_successor(choose(huge, a, x), choose(huge, term_like(a, 1), 0));
}

kvalue k_asinh(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument), a = magnitude(x);
    term excess = mad(a, over(a, plus(square_root(mad(a, a, 1)), 1)), a);
    return flipped(inverse_hyperbolic(a, excess), sign_bit(x)).value;
}

kvalue k_acosh(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument), t = minus(x, 1);
    term excess = plus(t, square_root(mad(t, t, plus(t, t))));
    return choose(less(x, 1), NAN, inverse_hyperbolic(x, excess)).value;
}

kvalue k_atanh(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument), a = magnitude(x);
    term twice = log_of_successor(over(plus(a, a), minus(1, a)), TERM(0));
    return flipped(times(twice, 0.5), sign_bit(x)).value;
}
