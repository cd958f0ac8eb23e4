/* The logarithm of the gamma function, and its derivatives. A negative argument is rare: a routine reflects
 * it, in float64. */
#include "kernel/math/coefficients.h"
#include "kernel/math/logarithm.h"

/* Below the middle range, x is raised by 1 into it. Above it, an asymptotic series holds. */
typedef struct gamma_range {
    term low, high;
    term offset;   /* the argument in the middle range, less 1, which is exact */
    term variable; /* that of the middle range's polynomials, or 1 / x above it */
} gamma_range;

static gamma_range range_of(term x) {
    term low = less(x, 0.625), high = less(3, x), offset = choose(low, x, minus(x, 1));
    term variable = over(choose(high, 1, minus(offset, 0.375)), choose(high, x, plus(offset, 2.375)));
    return (gamma_range){low, high, offset, variable};
}

/* log(x) - whole, which keeps the bits that a rounded logarithm would have lost. */
static term log_less(term x, term whole) {
    float_parts parts = split_float(x);
    const double *ln2 = row_for(x, ln2_pieces)->items;
    return plus(mad(with_log_edges(x, parts.exponent), ln2[0], negated(whole)),
                mad(parts.exponent, ln2[1], log_of_mantissa(parts.mantissa)));
}

/* The zeros at 1 and 2 are factors, so the error stays relative near them. */
static term middle_lgamma(gamma_range range) {
    term z = range.offset, zeros = can_fuse(z) ? mad(z, z, negated(z)) : times(z, minus(z, 1));
    return mad(zeros, series_at(range.variable, lgamma_series), times(zeros, 0.5));
}

static term positive_lgamma(term x) {
    const double stirling_constant = 0.41893853320467274178; /* (log(2 pi) - 1) / 2 */
    gamma_range range = range_of(x);
    term t = range.variable, zero = term_like(x, 0);
    term far = mad(t, series_at(squared(t), stirling_series), stirling_constant);
    term factor = choose(range.high, minus(x, 0.5), choose(range.low, -1, zero));
    return mad(factor, log_less(x, choose(range.high, 1, zero)),
               choose(range.high, far, middle_lgamma(range)));
}

static term positive_digamma(term x) {
    gamma_range range = range_of(x);
    const double *zero = row_for(x, digamma_zero)->items;
    term t = range.variable, distance = minus(minus(range.offset, zero[0]), zero[1]);
    term middle = mad(distance, series_at(t, digamma_series), distance);
    term far = mad(t, mad(t, series_at(squared(t), far_digamma_series), -0.5), log_less(x, term_like(x, 0)));
    return choose(range.high, far, choose(range.low, minus(middle, over(1, x)), middle));
}

static term widened(kbuilder *b, kvalue x) { return converted(term_of(b, x), LW_F64); }
static term nearest_whole(term x) { return term_of(x.builder, k_rint(x.builder, x.value)); }

/* sin(pi r) / pi, for |r| <= 1/2. */
static term half_turn_sine(term r) { return odd_series_at(r, half_turn_series); }

/* gamma(-a) gamma(1 + a) = -pi / sin(pi a). */
static kvalue negative_lgamma(kbuilder *b, kvalue argument, kvalue unused) {
    (void)unused;
    term a = negated(widened(b, argument)), sine = half_turn_sine(magnitude(minus(a, nearest_whole(a))));
    gamma_range range = range_of(a);
    term logarithm = log_less(choose(range.low, sine, times(sine, a)), term_like(a, 0));
    term value = negated(plus(logarithm, choose(range.low, middle_lgamma(range), positive_lgamma(a))));
    return k_cast(b, choose(equal(a, nearest_whole(a)), INFINITY, value).value, k_dtype(b, argument));
}

kvalue k_lgamma(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    return rarely(less(x, 0), positive_lgamma(x), negative_lgamma, x, x).value;
}

