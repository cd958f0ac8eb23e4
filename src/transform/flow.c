/* Dependence as reachability. Each node of each body is a vertex, and so is each result of a compound node,
 * so the fixed point over a loop's carries is one search however deep the loops are nested. */
#include "transform/flow.h"

#include <string.h>

typedef struct edge {
    int to, next;
} edge;

typedef struct flow {
    const char *axis_name;
    LIST(int) first_edges; /* for each vertex; -1 ends a list */
    LIST(edge) edges;
    LIST(int) sources;
} flow;

bool is_collective_over(const node_data *n, const char *axis_name) {
    return axis_name && primitives[n->op].family == FAMILY_COLLECTIVE && !strcmp(n->data, axis_name);
}

static int add_vertices(flow *f, int count) {
    for (int i = 0; i < count; i++) PUSH(scratch(), &f->first_edges, -1);
    return f->first_edges.count - count;
}

static void add_edge(flow *f, int from, int to) {
    PUSH(scratch(), &f->edges, (edge){to, f->first_edges.items[from]});
    f->first_edges.items[from] = f->edges.count - 1;
}

static int add_compound(flow *f, const node_data *n, int base, const node *operands);

/* Node i is the vertex at what this returns, plus i. */
static int add_graph(flow *f, const graph *g) {
    int base = add_vertices(f, g->node_count), *results = NEW(scratch(), int, g->node_count);
    for (node i = g->input_count; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        if (is_compound(n->op))
            results[i] = add_compound(f, n, base, n->operands);
        else if (n->op == OP_result)
            add_edge(f, results[n->operands[0]] + (int)n->parameters[0].value, base + i);
        else if (!is_collective_over(n, f->axis_name))
            for (int k = 0; k < n->operand_count; k++) add_edge(f, base + n->operands[k], base + i);
        else if (n->op == OP_axis_index)
            PUSH(scratch(), &f->sources, base + i);
    }
    return base;
}

/* Operand i is the vertex base + operands[i]. Returns the vertex of the first result. */
static int add_compound(flow *f, const node_data *n, int base, const node *operands) {
    int results = add_vertices(f, n->result_count), course = add_vertices(f, 1);
    for (int i = 0; i < n->result_count; i++) add_edge(f, course, results + i);
    bool opaque = primitives[n->op].family != FAMILY_CONTROL;
    int deciding = opaque ? n->operand_count : n->op == OP_scan || n->op == OP_branch;
    for (int i = 0; i < deciding; i++) add_edge(f, base + operands[i], course);
    if (opaque) return results;
    int carries = n->op == OP_scan ? scan_form_of(n).carries : n->op == OP_while ? n->result_count : 0;
    int carried = n->op == OP_scan ? first_carry(scan_form_of(n)) : while_shared(n);
    for (int k = 0; k < n->body_count; k++) {
        const graph *body = n->bodies[k];
        int inside = add_graph(f, body), skipped = n->op == OP_branch;
        for (int i = skipped; i < n->operand_count; i++)
            add_edge(f, base + operands[i], inside + i - skipped);
        for (int i = 0; i < carries; i++) add_edge(f, results + i, inside + carried + i);
        for (int i = 0; i < body->output_count; i++)
            add_edge(f, inside + body->outputs[i],
                     n->op == OP_while && k == WHILE_TEST ? course : results + i);
    }
    for (int i = 0; i < carries; i++) add_edge(f, base + operands[carried + i], results + i);
    return results;
}

static bool *reached(flow *f) {
    bool *marks = NEW(scratch(), bool, f->first_edges.count);
    while (f->sources.count) {
        int vertex = f->sources.items[--f->sources.count];
        if (marks[vertex]) continue;
        marks[vertex] = true;
        for (int at = f->first_edges.items[vertex]; at >= 0; at = f->edges.items[at].next)
            PUSH(scratch(), &f->sources, f->edges.items[at].to);
    }
    return marks;
}

bool *varying_results(const node_data *n, const bool *operands, const char *axis_name) {
    flow f = {.axis_name = axis_name};
    node *vertices = NEW(scratch(), node, n->operand_count);
    for (int i = 0; i < n->operand_count; i++) {
        vertices[i] = add_vertices(&f, 1);
        if (operands[i]) PUSH(scratch(), &f.sources, vertices[i]);
    }
    int results = add_compound(&f, n, 0, vertices);
    return reached(&f) + results;
}
