/* What the files of this layer share: type rules, folding and interning. */
#ifndef LW_GRAPH_RULES_H
#define LW_GRAPH_RULES_H

#include "graph/builder.h"

/* The type of a node over operands of these types. From n->type it takes only what they and the parameters
 * leave open. A new shape goes in `room`, which holds MAX_RANK extents. A node that breaks its rule is an
 * internal error. */
type infer_type(const node_data *n, const type *operands, expr *room);

bool shape_same(type a, type b);
bool node_equal(const node_data *a, const node_data *b);

/* Checks, folds and interns. */
node build_node(builder *b, node_data n);

/* A simpler node of the same value and type as a checked one, or NO_NODE. */
node fold(builder *b, const node_data *n);
node fold_control(builder *b, const node_data *n);     /* a tuple */
node fold_linear_call(builder *b, const node_data *n); /* likewise */

/* A tuple in place of a compound node. The first `count` results are given, and the rest are zeros. */
node known_results(builder *b, const node_data *n, const node *given, int count);

/* A node with the operands and results of its last body, which a caller may then change. */
node_data over_bodies(primitive op, const graph *const *bodies, int count, const node *operands,
                      type **results);

#endif
