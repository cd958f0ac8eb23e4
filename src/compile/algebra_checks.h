/* Checking a factored sum when it runs, and forming the parts of it that fail.
 *
 * Factors may overflow or underflow where their product would not, terms may cancel, and a mask that
 * multiplies lets a NaN through. No order of operations avoids all of that in float64, but all of it shows.
 */
#ifndef LW_COMPILE_ALGEBRA_CHECKS_H
#define LW_COMPILE_ALGEBRA_CHECKS_H

#include "compile/algebra_terms.h"

/* The sum, which must keep a label. Rows along one such label that hold a doubtful element are computed again
 * as they were written, in float64 and a few at a time. `formed` is the elements of the largest formula. */
tensor checked_sum(network *net, const summand *s, const factored_sum *factored, double formed);

#endif
