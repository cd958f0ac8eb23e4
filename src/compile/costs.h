/* Rough measures of graphs. They leave no guard: a symbolic size counts as a large one. */
#ifndef LW_COMPILE_COSTS_H
#define LW_COMPILE_COSTS_H

#include "graph/graph.h"

double estimate(expr size);
double estimate_elements(type t);
double node_work(const graph *g, const node_data *n); /* the elements that a plain node goes through */
double trips_of(const node_data *control); /* how often it runs a body, at the sizes that were traced */
double busiest_width(const graph *g);      /* the most of those at once, in its bodies if it has any */

#endif
