/* The public operations that rearrange and join arrays. */
#include "api/apply.h"
#include "api/function.h"
#include "api/size.h"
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

static node reshape(builder *b, node x, lw_ints given) {
    extents shape = given_shape("reshape", "the shape", given);
    return op_reshape(b, x, &shape);
}

static node broadcast(builder *b, node x, lw_ints given) {
    extents shape = given_shape("broadcast_to", "the shape", given);
    return op_broadcast_to(b, x, &shape);
}

lw_value lw_reshape(lw_value x, lw_ints shape) {
    return with_list(x, (list_call){"reshape", reshape, .list = shape});
}

lw_value lw_ravel(lw_value x) { return with_list(x, (list_call){"ravel", reshape, .list = LW_SHAPE(-1)}); }

lw_value lw_broadcast_to(lw_value x, lw_ints shape) {
    return with_list(x, (list_call){"broadcast_to", broadcast, .list = shape});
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
