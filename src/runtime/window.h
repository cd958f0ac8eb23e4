/* Reading and updating a window of an array, at a position that is data. */
#ifndef LW_RUNTIME_WINDOW_H
#define LW_RUNTIME_WINDOW_H

#include "compile/plan.h"

/* An integer or a bool, brought within 0 to `most`. */
int64_t read_clamped(plan_scalar number, void *const *buffers, int64_t most);

/* It costs what the window holds, and never fails. */
void window_run(const window_step *step, const int64_t *sizes, void *const *buffers);

#endif
