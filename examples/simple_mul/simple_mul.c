/* simple_mul(x, y), a broadcasting product, as an explicit operator with a batching rule written by hand.
 * step5_from_c.py builds this file as a shared library, and loads it. */
#include <lanewise.h>

/* The operator */

/* A type rule is only traced, so lw_mul computes nothing here. It reports shapes that do not broadcast. */
static lw_value simple_mul_type(lw_value x, lw_value y) {
    lw_dtype dtype = lw_dtype_of(x);
    if (dtype != lw_dtype_of(y) || (dtype != LW_F32 && dtype != LW_F64))
        return lw_fail(LW_ERROR_TYPE, "simple_mul: x and y must both be float32, or both float64");
    return lw_mul(x, y);
}

/* The element of an input that broadcasts to this element of the output. */
static int64_t source_of(int64_t element, lw_ints output, lw_ints input) {
    int64_t source = 0, stride = 1;
    for (int back = 1; back <= input.count; back++) {
        int64_t extent = output.items[output.count - back], own = input.items[input.count - back];
        if (own > 1) source += element % extent * stride;
        element /= extent;
        stride *= own;
    }
    return source;
}

static lw_value simple_mul_run(const lw_run *run) {
    lw_buffer x = run->inputs[0], y = run->inputs[1], out = run->outputs[0];
    for (int64_t i = 0; i < out.count; i++) {
        int64_t from_x = source_of(i, out.shape, x.shape), from_y = source_of(i, out.shape, y.shape);
        if (out.dtype == LW_F32)
            ((float *)out.data)[i] = ((const float *)x.data)[from_x] * ((const float *)y.data)[from_y];
        else
            ((double *)out.data)[i] = ((const double *)x.data)[from_x] * ((const double *)y.data)[from_y];
    }
    return lw_none();
}

/* Its rules */

static int sample_rank(lw_batched x) { return lw_rank(x.value) - (x.axis != LW_NOT_BATCHED); }

/* Broadcasting pairs axes from the back, so the batch must stand before all of a sample's. */
static lw_value simple_mul_batch_rule(const lw_batch *batch) {
    lw_batched x = batch->arguments[0], y = batch->arguments[1];
    int rank = sample_rank(x) > sample_rank(y) ? sample_rank(x) : sample_rank(y);
    lw_value product =
        lw_call(batch->op, lw_pad_to_rank(x.value, x.axis, rank), lw_pad_to_rank(y.value, y.axis, rank));
    return lw_tuple(product, 0);
}

static lw_value simple_mul_jvp(lw_value primals, lw_value tangents) {
    lw_value x = lw_item(primals, 0), y = lw_item(primals, 1);
    return lw_tuple(lw_mul(x, y), lw_add(lw_mul(lw_item(tangents, 0), y), lw_mul(x, lw_item(tangents, 1))));
}

/* Its entry */

static lw_value reference(lw_value x, lw_value y) { return lw_mul(x, y); }

static lw_value pair(lw_value source, lw_ints x, lw_ints y) {
    return lw_tuple(lw_draw(source, x), lw_draw(source, y));
}

static lw_value samples(lw_value source) {
    return lw_list(pair(source, LW_SCALAR, LW_SCALAR), pair(source, LW_SHAPE(3), LW_SCALAR),
                   pair(source, LW_SHAPE(4, 3), LW_SHAPE(3)),
                   pair(source, LW_SHAPE(2, 1), LW_SHAPE(3, 1, 3)));
}

static lw_value errors(lw_value source) {
    return lw_list(lw_failing(LW_ERROR_TYPE, "broadcasting", pair(source, LW_SHAPE(2), LW_SHAPE(3))));
}

lw_value lanewise_operators(void) {
    lw_fn op = lw_operator("simple_mul", .type_rule = lw_def(simple_mul_type),
                           .implementation = simple_mul_run, .batch_rule = simple_mul_batch_rule);
    lw_fn differentiable = lw_defjvp_all(lw_custom(op), lw_def(simple_mul_jvp));
    return lw_list(lw_op_info("simple_mul", differentiable, .reference = lw_def(reference),
                              .samples = lw_def(samples), .errors = lw_def(errors)));
}
