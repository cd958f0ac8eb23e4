/* The public operations that rearrange, join and index arrays. */
#include "api/apply.h"
#include "api/function.h"
#include "api/operations_scalar.h"
#include "api/scope.h"
#include "ops/ops.h"

/* An operation on one array and one list, which is given as it is or else in options. */
typedef struct list_call {
    const char *name;
    node (*rule)(builder *b, node x, lw_ints list);
    lw_ints list;
    const lw_axes_options *options;
} list_call;

static node record_with_list(builder *b, const node *operands, int count, const void *context) {
    (void)count;
    const list_call *c = context;
    lw_axes_options options;
    read_options(c->name, &options, sizeof options, c->options);
    return c->rule(b, operands[0], c->options ? options.axes : c->list);
}

static lw_value with_list(lw_value x, list_call c) { return apply(c.name, record_with_list, &c, 1, &x); }

lw_value lw_reshape(lw_value x, lw_ints shape) {
    return with_list(x, (list_call){"reshape", op_reshape, .list = shape});
}

lw_value lw_ravel(lw_value x) { return with_list(x, (list_call){"ravel", op_reshape, .list = LW_SHAPE(-1)}); }

lw_value lw_broadcast_to(lw_value x, lw_ints shape) {
    return with_list(x, (list_call){"broadcast_to", op_broadcast_to, .list = shape});
}

lw_value lw_expand_dims(lw_value x, lw_ints axes) {
    return with_list(x, (list_call){"expand_dims", op_expand_dims, .list = axes});
}

lw_value lw_squeeze_with(lw_value x, const lw_axes_options *options) {
    return with_list(x, (list_call){"squeeze", op_squeeze, .options = options});
}

lw_value lw_transpose_with(lw_value x, const lw_axes_options *options) {
    return with_list(x, (list_call){"transpose", op_transpose, .options = options});
}

static node record_swapaxes(builder *b, const node *operands, int count, const void *options) {
    (void)count;
    const int *axes = options;
    return op_swapaxes(b, operands[0], axes[0], axes[1]);
}

lw_value lw_swapaxes(lw_value x, int a, int b) {
    return apply("swapaxes", record_swapaxes, (int[]){a, b}, 1, &x);
}

static node record_moveaxis(builder *b, const node *operands, int count, const void *options) {
    (void)count;
    const lw_ints *lists = options;
    return op_moveaxis(b, operands[0], lists[0], lists[1]);
}

lw_value lw_moveaxis(lw_value x, lw_ints from, lw_ints to) {
    return apply("moveaxis", record_moveaxis, (lw_ints[]){from, to}, 1, &x);
}

static node record_stack(builder *b, const node *operands, int count, const void *axis) {
    return op_stack(b, operands, count, *(const int *)axis);
}

lw_value lw_stack_of(int count, const lw_value *arrays, int axis) {
    return apply("stack", record_stack, &axis, count, arrays);
}

static node record_concatenate(builder *b, const node *operands, int count, const void *axis) {
    return op_concatenate(b, operands, count, *(const int *)axis);
}

lw_value lw_concatenate_of(int count, const lw_value *arrays, int axis) {
    return apply("concatenate", record_concatenate, &axis, count, arrays);
}

/* A part of a slice. False if it is left out. */
static bool slice_part(const char *what, lw_value handle, int64_t *part) {
    value given = option_of("index", handle);
    if (!is_given(given) || given.kind == LW_NONE) return false;
    *part = known_integer("index", what, given);
    return true;
}

static index_item read_item(lw_index_item given) {
    index_item item = {.kind = given.kind, .step = 1};
    if (given.kind == LW_INDEX_AT)
        item.start.value = known_integer("index", "a position", value_of("index", given.start));
    if (given.kind == LW_INDEX_SLICE) {
        item.has_start = slice_part("a slice's start", given.start, &item.start.value);
        item.has_stop = slice_part("a slice's stop", given.stop, &item.stop.value);
        slice_part("a slice's step", given.step, &item.step);
    }
    return item;
}

/* It has items or else positions. */
typedef struct index_call {
    int count;
    const lw_index_item *items;
    const lw_value *positions;
} index_call;

static node record_index(builder *b, const node *operands, int count, const void *context) {
    (void)count;
    const index_call *c = context;
    if (c->count < 0) fail(LW_ERROR_VALUE, "index: the count of items is %d", c->count);
    if (c->count && !c->items && !c->positions)
        fail(LW_ERROR_VALUE, "index: the pointer to %d items is NULL", c->count);
    index_item *items = NEW(scratch(), index_item, c->count);
    for (int i = 0; i < c->count; i++)
        items[i] = read_item(c->items ? c->items[i] : (lw_index_item){LW_INDEX_AT, .start = c->positions[i]});
    return op_index(b, operands[0], items, c->count);
}

lw_value lw_index_of(lw_value x, int count, const lw_index_item *items) {
    return apply("index", record_index, &(index_call){count, items, NULL}, 1, &x);
}

lw_value lw_at_of(lw_value x, int count, const lw_value *positions) {
    return apply("index", record_index, &(index_call){count, NULL, positions}, 1, &x);
}

static node record_diagonal(builder *b, const node *operands, int count, const void *given) {
    (void)count;
    lw_diagonal_options options;
    read_options("diagonal", &options, sizeof options, given);
    node diagonal = op_diagonal(b, "diagonal", operands[0], options.offset, options.axes);
    return convert(b, diagonal, requested_type("diagonal", options.dtype, element_type_of(b, diagonal)));
}

lw_value lw_diagonal_with(lw_value x, const lw_diagonal_options *options) {
    return apply("diagonal", record_diagonal, options, 1, &x);
}
