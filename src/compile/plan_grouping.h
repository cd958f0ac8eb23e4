/* Choosing what the host runs step by step, and what runs as one scalar kernel. */
#ifndef LW_COMPILE_PLAN_GROUPING_H
#define LW_COMPILE_PLAN_GROUPING_H

#include "compile/parts.h"

/* A graph's parts, with each run of narrow ones joined into one, whose `straight` may hold loops, branches
 * and windows. No part makes a holder that is known. `repeated` says whether a host loop runs the graph. */
parts group_parts(const graph *g, bool repeated);

/* Whether the plan can hold a node's elements as a constant. */
static inline bool is_known(const node_data *n) {
    return n->op == OP_constant || n->op == OP_zero ||
           (n->op == OP_size && expr_is_constant(n->parameters[0]));
}

/* Estimates (plan_costs.c). Narrow work gains less from vectors and threads than its launches would cost. */
bool is_narrow_stretch(const graph *straight);
bool is_narrow_node(const graph *g, const node_data *lone, bool repeated);

#endif
