/* Finishing a reduction over lanes.
 *
 * It has three stages, each in a fixed order: the kernel's partial results over a stretch of lanes, each
 * task's total of those, and the total of the tasks. Floats are totalled in float64. Nothing here fails. */
#ifndef LW_RUNTIME_TOTALS_H
#define LW_RUNTIME_TOTALS_H

#include "kernel/kernel.h"

/* A kernel's partial results for one port: `each` of them, which is PARTIALS or 1, for each slot. */
typedef struct partial_results {
    port reduction;
    void *elements;
    int64_t slots;
    int each;
} partial_results;

void partials_reset(partial_results p);

/* Combines each slot's partial results into its total, which the `first` stretch sets. */
void partials_total(partial_results p, scalar *totals, bool first);

void totals_combine(port reduction, scalar *totals, const scalar *later, int64_t slots);
void totals_store(port reduction, const scalar *totals, int64_t slots, void *elements);

#endif
