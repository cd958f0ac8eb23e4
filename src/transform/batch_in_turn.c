/* Running a map's samples one after another. */
#include "transform/batch.h"

/* total + value. Windows that were added to zeros are added to the total itself. */
static node accumulate(builder *b, node total, node value) {
    LIST(const node_data *) updates = {0};
    for (; data_of(b, value)->op == OP_dynamic_add; value = data_of(b, value)->operands[0])
        PUSH(scratch(), &updates, data_of(b, value));
    total = build_binary(b, OP_add, total, value);
    while (updates.count) {
        const node *operands = updates.items[--updates.count]->operands;
        total = build_dynamic_update(b, OP_dynamic_add, total, operands[1], operands + 2);
    }
    return total;
}

node map_as_scan(builder *b, const node_data *map, const node *operands) {
    const graph *sample = map->bodies[0];
    builder *inside = builder_new();
    scan_form form = {.length = map_size(map)};
    LIST(node) given = {0};
    LIST(node) outputs = {0};
    node *inputs = NEW(scratch(), node, map->operand_count),
         *totals = NEW(scratch(), node, map->result_count);
    PUSH(scratch(), &given, build_size(b, form.length));
    build_input(inside, (type){.dtype = LW_I64});
    for (int i = 0; i < map->operand_count; i++) {
        if (map_in_axis(map, i) != MAP_SHARED) continue;
        PUSH(scratch(), &given, operands[i]);
        inputs[i] = build_input(inside, sample->nodes[i].type);
        form.shared++;
    }
    for (int i = 0; i < map->result_count; i++) {
        if (map_out_axis(map, i) != MAP_SUMMED) continue;
        PUSH(scratch(), &given, build_zero(b, map->results[i]));
        totals[i] = build_input(inside, map->results[i]);
        form.carries++;
    }
    for (int i = 0; i < map->operand_count; i++) {
        if (map_in_axis(map, i) == MAP_SHARED) continue;
        PUSH(scratch(), &given, build_move_axis(b, operands[i], map_in_axis(map, i), 0));
        inputs[i] = build_input(inside, sample->nodes[i].type);
    }
    node *results = build_body(inside, sample, inputs);
    for (int i = 0; i < map->result_count; i++)
        if (map_out_axis(map, i) == MAP_SUMMED)
            PUSH(scratch(), &outputs, accumulate(inside, totals[i], results[i]));
    for (int i = 0; i < map->result_count; i++)
        if (map_out_axis(map, i) != MAP_SUMMED) PUSH(scratch(), &outputs, results[i]);
    node scan = build_scan(b, form, builder_close(inside, outputs.items, outputs.count), given.items);
    for (int i = 0, carry = 0, stack = form.carries; i < map->result_count; i++) {
        int axis = map_out_axis(map, i);
        results[i] = axis == MAP_SUMMED ? build_result(b, scan, carry++)
                                        : build_move_axis(b, build_result(b, scan, stack++), 0, axis);
    }
    return build_tuple(b, results, map->result_count);
}
