/* Forward mode: carries a tangent beside each value. A tangent of NO_NODE is zero. */
#include "transform/bodies.h"
#include "transform/compound.h"
#include "transform/dependence.h"
#include "transform/derivatives.h"
#include "transform/prune.h"
#include "transform/transform.h"

typedef struct forward_pass {
    builder *b;
    const graph *g;
    node *values, *tangents; /* for each node of the graph */
    node **result_tangents;  /* for each compound node; NULL if all are zero */
    nodes operand_values, operand_tangents;
} forward_pass;

/* The caller then gives each input's value, and its tangent if it has one. */
static forward_pass start_pass(const graph *g) {
    return (forward_pass){.b = builder_new(),
                          .g = g,
                          .values = no_nodes(g->node_count),
                          .tangents = no_nodes(g->node_count),
                          .result_tangents = NEW(scratch(), node *, g->node_count)};
}

static node tangent_of(const forward_pass *s, node n) {
    return s->tangents[n] != NO_NODE ? s->tangents[n] : build_zero(s->b, type_of(s->b, s->values[n]));
}

static node output_tangent(const forward_pass *s, int output) {
    node n = s->g->outputs[output];
    return build_retype(s->b, tangent_of(s, n), type_of(s->b, s->values[n]));
}

static node differentiate(forward_pass *s, const node_data *n, node result) {
    if (!derivative_rules[n->op]) return NO_NODE;
    s->operand_values.count = s->operand_tangents.count = 0;
    for (int i = 0; i < n->operand_count; i++) {
        push(&s->operand_values, s->values[n->operands[i]]);
        push(&s->operand_tangents, tangent_of(s, n->operands[i]));
    }
    const node *values = s->operand_values.items, *tangents = s->operand_tangents.items;
    int last = n->operand_count - 1;
    point p = {n, values, tangents, values[0], values[last], tangents[0], tangents[last], result};
    return derivative_rules[n->op](s->b, &p);
}

static void run_pass(forward_pass *s);

/* Each active input and output is followed by its tangent. With no outputs marked, no tangent is read. */
static const graph *joint_body(const graph *body, const bool *inputs, const bool *outputs) {
    forward_pass s = start_pass(body);
    for (node i = 0; i < body->input_count; i++) {
        s.values[i] = build_input(s.b, body->nodes[i].type);
        node tangent = inputs[i] ? build_input(s.b, body->nodes[i].type) : NO_NODE;
        if (outputs) s.tangents[i] = tangent;
    }
    run_pass(&s);
    nodes joint = {0};
    for (int i = 0; i < body->output_count; i++) {
        push(&joint, s.values[body->outputs[i]]);
        if (outputs && outputs[i]) push(&joint, output_tangent(&s, i));
    }
    return builder_close(s.b, joint.items, joint.count);
}

static const int *one_or_two(const bool *active, int count) {
    int *runs = NEW(scratch(), int, count);
    for (int i = 0; i < count; i++) runs[i] = 1 + active[i];
    return runs;
}

/* One node of the same kind makes the results and their tangents together. */
static void control_jvp(builder *b, const compound_point *p) {
    const node_data *n = p->model;
    bool *given = NEW(scratch(), bool, n->operand_count);
    for (int i = 0; i < n->operand_count; i++) given[i] = p->tangents[i] != NO_NODE;
    const bool *results = active_results(n, given), *active = marks_in_body(n, given, results);
    if (!count_marks(results, n->result_count)) {
        node copy = build_like(b, n, p->operands);
        for (int i = 0; i < n->result_count; i++) p->results[i] = build_result(b, copy, i);
        return;
    }
    const graph **bodies = NEW(scratch(), const graph *, n->body_count);
    for (int k = 0; k < n->body_count; k++)
        bodies[k] = joint_body(n->bodies[k], active + skipped_operands(n), is_test(n, k) ? NULL : results);
    nodes operands = {0};
    for (int i = 0; i < n->operand_count; i++) {
        push(&operands, p->operands[i]);
        if (active[i]) push(&operands, or_zero(b, p->tangents[i], type_of(b, p->operands[i])));
    }
    node joint = build_resized(b, n, bodies, operands.items, one_or_two(active, n->operand_count),
                               one_or_two(results, n->result_count));
    for (int i = 0, at = 0; i < n->result_count; i++) {
        p->results[i] = build_result(b, joint, at++);
        if (results[i]) p->result_tangents[i] = build_result(b, joint, at++);
    }
}

static void differentiate_compound(const forward_pass *s, node at) {
    static void (*const rules[])(builder *, const compound_point *) = {
        [FAMILY_CONTROL] = control_jvp, [FAMILY_CALL] = call_jvp, [FAMILY_LINALG] = linalg_jvp};
    const node_data *n = &s->g->nodes[at];
    compound_point p = {n, operands_among(n, s->values), operands_among(n, s->tangents),
                        no_nodes(n->result_count), no_nodes(n->result_count)};
    rules[primitives[n->op].family](s->b, &p);
    for (int i = 0; i < n->result_count; i++) p.results[i] = build_retype(s->b, p.results[i], n->results[i]);
    s->values[at] = build_tuple(s->b, p.results, n->result_count);
    s->result_tangents[at] = p.result_tangents;
}

static bool varies(const forward_pass *s, const node_data *n) {
    if (n->op == OP_result) return s->result_tangents[n->operands[0]];
    for (int i = 0; i < n->operand_count; i++)
        if (s->tangents[n->operands[i]] != NO_NODE) return true;
    return false;
}

static void run_pass(forward_pass *s) {
    for (node i = s->g->input_count; i < s->g->node_count; i++) {
        const node_data *n = &s->g->nodes[i];
        if (is_compound(n->op) && varies(s, n)) {
            differentiate_compound(s, i);
            continue;
        }
        s->values[i] = build_copy(s->b, n, s->values);
        if (!dtype_is(n->type.dtype, KIND_INEXACT) || !varies(s, n)) continue;
        node tangent = n->op == OP_result ? s->result_tangents[n->operands[0]][n->parameters[0].value]
                                          : differentiate(s, n, s->values[i]);
        if (tangent != NO_NODE && !is_zero(s->b, tangent)) s->tangents[i] = tangent;
    }
}

graph *jvp_graph(const graph *g, const bool *active, int differentiated) {
    ENSURE(differentiated >= 0 && differentiated <= g->output_count);
    forward_pass s = start_pass(g);
    for (node i = 0; i < g->input_count; i++) s.values[i] = build_input(s.b, g->nodes[i].type);
    for (node i = 0; i < g->input_count; i++) {
        node tangent = active[i] ? build_input(s.b, g->nodes[i].type) : NO_NODE;
        if (dtype_is(g->nodes[i].type.dtype, KIND_INEXACT)) s.tangents[i] = tangent;
    }
    run_pass(&s);
    nodes outputs = {0};
    for (int i = 0; i < g->output_count; i++) push(&outputs, s.values[g->outputs[i]]);
    for (int i = 0; i < differentiated; i++) push(&outputs, output_tangent(&s, i));
    return builder_close(s.b, outputs.items, outputs.count);
}
