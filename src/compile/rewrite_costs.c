/* Rough measures of graphs, from which the passes choose. */
#include <math.h>

#include "compile/rewrite_labels.h"
#include "compile/rewrite_passes.h"

enum {
    SYMBOLIC_SIZE = 1 << 20,
    WIDE_REUSE = 16 /* the products that each of a sample's elements enters */
};

double estimate(expr size) { return expr_is_constant(size) ? (double)size.value : SYMBOLIC_SIZE; }

double estimate_elements(type t) {
    double count = 1;
    for (int axis = 0; axis < t.rank; axis++) count *= estimate(t.shape[axis]);
    return count;
}

double node_work(const graph *g, const node_data *n) {
    primitive_family family = primitives[n->op].family;
    if (family == FAMILY_SOURCE || family == FAMILY_TUPLE || n->op == OP_broadcast || n->op == OP_reshape)
        return 0;
    if (family == FAMILY_INDEX && n->op != OP_dynamic_slice)
        return estimate_elements(g->nodes[n->operands[1]].type);
    double work = estimate_elements(n->type);
    if (family != FAMILY_REDUCE && family != FAMILY_CONTRACT) return work;
    type x = g->nodes[n->operands[0]].type;
    for (int axis = 0; axis < x.rank; axis++)
        if (operand_label(g, n, 0, axis) >= n->type.rank) work *= estimate(x.shape[axis]);
    return work;
}

static double width_of_bodies(const node_data *n);

static double graph_width(const graph *g) {
    double widest = 1;
    for (node i = g->input_count; i < g->node_count; i++)
        widest = fmax(widest, fmax(node_work(g, &g->nodes[i]), width_of_bodies(&g->nodes[i])));
    return widest;
}

static double width_of_bodies(const node_data *n) {
    double widest = 0;
    for (int k = 0; k < n->body_count; k++) widest = fmax(widest, graph_width(n->bodies[k]));
    return n->op == OP_map ? widest * estimate(map_size(n)) : widest;
}

/* What runs once beside a loop, as a sum over its stack does, is not where the time goes. */
double busiest_width(const graph *g) {
    double widest = 0;
    for (node i = g->input_count; i < g->node_count; i++)
        widest = fmax(widest, width_of_bodies(&g->nodes[i]));
    return widest ? widest : graph_width(g);
}

double shared_matrix(const graph *g, const node_data *n, int label) {
    if (n->op != OP_contract) return 0;
    double matrix = 0, sample = 0, batch = 1;
    for (int i = 0; i < 3; i++) {
        type t = i < 2 ? g->nodes[n->operands[i]].type : n->type;
        int axis = i < 2 ? axis_with_label(g, n, i, label) : label < t.rank ? label : -1;
        double elements = estimate_elements(axis < 0 ? t : type_without_axis(t, axis));
        if (axis < 0) {
            matrix = MAX(matrix, elements);
        } else {
            sample = MAX(sample, elements);
            batch = estimate(t.shape[axis]);
        }
    }
    return matrix >= sample && node_work(g, n) >= WIDE_REUSE * batch * sample ? matrix : 0;
}
