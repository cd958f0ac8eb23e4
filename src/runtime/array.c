/* Concrete arrays. */
#include "runtime/array.h"

#include <string.h>

static type type_with(lw_dtype dtype, bool weak, int rank, const int64_t *shape) {
    expr *extents = NEW(scratch(), expr, rank);
    for (int axis = 0; axis < rank; axis++) extents[axis] = expr_int(shape[axis]);
    return (type){dtype, weak, rank, extents};
}

type array_type(const array *a) { return type_with(a->dtype, a->weak, a->rank, a->shape); }

static _Noreturn void too_large(const array *a) {
    double bytes = dtype_size(a->dtype);
    for (int axis = 0; axis < a->rank; axis++) bytes *= (double)MAX(a->shape[axis], 1);
    fail(LW_ERROR_MEMORY, "out of memory: could not allocate %s, which takes %.3g bytes",
         type_text(array_type(a)), bytes);
}

static void finish_array(void *object) { release(((array *)object)->buffer); }

/* An array with no buffer yet. Even an empty one's other extents must have a product that fits. */
static array *bare_array(lw_dtype dtype, bool weak, int rank, const int64_t *shape) {
    if (rank < 0 || rank > MAX_RANK)
        fail(LW_ERROR_VALUE, "array: a rank must be from 0 to %d, not %d", MAX_RANK, rank);
    array *a = counted_new(sizeof *a + (size_t)rank * sizeof *shape, finish_array);
    a->dtype = dtype;
    a->weak = weak;
    a->rank = rank;
    if (rank) memcpy(a->shape, shape, (size_t)rank * sizeof *shape);
    int64_t bytes = dtype_size(dtype);
    a->size = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0) fail(LW_ERROR_VALUE, "array: %s has a negative size", type_text(array_type(a)));
        if (__builtin_mul_overflow(bytes, MAX(shape[axis], 1), &bytes)) too_large(a);
        a->size *= shape[axis];
    }
    return a;
}

static size_t bytes_of(const array *a) { return (size_t)a->size * (size_t)dtype_size(a->dtype); }

static array *with_fresh_buffer(array *a) {
    a->buffer = retain(buffer_try_new(bytes_of(a)));
    if (!a->buffer) too_large(a);
    return a;
}

array *array_new(lw_dtype dtype, bool weak, int rank, const int64_t *shape) {
    return with_fresh_buffer(bare_array(dtype, weak, rank, shape));
}

array *array_over(buffer *elements, lw_dtype dtype, bool weak, int rank, const int64_t *shape) {
    array *a = bare_array(dtype, weak, rank, shape);
    a->buffer = retain(elements);
    return a;
}

/* A constant size lets each memcpy become one move. */
static inline void copy_run(char *to, const char *from, int64_t count, int64_t stride, size_t size) {
    for (int64_t i = 0; i < count; i++) memcpy(to + (size_t)i * size, from + i * stride, size);
}

/* Copies runs of `run` contiguous bytes, one for each index of the first `rank` axes, in order. */
static void gather(char *to, const char *from, int rank, const int64_t *shape, const int64_t *strides,
                   size_t run) {
    if (rank == 0)
        memcpy(to, from, run);
    else if (rank == 1 && run == 4)
        copy_run(to, from, shape[0], strides[0], 4);
    else if (rank == 1 && run == 8)
        copy_run(to, from, shape[0], strides[0], 8);
    else {
        size_t inner = run;
        for (int axis = 1; axis < rank; axis++) inner *= (size_t)shape[axis];
        for (int64_t i = 0; i < shape[0]; i++)
            gather(to + (size_t)i * inner, from + i * strides[0], rank - 1, shape + 1, strides + 1, run);
    }
}

array *array_borrow(lw_dtype dtype, int rank, const int64_t *shape, const int64_t *strides,
                    const void *data) {
    array *a = bare_array(dtype, false, rank, shape);
    if (!a->size) return with_fresh_buffer(a);
    int strided = rank;
    int64_t run = dtype_size(dtype);
    while (strided && (!strides || shape[strided - 1] == 1 || strides[strided - 1] == run))
        run *= shape[--strided];
    if (strided || (uintptr_t)data % (uintptr_t)dtype_size(dtype))
        gather(array_data(with_fresh_buffer(a)), data, strided, shape, strides, (size_t)run);
    else
        a->buffer = retain(buffer_borrow(data));
    return a;
}

array *array_owned(array *a) {
    if (!a->buffer->borrowed) return a;
    array *copy = array_new(a->dtype, a->weak, a->rank, a->shape);
    memcpy(array_data(copy), array_data(a), bytes_of(a));
    return copy;
}
