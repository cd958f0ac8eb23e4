/* The tests that each element of a factored sum must pass, and the loop that repairs the rows that fail. */
#include "compile/algebra_checks.h"

#include <float.h>
#include <math.h>

#include "base/error.h"
#include "compile/rewrite_passes.h"
#include "ops/ops.h"

/* With this many rows, one of them is small beside the whole. */
enum { ENOUGH_ROWS = 16 };

typedef struct tolerance {
    double least_normal;
    double square; /* how many times smaller than its terms a square may be: its error grows by as much */
    double linear; /* the same for the squared norm of any other sum, whose error grows by the root */
} tolerance;

static tolerance tolerance_of(lw_dtype dtype) {
    return dtype == LW_F32 ? (tolerance){FLT_MIN, 0x1p4, 0x1p8} : (tolerance){DBL_MIN, 0x1p8, 0x1p16};
}

/* Float64 scalars, on either side of 1. In whatever order a formula is multiplied out, no product of some of
 * its factors is smaller than `least` unless it is zero, and the others magnify it by no more than `most`.
 * Infinities and NaNs are left out, since they reach the result by themselves. */
typedef struct bounds {
    tensor least, most;
} bounds;

static bounds bounds_of_factor(network *net, tensor factor) {
    lw_dtype dtype = type_of(net->b, factor.value).dtype;
    tensor one = tensor_scalar(net, LW_F64, 1);
    if (dtype == LW_BOOL) return (bounds){one, one};
    tensor size = tensor_unary(net, OP_abs, factor), neutral = tensor_scalar(net, dtype, 1);
    tensor positive = tensor_binary(net, OP_lt, tensor_scalar(net, dtype, 0), size);
    tensor finite = tensor_binary(net, OP_lt, size, tensor_scalar(net, dtype, INFINITY));
    label_set labels = label_set_of(factor.labels);
    tensor least = tensor_reduce(net, OP_reduce_min, tensor_select(net, positive, size, neutral), labels);
    tensor most = tensor_reduce(net, OP_reduce_max, tensor_select(net, finite, size, neutral), labels);
    least = tensor_binary(net, OP_min, tensor_cast(net, least, LW_F64), one);
    return (bounds){least, tensor_binary(net, OP_max, tensor_cast(net, most, LW_F64), one)};
}

static bounds bounds_of_product(network *net, bounds x, bounds y) {
    tensor least = tensor_binary(net, OP_mul, x.least, y.least);
    return (bounds){least, tensor_binary(net, OP_mul, x.most, y.most)};
}

static bounds bounds_of_sum(network *net, bounds x, label_set summed) {
    return (bounds){x.least, tensor_binary(net, OP_mul, x.most, tensor_size(net, LW_F64, summed))};
}

static bounds bounds_of_formula(network *net, const summand *s, const formula *f, const bounds *done) {
    if (f->op == OP_input) return bounds_of_factor(net, f->factor);
    int last = f->operands[f->operand_count - 1];
    bounds x = done[f->operands[f->op == OP_select]], y = done[last];
    if (f->op == OP_div)
        y = bounds_of_factor(net, reciprocal_of(net, s->formulas.items[last].factor, s->dtype));
    if (f->operand_count == 1) return x;
    if (f->op == OP_mul || f->op == OP_div || f->op == OP_contract) return bounds_of_product(net, x, y);
    tensor least = tensor_binary(net, OP_min, x.least, y.least);
    return (bounds){least, tensor_binary(net, OP_add, x.most, y.most)};
}

static bounds bounds_of_summand(network *net, const summand *s) {
    bounds *done = NEW(scratch(), bounds, s->formulas.count);
    for (int i = 0; i <= s->root; i++) {
        const formula *f = &s->formulas.items[i];
        done[i] = bounds_of_sum(net, bounds_of_formula(net, s, f, done), f->summed);
    }
    return bounds_of_sum(net, done[s->root], s->summed);
}

static tensor times(network *net, tensor x, double by) {
    return tensor_binary(net, OP_mul, x, tensor_scalar(net, type_of(net->b, x.value).dtype, by));
}

/* Whether a result is finite, and either nothing underflowed on the way, or all that could have is lost in
 * its rounding. */
static tensor is_in_range(network *net, tensor x, bounds range) {
    lw_dtype dtype = type_of(net->b, x.value).dtype;
    double least_normal = tolerance_of(dtype).least_normal;
    tensor safe = tensor_binary(net, OP_le, tensor_scalar(net, LW_F64, least_normal), range.least);
    tensor doubtful = times(net, range.most, least_normal);
    tensor floor = tensor_cast(net, tensor_select(net, safe, tensor_scalar(net, LW_F64, 0), doubtful), dtype);
    tensor size = tensor_unary(net, OP_abs, x), large = tensor_binary(net, OP_le, floor, size);
    return tensor_binary(net, OP_and, large,
                         tensor_binary(net, OP_lt, size, tensor_scalar(net, dtype, INFINITY)));
}

/* False for a NaN, and for a square that came out negative. */
static tensor keeps_digits(network *net, cancellation c, double ratio) {
    return tensor_binary(net, OP_le, times(net, c.uncancelled, 1 / ratio), c.actual);
}

/* One sample whose terms are huge and cancel would swamp the others in a sum over the batch. An element of
 * such a sum may be near zero by chance, so this judges them all together. */
