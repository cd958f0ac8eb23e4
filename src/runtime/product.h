/* A product step of a plan, divided into tasks for the pool. */
#ifndef LW_RUNTIME_PRODUCT_H
#define LW_RUNTIME_PRODUCT_H

#include "backend/product/blas.h"
#include "runtime/executable.h"
#include "runtime/product_shape.h"
#include "runtime/watch.h"

/* A unit of work is one region of the result, over one slice of the depth. */
typedef struct prepared_product {
    product_shape shape;
    product_method method;
    blas_gemm *gemm; /* if not NULL, makes the result of any run that is not isolated */
    executable *epilogue;
    const int64_t *parameters;
    /* A long depth is summed in stretches, which are added up in float64 totals, one set for each slice.
     * These depend on the shape alone, and so do the result's bits. */
    bool has_totals;
    int slices;
    int64_t slice_depth, stretch_depth;
    int64_t region[RESULT_AXES]; /* the counts of a whole one */
    product_block block;         /* the first region, but for its addresses */
    int64_t regions;             /* 0 if the result is empty */
    int workers;
    /* The room has each side that is packed beforehand; the totals, or a BLAS's result that has no other
     * place; and then each worker's own: its room for multiplying, for a region that has no other place, and
     * for the epilogue. */
    size_t packed_bytes[2], whole_bytes;
    size_t multiply_bytes, region_bytes, worker_bytes;
    size_t bytes; /* in all, and a multiple of SCRATCH_ALIGNMENT */
    double work;  /* in the units of a launch's */
} prepared_product;

enum { WORK_EACH_CYCLE = 8 };

/* `epilogue` is the code of the step's, or NULL. The step and the sizes must outlive what this gives. */
prepared_product product_prepare(const product_routines *routines, const product_step *step,
                                 executable *epilogue, const int64_t *sizes, int threads);

/* Hands it over to a BLAS, if one should make it. It may look for one; see blas_for. */
void product_offer_to_blas(prepared_product *prepared);

/* `room` is aligned to SCRATCH_ALIGNMENT, and the floating-point mode is the default. It never fails. If the
 * watch stops, it returns soon, with its outputs in any state. */
void product_run(const prepared_product *prepared, void *const *buffers, void *room, watch *over);

#endif
