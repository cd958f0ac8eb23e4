/* Conveniences for the passes that write the bodies of control nodes. Everything is in scratch(). */
#ifndef LW_TRANSFORM_BODIES_H
#define LW_TRANSFORM_BODIES_H

#include "graph/control.h"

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
static inline node *operands_among(const node_data *n, const node *table) {
    node *operands = NEW(scratch(), node, n->operand_count);
    for (int i = 0; i < n->operand_count; i++) operands[i] = table[n->operands[i]];
    return operands;
}

static inline bool *marks_among(const node_data *n, const bool *table) {
    bool *marks = NEW(scratch(), bool, n->operand_count);
    for (int i = 0; i < n->operand_count; i++) marks[i] = table[n->operands[i]];
    return marks;
}

static inline int count_marks(const bool *marks, int count) {
    int marked = 0;
    for (int i = 0; i < count; i++) marked += marks[i];
    return marked;
}

static inline node or_zero(builder *b, node n, type t) { return n == NO_NODE ? build_zero(b, t) : n; }

static inline node build_count(builder *b, int64_t count) { return build_size(b, expr_int(count)); }

/* A body that is being written, with the operands that its node will have. */
typedef struct open_body {
    builder *b, *outer;
    nodes operands, outputs;
} open_body;

static inline open_body body_open(builder *outer) { return (open_body){.b = builder_new(), .outer = outer}; }

static inline const graph *body_close(open_body *body) {
    return builder_close(body->b, body->outputs.items, body->outputs.count);
}

/* These add an operand, and return the input that goes with it. */
static inline node take_as(open_body *body, node operand, type input) {
    push(&body->operands, operand);
    return build_input(body->b, input);
}

static inline node take(open_body *body, node operand) {
    return take_as(body, operand, type_of(body->outer, operand));
}

static inline node take_row(open_body *body, node operand) {
    return take_as(body, operand, type_without_axis(type_of(body->outer, operand), 0));
}

static inline node *take_all(open_body *body, const node *operands, int count) {
    node *inputs = NEW(scratch(), node, count);
    for (int i = 0; i < count; i++) inputs[i] = take(body, operands[i]);
    return inputs;
}

#endif
