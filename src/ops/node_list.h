/* A list of nodes, as they are gathered in scratch(). */
#ifndef LW_OPS_NODE_LIST_H
#define LW_OPS_NODE_LIST_H

#include "graph/graph.h"

typedef LIST(node) node_list;

static inline void append_nodes(node_list *list, int count, const node *nodes) {
    for (int i = 0; i < count; i++) PUSH(scratch(), list, nodes[i]);
}

#endif
