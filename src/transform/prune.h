/* Control nodes made again with fewer operands and results, or with more. */
#ifndef LW_TRANSFORM_PRUNE_H
#define LW_TRANSFORM_PRUNE_H

#include "graph/control.h"

/* A node like `model`, in which each operand and result has become a run of so many of the same kind. */
node build_resized(builder *b, const node_data *model, const graph *const *bodies, const node *operands,
                   const int *operand_runs, const int *result_runs);

/* A control node that does only what the wanted results need, and reads only the operands that they need.
 * Returns a node for each result, of which the others may be NO_NODE. */
node *build_pruned(builder *b, const node_data *control, const node *operands, const bool *wanted);

/* The graph with the marked inputs and outputs alone, and without the results and carries of control nodes
 * that those outputs do not need. NULL marks all. */
const graph *prune_graph(const graph *g, const bool *inputs, const bool *outputs);

#endif