static tensor is_not_swamped(network *net, const summand *s, const factored_sum *factored, bounds range) {
    tensor wide = tensor_cast(net, factored->value, LW_F64), magnitude = {.value = factored->magnitude};
    cancellation c = {tensor_reduce(net, OP_reduce_sum, tensor_binary(net, OP_mul, wide, wide), s->kept),
                      magnitude};
    bounds squared = bounds_of_sum(net, bounds_of_product(net, range, range), s->kept);
    tensor known = is_in_range(net, magnitude, squared);
    return tensor_binary(net, OP_and, known, keeps_digits(net, c, tolerance_of(s->dtype).linear));
}

/* Whether each row along a label must be formed. */
static node doubtful_rows(network *net, const summand *s, const factored_sum *factored, int label) {
    bounds range = bounds_of_summand(net, s);
    tensor sound = is_in_range(net, factored->value, range);
    for (int i = 0; i < factored->squares.count; i++) {
        tensor kept = keeps_digits(net, factored->squares.items[i], tolerance_of(s->dtype).square);
        sound = tensor_binary(net, OP_and, sound, kept);
    }
    sound = tensor_reduce(net, OP_reduce_min, sound, label_set_of(sound.labels) & ~AXIS(label));
    if (factored->magnitude != NO_NODE)
        sound = tensor_binary(net, OP_and, sound, is_not_swamped(net, s, factored, range));
    return tensor_with_axes(net, tensor_unary(net, OP_not, sound), label_list_of(AXIS(label)));
}

/* The outermost label that has enough rows, or else the one with the most. */
static int label_of_rows(const network *net, label_list kept) {
    int label = kept.items[0];
    for (int i = 1; i < kept.count && net->estimates[label] < ENOUGH_ROWS; i++)
        if (net->estimates[kept.items[i]] > net->estimates[label]) label = kept.items[i];
    return label;
}

static label_list without_label(label_list labels, int axis) {
    memmove(labels.items + axis, labels.items + axis + 1, (size_t)(--labels.count - axis));
    return labels;
}

static node *inputs_like(builder *inside, const builder *outside, const node *operands, int count) {
    node *inputs = NEW(scratch(), node, count);
    for (int i = 0; i < count; i++) inputs[i] = build_input(inside, type_of(outside, operands[i]));
    return inputs;
}

/* From (row number, factors..., sum) to the sum with that row formed. */
static const graph *forming_a_row(const network *outer, const summand *s, int label, const node *operands,
                                  int count) {
    network net = *outer;
    net.b = builder_new();
    net.charged = (table){0};
    node *inputs = inputs_like(net.b, outer->b, operands, count);
    tensor *values = factor_values(s);
    for (int i = 0, next = 1; i <= s->root; i++) {
        if (s->formulas.items[i].op != OP_input) continue;
        values[i].value = inputs[next++];
        int axis = position_of_label(values[i].labels, label);
        if (axis >= 0)
            values[i] = (tensor){build_row(net.b, values[i].value, axis, inputs[0]),
                                 without_label(values[i].labels, axis)};
    }
    label_list others = label_list_of(s->kept & ~AXIS(label));
    expr length = extent_along(&net, others);
    node row = tensor_with_axes(&net, form_sum(&net, s, values, LW_F64), others);
    row = build_retype(net.b, row, (type){s->dtype, false, 1, &length});
    node start = build_binary(net.b, OP_mul, inputs[0], build_size(net.b, length));
    node sum = build_dynamic_update(net.b, OP_dynamic_set, inputs[count - 1], row, &start);
    return builder_close(net.b, &sum, 1);
}

/* From (row number, factors..., sum, whether the row is doubtful) to the sum. */
static const graph *repairing_a_row(const network *net, const summand *s, int label, const node *operands,
                                    int count) {
    builder *keeping = builder_new(), *b = builder_new();
    const graph *bodies[] = {
        builder_close(keeping, inputs_like(keeping, net->b, operands, count) + count - 1, 1),
        forming_a_row(net, s, label, operands, count)};
    node *arguments = NEW(scratch(), node, count + 1);
    memcpy(arguments + 1, inputs_like(b, net->b, operands, count), (size_t)count * sizeof(node));
    arguments[0] = build_input(b, (type){.dtype = LW_BOOL});
    return builder_close(b, build_results(b, build_branch(b, bodies, 2, arguments)), 1);
}

static label_list with_first(label_set labels, int first) {
    label_list list = label_list_of(labels & ~AXIS(first));
    memmove(list.items + 1, list.items, (size_t)list.count++);
    list.items[0] = (uint8_t)first;
    return list;
}

/* The scan visits no row at all unless some row is doubtful. It carries the sum as a vector, since a loop
 * that is parallel along an axis of its carry would be put in lanes, which copy the carry even if there is no
 * step. */
tensor checked_sum(network *net, const summand *s, const factored_sum *factored) {
    builder *b = net->b;
    int label = label_of_rows(net, label_list_of(s->kept)), count = 0;
    label_list kept = with_first(s->kept, label);
    node sum = tensor_with_axes(net, factored->value, kept);
    node doubtful = doubtful_rows(net, s, factored, label),
         any = build_reduce(b, OP_reduce_max, doubtful, AXIS(0));
    node *operands = NEW(scratch(), node, s->formulas.count + 3), rows = build_size(b, net->extents[label]);
    operands[count++] = build_select(b, any, rows, build_size(b, expr_int(0)));
    for (int i = 0; i <= s->root; i++)
        if (s->formulas.items[i].op == OP_input) operands[count++] = s->formulas.items[i].factor.value;
    operands[count++] = op_ravel(b, sum);
    operands[count] = doubtful;
    scan_form form = {.length = net->extents[label], .shared = count - 2, .carries = 1};
    node scan = build_scan(b, form, repairing_a_row(net, s, label, operands, count), operands);
    return (tensor){build_retype(b, build_result(b, scan, 0), type_of(b, sum)), kept};
}
