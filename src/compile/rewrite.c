/* The passes that prepare a graph for planning, in their order. */
#include "compile/rewrite.h"

#include "compile/linalg.h"
#include "transform/batch.h"
#include "transform/simplify.h"

static const graph *expand(const graph *g);

static node expand_node(builder *b, node_data n, const node *operands) {
    const graph **bodies = NEW(scratch(), const graph *, n.body_count);
    for (int i = 0; i < n.body_count; i++) bodies[i] = expand(n.bodies[i]);
    n.bodies = bodies;
    if (n.op == OP_map) return map_as_scan(b, &n, operands);
    if (primitives[n.op].family == FAMILY_LINALG && !linalg_is_large(&n, LINALG_ALONE))
        return linalg_expand(b, &n, operands);
    if (n.op != OP_checkpoint || checkpoint_is_apart(&n)) return build_like(b, &n, operands);
    return build_tuple(b, build_body(b, bodies[0], operands), n.result_count);
}

static const graph *expand(const graph *g) {
    builder *b = builder_new();
    node *copies = NEW(scratch(), node, g->node_count), *outputs = NEW(scratch(), node, g->output_count);
    for (node i = 0; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        node *operands = NEW(scratch(), node, n->operand_count);
        for (int k = 0; k < n->operand_count; k++) operands[k] = copies[n->operands[k]];
        copies[i] = is_compound(n->op) ? expand_node(b, *n, operands) : build_like(b, n, operands);
    }
    for (int i = 0; i < g->output_count; i++)
        outputs[i] = build_retype(b, copies[g->outputs[i]], output_type(g, i));
    return builder_close(b, outputs, g->output_count);
}

const graph *rewrite_for_planning(const graph *g) {
    return g->families < 1U << FAMILY_CONTROL ? g : simplify_graph(expand(g));
}
