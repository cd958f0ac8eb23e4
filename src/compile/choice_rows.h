/* The choice between a lane kernel and a row kernel, which needs a kernel's statements together. */
#ifndef LW_COMPILE_CHOICE_ROWS_H
#define LW_COMPILE_CHOICE_ROWS_H

#include "compile/nest.h"

/* For each member of a kernel, the axis that it sweeps or NO_AXIS, if a row kernel is best; else NULL. */
const int *choose_swept_axes(const planner *p, fused group);

#endif
