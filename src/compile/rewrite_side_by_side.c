/* Cutting a map into chunks that threads can run side by side. */
#include "compile/rewrite_passes.h"
#include "transform/bodies.h"

/* How the map over one chunk is built. */
typedef struct way {
    compound_rule *rule;
    const void *context;
} way;

/* The results for `size` samples, which are all that the operands hold. */
static node *build_some(builder *b, const node_data *map, const node *operands, expr size, way how) {
    node_data some = map_of_size(map, size);
    return build_results(b, how.rule(b, &some, operands, how.context));
}

static node *samples_of(builder *b, const node_data *map, const node *operands, expr first, expr size) {
    node *some = COPY(scratch(), operands, map->operand_count);
    for (int i = 0; i < map->operand_count; i++)
        if (map_in_axis(map, i) != MAP_SHARED)
            some[i] = build_slice_axis(b, some[i], map_in_axis(map, i), first, size);
    return some;
}

/* A step's samples are a row if the chunks cover the array. Otherwise each step copies its own, into cache.
 */
static node chunk_of(draft *d, node x, int axis, expr size) {
    type whole = type_of(d->outside, x), chunk = type_with_axis(type_without_axis(whole, axis), axis, size);
    if (expr_equal(whole.shape[axis], expr_mul(d->kind.length, size))) {
        type rows = type_with_axis(chunk, axis, d->kind.length);
        return draft_slice(d, build_reshape(d->outside, x, rows.rank, rows.shape), axis);
    }
    node first = build_binary(d->inside, OP_mul, d->row_number, build_size(d->inside, size));
    return build_dynamic_slice(d->inside, draft_share(d, x), starts_at(d->inside, chunk.rank, axis, first),
                               chunk.shape);
}

/* The scan has no carry, not even for sums, so that its steps can run at once. */
static node *build_chunks(builder *b, const node_data *map, const node *operands, expr chunks, expr size,
                          way how) {
    draft *d = draft_new(b, (control_kind){OP_scan, 1, .length = chunks}, build_size(b, chunks));
    node *inputs = NEW(scratch(), node, map->operand_count),
         *results = NEW(scratch(), node, map->result_count);
    for (int i = 0; i < map->operand_count; i++) {
        int axis = map_in_axis(map, i);
        inputs[i] = axis == MAP_SHARED ? draft_share(d, operands[i]) : chunk_of(d, operands[i], axis, size);
    }
    const node *outputs = build_some(d->inside, map, inputs, size, how);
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

node build_side_by_side(builder *b, const node_data *map, const node *operands, int64_t chunk,
                        compound_rule *rule, const void *context) {
    way how = {rule, context};
    expr size = expr_int(chunk), chunks = expr_floor_div(map_size(map), size), whole = expr_mul(chunks, size),
         rest = expr_sub(map_size(map), whole);
    node *results = build_chunks(b, map, operands, chunks, size, how);
    const node *last = expr_equal(rest, expr_int(0))
                           ? NULL
                           : build_some(b, map, samples_of(b, map, operands, whole, rest), rest, how);
    for (int i = 0; last && i < map->result_count; i++) {
        int axis = map_out_axis(map, i);
        results[i] = axis == MAP_SUMMED ? build_binary(b, OP_add, results[i], last[i])
                                        : build_concatenate(b, (node[]){results[i], last[i]}, 2, axis);
    }
    for (int i = 0; i < map->result_count; i++) results[i] = build_retype(b, results[i], map->results[i]);
    return build_tuple(b, results, map->result_count);
}
