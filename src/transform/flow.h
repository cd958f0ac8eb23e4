/* What depends on what, through bodies at every depth and around loops, in linear time. */
#ifndef LW_TRANSFORM_FLOW_H
#define LW_TRANSFORM_FLOW_H

#include "graph/control.h"

/* Whether a node is a collective over this axis, which may be NULL. */
bool is_collective_over(const node_data *n, const char *axis_name);

/* For each result of a compound node, whether it may differ between samples, given the operands that do. */
bool *varying_results(const node_data *n, const bool *operands, const char *axis_name);

#endif
