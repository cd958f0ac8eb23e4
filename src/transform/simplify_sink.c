/* Making operands again inside a body, where they fold, or need no memory. */
#include "transform/simplify_passes.h"

/* The most nodes that are made again for one operand, counted as a tree. */
enum { MOST_SUNK = 24 };

static bool is_small_constant(const builder *b, node at, int *budget) {
    const node_data *n = data_of(b, at);
    primitive_family family = primitives[n->op].family;
    bool plain = family == FAMILY_SOURCE ? n->op != OP_input : family == FAMILY_SHAPE || is_cheap(n->op);
    if (!plain || --*budget < 0 || !has_at_most(n->type, SMALL_SIZE)) return false;
    for (int k = 0; k < n->operand_count; k++)
        if (!is_small_constant(b, n->operands[k], budget)) return false;
    return true;
}

static node remake(draft *d, const node_data *n) {
    node *operands = NEW(scratch(), node, n->operand_count);
    for (int k = 0; k < n->operand_count; k++) operands[k] = sink_shared(d, n->operands[k]);
    return build_like(d->inside, n, operands);
}

/* Nothing rises out of a branch or a checkpoint again, so a large array that one indexes must stay outside.
 */
node sink_shared(draft *d, node outer) {
    const node_data *n = data_of(d->outside, outer);
    bool repeats = d->kind.op != OP_branch && d->kind.op != OP_checkpoint;
    bool spreads =
        (n->op == OP_broadcast || n->op == OP_iota) && (repeats || has_at_most(n->type, SMALL_SIZE));
    return spreads || is_small_constant(d->outside, outer, &(int){MOST_SUNK}) ? remake(d, n)
                                                                              : draft_share(d, outer);
}

/* The axis of a broadcast's operand that becomes this one, or -1 if it is new. */
static int source_axis(const node_data *broadcast, int axis) {
    for (int k = 0; k < broadcast->parameter_count; k++)
        if (broadcast->parameters[k].value == axis) return k;
    return -1;
}

/* How many arrays must be read for a row, if all the cheap work that makes it moves inside. */
static int arrays_read(const builder *b, node at, int axis, int *budget) {
    const node_data *n = data_of(b, at);
    if (--*budget < 0) return MOST_SUNK;
    if (n->op == OP_iota) return 0;
    if (n->op == OP_broadcast)
        return source_axis(n, axis) < 0 ? 0 : arrays_read(b, n->operands[0], source_axis(n, axis), budget);
    if (!is_cheap(n->op)) return 1;
    int count = 0;
    for (int k = 0; k < n->operand_count; k++) count += arrays_read(b, n->operands[k], axis, budget);
    return count;
}

static node row_of_broadcast(draft *d, const node_data *n, int axis) {
    int from = source_axis(n, axis), axes[MAX_RANK], rank = 0;
    for (int k = 0; k < n->parameter_count; k++)
        if (k != from) axes[rank++] = (int)n->parameters[k].value - (n->parameters[k].value > axis);
    node source = from < 0 ? sink_shared(d, n->operands[0]) : sink_sliced(d, n->operands[0], from);
    type row = type_without_axis(n->type, axis);
    return build_broadcast(d->inside, source, row.rank, row.shape, axes);
}

node sink_sliced(draft *d, node outer, int axis) {
    const node_data *n = data_of(d->outside, outer);
    if (n->op == OP_broadcast) return row_of_broadcast(d, n, axis);
    if (d->kind.op != OP_scan) return draft_slice(d, outer, axis);
    if (n->op == OP_iota) return d->row_number;
    if (!is_cheap(n->op) || arrays_read(d->outside, outer, axis, &(int){MOST_SUNK}) > 1)
        return draft_slice(d, outer, axis);
    node rows[3];
    for (int k = 0; k < n->operand_count; k++) rows[k] = sink_sliced(d, n->operands[k], axis);
    return build_like(d->inside, n, rows);
}
