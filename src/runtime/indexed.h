/* Gathering and scattering many windows, on the pool. */
#ifndef LW_RUNTIME_INDEXED_H
#define LW_RUNTIME_INDEXED_H

#include "compile/plan.h"
#include "runtime/watch.h"

/* Each element meets its updates in their order, so the bits are the same with any number of threads. It
 * never fails. If the watch stops, it returns soon, with its result in any state. */
void indexed_run(const indexed_step *step, const int64_t *sizes, void *const *buffers, int threads,
                 watch *over);

#endif
