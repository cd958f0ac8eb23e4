/* Transposition: runs a linear graph backwards, carrying cotangents from its outputs to its inputs. */
#include "transform/linear.h"

/* The cotangent of one slice of a value. */
typedef struct patch {
    const struct patch *next;
    const node_data *slice;
    node cotangent;
} patch;

typedef struct backward_pass {
    builder *b;
    const graph *g;
    const bool *linear;
    node *values;          /* of the nodes that are not linear */
    node *cotangents;      /* so far, of those that are; NO_NODE is zero */
    const patch **patches; /* kept apart to make one embed, so that n slices cost n and not n squared */
} backward_pass;

/* The share of a node's cotangent that goes to one linear operand. */
typedef node transpose_rule(const backward_pass *s, const node_data *n, int operand, node cotangent);

static type operand_type(const backward_pass *s, const node_data *n, int operand) {
    return s->g->nodes[n->operands[operand]].type;
}

static node fixed_operand(const backward_pass *s, const node_data *n, int operand) {
    ENSURE(!s->linear[n->operands[operand]]);
    return s->values[n->operands[operand]];
}

static node transpose_sum(const backward_pass *s, const node_data *n, int operand, node cotangent) {
    return n->op == OP_sub && operand == 1 ? build_unary(s->b, OP_neg, cotangent) : cotangent;
}

/* For what is its own transpose. */
static node transpose_symmetric(const backward_pass *s, const node_data *n, int operand, node cotangent) {
    (void)operand;
    return build_like(s->b, n, &cotangent);
}

static node transpose_mul(const backward_pass *s, const node_data *n, int operand, node cotangent) {
    return build_binary(s->b, OP_mul, cotangent, fixed_operand(s, n, 1 - operand));
}

static node transpose_select(const backward_pass *s, const node_data *n, int operand, node cotangent) {
    node condition = fixed_operand(s, n, 0), zero = build_zero(s->b, n->type);
    return operand == 1 ? build_select(s->b, condition, cotangent, zero)
                        : build_select(s->b, condition, zero, cotangent);
}

static node transpose_retype(const backward_pass *s, const node_data *n, int operand, node cotangent) {
    return build_retype(s->b, cotangent, operand_type(s, n, operand));
}

static node transpose_reduce(const backward_pass *s, const node_data *n, int operand, node cotangent) {
    type t = operand_type(s, n, operand);
    return build_expand(s->b, cotangent, t.rank, t.shape, (axis_set)n->parameters[0].value);
}

static node transpose_broadcast(const backward_pass *s, const node_data *n, int operand, node cotangent) {
    axis_set added = (axis_set)(((uint64_t)1 << n->type.rank) - 1);
    for (int axis = 0; axis < operand_type(s, n, operand).rank; axis++)
        added ^= AXIS(n->parameters[axis].value);
    return build_reduce(s->b, OP_reduce_sum, cotangent, added);
}

static node transpose_permutation(const backward_pass *s, const node_data *n, int operand, node cotangent) {
    (void)operand;
    int inverse[MAX_RANK];
    for (int axis = 0; axis < n->type.rank; axis++) inverse[n->parameters[axis].value] = axis;
    return build_transpose(s->b, cotangent, inverse);
}

static node transpose_embed(const backward_pass *s, const node_data *n, int operand, node cotangent) {
    axis_range ranges[MAX_RANK];
    window_ranges(operand_type(s, n, operand), n->parameters + 2 * n->type.rank * operand, ranges);
    return build_slice(s->b, cotangent, ranges);
}

/* The operand's axes become the result's, and the labels that it lacks are summed over. */
static node transpose_contract(const backward_pass *s, const node_data *n, int operand, node cotangent) {
    int rank = operand_type(s, n, operand).rank, other_rank = n->parameter_count - rank;
    const expr *own = n->parameters + (operand ? other_rank : 0),
               *other = n->parameters + (operand ? 0 : rank);
    int renamed[2 * MAX_RANK], other_labels[MAX_RANK], next = rank;
    for (int label = 0; label < n->type.rank; label++) renamed[label] = -1;
    for (int axis = 0; axis < rank; axis++) renamed[own[axis].value] = axis;
    for (int label = 0; label < n->type.rank; label++)
        if (renamed[label] < 0) renamed[label] = next++;
    for (int axis = 0; axis < other_rank; axis++) other_labels[axis] = renamed[other[axis].value];
    return build_contract(s->b, cotangent, renamed, fixed_operand(s, n, 1 - operand), other_labels, rank);
}

