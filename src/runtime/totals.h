/* Finishing a reduction over lanes.
 *
 * It has three stages, each in a fixed order: the kernel's partial results over a stretch of lanes, each
 * task's total of those, and the total of the tasks. Floats are totalled in float64. Nothing here fails. */
#ifndef LW_RUNTIME_TOTALS_H
#define LW_RUNTIME_TOTALS_H

#include "kernel/kernel.h"

void partials_reset(port reduction, void *partials, int64_t slots);

/* Combines each slot's partial results into its total, which the `first` stretch sets. */
void partials_total(port reduction, void *partials, int64_t slots, scalar *totals, bool first);

void totals_combine(port reduction, scalar *totals, const scalar *later, int64_t slots);
void totals_store(port reduction, const scalar *totals, int64_t slots, void *elements);

#endif
