/* pow, and the roots: cbrt and hypot. */
#include "kernel/math/coefficients.h"
#include "kernel/math/exponential.h"
#include "kernel/math/logarithm.h"

/* log2(a) with about ten bits to spare, since pow multiplies its error by up to the largest exponent. With
 * s = (m - 1) / (m + 1), log2(m) is a constant times s (3 + s^2 + s^4 P(s^2)). */
static term_pair long_log2(term a) {
    float_parts parts = split_float(a);
    term f = minus(parts.mantissa, 1), s = over(f, plus(parts.mantissa, 1)), square = squared(s);
    term_pair start = long_mad(s, s, term_like(a, 3));
    term_pair sum = long_mad(squared(square), series_at(square, long_log_series), start.high);
    term_pair product = long_product(s, sum.high);

    /* The division left f - s (2 + f) over, which adds that over 1 + s to the logarithm. */
    term left_over = cancelling_mad(negated(s), f, mad(s, -2, f)), line = mad(s, -1.5, 1.5);
    term weight = mad(square, mad(square, line, line), line);
    term low = mad(left_over, weight, mad(s, plus(start.low, sum.low), product.low));

    const double *factor = row_for(a, long_log_factor)->items;
    term_pair total = long_mad(product.high, term_like(a, factor[0]), parts.exponent);
    term high = choose(equal(a, 0), -INFINITY, choose(less(a, INFINITY), total.high, a));
    return (term_pair){high, mad(low, factor[0], mad(product.high, factor[1], total.low))};
}

/* The error before the last rounding is under half an ULP, so a result that is a float comes out exactly. */
static term long_exp2(term_pair x) {
    term rounded = plus(x.high, exp2_rounder(x.high));
    term r = plus(minus(x.high, minus(rounded, exp2_rounder(x.high))), x.low);
    term_pair line = long_mad(r, term_like(r, row_for(r, exp2_series)->items[0]), term_like(r, 1));
    term value = plus(line.high, mad(squared(r), series_rest_at(r, exp2_series), line.low));
    return saturate_exponential(x.high, exponent_limit(r), scale_by_exp2(value, rounded));
}

static term general_power(term x, term y) {
    term a = magnitude(x);
    term_pair logarithm = long_log2(a), exponent = long_product(y, logarithm.high);
    exponent.low = mad(y, logarithm.low, exponent.low);
    term value = choose(equal(a, 1), 1, long_exp2(exponent));

    term half = times(y, 0.5), fractional = unequal(truncated(y), y);
    term odd = bit_and(unequal(truncated(half), half), equal(truncated(y), y));
    value = flipped(value, bit_and(bits_of(x), bits_of(choose(odd, term_like(x, -0.0), 0))));
    value = choose(bit_and(fractional, bit_and(less(x, 0), less(-INFINITY, x))), NAN, value);
    return choose(equal(y, 0), 1, value);
}

/* For a whole or half y, as at most four rounded products, quotients and roots. */
static bool has_short_product(double y) {
    return y == floor(y) ? y >= -4 && y <= 5 : 2 * y == floor(2 * y) && y >= -2.5 && y <= 3.5;
}

static term short_product(term x, double y) {
    if (y == 0) return term_like(x, 1);
    bool whole = y == floor(y);
    if (!whole) x = choose(equal(x, -INFINITY), INFINITY, plus(x, 0.0)); /* these have no odd powers of -0 */
    term value = whole ? x : square_root(x);
    if (y < 0) value = over(1, value);
    for (double left = fabs(y); left > 1; left--) value = y < 0 ? over(value, x) : times(value, x);
    return value;
}

/* A small y hardly magnifies the error of a plain logarithm. Unless it is a multiple of 1/32, no float but a
 * power of 2 has an exact power, so no exact result is lost. */
static bool suits_plain_logarithm(term x, double y) {
    return can_fuse(x) && fabs(y) < 3 && 32 * y != floor(32 * y);
}

static term plain_power(term x, double y) {
    float_parts parts = split_float(x);
    term fraction = times(log_of_mantissa(parts.mantissa), M_LOG2E);
    term exponent = choose(equal(x, -INFINITY), INFINITY, with_log_edges(x, parts.exponent));
    term rounded = mad(plus(exponent, fraction), y, exp2_rounder(x));
    term r = mad(fraction, y, mad(exponent, y, minus(exp2_rounder(x), rounded)));
    return saturate_exponential(times(exponent, y), exponent_limit(x) + 2, exp2_of_parts(rounded, r));
}

kvalue k_pow(kbuilder *b, kvalue base, kvalue exponent) {
    term x = term_of(b, base);
    scalar constant;
    if (k_is_constant(b, exponent, &constant)) {
        double y = scalar_as_double(term_dtype(x), constant);
        if (has_short_product(y)) return short_product(x, y).value;
        if (suits_plain_logarithm(x, y)) return plain_power(x, y).value;
    }
    return general_power(x, term_of(b, exponent)).value;
}

/* With |x| = m 2^(3 n + k), one step of Newton's method refines a guess at the root of m 2^k. */
kvalue k_cbrt(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument), a = magnitude(x);
    float_parts parts = split_float(a);
    double offset = rounder(x) + exponent_bias(x);
    term rounded = mad(parts.exponent, 1.0 / 3, offset), k = mad(minus(rounded, offset), -3, parts.exponent);
    term cube = times(parts.mantissa, as_exponent(plus(k, offset)));
    term guess = times(series_at(minus(parts.mantissa, 1), cbrt_series), series_at(k, cbrt_steps));
    term square = squared(guess);
    term root = minus(guess, over(cancelling_mad(guess, square, negated(cube)), times(square, 3)));
    term ordinary = less(a, plus(a, a)); /* not 0, infinite or NaN */
    return choose(ordinary, flipped(times(root, as_exponent(rounded)), sign_bit(x)), x).value;
}

/* The squares are not fused with their sum, so that the order of the arguments does not matter. */
kvalue k_hypot(kbuilder *b, kvalue first, kvalue second) {
    term x = magnitude(term_of(b, first)), y = magnitude(term_of(b, second)), sum = plus(x, y);
    double large = ldexp(1, 3 * exponent_bias(x) / 8), shift = large * large;
    term too_large = less(large, sum), too_small = less(sum, 1 / large), one = term_like(x, 1);
    term scale = choose(too_large, 1 / shift, choose(too_small, shift, one));
    term undo = choose(too_large, shift, choose(too_small, 1 / shift, one));
    term value = times(square_root(plus(squared(times(x, scale)), squared(times(y, scale)))), undo);
    return choose(bit_or(equal(x, INFINITY), equal(y, INFINITY)), INFINITY, value).value;
}
