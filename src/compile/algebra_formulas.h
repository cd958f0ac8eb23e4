/* Formulas: what a sum adds up, as arithmetic on small factors with labelled axes.
 *
 * A formula has no transposes, broadcasts, reshapes, slices or concatenations. Those go into the labels and
 * the factors, and where they cannot, the sum is first divided. Everything here lives in scratch(). */
#ifndef LW_COMPILE_ALGEBRA_FORMULAS_H
#define LW_COMPILE_ALGEBRA_FORMULAS_H

#include "compile/algebra_tensors.h"

enum { NO_FORMULA = -1 };

/* `op` is input, for a factor; neg, abs, add, sub, mul, div or select; reduce_sum; or contract. A divisor and
 * a condition are factors. */
typedef struct formula {
    primitive op;
    int operand_count, operands[3]; /* earlier formulas of the same summand */
    label_set labels, summed;       /* those that it varies along, and those that it sums over itself */
    tensor factor;
} formula;

typedef struct summand {
    LIST(formula) formulas;
    int root;
    label_set kept, summed; /* together they are the network's outer labels */
    lw_dtype dtype;         /* of the sum; no factor is wider */
} summand;

/* The positions start + step * k of an axis, where k counts through the labels in row-major order. */
typedef struct span {
    expr start;
    int64_t step;
    label_list labels;
} span;

/* What would let a sum be traced. */
typedef struct division {
    enum {
        DIVISION_NONE,
        DIVISION_SPLIT, /* the label becomes two, of which the inner has the extent `at` */
        DIVISION_CUT    /* its first `at` positions are taken apart from the rest */
    } kind;
    int label;
    expr at;
} division;

/* The graph that is being rewritten. */
typedef struct source_graph {
    const graph *g;
    const node *copies;   /* in the network's builder */
    const bool *unformed; /* the nodes that a formula may stand for */
} source_graph;

/* The axes that a reduce_sum or a contract runs over: a reduction's are its operand's, and a contraction's
 * are its labels. Gives how many, or -1 if they are more than MAX_RANK. */
int sum_axes(const graph *g, const node_data *sum, expr *extents, axis_set *summed);

/* Fills in the formulas and the root for a part of a sum, given by a span for each of its axes. If it cannot,
 * it gives false, and maybe a division to try. */
bool trace_summand(network *net, const source_graph *source, const node_data *sum, const span *spans,
                   summand *traced, division *needed);

/* The sum as it was written, in `dtype`, from a tensor for each formula that is a factor. It overwrites the
 * other tensors. */
tensor form_sum(network *net, const summand *s, tensor *values, lw_dtype dtype);

/* A tensor for each formula, of which those of the factors are set. */
tensor *factor_values(const summand *s);

#endif
