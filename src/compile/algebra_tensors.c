/* Building nodes from labelled arrays, and choosing the order in which to contract several. */
#include "compile/algebra_tensors.h"

#include <math.h>

#include "base/error.h"

/* The multiplications and additions that a matrix product does in the time of one pointwise operation. */
enum { PRODUCT_SPEED = 4 };

label_set label_set_of(label_list labels) {
    label_set set = 0;
    for (int i = 0; i < labels.count; i++) set |= AXIS(labels.items[i]);
    return set;
}

label_list label_list_of(label_set labels) {
    label_list list = {0};
    for (int label = 0; label < MOST_LABELS; label++)
        if (labels & AXIS(label)) list.items[list.count++] = (uint8_t)label;
    return list;
}

int position_of_label(label_list labels, int label) {
    for (int i = 0; i < labels.count; i++)
        if (labels.items[i] == label) return i;
    return -1;
}

double elements_along(const network *net, label_set labels) {
    double count = 1;
    for (int label = 0; label < net->label_count; label++)
        if (labels & AXIS(label)) count *= net->estimates[label];
    return count;
}

expr extent_along(const network *net, label_list labels) {
    expr product = expr_int(1);
    for (int i = 0; i < labels.count; i++) product = expr_mul(product, net->extents[labels.items[i]]);
    return product;
}

int inner_label(network *net, expr extent, double estimate, label_set taken) {
    for (int label = net->outer_count; label < net->label_count; label++)
        if (!(taken & AXIS(label)) && expr_same(net->extents[label], extent)) return label;
    if (net->label_count == MOST_LABELS) return -1;
    net->extents[net->label_count] = extent;
    net->estimates[net->label_count] = estimate;
    return net->label_count++;
}

double product_cost(const network *net, label_set x, label_set y, label_set summed) {
    double read = fmax(elements_along(net, x), elements_along(net, y)), all = elements_along(net, x | y);
    if (!summed) return all;
    label_set made = (x | y) & ~summed;
    return fmax(read, all / PRODUCT_SPEED) + (made & ~net->kept ? STORE_COST : 1) * elements_along(net, made);
}

/* The builder shares equal nodes, so each is paid for once. */
static tensor charge(network *net, tensor made, double cost) {
    uint64_t hash = hash_mix(0, (uint64_t)made.value);
    TABLE_EACH (paid, &net->charged, hash) {
        if (paid == made.value) return made;
    }
    table_add(scratch(), &net->charged, hash, made.value);
    net->cost += cost;
    net->largest = fmax(net->largest, elements_along(net, label_set_of(made.labels)));
    return made;
}

static tensor pointwise(network *net, node value, label_list labels) {
    return charge(net, (tensor){value, labels}, elements_along(net, label_set_of(labels)));
}

node tensor_with_axes(const network *net, tensor x, label_list labels) {
    expr shape[MOST_LABELS];
    int order[MOST_LABELS], axes[MOST_LABELS], count = 0;
    for (int axis = 0; axis < labels.count; axis++) {
        shape[axis] = net->extents[labels.items[axis]];
        int own = position_of_label(x.labels, labels.items[axis]);
        if (own < 0) continue;
        order[count] = own;
        axes[count++] = axis;
    }
    ENSURE(count == x.labels.count);
    return build_broadcast(net->b, count > 1 ? build_transpose(net->b, x.value, order) : x.value,
                           labels.count, shape, axes);
}

/* An operand that has every label keeps its order, so it is read as it lies. */
static label_list joined(label_list x, label_list y) {
    label_set both = label_set_of(x) | label_set_of(y);
    return both == label_set_of(x) ? x : both == label_set_of(y) ? y : label_list_of(both);
}

tensor tensor_scalar(const network *net, lw_dtype dtype, double value) {
    return (tensor){.value = build_full(net->b, (type){.dtype = dtype}, value)};
}

tensor tensor_size(const network *net, lw_dtype dtype, label_set labels) {
    return tensor_cast(net, (tensor){.value = build_size(net->b, extent_along(net, label_list_of(labels)))},
                       dtype);
}

tensor tensor_cast(const network *net, tensor x, lw_dtype dtype) {
    return (tensor){build_cast(net->b, x.value, dtype, false), x.labels};
}

tensor tensor_unary(network *net, primitive op, tensor x) {
    return pointwise(net, build_unary(net->b, op, x.value), x.labels);
}

tensor tensor_binary(network *net, primitive op, tensor x, tensor y) {
    label_list labels = joined(x.labels, y.labels);
    node left = tensor_with_axes(net, x, labels), right = tensor_with_axes(net, y, labels);
    return pointwise(net, build_binary(net->b, op, left, right), labels);
}

tensor tensor_select(network *net, tensor condition, tensor on_true, tensor on_false) {
    label_list labels = joined(joined(on_true.labels, on_false.labels), condition.labels);
    node test = tensor_with_axes(net, condition, labels);
    node first = tensor_with_axes(net, on_true, labels), second = tensor_with_axes(net, on_false, labels);
    return pointwise(net, build_select(net->b, test, first, second), labels);
}

