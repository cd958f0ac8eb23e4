/* Plans: a graph as a list of launches over numbered buffers, for one range of sizes. */
#ifndef LW_COMPILE_PLAN_H
#define LW_COMPILE_PLAN_H

#include "graph/graph.h"
#include "kernel/kernel.h"

/* Every size in a plan is the index of one of the values that its `sizes` evaluate. */
typedef int size_index;

typedef enum buffer_origin { BUFFER_INPUT, BUFFER_CONSTANT, BUFFER_TEMPORARY, BUFFER_OUTPUT } buffer_origin;

typedef struct plan_buffer {
    buffer_origin origin;
    int index;        /* of the input, or of the first output that it is */
    const void *data; /* of a constant */
    size_index bytes; /* of a temporary, which several statements may use in turn */
} plan_buffer;

typedef struct plan_step {
    const kernel *kernel;
    size_index lanes;
    size_index parameters; /* the first; the rest follow it */
    const int *buffers;    /* for each port */
    const int64_t *slots;  /* for each port: the results of a reduction, else 0 */
} plan_step;

typedef struct plan_output {
    int buffer; /* or -1, if it is empty */
    lw_dtype dtype;
    bool weak;
    int rank;
    size_index shape; /* the first extent; the rest follow it */
} plan_output;

typedef struct plan {
    counted counted;
    arena memory;
    const expr_program *sizes; /* from the graph's symbols. Its guards are the plan's range. */
    int buffer_count, step_count, output_count;
    const plan_buffer *buffers;
    const plan_step *steps;
    const plan_output *outputs;
} plan;

/* A plan for a range of sizes that holds these values of the graph's symbols. */
plan *plan_graph(const graph *g, const int64_t *symbols);

/* With the sizes that `values` holds, in scratch(). */
const char *plan_text(const plan *p, const int64_t *values);

#endif
