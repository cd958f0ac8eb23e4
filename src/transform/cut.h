/* The cheapest cut between two vertices of a network. Everything is in scratch(). */
#ifndef LW_TRANSFORM_CUT_H
#define LW_TRANSFORM_CUT_H

#include "base/error.h"

/* Some cut must cost less than this. */
#define UNCUTTABLE ((int64_t)1 << 62)

typedef struct arc {
    int from, to;
    int64_t cost;
} arc;

/* Marks the vertices on the sink's side. Of cuts that tie, it takes the one with the fewest. */
bool *minimum_cut(int vertex_count, const arc *arcs, int arc_count, int source, int sink);

#endif
