/* The steps from forward mode to reverse mode. */
#ifndef LW_TRANSFORM_LINEAR_H
#define LW_TRANSFORM_LINEAR_H

#include "graph/builder.h"
#include "transform/transform.h"

typedef struct linearization {
    graph *primal; /* (inputs...) -> (outputs..., residuals...) */
    graph *linear; /* (residuals..., tangents...) -> (tangents...), and linear in the tangents */
    int residual_count;
} linearization;

/* jvp_graph, split in two. */
linearization linearize(const graph *g, const bool *active, int differentiated);

/* From (fixed..., x...) -> (y...), which is linear in x, to (fixed..., y's cotangents...) -> (x's). */
graph *transpose_graph(const graph *linear, int fixed_count);

/* For each node, whether it depends on an input after the first `fixed_count`. In scratch(). */
const bool *find_linear_nodes(const graph *g, int fixed_count);

#endif
