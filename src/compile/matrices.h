/* The time of a contraction in each way that it can run.
 *
 * None depends on the thread count, since what is chosen from them changes how sums round. */
#ifndef LW_COMPILE_MATRICES_H
#define LW_COMPILE_MATRICES_H

#include "graph/graph.h"
#include "kernel/product.h"

/* A contraction as a batch of matrix products, whose PRODUCT_OUTER is 1. */
typedef struct matrices {
    double extents[PRODUCT_AXES];
    lw_dtype dtype;
} matrices;

static inline matrices one_by_one(lw_dtype dtype) { return (matrices){{1, 1, 1, 1, 1}, dtype}; }
matrices matrices_of_node(const graph *g, const node_data *contract);

/* What an axis is to a contraction, by the operands that have it and whether its result does. */
product_axis axis_role(bool left, bool right, bool result);

/* Of PRODUCT_LEFT, PRODUCT_RIGHT or PRODUCT_RESULT. */
double matrix_elements(matrices m, int which);

/* Times are in cycles of one core. */
enum { STEP_TIME = 400 }; /* of starting a product or a kernel */

double time_to_move(lw_dtype dtype, double elements); /* from one step to another, through memory */
double time_as_product(matrices m);
double time_in_lanes(matrices m, product_axis along); /* with the operands in the lanes already */

#endif
