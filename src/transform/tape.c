/* What a tape holds is a minimum cut through the primal work of a body. A value that the linear half reads is
 * either stored, at a price for each element, or computed again, at its cost in work, from values that are
 * read in turn. So a negation of something stored is computed again, a sine is stored, and an array that is
 * read at an index gives up the element and is never stored whole. */
#include "transform/tape.h"

#include "transform/cut.h"
#include "transform/simplify_passes.h"

/* Costs for one element, in additions. */
enum { GATHER = 5, DIVISION = 8, FUNCTION = 32, GUESSED_TRIPS = 16 };
#define STORE 3.25

/* The price of storing an element once a tape has outgrown so many, each of which is a vector of lanes. */
static const struct { double elements, price; } prices[] = {{1 << 16, 4 * STORE}, {1 << 19, 64 * STORE}};

static const unsigned char pointwise_costs[PRIMITIVE_COUNT] = {
    [OP_div] = DIVISION,         [OP_sqrt] = DIVISION,        [OP_rem] = FUNCTION,
    [OP_cbrt] = FUNCTION,        [OP_hypot] = FUNCTION,       [OP_pow] = FUNCTION,
    [OP_exp] = FUNCTION,         [OP_exp2] = FUNCTION,        [OP_expm1] = FUNCTION,
    [OP_log] = FUNCTION,         [OP_log2] = FUNCTION,        [OP_log10] = FUNCTION,
    [OP_log1p] = FUNCTION,       [OP_sin] = FUNCTION,         [OP_cos] = FUNCTION,
    [OP_tan] = FUNCTION,         [OP_asin] = FUNCTION,        [OP_acos] = FUNCTION,
    [OP_atan] = FUNCTION,        [OP_atan2] = FUNCTION,       [OP_sinh] = FUNCTION,
    [OP_cosh] = FUNCTION,        [OP_tanh] = FUNCTION,        [OP_asinh] = FUNCTION,
    [OP_acosh] = FUNCTION,       [OP_atanh] = FUNCTION,       [OP_erf] = FUNCTION,
    [OP_erf_inv] = 2 * FUNCTION, [OP_ndtri] = 2 * FUNCTION,   [OP_erfc] = 2 * FUNCTION,
    [OP_lgamma] = 2 * FUNCTION,  [OP_digamma] = 2 * FUNCTION, [OP_polygamma] = 4 * FUNCTION,
};

double element_count(type t) {
    double count = 1;
    for (int axis = 0; axis < t.rank; axis++) count *= (double)t.shape[axis].value;
    return count;
}

static double operand_elements(const graph *g, const node_data *n, int operand) {
    return element_count(g->nodes[n->operands[operand]].type);
}

static double contract_work(const graph *g, const node_data *n) {
    type left = g->nodes[n->operands[0]].type;
    double products = element_count(n->type);
    for (int axis = 0; axis < left.rank; axis++)
        if (n->parameters[axis].value >= n->type.rank) products *= (double)left.shape[axis].value;
    return products;
}

static double compound_work(const node_data *n) {
    double once = 0, written = 0;
    for (int k = 0; k < n->body_count; k++) once += graph_work(n->bodies[k]);
    for (int i = carry_count(n); i < n->result_count; i++) written += element_count(n->results[i]);
    if (n->op == OP_while) return once * GUESSED_TRIPS;
    if (n->op == OP_scan) return once * (double)scan_form_of(n).length.value + written * STORE;
    if (n->op == OP_map) return once * (double)map_size(n).value;
    return is_control(n->op) ? once : once + written * FUNCTION;
}

static double node_work(const graph *g, const node_data *n) {
    switch (primitives[n->op].family) {
    case FAMILY_SOURCE:
    case FAMILY_TUPLE: return 0;
    case FAMILY_SHAPE: return n->op == OP_embed ? element_count(n->type) : 0;
    case FAMILY_CONVERT:
        return n->type.dtype == g->nodes[n->operands[0]].type.dtype ? 0 : element_count(n->type);
    case FAMILY_POINTWISE: return element_count(n->type) * MAX(1, pointwise_costs[n->op]);
    case FAMILY_REDUCE: return operand_elements(g, n, 0);
    case FAMILY_CONTRACT: return contract_work(g, n);
    case FAMILY_COLLECTIVE: return element_count(n->type) * FUNCTION;
    case FAMILY_INDEX:
        return GATHER * (n->op == OP_dynamic_slice ? element_count(n->type) : operand_elements(g, n, 1));
    default: return compound_work(n);
    }
}

double graph_work(const graph *g) {
    double work = 0;
    for (node i = g->input_count; i < g->node_count; i++) work += node_work(g, &g->nodes[i]);
    return work;
}

