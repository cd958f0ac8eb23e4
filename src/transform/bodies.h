/* Conveniences for the passes that write the bodies of control nodes. Everything is in scratch(). */
#ifndef LW_TRANSFORM_BODIES_H
#define LW_TRANSFORM_BODIES_H

#include "transform/draft.h"

typedef LIST(node) nodes;

static inline void push(nodes *list, node n) { PUSH(scratch(), list, n); }

static inline void push_all(nodes *list, const node *items, int count) {
    for (int i = 0; i < count; i++) push(list, items[i]);
}

static inline node *no_nodes(int count) {
    node *none = NEW(scratch(), node, count);
    for (int i = 0; i < count; i++) none[i] = NO_NODE;
    return none;
}

/* The entries of a table over a graph's nodes that belong to one node's operands. */
static inline node *operands_among(const node_data *n, const node *entries) {
    node *operands = NEW(scratch(), node, n->operand_count);
    for (int i = 0; i < n->operand_count; i++) operands[i] = entries[n->operands[i]];
    return operands;
}

static inline bool *marks_among(const node_data *n, const bool *entries) {
    bool *marks = NEW(scratch(), bool, n->operand_count);
    for (int i = 0; i < n->operand_count; i++) marks[i] = entries[n->operands[i]];
    return marks;
}

static inline int count_marks(const bool *marks, int count) {
    int marked = 0;
    for (int i = 0; i < count; i++) marked += marks[i];
    return marked;
}

/* The marks of a control node's operands, with those of its results in place of the carries'. */
static inline bool *marks_with_carries(const node_data *n, const bool *operands, const bool *results) {
    bool *marks = COPY(scratch(), operands, n->operand_count);
    for (int i = 0; i < carry_count(n); i++) marks[carried_operand(n, i)] = results[i];
    return marks;
}

static inline node or_zero(builder *b, node n, type t) { return n == NO_NODE ? build_zero(b, t) : n; }

static inline node build_count(builder *b, int64_t count) { return build_size(b, expr_int(count)); }

/* A draft of a node like the model, over these operands. */
static inline draft *draft_of(builder *b, const node_data *model, const node *operands) {
    return draft_new(b, kind_of(model), has_course(model->op) ? operands[0] : NO_NODE);
}

/* The inputs of a draft's bodies, for operands in the model's roles. An operand of NO_NODE has none. */
static inline node *draft_operands(draft *d, const node_data *model, const node *operands) {
    node *inputs = no_nodes(model->operand_count);
    for (int i = first_argument(model); i < model->operand_count; i++)
        if (operands[i] != NO_NODE)
            inputs[i - first_argument(model)] = draft_operand(d, model, i, operands[i]);
    return inputs;
}

#endif
