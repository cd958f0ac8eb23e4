/* Concrete arrays: a type over elements in row-major order. */
#ifndef LW_RUNTIME_ARRAY_H
#define LW_RUNTIME_ARRAY_H

#include "graph/graph.h"

/* Several arrays may lie over one set of elements. A write goes to one array, which first gets elements of
 * its own, so whoever needs a value to last takes an array_over it. */
typedef struct array {
    counted counted;
    void *data; /* never NULL */
    /* The counted object that holds the data, unless that is the caller's or follows the shape. */
    const void *holder;
    const struct loan *loan; /* where the caller's elements are; see loan.h */
    lw_dtype dtype;
    bool weak;
    bool borrowed; /* it stands for the caller's memory, for one call */
    bool read_only;
    atomic_bool kept; /* some handle from lw_keep has named it */
    int rank;
    atomic_int views; /* the other arrays whose holder it is */
    int mark;         /* 0, except while its writer looks for overlap */
    uint32_t version; /* counts its writes */
    int64_t size;     /* the number of elements */
    int64_t shape[];
} array;

/* Its elements are not set. Fails clearly if the shape is negative or too large. */
array *array_new(lw_dtype dtype, bool weak, int rank, const int64_t *shape);

/* The same, for one of `count` arrays that a call gives. */
array *array_new_among(int count, lw_dtype dtype, bool weak, int rank, const int64_t *shape);

/* An array over another's elements. */
array *array_over(const array *elements, lw_dtype dtype, bool weak, int rank, const int64_t *shape);

/* A borrowed array whose data is yet to be set, with `room` bytes after its shape. */
array *array_blank(lw_dtype dtype, int rank, const int64_t *shape, size_t room);

/* A read-only array over foreign memory, which is copied only if it is strided or unaligned. `strides` are in
 * bytes, or NULL for row-major order. */
array *array_borrow(lw_dtype dtype, int rank, const int64_t *shape, const int64_t *strides, const void *data);

/* Gives an array elements of its own, with the same values, if it has none or another array lies over them.
 * The caller's memory stays shared.
 */
void array_detach(array *a);

/* The array itself or, if its memory is borrowed, a copy. Call it on whatever outlives the borrower's call.
 */
array *array_owned(array *a);

static inline void *array_data(const array *a) { return a->data; }

static inline size_t array_bytes(const array *a) { return (size_t)a->size * (size_t)dtype_size(a->dtype); }

/* Its shape lives in scratch(). */
type array_type(const array *a);

#endif