bool is_sparse_in(const node_data *n, const bool *operands) {
    if (!expr_is_constant(kind_of(n).length)) return false;
    double work = MAX(compound_work(n), SMALL_SIZE);
    for (int i = 0; i < n->operand_count; i++)
        if (operands[i] && operand_role(n, i) == ROLE_SHARED &&
            element_count(n->bodies[0]->nodes[i].type) > work)
            return true;
    return false;
}

/* What the outputs on one side need. The linear side stops at the first primal nodes. */
static bool *find_read(const taped_body *t, bool linear_side) {
    const graph *g = t->body.g;
    bool *read = NEW(scratch(), bool, g->node_count);
    for (int i = 0; i < g->output_count; i++) read[g->outputs[i]] |= t->linear_outputs[i] == linear_side;
    for (node i = g->node_count - 1; i >= 0; i--)
        if (linear_side ? t->body.linear[i] : read[i])
            for (int k = 0; k < g->nodes[i].operand_count; k++) read[g->nodes[i].operands[k]] = true;
    return read;
}

/* Invariants leave the loop. An index that comes from the row number is the same in all lanes unless it has
 * been stored. Cheap work that the primal outputs do not need is done once, in whichever half. */
static double *find_costs(const taped_body *t) {
    const graph *g = t->body.g;
    const bool *primal = find_read(t, false);
    bool *invariant = NEW(scratch(), bool, g->node_count), *untaped = NEW(scratch(), bool, g->node_count);
    double *costs = NEW(scratch(), double, g->node_count);
    for (node i = 0; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        invariant[i] = t->invariant && (i >= g->input_count || t->invariant[i]);
        untaped[i] = i >= g->input_count || t->input_weights[i] == 0;
        for (int k = 0; k < n->operand_count; k++) {
            invariant[i] &= invariant[n->operands[k]];
            untaped[i] &= untaped[n->operands[k]];
        }
        bool index = !is_compound(n->op) && n->type.rank == 0 && dtype_is(n->type.dtype, KIND_INTEGER);
        if (t->body.linear[i] || invariant[i] || (index && untaped[i])) continue;
        bool copies_array = n->op == OP_dynamic_set || n->op == OP_dynamic_add;
        costs[i] = node_work(g, n) + (copies_array ? element_count(n->type) : 0);
        if (!primal[i] && costs[i] <= element_count(n->type)) costs[i] /= 4;
    }
    return costs;
}

static double stored_elements(const taped_body *t, node n) {
    return element_count(t->body.g->nodes[n].type) * (n < t->body.g->input_count ? t->input_weights[n] : 1);
}

static int64_t whole_cost(double cost) { return (int64_t)MIN(16 * cost, 0x1p40); }

/* Each node has two vertices. On the sink's side, they say that the linear half makes it, and has it. */
enum { SOURCE, SINK };
static int made(node n) { return 2 + 2 * n; }
static int had(node n) { return 3 + 2 * n; }

static tape tape_at_price(const taped_body *t, double price) {
    const graph *g = t->body.g;
    const bool *read = find_read(t, true);
    const double *costs = find_costs(t);
    LIST(arc) arcs = {0};
    for (node i = 0; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        if (t->body.linear[i]) continue;
        PUSH(scratch(), &arcs,
             (arc){SOURCE, made(i), i < g->input_count ? UNCUTTABLE : whole_cost(costs[i])});
        int64_t storing = is_compound(n->op) ? UNCUTTABLE : whole_cost(price * stored_elements(t, i));
        PUSH(scratch(), &arcs, (arc){made(i), had(i), storing});
        for (int k = 0; k < n->operand_count; k++)
            PUSH(scratch(), &arcs, (arc){had(n->operands[k]), made(i), UNCUTTABLE});
        if (read[i]) PUSH(scratch(), &arcs, (arc){had(i), SINK, UNCUTTABLE});
    }
    const bool *linear_side = minimum_cut(made(g->node_count), arcs.items, arcs.count, SOURCE, SINK);
    duty *duties = NEW(scratch(), duty, g->node_count);
    double elements = 0;
    for (node i = 0; i < g->node_count; i++) {
        duties[i] = t->body.linear[i]      ? TANGENT
                    : !linear_side[had(i)] ? PRIMAL_ONLY
                    : linear_side[made(i)] ? REBUILT
                                           : RESIDUAL;
        if (duties[i] == RESIDUAL) elements += stored_elements(t, i);
    }
    return (tape){duties, elements * t->runs};
}

tape quickest_tape(const taped_body *t) { return tape_at_price(t, STORE); }

tape choose_tape(const taped_body *t, tape quickest) {
    tape chosen = quickest;
    for (int i = 0; i < COUNT_OF(prices) && chosen.elements > prices[i].elements; i++)
        chosen = tape_at_price(t, prices[i].price);
    return chosen;
}
