/* Simplifying loops, branches and maps, once nothing will differentiate them. */
#ifndef LW_TRANSFORM_SIMPLIFY_H
#define LW_TRANSFORM_SIMPLIFY_H

#include "graph/graph.h"

/* An equal graph with the same inputs and outputs, or `g` itself if it has no control node. */
const graph *simplify_graph(const graph *g);

enum { HEAVY_STEP = 1 << 17 }; /* additions, which are worth a thread */

/* Whether a node is a scan whose steps need nothing of each other, and are each worth a thread. It stays so.
 */
bool has_heavy_steps(const node_data *n);

#endif
