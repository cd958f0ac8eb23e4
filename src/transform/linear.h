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

/* jvp_graph, split in two. It is a type error for a custom rule to make a result of a tangent. */
linearization linearize(const graph *g, const bool *active, int differentiated);

/* The same for a linear graph that will only run forwards. Its loops run beside their primals, with no tape.
 */
linearization linearize_without_tapes(const graph *g, const bool *active, int differentiated);

/* From (fixed..., x...) -> (y...) to (fixed..., y's cotangents...) -> (x's). Terms that are free of x are
 * dropped, and it is a type error for the rest not to be linear in x. */
graph *transpose_graph(const graph *linear, int fixed_count);

/* That error. `why` follows the operation's name, as in "mul" "multiplies two tangents". */
_Noreturn void fail_nonlinear(const char *operation, const char *why);

#endif
