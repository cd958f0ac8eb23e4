/* Running a product's epilogue on a region of its result. */
#ifndef LW_RUNTIME_PRODUCT_EPILOGUE_H
#define LW_RUNTIME_PRODUCT_EPILOGUE_H

#include "runtime/executable.h"
#include "runtime/product_shape.h"
#include "runtime/watch.h"

typedef struct epilogue_call {
    const product_shape *shape;
    executable *code;
    const int64_t *parameters;
    void *const *buffers;
    char *room; /* aligned to SCRATCH_ALIGNMENT */
    watch *watch;
    int worker;
} epilogue_call;

/* For regions of up to these counts. */
size_t epilogue_room(const executable *code, const int64_t *count);

/* `made` is where the region's elements of the product are. */
void epilogue_run(const epilogue_call *call, const product_region *region, region_part made);

#endif
