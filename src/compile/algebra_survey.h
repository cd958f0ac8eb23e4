/* Which arrays of a graph need never be formed. */
#ifndef LW_COMPILE_ALGEBRA_SURVEY_H
#define LW_COMPILE_ALGEBRA_SURVEY_H

#include "graph/graph.h"

/* An array is left unformed only if it is this many times its largest factor. */
enum { GROWTH = 4 };

static inline bool is_sum(primitive op) { return op == OP_reduce_sum || op == OP_contract; }

/* The array that a node only repeats, through a few views of which one is a broadcast; or the node itself. */
node repeated_source(const graph *g, node at);

/* For each node, whether it is algebra on much smaller factors that only sums read; or NULL, if none is. */
const bool *unformed_nodes(const graph *g);

/* An equal graph whose checkpoints give the factors of such arrays in their place; or `g`. */
const graph *with_factors_exposed(const graph *g);

#endif
