/* Running a product step, a row at a time. */
#include "runtime/product.h"

static const product_view *views_of(const prepared_product *p) {
    return (const product_view *)(p->sizes + p->step->views);
}

static size_t row_bytes(const prepared_product *p) {
    return (size_t)round_up(p->sizes[p->step->extents + PRODUCT_COLUMNS] * 8, SCRATCH_ALIGNMENT);
}

static size_t table_bytes(const product_step *step) {
    return (size_t)round_up(product_array_count(step) * (int64_t)sizeof(void *), SCRATCH_ALIGNMENT);
}

prepared_product product_prepare(const product_step *step, executable *epilogue, const int64_t *sizes,
                                 int threads) {
    (void)threads;
    prepared_product p = {step, epilogue, sizes, .work = 1};
    const int64_t *extents = sizes + step->extents;
    for (int axis = 0; axis < PRODUCT_AXES; axis++) p.work *= (double)extents[axis];
    p.bytes = table_bytes(step) + (size_t)product_array_count(step) * row_bytes(&p);
    if (epilogue)
        p.bytes += (size_t)round_up(
            (int64_t)executable_scratch_bytes(epilogue, MAX(1, extents[PRODUCT_COLUMNS])), SCRATCH_ALIGNMENT);
    return p;
}

static char *element(const prepared_product *p, void *const *buffers, int array, const int64_t *at,
                     int size) {
    const product_view *view = &views_of(p)[array];
    int64_t offset = view->offset;
    for (int axis = 0; axis < PRODUCT_AXES; axis++) offset += at[axis] * view->strides[axis];
    return (char *)buffers[p->step->buffers[array]] + offset * size;
}

static double number_at(const void *address, int size) {
    return size == 4 ? *(const float *)address : *(const double *)address;
}

static void copy_row(const prepared_product *p, void *const *buffers, int array, int64_t *at, int size,
                     char *row, bool outward) {
    for (at[PRODUCT_COLUMNS] = 0; at[PRODUCT_COLUMNS] < p->sizes[p->step->extents + PRODUCT_COLUMNS];
         at[PRODUCT_COLUMNS]++, row += size) {
        char *there = element(p, buffers, array, at, size);
        memcpy(outward ? there : row, outward ? row : there, (size_t)size);
    }
}

static void multiply_row(const prepared_product *p, void *const *buffers, int64_t *at, char *row) {
    const int64_t *extents = p->sizes + p->step->extents;
    int size = dtype_size(p->step->dtype);
    for (at[PRODUCT_COLUMNS] = 0; at[PRODUCT_COLUMNS] < extents[PRODUCT_COLUMNS]; at[PRODUCT_COLUMNS]++) {
        double sum = p->step->adds ? number_at(element(p, buffers, PRODUCT_RESULT, at, size), size) : 0;
        for (; at[PRODUCT_DEPTH] < extents[PRODUCT_DEPTH]; at[PRODUCT_DEPTH]++)
            sum += number_at(element(p, buffers, PRODUCT_LEFT, at, size), size) *
                   number_at(element(p, buffers, PRODUCT_RIGHT, at, size), size);
        at[PRODUCT_DEPTH] = 0;
        if (size == 4)
            ((float *)row)[at[PRODUCT_COLUMNS]] = (float)sum;
        else
            ((double *)row)[at[PRODUCT_COLUMNS]] = sum;
    }
    if (p->step->buffers[PRODUCT_RESULT] != PRODUCT_BLOCK)
        copy_row(p, buffers, PRODUCT_RESULT, at, size, row, true);
}

static void finish_row(const prepared_product *p, void *const *buffers, int64_t *at, void **ports, char *row,
                       const watch *over) {
    const kernel *k = p->step->epilogue;
    const int *numbers = p->step->buffers + PRODUCT_ARRAYS;
    for (int i = 0; i < k->port_count; i++) {
        ports[i] = numbers[i] == PRODUCT_BLOCK ? row : row + (size_t)(i + 1) * row_bytes(p);
        if (numbers[i] != PRODUCT_BLOCK && k->ports[i].role == PORT_IN)
            copy_row(p, buffers, PRODUCT_ARRAYS + i, at, dtype_size(k->ports[i].dtype), ports[i], false);
    }
    launch call = {ports, p->sizes + p->step->parameters,
                   row + (size_t)product_array_count(p->step) * row_bytes(p),
                   .end = p->sizes[p->step->extents + PRODUCT_COLUMNS]};
    while (!(over->isolated ? executable_run_as_is(p->epilogue, &call) : executable_run(p->epilogue, &call)))
        continue;
    for (int i = 0; i < k->port_count; i++)
        if (k->ports[i].role == PORT_OUT)
            copy_row(p, buffers, PRODUCT_ARRAYS + i, at, dtype_size(k->ports[i].dtype), ports[i], true);
}

void product_run(const prepared_product *prepared, void *const *buffers, void *room, watch *over) {
    const int64_t *extents = prepared->sizes + prepared->step->extents;
    int64_t rows = extents[PRODUCT_ROWS], inner = extents[PRODUCT_INNER];
    char *row = (char *)room + table_bytes(prepared->step);
    for (int64_t i = 0; extents[PRODUCT_COLUMNS] && i < extents[PRODUCT_OUTER] * inner * rows; i++) {
        if (!watch_allows(over, (double)(extents[PRODUCT_COLUMNS] * extents[PRODUCT_DEPTH]))) return;
        int64_t at[PRODUCT_AXES] = {i / rows / inner, i / rows % inner, i % rows};
        multiply_row(prepared, buffers, at, row);
        if (prepared->epilogue) finish_row(prepared, buffers, at, room, row, over);
    }
}