static tensor spread(const network *net, tensor x, label_set labels) {
    label_list wider = joined(x.labels, label_list_of(labels));
    return (tensor){tensor_with_axes(net, x, wider), wider};
}

tensor tensor_reduce(network *net, primitive op, tensor x, label_set labels) {
    if (!labels) return x;
    x = spread(net, x, labels);
    tensor result = {0};
    axis_set axes = 0;
    for (int axis = 0; axis < x.labels.count; axis++) {
        if (labels & AXIS(x.labels.items[axis]))
            axes |= AXIS(axis);
        else
            result.labels.items[result.labels.count++] = x.labels.items[axis];
    }
    result.value = build_reduce(net->b, op, x.value, axes);
    return charge(net, result, elements_along(net, label_set_of(x.labels)));
}

tensor tensor_contract(network *net, tensor x, tensor y, label_set summed) {
    if (!summed) return tensor_binary(net, OP_mul, x, y);
    /* One order for the operands, so that a product that two sums need is one node. */
    tensor sides[] = {spread(net, x.value < y.value ? x : y, summed),
                      spread(net, x.value < y.value ? y : x, summed)};
    label_set left = label_set_of(sides[0].labels), right = label_set_of(sides[1].labels);
    label_list kept = label_list_of((left | right) & ~summed), inner = label_list_of(summed);
    int numbers[2][MOST_LABELS];
    for (int side = 0; side < 2; side++) {
        for (int axis = 0; axis < sides[side].labels.count; axis++) {
            int label = sides[side].labels.items[axis], position = position_of_label(kept, label);
            numbers[side][axis] = position >= 0 ? position : kept.count + position_of_label(inner, label);
        }
    }
    node value = build_contract(net->b, sides[0].value, numbers[0], sides[1].value, numbers[1], kept.count);
    return charge(net, (tensor){value, kept}, product_cost(net, left, right, summed));
}

/* The new axis goes before the last, where a sequence of tokens would be. */
tensor tensor_stack(network *net, const tensor *pieces, int count, int label) {
    label_list labels = pieces[0].labels;
    int axis = MAX(labels.count - 1, 0);
    labels.items[labels.count++] = labels.items[axis];
    labels.items[axis] = (uint8_t)label;
    node *rows = NEW(scratch(), node, count);
    for (int i = 0; i < count; i++) {
        type row = type_with_axis(type_of(net->b, pieces[i].value), axis, expr_int(1));
        rows[i] = build_retype(net->b, pieces[i].value, row);
    }
    return pointwise(net, build_concatenate(net->b, rows, count, axis), labels);
}

static label_set labels_of_others(const tensor *factors, int count, int first, int second) {
    label_set labels = 0;
    for (int i = 0; i < count; i++)
        if (i != first && i != second) labels |= label_set_of(factors[i].labels);
    return labels;
}

/* Multiplies the pair that costs least, with what it leaves for later steps to read, and sums over what no
 * other factor has. The product takes the first one's place, and the last factor takes the second's. */
static void contract_cheapest(network *net, tensor *factors, int count, label_set summed) {
    int first = 0, second = 1;
    double least = INFINITY;
    for (int i = 0; i < count; i++) {
        for (int k = i + 1; k < count; k++) {
            label_set x = label_set_of(factors[i].labels), y = label_set_of(factors[k].labels);
            label_set ending = summed & x & y & ~labels_of_others(factors, count, i, k);
            double cost = product_cost(net, x, y, ending) + elements_along(net, (x | y) & ~ending);
            if (cost < least) least = cost, first = i, second = k;
        }
    }
    label_set ending =
        summed & label_set_of(factors[first].labels) & ~labels_of_others(factors, count, first, second);
    factors[first] = tensor_contract(net, factors[first], factors[second], ending);
    factors[second] = factors[count - 1];
}

/* Scalars come last, so sums that differ only by one share their products. */
tensor contract_factors(network *net, const tensor *factors, int count, label_set summed) {
    tensor *arrays = NEW(scratch(), tensor, count), *scalars = NEW(scratch(), tensor, count);
    int array_count = 0, scalar_count = 0;
    for (int i = 0; i < count; i++) {
        label_set own = summed & label_set_of(factors[i].labels) & ~labels_of_others(factors, count, i, i);
        tensor factor = tensor_reduce(net, OP_reduce_sum, factors[i], own);
        *(factor.labels.count ? &arrays[array_count++] : &scalars[scalar_count++]) = factor;
    }
    for (int left = array_count; left > 1; left--) contract_cheapest(net, arrays, left, summed);
    if (array_count) scalars[scalar_count++] = arrays[0];
    for (int i = 1; i < scalar_count; i++) scalars[0] = tensor_binary(net, OP_mul, scalars[0], scalars[i]);
    return scalars[0];
}
