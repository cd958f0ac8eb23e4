/* A product step at exact sizes, with its axes arranged to make its matrices large. */
#ifndef LW_RUNTIME_PRODUCT_SHAPE_H
#define LW_RUNTIME_PRODUCT_SHAPE_H

#include "kernel/product.h"

/* The result has the axes before the depth. */
enum { RESULT_AXES = PRODUCT_DEPTH };

typedef struct product_shape {
    const product_step *step;
    const product_view *views;
    int64_t extents[PRODUCT_AXES];
    uint8_t sources[PRODUCT_AXES]; /* for each axis, the one of the views whose strides it has */
    uint8_t operands[2];           /* the arrays that have its rows and its columns */
} product_shape;

/* Merges the batch into the rows or the columns where the strides allow, and makes the columns the axis along
 * which the result is dense. */
product_shape product_shape_of(const product_step *step, const int64_t *sizes);

/* A box of the result. It has one position along the outer axis. */
typedef struct product_region {
    int64_t first[RESULT_AXES], count[RESULT_AXES];
} product_region;

/* An array's part of a region. Strides count bytes. */
typedef struct region_part {
    char *first;
    int64_t strides[RESULT_AXES];
} region_part;

static inline bool is_stored(const product_shape *shape) {
    return shape->step->buffers[PRODUCT_RESULT] != PRODUCT_BLOCK;
}

static inline int64_t shape_stride(const product_shape *shape, int which, int axis) {
    return shape->views[which].strides[shape->sources[axis]];
}

/* Of an array that has a buffer, with elements of this size. */
static inline region_part array_part(const product_shape *shape, void *const *buffers, int which, int size,
                                     const int64_t *first) {
    region_part part;
    int64_t offset = shape->views[which].offset * size;
    for (int axis = 0; axis < RESULT_AXES; axis++) {
        part.strides[axis] = shape_stride(shape, which, axis) * size;
        offset += first[axis] * part.strides[axis];
    }
    part.first = (char *)buffers[shape->step->buffers[which]] + offset;
    return part;
}

static inline region_part dense_part(void *first, int64_t size, const int64_t *count) {
    int64_t row = count[PRODUCT_COLUMNS] * size, item = count[PRODUCT_ROWS] * row;
    return (region_part){first, {count[PRODUCT_INNER] * item, item, row, size}};
}

#endif
