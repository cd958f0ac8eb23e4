/* Choosing among product, row kernel and lane kernel. The ways are weighed here and nowhere else, in two
 * rounds: products against lanes before fusion, by the times of matrices.h; and then rows against lanes for
 * each fused kernel, in choice_rows.h.
 *
 * No choice depends on the thread count, since each changes how sums round. */
#ifndef LW_COMPILE_CHOICE_H
#define LW_COMPILE_CHOICE_H

#include "compile/axes.h"

/* Sets `product` in each contraction that is best run as a product step. Gives whether any is. */
bool choose_products(statements *all);

/* Whether a node would be one even among work that lanes could fuse it with. */
bool is_large_product(const graph *g, const node_data *n);

/* Whether a map is better batched by rules, so that the host runs its loops and its products are steps. */
bool is_better_by_products(const node_data *map);

/* How many of its samples then go through the body together; or 0, for all. */
int64_t choose_chunk(const node_data *map);

/* Whether a contraction in a scan's body is better made outside, for all steps at once. `varies` says which
 * operands differ between steps. If both do, it counts as a term of a total where `summed`. */
bool is_better_over_all_steps(const graph *body, const node_data *n, const bool *varies, expr steps,
                              bool summed);

/* Whether a scan may store this many more elements for each step. */
bool affords_stacks(const node_data *scan, double elements);

/* The axis along which a kernel's lanes take a statement, or NO_AXIS. */
int choose_lane_axis(const axis_class *classes, const statement *s);

#endif
