/* fmod, exactly. */
#include "kernel/math/reduction.h"

/* Quotients below 2 to this power have exact products with each of term_halves(). */
static int short_quotient_bits(term x) { return (fraction_bits(x) + 1) / 2; }

/* fmod(x, y) for x, y >= 0, where the whole part of the quotient is a float, and is short unless there is
 * fma. Rounding the quotient can make that whole part too large by one, but never too small. */
static term subtract_multiple(term x, term y) {
    term quotient = negated(truncated(over(x, y)));
    term_pair halves = term_halves(y);
    term rest = can_fuse(x) ? mad(quotient, y, x) : mad(quotient, halves.low, mad(quotient, halves.high, x));
    return choose(less(x, y), x, choose(less(rest, 0), plus(rest, y), rest));
}

static kvalue huge_remainder(kbuilder *b, kvalue x, kvalue y) {
    return reduce_huge_quotient(term_of(b, x), term_of(b, y)).value;
}

kvalue k_rem(kbuilder *b, kvalue dividend, kvalue divisor) {
    term signed_x = term_of(b, dividend);
    if (!dtype_is(term_dtype(signed_x), KIND_FLOAT)) return modulo(signed_x, term_of(b, divisor)).value;
    term x = magnitude(signed_x), y = magnitude(term_of(b, divisor));
    double short_limit = ldexp(1, short_quotient_bits(x));
    term usual = subtract_multiple(can_fuse(x) ? x : subtract_multiple(x, times(y, short_limit)), y);
    term huge =
        bit_and(less(times(y, short_limit * short_limit / 2), x), bit_and(less(0, y), less(x, INFINITY)));
    return flipped(rarely(huge, usual, huge_remainder, x, y), sign_bit(signed_x)).value;
}
