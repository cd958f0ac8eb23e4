/* Classes of axes. Axes that follow one another from statement to statement are one class, so the batch axis
 * of a vmap is found from the arithmetic alone, as is that of code batched by hand. Classes only guide
 * the choice of loops; fusion checks each edge for itself. */
#ifndef LW_COMPILE_AXES_H
#define LW_COMPILE_AXES_H

#include "compile/statement.h"

typedef struct axis_class {
    double merit;     /* how much work a loop over it, or lanes along it, would cover well */
    bool suits_lanes; /* it is long enough for them */
} axis_class;

/* Merges the axes that always move together, then sets `classes` in each computed statement. */
const axis_class *classify_axes(statements *all);

#endif
