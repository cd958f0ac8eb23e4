/* Small loops and branches, for the tests of passes that rewrite them. */
#ifndef LW_TESTS_LOOPS_H
#define LW_TESTS_LOOPS_H

#include "transform/running.h"

#include "graph/control.h"

static inline node add(builder *b, node x, node y) { return build_binary(b, OP_add, x, y); }
static inline node mul(builder *b, node x, node y) { return build_binary(b, OP_mul, x, y); }
static inline node sine(builder *b, node x) { return build_unary(b, OP_sin, x); }

static inline node is_below(builder *b, node x, double limit) {
    return build_binary(b, OP_lt, x, build_full(b, NUMBER, limit));
}

/* Its node 0 is the row number. */
static inline builder *scan_body(void) {
    builder *b = builder_new();
    build_input(b, (type){.dtype = LW_I64});
    return b;
}

/* The results of a full scan. */
static inline node *scan_over(builder *b, int64_t length, int shared, int carries, const graph *body,
                              const node *operands) {
    node *all = NEW(scratch(), node, body->input_count);
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): there is an operand for each input
    for (int i = 0; i < body->input_count; i++) all[i] = i ? operands[i - 1] : build_size(b, N(length));
    return build_results(b, build_scan(b, (scan_form){N(length), false, shared, carries}, body, all));
}

/* Doubles a number until it is 8 or more, so it never ends unless that is positive. */
static inline const graph *doubling(void) {
    builder *b = builder_new(), *test = builder_new(), *step = builder_new();
    node going = is_below(test, build_input(test, NUMBER), 8), y = build_input(step, NUMBER);
    node loop =
        build_while(b, finish(test, going), finish(step, add(step, y, y)), &(node){build_input(b, NUMBER)});
    return finish(b, build_result(b, loop, 0));
}

/* f(y) if x < limit, or else y. */
static inline node if_below(builder *b, node x, double limit, const graph *f, node y) {
    builder *other = builder_new();
    const graph *bodies[] = {finish(other, build_input(other, type_of(b, y))), f};
    return build_result(b, build_branch(b, bodies, 2, (node[]){is_below(b, x, limit), y}), 0);
}

/* At every depth. */
static inline int count_all(const graph *g, primitive op) {
    int count = 0;
    for (node i = 0; i < g->node_count; i++) {
        count += g->nodes[i].op == op;
        for (int k = 0; k < g->nodes[i].body_count; k++) count += count_all(g->nodes[i].bodies[k], op);
    }
    return count;
}

static inline const node_data *first_of(const graph *g, primitive op) {
    for (node i = 0; i < g->node_count; i++)
        if (g->nodes[i].op == op) return &g->nodes[i];
    fail(LW_ERROR_VALUE, "there is no %s in\n%s", primitives[op].name, graph_text(g));
}

#endif
