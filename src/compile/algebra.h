/* Summing over large arrays that are products of small ones, without forming them.
 *
 * A sample's gradient in a weight is an outer product, so its squared norm is a product of two small norms,
 * and a scaled sum of many is one matrix product. The pass finds such sums by algebra:
 *
 *   algebra_survey.c     which arrays need not be formed
 *   algebra.c            which sums over them repay the change
 *   algebra_formulas.c   what a sum adds up, as a formula over small factors with labelled axes
 *   algebra_terms.c      that formula multiplied out, as a sum of products
 *   algebra_tensors.c    each product, contracted in a cheap order
 *   algebra_checks.c     the checks on the result, and the loop that forms the parts that fail them */
#ifndef LW_COMPILE_ALGEBRA_H
#define LW_COMPILE_ALGEBRA_H

#include "graph/graph.h"

/* A graph that is equal to rounding, with the same inputs and outputs; or `g` itself, if nothing gains. It
 * goes into every body but a map's. Nothing may differentiate the result. */
const graph *factor_sums(const graph *g);

#endif
