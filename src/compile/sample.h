/* Kernels that run a whole graph, with its loops and branches, in each lane. */
#ifndef LW_COMPILE_SAMPLE_H
#define LW_COMPILE_SAMPLE_H

#include "graph/graph.h"
#include "kernel/kernel.h"

typedef enum binding_kind { BINDING_INPUT, BINDING_OUTPUT, BINDING_CONSTANT } binding_kind;

/* The buffer behind a port. Several ports may have one buffer, and an input or an empty output may have none.
 */
typedef struct binding {
    binding_kind kind;
    int index;        /* of the input or the output */
    const void *data; /* of a constant, in scratch() */
    size_t bytes;
    int64_t slots; /* the elements of an output that is summed; else 0 */
} binding;

typedef struct sample_kernel {
    const kernel *kernel;
    expr lanes;
    const binding *bindings; /* for each port */
    int parameter_count;
    const expr *parameters;
} sample_kernel;

/* These take graphs as rewrite.h leaves them, with no map or linear algebra inside. No output's buffer may be
 * an input's. A result that is not `wanted` is not written. */
sample_kernel lower_map(const node_data *map, const bool *wanted);
sample_kernel lower_single(const graph *g); /* as scalar code */

#endif
