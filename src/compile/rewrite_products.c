/* Bringing a graph's large products out of its maps and scans, to where the host runs them as steps.
 *
 * Such a map is batched by rules a chunk of samples at a time. So a chunk's tape stays in cache, and each
 * thread takes whole chunks and meets no other inside a loop. */
#include "compile/choice.h"
#include "compile/rewrite_passes.h"
#include "transform/batch.h"
#include "transform/bodies.h"
#include "transform/simplify.h"

static body_pass expose_in;

static node build_by_products(builder *b, const node_data *map, const node *operands) {
    const graph *batched = graph_of_rule(b, map, operands, run_by_rules, &(interchange){INTERCHANGE_UNIFORM});
    return build_inlined(b, expose_in(carry_sums(simplify_graph(batched)), NULL), operands);
}

/* The results for `size` samples, which are all that the operands hold. */
static node *build_some(builder *b, const node_data *map, const node *operands, expr size) {
    node_data some = map_of_size(map, size);
    return build_results(b, build_by_products(b, &some, operands));
}

static node *samples_of(builder *b, const node_data *map, const node *operands, expr first, expr size) {
    node *some = COPY(scratch(), operands, map->operand_count);
    for (int i = 0; i < map->operand_count; i++)
        if (map_in_axis(map, i) != MAP_SHARED)
            some[i] = build_slice_axis(b, some[i], map_in_axis(map, i), first, size);
    return some;
}

/* The scan has no carry, not even for sums, so that its steps can run at once. */
static node *build_chunks(builder *b, const node_data *map, const node *operands, expr chunks, expr size) {
    draft *d = draft_new(b, (control_kind){OP_scan, 1, .length = chunks}, build_size(b, chunks));
    node *inputs = NEW(scratch(), node, map->operand_count),
         *results = NEW(scratch(), node, map->result_count);
    for (int i = 0; i < map->operand_count; i++) {
        int axis = map_in_axis(map, i);
        if (axis == MAP_SHARED) {
            inputs[i] = draft_share(d, operands[i]);
            continue;
        }
        type t = type_with_axis(type_with_axis(map->bodies[0]->nodes[i].type, axis, size), axis, chunks);
        inputs[i] = draft_slice(d, build_reshape(b, operands[i], t.rank, t.shape), axis);
    }
    const node *outputs = build_some(d->inside, map, inputs, size);
    for (int i = 0; i < map->result_count; i++)
        draft_output(d, &outputs[i], MAX(map_out_axis(map, i), 0), &results[i]);
    draft_close(d);
    for (int i = 0; i < map->result_count; i++) {
        int axis = map_out_axis(map, i);
        results[i] =
            axis == MAP_SUMMED
                ? build_reduce(b, OP_reduce_sum, results[i], AXIS(0))
                : build_retype(b, results[i],
                               type_with_axis(output_type(map->bodies[0], i), axis, expr_mul(chunks, size)));
    }
    return results;
}

static node build_in_chunks(builder *b, const node_data *map, const node *operands, expr size) {
    expr chunks = expr_floor_div(map_size(map), size), whole = expr_mul(chunks, size),
         rest = expr_sub(map_size(map), whole);
    node *results = build_chunks(b, map, samples_of(b, map, operands, expr_int(0), whole), chunks, size);
    const node *last = expr_equal(rest, expr_int(0))
                           ? NULL
                           : build_some(b, map, samples_of(b, map, operands, whole, rest), rest);
    for (int i = 0; last && i < map->result_count; i++) {
        int axis = map_out_axis(map, i);
        results[i] = axis == MAP_SUMMED ? build_binary(b, OP_add, results[i], last[i])
                                        : build_concatenate(b, (node[]){results[i], last[i]}, 2, axis);
    }
    for (int i = 0; i < map->result_count; i++) results[i] = build_retype(b, results[i], map->results[i]);
    return build_tuple(b, results, map->result_count);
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
    int64_t chunk = choose_chunk(n);
    return chunk ? build_in_chunks(b, n, operands, expr_int(chunk)) : build_by_products(b, n, operands);
}

/* A forward pass and its reverse become one map first, so that a chunk keeps its tape between them. */
static const graph *expose_in(const graph *g, const void *context) {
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
