/* Arrays whose axes have labels, and networks of them: products that are summed over some labels. */
#ifndef LW_COMPILE_ALGEBRA_TENSORS_H
#define LW_COMPILE_ALGEBRA_TENSORS_H

#include "base/table.h"
#include "graph/builder.h"

enum { MOST_LABELS = 16, MOST_FACTORS = 16 };

/* The cost of an element that goes through memory, where a kernel would have kept it. */
enum { STORE_COST = 12 };

/* Bit i stands for label i. */
typedef axis_set label_set;

typedef struct label_list {
    int count;
    uint8_t items[MOST_LABELS];
} label_list;

/* It is the same all along any label that it lacks. Its value is never weak. */
typedef struct tensor {
    node value;
    label_list labels; /* of each axis */
} tensor;

/* The labels of one sum, and the cost of what has been built for it. The unit of cost is one pointwise
 * operation on one element inside a kernel. */
typedef struct network {
    builder *b;
    int label_count;
    int outer_count; /* the first labels are the sum's own; the rest are summed inside what it adds up */
    label_set kept;  /* by the sum, whose result is stored however it is made */
    expr extents[MOST_LABELS];
    double estimates[MOST_LABELS];
    double cost, largest; /* the latter is the most elements that a step has made */
    table charged;        /* the nodes that are in the cost */
} network;

static inline bool same_labels(label_list x, label_list y) {
    return x.count == y.count && memcmp(x.items, y.items, (size_t)x.count) == 0;
}
static inline bool same_tensor(tensor x, tensor y) {
    return x.value == y.value && same_labels(x.labels, y.labels);
}

label_set label_set_of(label_list labels);
label_list label_list_of(label_set labels);          /* in increasing order */
int position_of_label(label_list labels, int label); /* or -1 */
double elements_along(const network *net, label_set labels);
expr extent_along(const network *net, label_list labels); /* their product */

/* A label of this extent that is not the sum's own and not taken; or -1, if there are too many. */
int inner_label(network *net, expr extent, double estimate, label_set taken);

/* The cost of a product of two tensors that is summed over some labels. */
double product_cost(const network *net, label_set x, label_set y, label_set summed);

/* The value with these axes, which include its own. */
node tensor_with_axes(const network *net, tensor x, label_list labels);

tensor tensor_scalar(const network *net, lw_dtype dtype, double value);
tensor tensor_size(const network *net, lw_dtype dtype, label_set labels); /* how many elements they span */
tensor tensor_cast(const network *net, tensor x, lw_dtype dtype);
tensor tensor_unary(network *net, primitive op, tensor x);
tensor tensor_binary(network *net, primitive op, tensor x, tensor y);
tensor tensor_select(network *net, tensor condition, tensor on_true, tensor on_false);
tensor tensor_reduce(network *net, primitive op, tensor x, label_set labels);
tensor tensor_contract(network *net, tensor x, tensor y, label_set summed);

/* Joins tensors with the same labels along a new one. */
tensor tensor_stack(network *net, const tensor *pieces, int count, int label);

/* The product of one factor or more, summed over labels that some of them have. */
tensor contract_factors(network *net, const tensor *factors, int count, label_set summed);

#endif
