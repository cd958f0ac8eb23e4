/* Separating the primal and linear work of control nodes. Everything is in scratch(). */
#ifndef LW_TRANSFORM_SEPARATE_H
#define LW_TRANSFORM_SEPARATE_H

#include "graph/control.h"

/* A graph in which every reader of a linear node is linear, so that it can be cut in two. */
typedef struct separated {
    const graph *g;
    const bool *linear; /* for each node */
} separated;

/* An equal graph. Each control node that has both primal and linear results becomes two. The linear node of a
 * while, a map or a checkpoint does the primal work again, and a linear while has a counter. A scan or a
 * branch hands residuals from one node to the other.
 *
 * An input is lasting unless a loop around the graph would have to tape it. NULL marks all. */
separated separate(const graph *g, const bool *linear_inputs, const bool *lasting_inputs);

/* The same for forward mode, which needs no tape: every linear node does the primal work again. */
separated separate_without_tapes(const graph *g, const bool *linear_inputs);

typedef enum duty {
    PRIMAL_ONLY,
    RESIDUAL, /* the primal half passes it to the linear one */
    REBUILT,  /* both halves make it */
    TANGENT
} duty;

/* These copy one half's nodes, given the copies of the inputs and residuals that it reads. */
void copy_primal_half(builder *b, const graph *g, const duty *duties, node *copies);
void copy_linear_half(builder *b, const graph *g, const duty *duties, node *copies);

/* A control node with some linear operands, where it is separated. */
typedef struct mixed_node {
    const graph *holder;
    const node_data *model;
    const node *operands;
    const bool *linear, *lasting; /* for each operand */
    const bool *linear_results;
} mixed_node;

/* These return a node for each result. */
node *separate_scan(builder *b, const mixed_node *m);
node *separate_branch(builder *b, const mixed_node *m);

/* A while with a counter goes on while that carry is below a bound, and adds 1 to it on each trip. */
typedef struct counter {
    int carry;  /* -1 if it has none */
    node bound; /* in the test: a constant or a shared input */
} counter;

counter find_counter(const node_data *loop);

#endif
