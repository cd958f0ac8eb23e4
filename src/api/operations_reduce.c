/* The public reductions and products. */
#include "api/apply.h"
#include "api/function.h"
#include "ops/ops.h"

typedef struct reduce_call {
    const char *name;
    node (*reduce)(builder *b, node x, const reduction *how);
    const void *options;
} reduce_call;

static node record_reduce(builder *b, const node *operands, int count, const void *context) {
    (void)count;
    const reduce_call *c = context;
    lw_reduce_options options;
    read_options(c->name, &options, sizeof options, c->options);
    return c->reduce(b, operands[0], &(reduction){c->name, options.axes, options.keepdims, options.dtype, 0});
}

static node record_variance(builder *b, const node *operands, int count, const void *context) {
    (void)count;
    const reduce_call *c = context;
    lw_variance_options options;
    read_options(c->name, &options, sizeof options, c->options);
    return c->reduce(b, operands[0],
                     &(reduction){c->name, options.axes, options.keepdims, options.dtype, options.ddof});
}

#define REDUCTION(name, kind)                                                                                \
    lw_value lw_##name##_with(lw_value x, const lw_##kind##_options *options) {                              \
        return apply(#name, record_##kind, &(reduce_call){#name, op_##name, options}, 1, &x);                \
    }
REDUCTION(sum, reduce)
REDUCTION(prod, reduce)
REDUCTION(mean, reduce)
REDUCTION(min, reduce)
REDUCTION(max, reduce)
REDUCTION(any, reduce)
REDUCTION(all, reduce)
REDUCTION(var, variance)
REDUCTION(std, variance)

typedef node product_rule(builder *b, node x, node y);

static node record_product(builder *b, const node *operands, int count, const void *rule) {
    (void)count;
    return (*(product_rule *const *)rule)(b, operands[0], operands[1]);
}

static lw_value product(const char *name, product_rule *rule, lw_value x, lw_value y) {
    return apply(name, record_product, &rule, 2, (lw_value[]){x, y});
}

lw_value lw_dot(lw_value x, lw_value y) { return product("dot", op_dot, x, y); }

lw_value lw_matmul(lw_value x, lw_value y) { return product("matmul", op_matmul, x, y); }

lw_value lw_outer(lw_value x, lw_value y) { return product("outer", op_outer, x, y); }

static node record_cross(builder *b, const node *operands, int count, const void *given) {
    (void)count;
    lw_axes_options options;
    read_options("cross", &options, sizeof options, given);
    return op_cross(b, operands[0], operands[1], options.axes);
}

lw_value lw_cross_with(lw_value x, lw_value y, const lw_axes_options *options) {
    return apply("cross", record_cross, options, 2, (lw_value[]){x, y});
}

static node record_trace(builder *b, const node *operands, int count, const void *given) {
    (void)count;
    lw_diagonal_options options;
    read_options("trace", &options, sizeof options, given);
    return op_trace(b, operands[0], options.offset, options.axes, options.dtype);
}

lw_value lw_trace_with(lw_value x, const lw_diagonal_options *options) {
    return apply("trace", record_trace, options, 1, &x);
}
