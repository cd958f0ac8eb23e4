/* Classes of axes. Axes that follow one another from statement to statement are one class, so the batch axis
 * of a vmap is found from the arithmetic alone, as is that of code batched by hand. Classes only guide
 * the choice of loops; fusion checks each edge for itself. */
#ifndef LW_COMPILE_AXES_H
#define LW_COMPILE_AXES_H

#include "compile/statement.h"

enum { WIDE_ROW = 128 }; /* from this width on, rows suit a row kernel */

typedef struct axis_class {
    double merit;     /* how much work a loop over it, or lanes along it, would cover well */
    double adjacency; /* how much of that work finds neighbours along it side by side in memory */
    bool suits_lanes; /* it is long enough for them */
} axis_class;

/* Merges the axes that always move together, then sets `segmented` and `classes` in each statement of a
 * kernel. No class reaches through a product step. */
const axis_class *classify_axes(statements *all);

/* The axis that a row kernel would sweep in a statement, or NO_AXIS: the long one with the most adjacency. */
int axis_to_sweep(const axis_class *classes, const statement *s, int row_axis);

/* Whether one of a statement's axes has more merit than the best so far, which may be NO_AXIS. */
bool outranks(const axis_class *classes, const statement *s, int axis, int best);

#endif
