/* Finding the regions of a graph that become one map each. Everything here lives in scratch(). */
#ifndef LW_COMPILE_REWRITE_REGIONS_H
#define LW_COMPILE_REWRITE_REGIONS_H

#include "compile/rewrite_labels.h"
#include "compile/rewrite_passes.h"

enum { NO_BATCH = -1 };

/* A sample's value of more elements than this is better made again than passed from one map to the next. */
enum { LONG_SAMPLE = 64 };

/* A region is the nodes of one batch and one level, of which some are maps. A node reads only what is of its
 * own region, what is of a lower level, and what is of no batch and the same level. */
typedef struct regions {
    const graph *graph;
    int batch_count;
    const expr *sizes; /* by batch */
    int *batches;      /* by node; or NO_BATCH */
    int *labels; /* by node: the one that runs along its batch. For a map's result, its axis or its rank. */
    int *levels; /* by node */
    bool wide;   /* see growth_rule */
} regions;

regions find_regions(const graph *g, growth_rule rule);

/* What a node needs of an operand. One that only repeats along the batch is looked through. */
typedef struct reading {
    node source;
    int axis;       /* along which the reader's batch runs; or MAP_SHARED */
    bool by_sample; /* the source is of the same batch along that axis, so no sample waits for another */
} reading;

int batch_axis_of(const regions *r, node reader, int operand); /* of the operand itself; or MAP_SHARED */
reading reading_of(const regions *r, node reader, int operand);
double sample_elements(const regions *r, node n); /* of a node that has a batch */

#endif
