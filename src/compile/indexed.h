/* Recognising the scans that only gather or scatter windows, as indexing by an array makes them. The host
 * moves all of their windows in one step, at offsets that a kernel has worked out beforehand. */
#ifndef LW_COMPILE_INDEXED_H
#define LW_COMPILE_INDEXED_H

#include "graph/control.h"

/* Its nodes are those of the scan's body. */
typedef struct indexed_loop {
    primitive op;           /* dynamic_slice, dynamic_set, dynamic_add, min or max */
    const node_data *moves; /* the node that gives the window's starts */
    type whole, window;
    int source;  /* the operand of the scan that is the whole array */
    node hits;   /* whether a step takes place, or NO_NODE if all do */
    node values; /* what a step writes, or what a gather gives if it misses; else NO_NODE */
    expr runs, run_length, run_stride; /* a window is runs of adjacent elements */
    bool disjoint;                     /* two windows are either the same or apart */
} indexed_loop;

/* Whether a scan is one of these, given its operand 0. It may leave guards on sizes. */
bool match_indexed_loop(const node_data *scan, const node_data *count, indexed_loop *found);

static inline bool find_indexed_loop(const graph *g, const node_data *n, indexed_loop *found) {
    return n->op == OP_scan && match_indexed_loop(n, &g->nodes[n->operands[0]], found);
}

/* From the scan's operands to each step's int32 offset in the whole array, or -1 for a miss; and then to each
 * step's value, if that is not one of the body's inputs. */
const graph *indexed_offsets(const graph *g, const node_data *scan, const indexed_loop *loop);

#endif
