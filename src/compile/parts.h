/* Dividing a graph into straight-line stretches and the nodes that stand alone: compound nodes, and those
 * that index. A plan and a kernel both run these parts in order. Everything here lives in scratch(). */
#ifndef LW_COMPILE_PARTS_H
#define LW_COMPILE_PARTS_H

#include "graph/graph.h"

/* A reshape, or a conversion that changes no bits, has no storage of its own. The node at the bottom of such
 * a chain is its holder, and parts read and write holders alone. */
typedef struct part {
    const graph *straight; /* from the inputs to the outputs; or NULL */
    const node_data *lone; /* otherwise. Its operands and results have the elements of these, but maybe not
                              their shapes. */
    int input_count, output_count;
    const node *inputs;
    const node *outputs; /* NO_NODE for a result that nothing reads */
    const bool *dying;   /* for each input: nothing reads it later, nor as another input of this part */
} part;

typedef struct parts {
    int count;
    const part *items;
    const node *outputs;  /* the holder of each of the graph's outputs */
    const int *last_part; /* by holder: the last that reads it; `count` for an output; else -1 */
} parts;

/* Whatever reads an array comes before what could update it in place, if it can. Constants and broadcasts are
 * made again in each stretch that reads them. */
parts divide_graph(const graph *g);

bool is_lone(const node_data *n);
bool is_alias(const graph *g, const node_data *n); /* whether it shares its first operand's holder */

/* The operand whose storage a lone node's result would take over, if that operand were dying; or -1. For a
 * branch it is one that some body updates, or passes on, to make that result. */
int operand_in_place(const node_data *lone, int result);

/* The same through a whole graph: the input that becomes an output by updates in place alone; or -1. */
int input_in_place(const graph *g, int output);

#endif
