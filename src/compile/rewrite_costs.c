/* Rough measures of graphs, from which the passes choose. */
#include "compile/rewrite_labels.h"
#include "compile/rewrite_passes.h"

enum {
    SYMBOLIC_SIZE = 1 << 20,
    WHILE_TRIPS = 16,
    WIDE_MATRIX = 1 << 12,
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

static double runs_of_body(const node_data *n) {
    if (n->op == OP_scan) return estimate(scan_form_of(n).length);
    return n->op == OP_map ? estimate(map_size(n)) : n->op == OP_while ? WHILE_TRIPS : 1;
}

double total_work(const graph *g) {
    double work = 0;
    for (node i = g->input_count; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        work += node_work(g, n);
        for (int k = 0; k < n->body_count; k++) work += runs_of_body(n) * total_work(n->bodies[k]);
    }
    return work;
}

double graph_width(const graph *g) {
    double widest = 1;
    for (node i = g->input_count; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        double width = node_work(g, n);
        for (int k = 0; k < n->body_count; k++) {
            double inside = graph_width(n->bodies[k]) * (n->op == OP_map ? estimate(map_size(n)) : 1);
            width = MAX(width, inside);
        }
        widest = MAX(widest, width);
    }
    return widest;
}

bool is_wide_product(const graph *g, const node_data *n, int label) {
    if (n->op != OP_contract) return false;
    double matrix = 0, batched = 0;
    for (int i = 0; i < 3; i++) {
        double *largest =
            (i < 2 ? axis_with_label(g, n, i, label) >= 0 : label < n->type.rank) ? &batched : &matrix;
        double elements = estimate_elements(i < 2 ? g->nodes[n->operands[i]].type : n->type);
        *largest = MAX(*largest, elements);
    }
    return matrix >= WIDE_MATRIX && node_work(g, n) >= WIDE_REUSE * batched;
}
