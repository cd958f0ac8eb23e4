/* Dependence as reachability. Each node of each body is a vertex, and so is each result of a compound node,
 * so the fixed point over a loop's carries is one search however deep the loops are nested. A compound node's
 * own vertex stands for its course, on which all its results depend. */
#include "transform/flow.h"

#include <string.h>

#include "transform/derivatives.h"
#include "transform/draft.h"

typedef struct edge {
    int to, next;
} edge;

typedef struct flow {
    const char *axis_name;
    bool backward;
    bool of_tangents;      /* it goes only where a derivative does */
    LIST(int) first_edges; /* for each vertex; -1 ends a list */
    LIST(edge) edges;
    LIST(int) sources;
    bool *reached;
} flow;

typedef struct compound_place {
    int first_result;
    const marking **bodies;
} compound_place;

struct marking {
    const flow *whole;
    int base;                  /* the vertex of node 0 */
    compound_place *compounds; /* by node */
};

bool is_collective_over(const node_data *n, const char *axis_name) {
    return axis_name && primitives[n->op].family == FAMILY_COLLECTIVE && !strcmp(n->data, axis_name);
}

static bool holds(const node_data *n, const char *axis_name, bool mixing) {
    if (is_collective_over(n, axis_name)) return !mixing || n->op != OP_axis_index;
    mixing &= is_control(n->op);
    for (int k = 0; axis_name && k < n->body_count; k++)
        for (node i = 0; has_family(n->bodies[k], FAMILY_COLLECTIVE) && i < n->bodies[k]->node_count; i++)
            if (holds(&n->bodies[k]->nodes[i], axis_name, mixing)) return true;
    return false;
}

bool holds_collective(const node_data *n, const char *axis_name) { return holds(n, axis_name, false); }
bool mixes_samples(const node_data *n, const char *axis_name) { return holds(n, axis_name, true); }

static flow *flow_new(const char *axis_name, bool backward) {
    flow *f = NEW(scratch(), flow, 1);
    *f = (flow){.axis_name = axis_name, .backward = backward};
    return f;
}

static int add_vertices(flow *f, int count) {
    for (int i = 0; i < count; i++) PUSH(scratch(), &f->first_edges, -1);
    return f->first_edges.count - count;
}

static void add_edge(flow *f, int cause, int effect) {
    int from = f->backward ? effect : cause, to = f->backward ? cause : effect;
    PUSH(scratch(), &f->edges, (edge){to, f->first_edges.items[from]});
    f->first_edges.items[from] = f->edges.count - 1;
}

static bool passes_through(const flow *f, const node_data *n, int operand) {
    return !f->of_tangents || (derivative_rules[n->op] && dtype_is(n->type.dtype, KIND_INEXACT) &&
                               !(n->op == OP_surrogate && operand == 0));
}

static void add_operand_edges(flow *f, const node_data *n, int base, int self) {
    for (int k = 0; k < n->operand_count; k++)
        if (passes_through(f, n, k)) add_edge(f, base + n->operands[k], self);
}

static const marking *add_graph(flow *f, const graph *g);

/* The node is the vertex `self`, and its operand i is base + operands[i]. */
static compound_place add_compound(flow *f, const node_data *n, int self, int base, const node *operands) {
    int results = add_vertices(f, n->result_count);
    compound_place place = {results, NEW(scratch(), const marking *, n->body_count)};
    for (int i = 0; i < n->result_count; i++)
        if (!f->of_tangents || dtype_is(n->results[i].dtype, KIND_INEXACT)) add_edge(f, self, results + i);
    int deciding = is_control(n->op) ? has_course(n->op) : n->operand_count;
    for (int i = 0; i < deciding; i++) add_edge(f, base + operands[i], self);
    if (!is_control(n->op)) {
        if (holds(n, f->axis_name, f->backward)) PUSH(scratch(), &f->sources, self);
        return place;
    }
    for (int i = 0; i < carry_count(n); i++) add_edge(f, base + operands[carried_operand(n, i)], results + i);
    for (int k = 0; k < n->body_count; k++) {
        const graph *body = n->bodies[k];
        place.bodies[k] = add_graph(f, body);
        int inside = place.bodies[k]->base;
        for (int i = 0; i < body->input_count; i++)
            add_edge(f, base + operands[first_argument(n) + i], inside + i);
        for (int i = 0; i < carry_count(n); i++) add_edge(f, results + i, inside + carried_operand(n, i));
        for (int i = 0; i < body->output_count; i++)
            add_edge(f, inside + body->outputs[i], k < first_giving(n->op) ? self : results + i);
    }
    return place;
}

