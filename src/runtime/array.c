/* Concrete arrays. */
#include "runtime/array.h"

#include <string.h>

#include "runtime/buffer.h"

/* Up to here, the elements share the array's allocation, and the allocator recycles that well. */
enum { SMALL_BYTES = 16 << 10 };

static type type_with(lw_dtype dtype, bool weak, int rank, const int64_t *shape) {
    expr *extents = NEW(scratch(), expr, rank);
    for (int axis = 0; axis < rank; axis++) extents[axis] = expr_int(shape[axis]);
    return (type){dtype, weak, rank, extents};
}

type array_type(const array *a) { return type_with(a->dtype, a->weak, a->rank, a->shape); }

static _Noreturn void too_large(lw_dtype dtype, bool weak, int rank, const int64_t *shape) {
    double bytes = dtype_size(dtype);
    for (int axis = 0; axis < rank; axis++) bytes *= (double)MAX(shape[axis], 1);
    fail(LW_ERROR_MEMORY, "out of memory: could not allocate %s, which takes %.3g bytes",
         type_text(type_with(dtype, weak, rank, shape)), bytes);
}

/* Even an empty array's other extents must have a product that fits. */
static int64_t checked_size(lw_dtype dtype, bool weak, int rank, const int64_t *shape) {
    if (rank < 0 || rank > MAX_RANK)
        fail(LW_ERROR_VALUE, "array: a rank must be from 0 to %d, not %d", MAX_RANK, rank);
    int64_t size = 1, bytes = dtype_size(dtype);
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0)
            fail(LW_ERROR_VALUE, "array: %s has a negative size",
                 type_text(type_with(dtype, weak, rank, shape)));
        if (__builtin_mul_overflow(bytes, MAX(shape[axis], 1), &bytes)) too_large(dtype, weak, rank, shape);
        size *= shape[axis];
    }
    return size;
}

static void finish_array(void *object) { release(((array *)object)->holder); }

/* An array with no elements yet, and `room` bytes after its shape. */
static array *bare_array(lw_dtype dtype, bool weak, int rank, const int64_t *shape, int64_t size,
                         size_t room) {
    array *a = counted_new_with_room(sizeof *a, (size_t)rank * sizeof *shape + room, finish_array);
    a->dtype = dtype;
    a->weak = weak;
    a->rank = rank;
    a->size = size;
    for (int axis = 0; axis < rank; axis++) a->shape[axis] = shape[axis];
    return a;
}

array *array_new(lw_dtype dtype, bool weak, int rank, const int64_t *shape) {
    int64_t size = checked_size(dtype, weak, rank, shape);
    size_t bytes = (size_t)size * (size_t)dtype_size(dtype);
    array *a = bare_array(dtype, weak, rank, shape, size, bytes <= SMALL_BYTES ? bytes + CACHE_LINE : 0);
    if (bytes <= SMALL_BYTES) {
        a->data = align_up(a->shape + rank, CACHE_LINE);
        return a;
    }
    const buffer *elements = buffer_try_new(bytes);
    if (!elements) too_large(dtype, weak, rank, shape);
    a->holder = retain(elements);
    a->data = elements->data;
    return a;
}

array *array_over(const array *elements, lw_dtype dtype, bool weak, int rank, const int64_t *shape) {
    array *a = bare_array(dtype, weak, rank, shape, checked_size(dtype, weak, rank, shape), 0);
    a->data = elements->data;
    a->borrowed = elements->borrowed;
    a->holder = retain(elements->holder ? elements->holder : elements);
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
    int64_t size = checked_size(dtype, false, rank, shape), run = dtype_size(dtype);
    if (!size) return array_new(dtype, false, rank, shape);
    int strided = rank;
    while (strided && (!strides || shape[strided - 1] == 1 || strides[strided - 1] == run))
        run *= shape[--strided];
    if (strided || !aligned_to(data, (size_t)dtype_size(dtype))) {
        array *copy = array_new(dtype, false, rank, shape);
        gather(copy->data, data, strided, shape, strides, (size_t)run);
        return copy;
    }
    array *a = bare_array(dtype, false, rank, shape, size, 0);
    a->data = (void *)data;
    a->borrowed = true;
    return a;
}

array *array_owned(array *a) {
    if (!a->borrowed) return a;
    array *copy = array_new(a->dtype, a->weak, a->rank, a->shape);
    memcpy(copy->data, a->data, array_bytes(a));
    return copy;
}
