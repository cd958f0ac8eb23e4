/* Dissolving checkpoints that save no memory, and maps that hold only what the rules can batch. */
#include "compile/rewrite_passes.h"
#include "transform/batch.h"

/* A checkpoint that holds no more elements than this is not worth its second run. */
enum { SMALL_CHECKPOINT = 1 << 10 };

static double elements_held(const graph *g) {
    double total = 0;
    for (node i = g->input_count; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        if (n->op == OP_result || node_work(g, n)) total += estimate_elements(n->type);
        for (int k = 0; k < n->body_count; k++) total += elements_held(n->bodies[k]);
    }
    return total;
}

/* Batching gave each checkpoint a map of its own, so those in maps count as the graph's. */
static int count_checkpoints(const graph *g) {
    int count = 0;
    for (node i = g->input_count; i < g->node_count; i++)
        count += g->nodes[i].op == OP_map ? count_checkpoints(g->nodes[i].bodies[0])
                                          : g->nodes[i].op == OP_checkpoint;
    return count;
}

static bool is_plain(const graph *g) {
    for (node i = g->input_count; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        if (n->op == OP_checkpoint ? !is_plain(n->bodies[0])
                                   : n->op != OP_result && primitives[n->op].family >= FAMILY_INDEX)
            return false;
    }
    return true;
}

static body_pass dissolve_body;

/* A map of one checkpoint trades places with it. Then a sum over the samples is inside, and stores no terms.
 */
static node dissolve_map(builder *b, node_data map, const node *operands) {
    const interchange loops = INTERCHANGE_UNIFORM;
    if (count_checkpoints(map.bodies[0]) != 1) return map_by_rules(b, &map, operands, loops);
    map = with_bodies(&map, dissolve_body, NULL);
    return build_checkpoint(b, graph_of_rule(b, &map, operands, run_by_rules, &loops), operands, true);
}

/* The context is the number of checkpoints among which the node stands. */
static node dissolve_node(builder *b, const node_data *n, const node *operands, const void *context) {
    node_data done = with_bodies(n, dissolve_body, n->op == OP_map ? context : NULL);
    if (n->op == OP_checkpoint && (!checkpoint_is_apart(n) || *(const int *)context == 1 ||
                                   elements_held(done.bodies[0]) <= SMALL_CHECKPOINT))
        return build_inlined(b, done.bodies[0], operands);
    return n->op == OP_map && is_plain(done.bodies[0]) ? dissolve_map(b, done, operands)
                                                       : build_like(b, &done, operands);
}

static const graph *dissolve_body(const graph *g, const void *context) {
    return rewrite_compounds(g, dissolve_node, context ? context : &(int){count_checkpoints(g)});
}

const graph *dissolve_wrappers(const graph *g) { return dissolve_body(g, NULL); }
