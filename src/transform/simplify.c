/* Simplifying loops, branches and maps. */
#include "transform/simplify.h"

const graph *simplify_graph(const graph *g) { return g; }
