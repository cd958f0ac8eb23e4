/* A product step of a plan, divided into tasks for the pool. */
#ifndef LW_RUNTIME_PRODUCT_H
#define LW_RUNTIME_PRODUCT_H

#include "kernel/product.h"
#include "runtime/executable.h"
#include "runtime/watch.h"

typedef struct prepared_product {
    const product_step *step;
    executable *epilogue;
    const int64_t *sizes;
    size_t bytes; /* the room that it needs in all, a multiple of SCRATCH_ALIGNMENT */
    double work;  /* about how many instructions it runs, counting each lane */
} prepared_product;

/* `epilogue` is the code of the step's, or NULL. The step and the sizes must outlive what this gives. */
prepared_product product_prepare(const product_step *step, executable *epilogue, const int64_t *sizes,
                                 int threads);

/* `room` is aligned to SCRATCH_ALIGNMENT, and the floating-point mode is the default. It never fails. If the
 * watch stops, it returns soon, with its outputs in any state. */
void product_run(const prepared_product *prepared, void *const *buffers, void *room, watch *over);

#endif
