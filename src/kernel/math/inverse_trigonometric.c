/* asin, acos, atan and atan2. */
#include "kernel/math/coefficients.h"

static term is_steep(term x) { return less(0.5, magnitude(x)); }

/* asin(|x|) up to 1/2, and beyond that acos(|x|) / 2, which is asin(sqrt((1 - |x|) / 2)). */
static term small_arcsine(term x) {
    term a = magnitude(x), folded = mad(a, -0.5, 0.5);
    term square = choose(is_steep(x), folded, squared(a)), root = choose(is_steep(x), square_root(folded), a);
    return mad(times(root, square), series_at(square, asin_series), root);
}

kvalue k_asin(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument), angle = small_arcsine(x);
    return flipped(choose(is_steep(x), mad(angle, -2, M_PI_2), angle), sign_bit(x)).value;
}

kvalue k_acos(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument), angle = flipped(small_arcsine(x), sign_bit(x));
    term steep = mad(angle, 2, choose(less(x, 0), term_like(x, M_PI), 0));
    return choose(is_steep(x), steep, minus(M_PI_2, angle)).value;
}

/* atan(y / x), for x, y >= 0. The diagonal is set apart so that it is exact, and holds for two infinities. */
static term first_quadrant(term y, term x) {
    term steep = less(x, y);
    term angle = odd_series_at(over(choose(steep, x, y), choose(steep, y, x)), atan_series);
    return choose(equal(x, y), M_PI_4, choose(steep, minus(M_PI_2, angle), angle));
}

kvalue k_atan(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    return flipped(first_quadrant(magnitude(x), term_like(x, 1)), sign_bit(x)).value;
}

kvalue k_atan2(kbuilder *b, kvalue rise, kvalue run) {
    term y = term_of(b, rise), x = term_of(b, run);
    term angle =
        choose(equal(plus(magnitude(x), magnitude(y)), 0), 0, first_quadrant(magnitude(y), magnitude(x)));
    return flipped(choose(less(bits_of(x), 0), minus(M_PI, angle), angle), sign_bit(y)).value;
}
