/* How the axes of a plain node run together, and the node for one sample along one of them.
 *
 * Each axis of the result and of the operands has a label, as in a contraction. A label below the result's
 * rank is that axis of the result. An operand that lacks a label is the same all along it. */
#ifndef LW_COMPILE_REWRITE_LABELS_H
#define LW_COMPILE_REWRITE_LABELS_H

#include "graph/builder.h"

enum { NO_LABEL = -1 };

typedef enum label_role {
    LABEL_KEPT,    /* each slice of the result comes from the operands' slices at that position alone */
    LABEL_SUMMED,  /* the result is the sum of what each position gives */
    LABEL_REDUCED, /* or another reduction of that */
    LABEL_MIXED
} label_role;

int label_count(const graph *g, const node_data *n); /* a bound; some below it are of no axis */
int operand_label(const graph *g, const node_data *n, int operand, int axis);
int axis_with_label(const graph *g, const node_data *n, int operand, int label); /* or -1 */
label_role role_of_label(const graph *g, const node_data *n, int label);

/* Whether the node is a broadcast, and the same all along this axis. */
bool repeats_along(const node_data *n, int axis);

/* The node for one position of a label that is not mixed, over its operands' slices. It is no source. */
node build_sample(builder *b, const graph *g, const node_data *n, int label, const node *operands);

#endif
