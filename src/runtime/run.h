/* Running the steps of a plan. */
#ifndef LW_RUNTIME_RUN_H
#define LW_RUNTIME_RUN_H

#include "compile/plan.h"
#include "runtime/array.h"
#include "runtime/executable.h"

/* `codes` has one for each of the plan's kernels, in order. The outputs belong to scratch(). */
void plan_run(const plan *p, executable *const *codes, const int64_t *sizes, array *const *inputs,
              array **outputs);

#endif
