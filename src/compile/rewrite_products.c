/* Bringing a graph's large products out of its maps and scans, to where the host runs them as steps.
 *
 * Such a map is batched by rules a chunk of samples at a time. So a chunk's tape stays in cache, and each
 * thread takes whole chunks and meets no other inside a loop. */
#include "compile/choice.h"
#include "compile/rewrite_passes.h"
#include "transform/batch.h"
#include "transform/simplify.h"

static body_pass expose_in;

static node run_by_products(builder *b, const node_data *map, const node *operands, const void *context) {
    const graph *batched = graph_of_rule(b, map, operands, run_by_rules, &(interchange){INTERCHANGE_UNIFORM});
    return build_inlined(b, expose_in(carry_sums(simplify_graph(batched)), context), operands);
}

static bool only_factors(const graph *g) { return has_family(g, FAMILY_LINALG) && !has_loops(g); }

/* A map that linear algebra made holds the products of its derivative too, where no choice would see them. */
static node open_inner(builder *b, const node_data *n, const node *operands, const void *context) {
    if (n->op != OP_map || !only_factors(n->bodies[0]) || !has_family(n->bodies[0], FAMILY_CONTRACT))
        return build_like(b, n, operands);
    return run_by_rules(b, n, operands, context);
}

static const graph *open_body(const graph *g, const void *context) {
    return rewrite_compounds(g, open_inner, context);
}

static node open_if_better(builder *b, const node_data *n, const node *operands, const void *context) {
    if (n->op != OP_map || !only_factors(n->bodies[0])) return build_like(b, n, operands);
    node_data opened = with_bodies(n, open_body, context);
    return build_like(b, is_better_by_products(&opened) ? &opened : n, operands);
}

static node expose_node(builder *b, const node_data *n, const node *operands, const void *context) {
    if (!bodies_have(n, 1U << FAMILY_CONTRACT)) return build_like(b, n, operands);
    if (n->op != OP_map) {
        node_data inside = with_bodies(n, expose_in, context);
        return n->op == OP_scan ? split_scan(b, &inside, operands) : build_like(b, &inside, operands);
    }
    if (!is_better_by_products(n)) return build_like(b, n, operands);
    const graph *apart = scatter_after_map(b, n, operands);
    if (apart) return build_inlined(b, expose_in(apart, context), operands);
    if (adds_to_large_sum(n)) return build_like(b, n, operands);
    int64_t chunk = only_factors(n->bodies[0]) ? 0 : choose_chunk(n);
    return chunk ? build_side_by_side(b, n, operands, chunk, run_by_products, context)
                 : run_by_products(b, n, operands, context);
}

/* A forward pass and its reverse become one map first, so that a chunk keeps its tape between them. */
static const graph *expose_in(const graph *g, const void *context) {
    if (has_family(g, FAMILY_LINALG))
        g = rewrite_compounds(g, open_if_better, &(interchange){INTERCHANGE_NONE});
    bool any = false;
    for (node i = g->input_count; i < g->node_count && !any; i++)
        any = g->nodes[i].op == OP_map && is_better_by_products(&g->nodes[i]);
    return rewrite_compounds(any ? simplify_graph(grow_maps(g, (growth_rule){.takes_products = true})) : g,
                             expose_node, context);
}

const graph *expose_products(const graph *g) {
    const graph *exposed = has_family(g, FAMILY_CONTRACT) ? expose_in(g, NULL) : g;
    return graph_equal(exposed, g) ? g : simplify_graph(exposed);
}
