/* Copying only what some outputs or results need, while it may still be differentiated. Control nodes lose
 * their other results and carries at every depth, and a scan that is sure to run loses its invariant work.
 *
 * `wanted` may be NULL, for all. What is not wanted may come back as NO_NODE, and an input or operand that is
 * not needed may be given as that. */
#ifndef LW_TRANSFORM_PRUNE_H
#define LW_TRANSFORM_PRUNE_H

#include "graph/control.h"

node *build_needed(builder *b, const graph *g, const node *inputs, const bool *wanted);

/* Keeps every input, and the wanted outputs alone. */
const graph *prune_graph(const graph *g, const bool *wanted);

/* A compound node of `holder` as a graph from its operands to its results, once `make` has built it. */
typedef node node_maker(builder *b, const node_data *model, const node *operands);
const graph *graph_of_node(const graph *holder, const node_data *n, node_maker *make);

#endif
