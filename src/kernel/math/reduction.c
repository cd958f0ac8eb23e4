/* Exact remainders of huge quotients. Float32 arguments are widened, since these run a lane at a time. */
#include "kernel/math/reduction.h"

#include "kernel/math/coefficients.h"

/* significand * 2^(field - 1075), in int64s. */
typedef struct integer_parts {
    term significand, field;
} integer_parts;

static integer_parts integer_parts_of(term x) {
    term bits = bits_of(magnitude(converted(x, LW_F64))), stored = shift_right(bits, 52);
    term field = choose(equal(stored, 0), 1, stored);
    return (integer_parts){minus(bits, shift_left(minus(field, 1), 52)), field};
}

/* The upper word of the product of two uint64s. */
static term upper_product(term x, term y) {
    double half = 0xffffffff;
    term x_low = bit_and(x, half), x_high = shift_right(x, 32), y_low = bit_and(y, half),
         y_high = shift_right(y, 32);
    term first = plus(times(x_high, y_low), shift_right(times(x_low, y_low), 32));
    term second = plus(times(x_low, y_high), bit_and(first, half));
    return plus(times(x_high, y_high), plus(shift_right(first, 32), shift_right(second, 32)));
}

enum { WINDOW_WORDS = 3 };

/* The bits of two_over_pi_words from `start` on, which is below 1024. A routine has no memory, so each bit of
 * `start` selects between the words as they are and the words moved along. */
static void window_of_two_over_pi(term start, term window[WINDOW_WORDS]) {
    kbuilder *b = start.builder;
    term words[COUNT_OF(two_over_pi_words)];
    for (int i = 0; i < COUNT_OF(words); i++)
        words[i] = term_of(b, k_constant(b, LW_U64, two_over_pi_words[i]));
    for (int step = 8; step > 0; step /= 2) {
        term stay = equal(bit_and(start, 64 * step), 0);
        for (int i = 0; i < WINDOW_WORDS + step; i++) words[i] = choose(stay, words[i], words[i + step]);
    }
    term shift = bit_and(start, 63);
    for (int i = 0; i < WINDOW_WORDS; i++)
        window[i] = bit_or(shift_left(words[i], shift), shift_right(words[i + 1], minus(64, shift)));
}

/* (whole + fraction / 2^64) / 2^62 quarter turns, in radians. */
static term radians(term whole, term fraction) {
    term high = converted(whole, LW_F64);
    term low =
        mad(converted(fraction, LW_F64), 0x1p-64, converted(minus(whole, converted(high, LW_I64)), LW_F64));
    const double *half_pi = row_for(high, half_pi_pieces)->items;
    term_pair product = long_product(high, term_like(high, half_pi[0]));
    return times(plus(product.high, mad(low, half_pi[0], mad(high, half_pi[1], product.low))), 0x1p-62);
}

/* Payne and Hanek's method: the bits of 2 / pi that multiply x into whole turns are skipped, and the next 192
 * give x 2 / pi modulo 4. No float64 is within 2^-62 quarter turns of a whole number of them, so 126 bits of
 * the fraction are enough. */
reduced_angle reduce_huge_angle(term x) {
    enum { LEADING_ZEROS = 40 };
    integer_parts parts = integer_parts_of(x);
    term m = viewed(parts.significand, KIND_UNSIGNED), window[WINDOW_WORDS];
    window_of_two_over_pi(viewed(plus(parts.field, LEADING_ZEROS - 2 - 1075), KIND_UNSIGNED), window);
    term middle = times(m, window[1]), low = plus(middle, upper_product(m, window[2]));
    term carry = converted(less(low, middle), LW_U64);
    term high = bits_of(plus(plus(times(m, window[0]), upper_product(m, window[1])), carry));

    term turns = shift_right(plus(high, 0x1p61), 62);
    term rest = converted(radians(minus(high, shift_left(turns, 62)), low), term_dtype(x));
    turns = converted(choose(less(x, 0), negated(turns), turns), term_dtype(bits_of(x)));
    return (reduced_angle){turns, flipped(rest, sign_bit(x))};
}

/* x y modulo m, of either sign, for |x| < 2 m and |y| < m < 2^53. The quotient from floats is off by a few at
 * most, so the difference is small, though both of its products wrap. */
static term product_modulo(term x, term y, term m) {
    term quotient = over(times(converted(x, LW_F64), converted(y, LW_F64)), converted(m, LW_F64));
    return modulo(minus(times(x, y), times(converted(quotient, LW_I64), m)), m);
}

/* The exponents differ by less than 2^11, and 2 to that power is found by repeated squaring. */
term reduce_huge_quotient(term x, term y) {
    enum { SQUARINGS = 6 };
    integer_parts top = integer_parts_of(x), bottom = integer_parts_of(y);
    term m = bottom.significand, gap = minus(top.field, bottom.field);
    term power = modulo(shift_left(1, shift_right(gap, SQUARINGS)), m);
    for (int bit = SQUARINGS - 1; bit >= 0; bit--)
        power = product_modulo(shift_left(power, bit_and(shift_right(gap, bit), 1)), power, m);
    term rest = product_modulo(modulo(top.significand, m), power, m);
    rest = choose(less(rest, 0), plus(rest, m), rest);
    term unit = float_of(shift_left(bottom.field, 52));
    return converted(times(times(converted(rest, LW_F64), 0x1p-52), unit), term_dtype(x));
}
