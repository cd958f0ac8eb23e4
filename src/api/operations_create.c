/* The public operations that make arrays. */
#include <math.h>

#include "api/apply.h"
#include "api/function.h"
#include "api/operations_scalar.h"
#include "api/scope.h"
#include "api/size.h"
#include "ops/ops.h"

/* An array to fill with the last operand or, if that is missing, with `fill`. */
typedef struct fill_call {
    const char *name;
    double fill;
    lw_dtype dtype;
    lw_ints shape;
    const lw_like_options *options;
} fill_call;

static node fill_constant(builder *b, const fill_call *c) {
    return build_full(b, (type){.dtype = LW_F64}, c->fill);
}

static node record_full(builder *b, const node *operands, int count, const void *context) {
    const fill_call *c = context;
    extents shape = given_shape(c->name, "the shape", c->shape);
    return op_full(b, c->name, c->dtype, &shape, count == 1 ? operands[0] : fill_constant(b, c));
}

lw_value lw_zeros(lw_dtype dtype, lw_ints shape) {
    return apply("zeros", record_full, &(fill_call){"zeros", 0, dtype, shape, NULL}, 0, NULL);
}

lw_value lw_ones(lw_dtype dtype, lw_ints shape) {
    return apply("ones", record_full, &(fill_call){"ones", 1, dtype, shape, NULL}, 0, NULL);
}

lw_value lw_full(lw_dtype dtype, lw_ints shape, lw_value fill) {
    return apply("full", record_full, &(fill_call){"full", .dtype = dtype, .shape = shape}, 1, &fill);
}

static node record_like(builder *b, const node *operands, int count, const void *context) {
    const fill_call *c = context;
    lw_like_options options;
    read_options(c->name, &options, sizeof options, c->options);
    return op_full_like(b, c->name, options.dtype, operands[0],
                        count == 2 ? operands[1] : fill_constant(b, c));
}

lw_value lw_zeros_like_with(lw_value model, const lw_like_options *options) {
    return apply("zeros_like", record_like, &(fill_call){"zeros_like", 0, .options = options}, 1, &model);
}

lw_value lw_ones_like_with(lw_value model, const lw_like_options *options) {
    return apply("ones_like", record_like, &(fill_call){"ones_like", 1, .options = options}, 1, &model);
}

lw_value lw_full_like_with(lw_value model, lw_value fill, const lw_like_options *options) {
    return apply("full_like", record_like, &(fill_call){"full_like", .options = options}, 2,
                 (lw_value[]){model, fill});
}

/* An array whose first extent is `count`. */
typedef struct counted_call {
    lw_dtype dtype;
    int64_t count;
    const void *options;
} counted_call;

static node record_eye(builder *b, const node *operands, int count, const void *context) {
    (void)operands, (void)count;
    const counted_call *c = context;
    lw_eye_options options;
    read_options("eye", &options, sizeof options, c->options);
    value columns = option_of("eye", options.columns);
    bool square = !is_given(columns) || columns.kind == LW_NONE;
    expr rows = given_extent(c->count);
    return op_eye(b, c->dtype, rows, square ? rows : known_size("eye", "columns", columns), options.offset);
}

lw_value lw_eye_with(lw_dtype dtype, int64_t rows, const lw_eye_options *options) {
    return apply("eye", record_eye, &(counted_call){dtype, rows, options}, 0, NULL);
}

static node record_linspace(builder *b, const node *operands, int count, const void *context) {
    (void)count;
    const counted_call *c = context;
    lw_linspace_options options;
    read_options("linspace", &options, sizeof options, c->options);
    return op_linspace(b, c->dtype, operands[0], operands[1], given_extent(c->count), options.exclude_stop);
}

lw_value lw_linspace_with(lw_dtype dtype, lw_value start, lw_value stop, int64_t count,
                          const lw_linspace_options *options) {
    return apply("linspace", record_linspace, &(counted_call){dtype, count, options}, 2,
                 (lw_value[]){start, stop});
}

/* Integers are counted as integers, since a double cannot tell large neighbours apart. */
static int64_t count_integers(const value *bounds) {
    int64_t start = known_integer("arange", "start", bounds[0]),
            stop = known_integer("arange", "stop", bounds[1]);
    int64_t step = known_integer("arange", "step", bounds[2]);
    if (step > 0 ? stop <= start : start <= stop) return 0;
    uint64_t span = step > 0 ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop;
    uint64_t count = (span - 1) / (step > 0 ? (uint64_t)step : -(uint64_t)step) + 1;
    return (int64_t)MIN(count, (uint64_t)INT64_MAX);
}

/* A count beyond int64 saturates, and is then refused as any shape that is too large. */
static int64_t count_range(const value *bounds) {
    double start = known_real("arange", "start", bounds[0]), stop = known_real("arange", "stop", bounds[1]);
    double step = known_real("arange", "step", bounds[2]);
    if (step == 0) fail(LW_ERROR_VALUE, "arange: the step cannot be zero");
    bool integers = true;
    for (int i = 0; i < 3; i++) integers &= dtype_is(value_outline(bounds[i]).dtype, KIND_INTEGER);
    if (integers) return count_integers(bounds);
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step))
        fail(LW_ERROR_VALUE, "arange: start, stop and step must be finite, but are %g, %g and %g", start,
             stop, step);
    return (int64_t)scalar_of_double(LW_I64, fmax(ceil((stop - start) / step), 0));
}

/* The step is read, but the ends stay symbolic. */
static expr count_sizes(const value *bounds) {
    int64_t step = known_integer("arange", "step", bounds[2]);
    if (step == 0) fail(LW_ERROR_VALUE, "arange: the step cannot be zero");
    expr count = expr_ceil_div(expr_sub(size_of(bounds[1]), size_of(bounds[0])), expr_int(step));
    return expr_decide(expr_lt(count, expr_int(0))) ? expr_int(0) : count;
}

typedef struct range_call {
    lw_dtype dtype;
    lw_value bounds[3];
} range_call;

static node record_arange(builder *b, const node *operands, int count, const void *context) {
    const range_call *c = context;
    const value *bounds = values_of("arange", count, c->bounds);
    bool symbolic = bounds[0].symbolic || bounds[1].symbolic;
    for (int i = 0; i < count; i++) symbolic &= is_size(bounds[i]);
    return op_arange(b, c->dtype, operands, symbolic ? count_sizes(bounds) : expr_int(count_range(bounds)));
}

lw_value lw_arange(lw_dtype dtype, lw_value start, lw_value stop, lw_value step) {
    range_call c = {dtype, {start, stop, step}};
    return apply("arange", record_arange, &c, 3, c.bounds);
}
