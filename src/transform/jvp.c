/* Forward mode: carries a tangent beside each value. */
#include "transform/derivatives.h"
#include "transform/transform.h"

typedef struct forward_pass {
    builder *b;
    node *values, *tangents; /* for each node of the graph; a tangent of NO_NODE is zero */
    LIST(node) operand_values, operand_tangents;
} forward_pass;

static node tangent_of(const forward_pass *s, node n) {
    return s->tangents[n] != NO_NODE ? s->tangents[n] : build_zero(s->b, type_of(s->b, s->values[n]));
}

static node differentiate(forward_pass *s, const node_data *n, node result) {
    bool varies = false;
    for (int i = 0; i < n->operand_count; i++) varies |= s->tangents[n->operands[i]] != NO_NODE;
    if (!varies || !derivative_rules[n->op] || !dtype_is(n->type.dtype, KIND_INEXACT)) return NO_NODE;
    s->operand_values.count = s->operand_tangents.count = 0;
    for (int i = 0; i < n->operand_count; i++) {
        PUSH(scratch(), &s->operand_values, s->values[n->operands[i]]);
        PUSH(scratch(), &s->operand_tangents, tangent_of(s, n->operands[i]));
    }
    const node *values = s->operand_values.items, *tangents = s->operand_tangents.items;
    int last = n->operand_count - 1;
    point p = {n, values, tangents, values[0], values[last], tangents[0], tangents[last], result};
    node tangent = derivative_rules[n->op](s->b, &p);
    return is_zero(s->b, tangent) ? NO_NODE : tangent;
}

graph *jvp_graph(const graph *g, const bool *active, int differentiated) {
    ENSURE(differentiated >= 0 && differentiated <= g->output_count);
    builder *b = builder_new();
    forward_pass s = {.b = b};
    s.values = NEW(scratch(), node, g->node_count);
    s.tangents = NEW(scratch(), node, g->node_count);
    for (node i = 0; i < g->input_count; i++) s.values[i] = build_input(b, g->nodes[i].type);
    for (node i = 0; i < g->input_count; i++) {
        node tangent = active[i] ? build_input(b, g->nodes[i].type) : NO_NODE;
        s.tangents[i] = dtype_is(g->nodes[i].type.dtype, KIND_INEXACT) ? tangent : NO_NODE;
    }
    for (node i = g->input_count; i < g->node_count; i++) {
        s.values[i] = build_copy(b, &g->nodes[i], s.values);
        s.tangents[i] = differentiate(&s, &g->nodes[i], s.values[i]);
    }
    node *outputs = NEW(scratch(), node, g->output_count + differentiated);
    for (int i = 0; i < g->output_count; i++) outputs[i] = s.values[g->outputs[i]];
    for (int i = 0; i < differentiated; i++)
        outputs[g->output_count + i] = build_retype(b, tangent_of(&s, g->outputs[i]), type_of(b, outputs[i]));
    return builder_close(b, outputs, g->output_count + differentiated);
}
