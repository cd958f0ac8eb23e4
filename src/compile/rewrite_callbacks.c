/* Taking callbacks out of maps, since no lane can call back. */
#include "compile/rewrite_passes.h"
#include "transform/batch.h"

static body_pass in_turn;

static node node_in_turn(builder *b, const node_data *n, const node *operands, const void *context) {
    node_data done = with_bodies(n, in_turn, context);
    bool calls_back = n->op == OP_map && has_family(n->bodies[0], FAMILY_CALLBACK);
    return calls_back ? map_as_scan(b, &done, operands) : build_like(b, &done, operands);
}

static const graph *in_turn(const graph *g, const void *context) {
    return has_family(g, FAMILY_CALLBACK) ? rewrite_compounds(g, node_in_turn, context) : g;
}

const graph *run_callbacks_in_turn(const graph *g) { return in_turn(g, NULL); }
