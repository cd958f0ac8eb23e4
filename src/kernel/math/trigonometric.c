/* sin, cos and tan. All three reduce the angle alike and take both the sine and the cosine of the rest, so
 * that any of them costs a few instructions once another has been built. */
#include "kernel/math/coefficients.h"
#include "kernel/math/reduction.h"

/* The pieces of pi / 2 are long enough for the angles up to here that come nearest to its multiples. */
static double usual_limit(term x) { return is_float32(x) ? 0x1p17 : 0x1p24; }

/* x - n pi / 2. Every piece is positive, which keeps the sign of a zero. */
static term remove_quarter_turns(term x, term n) {
    const number_list *pieces = row_for(x, can_fuse(x) ? half_pi_pieces : half_pi_short_pieces);
    if (can_fuse(x)) {
        for (int i = 0; i < pieces->count; i++) x = mad(n, -pieces->items[i], x);
        return x;
    }
    /* There are more pieces, so the roundings of the differences are gathered and undone. */
    term excess = term_like(x, 0);
    for (int i = 0; i < pieces->count; i++) {
        term part = times(n, pieces->items[i]), rest = minus(x, part);
        if (i > 0) excess = plus(excess, plus(minus(rest, x), part));
        x = rest;
    }
    return minus(x, excess);
}

static reduced_angle reduce_angle(term x) {
    term rounded = mad(x, M_2_PI, rounder(x));
    return (reduced_angle){bits_of(rounded), remove_quarter_turns(x, minus(rounded, rounder(x)))};
}

/* Adding 1 to the exponent carries an infinity or NaN into the sign bit, so they take the usual path. */
static term is_huge(term x) {
    double step = ldexp(1, fraction_bits(x));
    return less(plus(bits_of(term_like(x, usual_limit(x))), step), plus(bits_of(magnitude(x)), step));
}

static term sine_of_rest(reduced_angle angle) { return odd_series_at(angle.rest, sin_series); }

static term cosine_of_rest(reduced_angle angle) {
    term square = squared(angle.rest);
    return mad(square, series_at(square, cos_series), 1);
}

/* One bit of the count of quarter turns, as a sign bit. */
static term turn_bit(reduced_angle angle, int bit) {
    int top = 8 * dtype_size(term_dtype(angle.rest)) - 1;
    term moved = shift_left(angle.quarter_turns, top - bit);
    return bit == 0 ? moved : sign_bit(float_of(moved));
}

static term is_odd(reduced_angle angle) { return less(turn_bit(angle, 0), 0); }

static term sine(reduced_angle angle) {
    return flipped(choose(is_odd(angle), cosine_of_rest(angle), sine_of_rest(angle)), turn_bit(angle, 1));
}

static term cosine(reduced_angle angle) {
    term sign = bit_xor(turn_bit(angle, 0), turn_bit(angle, 1));
    return flipped(choose(is_odd(angle), sine_of_rest(angle), cosine_of_rest(angle)), sign);
}

static kvalue huge_sine(kbuilder *b, kvalue x, kvalue unused) {
    (void)unused;
    return sine(reduce_huge_angle(term_of(b, x))).value;
}

static kvalue huge_cosine(kbuilder *b, kvalue x, kvalue unused) {
    (void)unused;
    return cosine(reduce_huge_angle(term_of(b, x))).value;
}

kvalue k_sin(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    return k_note_sinusoid(b, rarely(is_huge(x), sine(reduce_angle(x)), huge_sine, x, x).value, argument);
}

kvalue k_cos(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    return k_note_sinusoid(b, rarely(is_huge(x), cosine(reduce_angle(x)), huge_cosine, x, x).value, argument);
}

kvalue k_tan(kbuilder *b, kvalue x) { return over(term_of(b, k_sin(b, x)), term_of(b, k_cos(b, x))).value; }
