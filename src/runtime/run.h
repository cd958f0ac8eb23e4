/* Running the steps of a plan. */
#ifndef LW_RUNTIME_RUN_H
#define LW_RUNTIME_RUN_H

#include "compile/plan.h"
#include "runtime/array.h"
#include "runtime/executable.h"

/* The code that a plan's callbacks stand for. */
typedef struct callbacks {
    counted counted;
    /* The arrays are the step's, and borrow the plan's buffers. It may fail, and has a scratch() of its own.
     */
    void (*run)(const struct callbacks *self, const callback_step *step, array *const *arrays);
} callbacks;

/* `codes` has one for each of the plan's kernels, in order. The outputs belong to scratch(). */
void plan_run(const plan *p, executable *const *codes, const callbacks *user, const int64_t *sizes,
              array *const *inputs, array **outputs);

#endif
