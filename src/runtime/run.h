/* Running a schedule on arrays. */
#ifndef LW_RUNTIME_RUN_H
#define LW_RUNTIME_RUN_H

#include "runtime/steps.h"

/* The outputs belong to scratch(), and none of them borrows. A long run pauses the host. */
void schedule_run(const schedule *s, const callbacks *user, array *const *inputs, array **outputs);

#endif
