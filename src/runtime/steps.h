/* Running the steps of a schedule. */
#ifndef LW_RUNTIME_STEPS_H
#define LW_RUNTIME_STEPS_H

#include "runtime/array.h"
#include "runtime/schedule.h"

/* The code that a plan's callbacks stand for. */
typedef struct callbacks {
    counted counted;
    /* The arrays are the step's, and borrow the plan's buffers. It may fail, and has a scratch() of its own.
     */
    void (*run)(const struct callbacks *self, const callback_step *step, array *const *arrays);
} callbacks;

/* The buffer whose contents an output shares: an input's, or an earlier output's. NULL if it has its own. */
static inline const plan_buffer *shared_buffer(const plan *p, int output) {
    if (p->outputs[output].buffer == NO_BUFFER) return NULL;
    const plan_buffer *home = &p->buffers[p->outputs[output].buffer];
    return home->origin == BUFFER_OUTPUT && home->index == output ? NULL : home;
}

/* Writes the outputs that have buffers of their own, and the inputs that the plan writes, in the default
 * floating-point mode. `memory` has the schedule's `bytes`, and is aligned to SCRATCH_ALIGNMENT. Only a
 * callback can allocate or fail. */
void schedule_run_in(const schedule *s, const callbacks *user, const void *const *inputs,
                     void *const *outputs, char *memory, watch *over);

#endif
