/* Choosing how each statement runs. This is the one place where the ways are weighed against each other.
 *
 * No choice depends on the thread count, since each changes how sums round. */
#ifndef LW_COMPILE_CHOICE_H
#define LW_COMPILE_CHOICE_H

#include "compile/axes.h"

/* For each statement, whether it is a contraction that is best run as a product step. */
const bool *choose_products(const statements *all);

/* The axis along which a kernel's lanes take a statement, or NO_AXIS. */
int choose_lane_axis(const axis_class *classes, const statement *s);

#endif