/* digamma(x) = digamma(1 - x) - pi cot(pi x). As in JAX, it is NaN at every pole, 0 included. */
static kvalue negative_digamma(kbuilder *b, kvalue argument, kvalue unused) {
    (void)unused;
    term x = widened(b, argument), r = minus(x, nearest_whole(x));
    term cosine =
        choose(less(magnitude(r), 0.25), mad(squared(half_turn_sine(times(r, 0.5))), -2 * M_PI * M_PI, 1),
               times(half_turn_sine(minus(0.5, magnitude(r))), M_PI));
    term value = minus(positive_digamma(minus(1, x)), over(cosine, half_turn_sine(r)));
    return k_cast(b, choose(equal(r, 0), NAN, value).value, k_dtype(b, argument));
}

kvalue k_digamma(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument);
    return rarely(at_most(x, 0), positive_digamma(x), negative_digamma, x, x).value;
}

/* The factorial of any order that needs more bits overflows. */
enum { ORDER_BITS = 8 };

static term has_bit(term order, int bit) {
    return unequal(bit_and(bits_of(plus(order, rounder(order))), 1 << bit), 0);
}

/* Only the products that count remain if the order is a constant. */
static term to_the_order(term x, term order) {
    term power = choose(has_bit(order, 0), x, 1);
    for (int bit = 1; bit < ORDER_BITS; bit++) {
        x = squared(x);
        power = choose(has_bit(order, bit), times(power, x), power);
    }
    return power;
}

/* The sum of (x + k)^-(order + 1) over k from 0, for x >= 0: the first terms, and then the Euler-Maclaurin
 * formula. */
static term hurwitz_zeta(term order, term x) {
    const number_list *weights = row_for(x, euler_maclaurin_weights);
    int first_terms = weights->count + 2;
    term t = over(1, plus(x, first_terms)), sum = term_like(x, weights->items[weights->count - 1]);
    for (int k = weights->count - 1; k > 0; k--) {
        term rise = times(plus(order, 2 * k), plus(order, 2 * k + 1));
        sum = mad(times(sum, rise), squared(t), weights->items[k - 1]);
    }
    sum = times(mad(mad(times(sum, plus(order, 1)), t, 0.5), t, over(1, order)), to_the_order(t, order));
    for (int k = first_terms - 1; k >= 0; k--) {
        t = over(1, plus(x, k));
        sum = mad(to_the_order(t, order), t, sum);
    }
    return sum;
}

/* (-1)^(order + 1) order!, or NaN unless the order is a whole number from 0 up. */
static term zeta_factor(term order) {
    term logarithm = positive_lgamma(plus(order, 1));
    term size = nearest_whole(term_of(order.builder, k_exp(order.builder, logarithm.value)));
    term valid = bit_and(at_most(0, order), equal(order, nearest_whole(order)));
    return choose(valid, choose(has_bit(order, 0), size, negated(size)), NAN);
}

/* The terms below 0 are those of a sum that starts at the one nearest 0, less those that lie beyond x. */
static kvalue negative_zeta(kbuilder *b, kvalue first, kvalue second) {
    term order = widened(b, first), x = widened(b, second), whole = term_of(b, k_floor(b, x.value));
    term below = minus(hurwitz_zeta(order, minus(plus(whole, 1), x)), hurwitz_zeta(order, minus(1, x)));
    term above = hurwitz_zeta(order, minus(x, whole)), odd = has_bit(order, 0);
    term pole = choose(odd, term_like(x, INFINITY), NAN);
    term value = choose(equal(x, whole), pole, choose(odd, plus(above, below), minus(above, below)));
    return k_cast(b, value.value, k_dtype(b, first));
}

kvalue k_polygamma(kbuilder *b, kvalue first, kvalue second) {
    term order = term_of(b, first), x = term_of(b, second);
    term zeta = rarely(at_most(x, 0), hurwitz_zeta(order, x), negative_zeta, order, x);
    return choose(equal(order, 0), term_of(b, k_digamma(b, second)), times(zeta_factor(order), zeta)).value;
}
