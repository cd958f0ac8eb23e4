/* The error function, from two short polynomials that run side by side. */
#include "kernel/math/coefficients.h"

kvalue k_erf(kbuilder *b, kvalue argument) {
    term x = term_of(b, argument), a = magnitude(x);
    const double *landmarks = row_for(x, erf_landmarks)->items;
    double change = landmarks[0], centre = landmarks[1], end = landmarks[2];
    term inner = mad(a, series_at(squared(a), erf_series), a);
    term root = squared(squared(series_at(centre ? minus(a, centre) : a, erfc_root_series)));
    term outer = choose(less(end, a), 1, mad(negated(root), root, 1));
    return flipped(choose(less(a, change), inner, outer), sign_bit(x)).value;
}