static transpose_rule *const transpose_rules[PRIMITIVE_COUNT] = {
    [OP_add] = transpose_sum,
    [OP_sub] = transpose_sum,
    [OP_neg] = transpose_symmetric,
    [OP_psum] = transpose_symmetric,
    [OP_mul] = transpose_mul,
    [OP_select] = transpose_select,
    [OP_cast] = transpose_retype,
    [OP_reshape] = transpose_retype,
    [OP_reduce_sum] = transpose_reduce,
    [OP_broadcast] = transpose_broadcast,
    [OP_transpose] = transpose_permutation,
    [OP_embed] = transpose_embed,
    [OP_contract] = transpose_contract,
};

static void accumulate(const backward_pass *s, node n, node cotangent) {
    node before = s->cotangents[n];
    s->cotangents[n] = before == NO_NODE ? cotangent : build_binary(s->b, OP_add, before, cotangent);
}

static void add_patch(const backward_pass *s, const node_data *slice, node cotangent) {
    patch added = {s->patches[slice->operands[0]], slice, cotangent};
    s->patches[slice->operands[0]] = COPY(scratch(), &added, 1);
}

static void merge_patches(const backward_pass *s, node n) {
    type t = s->g->nodes[n].type;
    int count = 0;
    for (const patch *p = s->patches[n]; p; p = p->next) count++;
    node *pieces = NEW(scratch(), node, count);
    axis_range *ranges = NEW(scratch(), axis_range, count * t.rank);
    const patch *p = s->patches[n];
    for (int i = 0; i < count; i++, p = p->next) {
        pieces[i] = p->cotangent;
        window_ranges(p->slice->type, p->slice->parameters, ranges + i * t.rank);
    }
    accumulate(s, n, build_embed(s->b, t, pieces, count, ranges));
}

static void split_among_pieces(const backward_pass *s, const node_data *n, node cotangent) {
    int axis = (int)n->parameters[0].value;
    expr start = expr_int(0);
    for (int i = 0; i < n->operand_count; i++) {
        expr extent = operand_type(s, n, i).shape[axis];
        if (s->linear[n->operands[i]])
            accumulate(s, n->operands[i], build_slice_axis(s->b, cotangent, axis, start, extent));
        start = expr_add(start, extent);
    }
}

static void propagate(const backward_pass *s, const node_data *n, node cotangent) {
    if (n->op == OP_slice) {
        add_patch(s, n, cotangent);
    } else if (n->op == OP_concatenate) {
        split_among_pieces(s, n, cotangent);
    } else {
        for (int i = 0; i < n->operand_count; i++) {
            ENSURE(transpose_rules[n->op]);
            if (s->linear[n->operands[i]])
                accumulate(s, n->operands[i], transpose_rules[n->op](s, n, i, cotangent));
        }
    }
}

graph *transpose_graph(const graph *g, int fixed_count) {
    builder *b = builder_new();
    backward_pass s = {.b = b, .g = g, .linear = find_linear_nodes(g, fixed_count)};
    s.values = NEW(scratch(), node, g->node_count);
    s.cotangents = NEW(scratch(), node, g->node_count);
    s.patches = NEW(scratch(), const patch *, g->node_count);
    for (node i = 0; i < g->node_count; i++) {
        s.cotangents[i] = NO_NODE;
        if (!s.linear[i]) s.values[i] = build_copy(b, &g->nodes[i], s.values);
    }
    for (int i = 0; i < g->output_count; i++) {
        node cotangent = build_input(b, g->nodes[g->outputs[i]].type);
        if (s.linear[g->outputs[i]]) accumulate(&s, g->outputs[i], cotangent);
    }
    for (node i = g->node_count - 1; i >= 0; i--) {
        if (s.patches[i]) merge_patches(&s, i);
        if (s.cotangents[i] != NO_NODE) propagate(&s, &g->nodes[i], s.cotangents[i]);
    }
    node *results = s.cotangents + fixed_count;
    for (int i = 0; i < g->input_count - fixed_count; i++) {
        type t = g->nodes[fixed_count + i].type;
        results[i] = results[i] == NO_NODE ? build_zero(b, t) : build_retype(b, results[i], t);
    }
    return builder_close(b, results, g->input_count - fixed_count);
}
