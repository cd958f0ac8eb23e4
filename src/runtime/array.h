/* Concrete arrays: a type over elements in row-major order. */
#ifndef LW_RUNTIME_ARRAY_H
#define LW_RUNTIME_ARRAY_H

#include "graph/graph.h"

typedef struct array {
    counted counted;
    void *data; /* never NULL */
    const void
        *holder; /* the counted object that holds the data, unless that is borrowed or follows the shape */
    lw_dtype dtype;
    bool weak;
    bool borrowed; /* the data is the caller's, for one call */
    int rank;
    int64_t size; /* the number of elements */
    int64_t shape[];
} array;

/* Its elements are not set. Fails clearly if the shape is negative or too large. */
array *array_new(lw_dtype dtype, bool weak, int rank, const int64_t *shape);

/* An array over another's elements. */
array *array_over(const array *elements, lw_dtype dtype, bool weak, int rank, const int64_t *shape);

/* An array over foreign memory, which is copied only if it is strided or unaligned. `strides` are in bytes,
 * or NULL for row-major order. */
array *array_borrow(lw_dtype dtype, int rank, const int64_t *shape, const int64_t *strides, const void *data);

/* The array itself or, if its memory is borrowed, a copy. Call it on whatever outlives the borrower's call.
 */
array *array_owned(array *a);

static inline void *array_data(const array *a) { return a->data; }

static inline size_t array_bytes(const array *a) { return (size_t)a->size * (size_t)dtype_size(a->dtype); }

/* Its shape lives in scratch(). */
type array_type(const array *a);

#endif
