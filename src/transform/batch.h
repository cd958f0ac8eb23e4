/* Two other ways to run a map, between which the planner chooses. Each builds the equal of a map node over
 * `operands`, and gives a tuple of its results. */
#ifndef LW_TRANSFORM_BATCH_H
#define LW_TRANSFORM_BATCH_H

#include "graph/control.h"

/* One sample after another. A summed result is a carry. Where the body made it by adding windows to zeros,
 * they are added to the carry in place. */
node map_as_scan(builder *b, const node_data *map, const node *operands);

/* Which of the control nodes that have a batched operand take the batch inside, at any depth. */
typedef enum interchange {
    INTERCHANGE_NONE,   /* each gets a map of its own */
    INTERCHANGE_UNIFORM /* those whose count, test or index is the same for all samples */
} interchange;

/* All samples at once, with the body batched by rules. What has no rule gets a map of its own. */
node map_by_rules(builder *b, const node_data *map, const node *operands, interchange loops);

#endif
