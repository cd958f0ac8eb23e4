/* Arranging the axes of a product. */
#include "runtime/product_shape.h"

_Static_assert(sizeof(product_view) == PRODUCT_VIEW_SIZES * sizeof(int64_t), "a view is a row of sizes");

/* Whether every array steps along one axis as if it went on along the other. */
static bool continues(const product_shape *shape, int outer, int inner) {
    for (int array = 0; array < product_array_count(shape->step); array++)
        if (shape->step->buffers[array] != PRODUCT_BLOCK &&
            shape_stride(shape, array, outer) != shape->extents[inner] * shape_stride(shape, array, inner))
            return false;
    return true;
}

static void merge(product_shape *shape, int from, int into) {
    if (shape->extents[from] == 1) return;
    if (into == PRODUCT_ROWS && shape_stride(shape, PRODUCT_RIGHT, from)) return;
    if (into == PRODUCT_COLUMNS && shape_stride(shape, PRODUCT_LEFT, from)) return;
    if (shape->extents[into] == 1)
        shape->sources[into] = shape->sources[from];
    else if (!continues(shape, from, into))
        return;
    shape->extents[into] *= shape->extents[from];
    shape->extents[from] = 1;
}

static int first_array_written(const product_step *step) {
    if (step->buffers[PRODUCT_RESULT] != PRODUCT_BLOCK) return PRODUCT_RESULT;
    int port_index = 0;
    while (port_index < step->epilogue->port_count - 1 && step->epilogue->ports[port_index].role != PORT_OUT)
        port_index++;
    return PRODUCT_ARRAYS + port_index;
}

static bool is_better_transposed(const product_shape *shape) {
    if (shape->extents[PRODUCT_ROWS] == 1) return false;
    return shape->extents[PRODUCT_COLUMNS] == 1 ||
           shape_stride(shape, first_array_written(shape->step), PRODUCT_ROWS) == 1;
}

product_shape product_shape_of(const product_step *step, const int64_t *sizes) {
    product_shape shape = {step, (const product_view *)(sizes + step->views),
                           .operands = {PRODUCT_LEFT, PRODUCT_RIGHT}};
    for (int axis = 0; axis < PRODUCT_AXES; axis++) {
        shape.extents[axis] = sizes[step->extents + axis];
        shape.sources[axis] = (uint8_t)axis;
    }
    for (int from = PRODUCT_INNER; from >= PRODUCT_OUTER; from--) {
        merge(&shape, from, PRODUCT_ROWS);
        merge(&shape, from, PRODUCT_COLUMNS);
    }
    merge(&shape, PRODUCT_OUTER, PRODUCT_INNER);
    if (!is_better_transposed(&shape)) return shape;
    product_shape transposed = shape;
    for (int side = 0; side < 2; side++) {
        transposed.extents[PRODUCT_ROWS + side] = shape.extents[PRODUCT_COLUMNS - side];
        transposed.sources[PRODUCT_ROWS + side] = shape.sources[PRODUCT_COLUMNS - side];
        transposed.operands[side] = shape.operands[!side];
    }
    return transposed;
}
