/* What depends on what, through bodies at every depth and around loops, in linear time. An axis name may be
 * NULL. Answers live in scratch(). */
#ifndef LW_TRANSFORM_FLOW_H
#define LW_TRANSFORM_FLOW_H

#include "graph/control.h"

bool is_collective_over(const node_data *n, const char *axis_name);

/* Whether a node is such a collective, or has one in a body at any depth. axis_index does not
 * mix samples, since it can be made an operand, except in a call or an operator. */
bool holds_collective(const node_data *n, const char *axis_name);
bool mixes_samples(const node_data *n, const char *axis_name);

/* Whether each result or output may differ between samples, given the operands or inputs that do. */
const bool *varying_results(const node_data *n, const bool *operands, const char *axis_name);
const bool *varying_outputs(const graph *g, const bool *inputs, const char *axis_name);

/* Whether each result of a control node has a tangent, given the operands that do. */
const bool *active_results(const node_data *n, const bool *operands);

/* Some nodes of a graph, and of the bodies of its control nodes. A compound node is marked if any of its
 * results is. A carry is marked if its last value is, or its value in any step. */
typedef struct marking marking;

const marking *mark_needed(const graph *g, const bool *outputs);  /* by these outputs; NULL is all */
const marking *mark_mixed(const graph *g, const char *axis_name); /* what reaches other samples */

/* What may differ between samples, given the inputs that do. Here a compound node is marked by its course. */
const marking *mark_varying(const graph *g, const bool *inputs, const char *axis_name);

bool is_marked(const marking *m, node n);
bool result_is_marked(const marking *m, node compound, int index);
const marking *body_marking(const marking *m, node control, int body);

#endif
