/* Windows, as runs of elements that are contiguous in the whole array. */
#include "runtime/window.h"

#include <string.h>

int64_t read_clamped(plan_scalar number, void *const *buffers, int64_t most) {
    if (number.dtype == LW_BOOL) return most && *(const uint8_t *)buffers[number.buffer];
    int64_t value = scalar_as_int(number.dtype, scalar_load(number.dtype, buffers[number.buffer], 0));
    if (value < 0) return dtype_is(number.dtype, KIND_UNSIGNED) ? most : 0;
    return MIN(value, most);
}

#define ADD_RUN(element)                                                                                     \
    for (size_t i = 0; i < bytes / sizeof(element); i++) ((element *)to)[i] += ((const element *)from)[i]

static void add_run(lw_dtype dtype, void *restrict to, const void *restrict from, size_t bytes) {
    switch (dtype_is(dtype, KIND_FLOAT) ? dtype : dtype_with(KIND_UNSIGNED, dtype_size(dtype))) {
    case LW_F32: ADD_RUN(float); break;
    case LW_F64: ADD_RUN(double); break;
    case LW_U8: ADD_RUN(uint8_t); break;
    case LW_U16: ADD_RUN(uint16_t); break;
    case LW_U32: ADD_RUN(uint32_t); break;
    default: ADD_RUN(uint64_t);
    }
}

/* A constant size lets the memcpy become one move, which matters for a column. */
static void copy_run(void *to, const void *from, size_t bytes) {
    if (bytes == 4)
        memcpy(to, from, 4);
    else if (bytes == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, bytes);
}

typedef struct runs {
    const window_step *step;
    const int64_t *extents;
    int64_t strides[MAX_RANK]; /* of the whole, in bytes */
    int rank;                  /* the axes outside a run */
    size_t bytes;              /* of a run */
} runs;

/* Gives the rest of the window. */
static char *move_runs(const runs *r, int axis, char *whole, char *window) {
    if (axis < r->rank) {
        for (int64_t i = 0; i < r->extents[axis]; i++)
            window = move_runs(r, axis + 1, whole + i * r->strides[axis], window);
        return window;
    }
    if (r->step->op == OP_dynamic_slice)
        copy_run(window, whole, r->bytes);
    else if (r->step->op == OP_dynamic_set)
        copy_run(whole, window, r->bytes);
    else
        add_run(r->step->dtype, whole, window, r->bytes);
    return window + r->bytes;
}

void window_run(const window_step *step, const int64_t *sizes, void *const *buffers) {
    const int64_t *shape = sizes + step->whole_shape;
    runs r;
    r.step = step;
    r.extents = sizes + step->window_shape;
    r.rank = step->rank;
    int64_t stride = dtype_size(step->dtype), run = stride, offset = 0;
    for (int axis = step->rank - 1; axis >= 0; stride *= shape[axis--]) {
        if (!r.extents[axis]) return;
        r.strides[axis] = stride;
        offset += stride * read_clamped(step->starts[axis], buffers, shape[axis] - r.extents[axis]);
        if (run == stride) run *= r.extents[r.rank = axis];
    }
    r.bytes = (size_t)run;
    move_runs(&r, 0, (char *)buffers[step->whole] + offset, buffers[step->window]);
}
