/* Dissolving checkpoints that save no memory, and maps that hold only what the rules can batch. */
#include "compile/rewrite_passes.h"
#include "transform/batch.h"

/* A checkpoint that holds no more elements than this is not worth its second run. */
enum { SMALL_CHECKPOINT = 1 << 10 };

/* A branch gains nothing by skipping this many multiplications for each element of results this large. */
enum { MOST_SCALINGS = 3, LARGE_RESULTS = 1 << 9 };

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

static bool only_scales(const graph *g) {
    double results = 0, work = 0;
    for (int i = 0; i < g->output_count; i++) results += estimate_elements(output_type(g, i));
    for (const node_data *n = g->nodes + g->input_count; n < g->nodes + g->node_count; n++) {
        if (n->op != OP_mul && n->op != OP_div && n->op != OP_neg && node_work(g, n) > 1) return false;
        work += node_work(g, n);
    }
    return !g->nesting && is_plain(g) && results >= LARGE_RESULTS && work <= MOST_SCALINGS * results;
}

/* As a select, a choice between scalings fuses with its neighbours, and a sum over it can be factored. */
static node select_scalings(builder *b, const node_data *n, const node *operands, const void *context) {
    if (n->op != OP_branch || type_of(b, operands[0]).dtype != LW_BOOL || !only_scales(n->bodies[0]) ||
        !only_scales(n->bodies[1]))
        return run_as_it_is(b, n, operands, context);
    const node *on_false = build_body(b, n->bodies[0], operands + 1);
    node *results = build_body(b, n->bodies[1], operands + 1);
    for (int i = 0; i < n->result_count; i++) {
        type t = n->results[i];
        results[i] = build_select(b, build_broadcast(b, operands[0], t.rank, t.shape, NULL),
                                  build_retype(b, results[i], t), build_retype(b, on_false[i], t));
    }
    return build_tuple(b, results, n->result_count);
}

/* The body with no control flow, if selects can stand for it all; or as it is. */
static const graph *plain_if_possible(const graph *g, const void *context) {
    const graph *selecting = rewrite_compounds(g, select_scalings, context);
    return is_plain(selecting) ? selecting : g;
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
    if (n->op == OP_map && has_family(done.bodies[0], FAMILY_CONTROL))
        done = with_bodies(&done, plain_if_possible, NULL);
    return n->op == OP_map && is_plain(done.bodies[0]) ? dissolve_map(b, done, operands)
                                                       : build_like(b, &done, operands);
}

static const graph *dissolve_body(const graph *g, const void *context) {
    return rewrite_compounds(g, dissolve_node, context ? context : &(int){count_checkpoints(g)});
}

const graph *dissolve_wrappers(const graph *g) { return dissolve_body(g, NULL); }