/* Going forward, axis_index starts to vary and the other collectives end it. Going back, those start. */
static const marking *add_graph(flow *f, const graph *g) {
    marking *m = NEW(scratch(), marking, 1);
    int base = add_vertices(f, g->node_count);
    *m = (marking){f, base, NEW(scratch(), compound_place, g->node_count)};
    for (node i = g->input_count; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        if (is_compound(n->op))
            m->compounds[i] = add_compound(f, n, base + i, base, n->operands);
        else if (n->op == OP_result)
            add_edge(f, m->compounds[n->operands[0]].first_result + result_index(n), base + i);
        else if (!is_collective_over(n, f->axis_name))
            add_operand_edges(f, n, base, base + i);
        else if (f->backward == (n->op != OP_axis_index))
            PUSH(scratch(), &f->sources, base + (f->backward ? n->operands[0] : i));
    }
    return m;
}

static void search(flow *f) {
    f->reached = NEW(scratch(), bool, f->first_edges.count);
    while (f->sources.count) {
        int vertex = f->sources.items[--f->sources.count];
        if (f->reached[vertex]) continue;
        f->reached[vertex] = true;
        for (int at = f->first_edges.items[vertex]; at >= 0; at = f->edges.items[at].next)
            PUSH(scratch(), &f->sources, f->edges.items[at].to);
    }
}

static const bool *reached_results(flow *f, const node_data *n, const bool *operands) {
    node *vertices = NEW(scratch(), node, n->operand_count);
    for (int i = 0; i < n->operand_count; i++) {
        vertices[i] = add_vertices(f, 1);
        if (operands[i]) PUSH(scratch(), &f->sources, vertices[i]);
    }
    int results = add_compound(f, n, add_vertices(f, 1), 0, vertices).first_result;
    search(f);
    return f->reached + results;
}

const bool *varying_results(const node_data *n, const bool *operands, const char *axis_name) {
    return reached_results(flow_new(axis_name, false), n, operands);
}

const bool *active_results(const node_data *n, const bool *operands) {
    return reached_results(&(flow){.of_tangents = true}, n, operands);
}

const marking *mark_varying(const graph *g, const bool *inputs, const char *axis_name) {
    flow *f = flow_new(axis_name, false);
    const marking *m = add_graph(f, g);
    for (int i = 0; i < g->input_count; i++)
        if (inputs[i]) PUSH(scratch(), &f->sources, m->base + i);
    search(f);
    return m;
}

const bool *varying_outputs(const graph *g, const bool *inputs, const char *axis_name) {
    const marking *m = mark_varying(g, inputs, axis_name);
    bool *varying = NEW(scratch(), bool, g->output_count);
    for (int i = 0; i < g->output_count; i++) varying[i] = is_marked(m, g->outputs[i]);
    return varying;
}

const marking *mark_needed(const graph *g, const bool *outputs) {
    flow *f = flow_new(NULL, true);
    const marking *m = add_graph(f, g);
    for (int i = 0; i < g->output_count; i++)
        if (!outputs || outputs[i]) PUSH(scratch(), &f->sources, m->base + g->outputs[i]);
    search(f);
    return m;
}

const marking *mark_mixed(const graph *g, const char *axis_name) {
    flow *f = flow_new(axis_name, true);
    const marking *m = add_graph(f, g);
    search(f);
    return m;
}

bool is_marked(const marking *m, node n) { return m->whole->reached[m->base + n]; }

bool result_is_marked(const marking *m, node compound, int index) {
    return m->whole->reached[m->compounds[compound].first_result + index];
}

const marking *body_marking(const marking *m, node control, int body) {
    return m->compounds[control].bodies[body];
}
