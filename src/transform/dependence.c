/* Dependence as reachability. Each node of each body is a vertex, and so is each result of a compound node,
 * so the fixed point over a loop's carries is one search however deep the loops are nested. */
#include "transform/dependence.h"

#include "transform/derivatives.h"

typedef enum search { DEPENDENT, ACTIVE, NEEDED } search;

typedef struct edge {
    int to, next;
} edge;

typedef struct network {
    search search;
    LIST(int) first_edges; /* for each vertex; -1 ends a list */
    LIST(edge) edges;
} network;

carry_span carries_of(const node_data *n) {
    if (n->op == OP_scan) return (carry_span){first_carry(scan_form_of(n)), scan_form_of(n).carries};
    return n->op == OP_while ? (carry_span){while_shared(n), n->result_count} : (carry_span){0, 0};
}

bool *marks_in_body(const node_data *control, const bool *operands, const bool *results) {
    bool *marks = COPY(scratch(), operands, control->operand_count);
    carry_span carries = carries_of(control);
    for (int i = 0; i < carries.count; i++) marks[carries.first + i] = results[i];
    return marks;
}

static int add_vertices(network *w, int count) {
    for (int i = 0; i < count; i++) PUSH(scratch(), &w->first_edges, -1);
    return w->first_edges.count - count;
}

static void add_edge(network *w, int source, int user) {
    int from = w->search == NEEDED ? user : source, to = w->search == NEEDED ? source : user;
    PUSH(scratch(), &w->edges, (edge){to, w->first_edges.items[from]});
    w->first_edges.items[from] = w->edges.count - 1;
}

static bool passes_tangent(const node_data *n, int operand) {
    return derivative_rules[n->op] && dtype_is(n->type.dtype, KIND_INEXACT) &&
           !(n->op == OP_surrogate && operand == 0);
}

static int add_compound(network *w, const node_data *n, int base, const node *operands);

/* Node i is the vertex at what this returns, plus i. */
static int add_graph(network *w, const graph *g) {
    int base = add_vertices(w, g->node_count), *results = NEW(scratch(), int, g->node_count);
    for (node i = g->input_count; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        if (is_compound(n->op))
            results[i] = add_compound(w, n, base, n->operands);
        else if (n->op == OP_result)
            add_edge(w, results[n->operands[0]] + (int)n->parameters[0].value, base + i);
        else
            for (int k = 0; k < n->operand_count; k++)
                if (w->search != ACTIVE || passes_tangent(n, k)) add_edge(w, base + n->operands[k], base + i);
    }
    return base;
}

/* Operand i is the vertex base + operands[i]. Returns the vertex of the first result. */
static int add_compound(network *w, const node_data *n, int base, const node *operands) {
    int results = add_vertices(w, n->result_count), course = add_vertices(w, 1);
    for (int i = 0; i < n->result_count; i++)
        if (w->search != ACTIVE || dtype_is(n->results[i].dtype, KIND_INEXACT))
            add_edge(w, course, results + i);
    int deciding = is_control(n) ? n->op == OP_scan || n->op == OP_branch : n->operand_count;
    for (int i = 0; i < deciding; i++) add_edge(w, base + operands[i], course);
    if (!is_control(n)) return results;
    carry_span carries = carries_of(n);
    for (int k = 0; k < n->body_count; k++) {
        const graph *body = n->bodies[k];
        int inside = add_graph(w, body), skipped = skipped_operands(n);
        for (int i = skipped; i < n->operand_count; i++)
            add_edge(w, base + operands[i], inside + i - skipped);
        for (int i = 0; i < carries.count; i++) add_edge(w, results + i, inside + carries.first + i);
        for (int i = 0; i < body->output_count; i++)
            add_edge(w, inside + body->outputs[i], is_test(n, k) ? course : results + i);
    }
    for (int i = 0; i < carries.count; i++) add_edge(w, base + operands[carries.first + i], results + i);
    return results;
}

static bool *reach(const node_data *n, search kind, const bool *given) {
    network w = {.search = kind};
    node *operands = NEW(scratch(), node, n->operand_count);
    for (int i = 0; i < n->operand_count; i++) operands[i] = add_vertices(&w, 1);
    int results = add_compound(&w, n, 0, operands);
    LIST(int) pending = {0};
    for (int i = 0; i < (kind == NEEDED ? n->result_count : n->operand_count); i++)
        if (given[i]) PUSH(scratch(), &pending, kind == NEEDED ? results + i : i);
    bool *marks = NEW(scratch(), bool, w.first_edges.count);
    while (pending.count) {
        int vertex = pending.items[--pending.count];
        if (marks[vertex]) continue;
        marks[vertex] = true;
        for (int at = w.first_edges.items[vertex]; at >= 0; at = w.edges.items[at].next)
            PUSH(scratch(), &pending, w.edges.items[at].to);
    }
    return kind == NEEDED ? marks : marks + results;
}

bool *dependent_results(const node_data *n, const bool *operands) { return reach(n, DEPENDENT, operands); }
bool *active_results(const node_data *n, const bool *operands) { return reach(n, ACTIVE, operands); }
bool *needed_operands(const node_data *n, const bool *results) { return reach(n, NEEDED, results); }
