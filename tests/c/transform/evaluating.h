/* Running a graph one node at a time, with C's own loops for its control nodes. Planning simplifies and
 * batches whatever it is given, so this is what the tests of those passes compare with. */
#ifndef LW_TESTS_EVALUATING_H
#define LW_TESTS_EVALUATING_H

#include "transform/running.h"

#include "graph/control.h"

static inline array **evaluate(const graph *g, array *const *inputs);

/* Copies between a row and its place in the whole, or with no axis adds the row to it. */
static inline void move_row(array *whole, int axis, int64_t at, array *row, bool into_whole) {
    int64_t inner = 1;
    for (int i = axis + 1; i < whole->rank; i++) inner *= whole->shape[i];
    for (int64_t i = 0; i < row->size; i++) {
        int64_t place = axis < 0 ? i : (i / inner * whole->shape[axis] + at) * inner + i % inner;
        if (into_whole)
            set_element(whole, place, element(whole, place) + element(row, i));
        else
            set_element(row, i, element(whole, place));
    }
}

static inline array **evaluate_rows(const node_data *n, array **operands) {
    bool scans = n->op == OP_scan;
    scan_form form = scans ? scan_form_of(n) : (scan_form){.length = map_size(n)};
    int64_t count = scans ? MIN((int64_t)element(operands[0], 0), form.length.value) : form.length.value;
    array **results = NEW(scratch(), array *, n->result_count),
          **inputs = NEW(scratch(), array *, n->operand_count);
    for (int i = 0; i < n->result_count; i++)
        results[i] = i < form.carries ? operands[first_carry(form) + i] : array_of(n->results[i], NULL);
    for (int64_t step = 0; step < count; step++) {
        int64_t at = form.reverse ? count - 1 - step : step;
        for (int i = 0; i < n->operand_count; i++) {
            int axis = !scans ? map_in_axis(n, i) : i < first_row(form) ? -1 : 0;
            inputs[i] = axis < 0 ? operands[i] : array_of(n->bodies[0]->nodes[i].type, NULL);
            if (axis >= 0) move_row(operands[i], axis, at, inputs[i], false);
        }
        if (scans) inputs[0] = array_of((type){.dtype = LW_I64}, &(double){(double)at});
        for (int i = 0; i < form.carries; i++) inputs[first_carry(form) + i] = results[i];
        array **outputs = evaluate(n->bodies[0], inputs);
        for (int i = 0; i < n->result_count; i++)
            if (i < form.carries)
                results[i] = outputs[i];
            else
                move_row(results[i], scans ? 0 : map_out_axis(n, i), at, outputs[i], true);
    }
    return results;
}

static inline array **evaluate_control(const node_data *n, array **operands) {
    if (n->op == OP_scan || n->op == OP_map) return evaluate_rows(n, operands);
    if (n->op == OP_checkpoint) return evaluate(n->bodies[0], operands);
    if (n->op == OP_branch)
        return evaluate(n->bodies[(int)MAX(0, MIN(element(operands[0], 0), n->body_count - 1))],
                        operands + 1);
    for (int steps = 0; element(evaluate(n->bodies[WHILE_TEST], operands)[0], 0) != 0; steps++) {
        if (steps == 100) fail(LW_ERROR_VALUE, "a while does not end");
        array **next = evaluate(n->bodies[WHILE_STEP], operands);
        for (int i = 0; i < n->result_count; i++) operands[while_shared(n) + i] = next[i];
    }
    return operands + while_shared(n);
}

static inline array **evaluate(const graph *g, array *const *inputs) {
    array ***values = NEW(scratch(), array **, g->node_count),
          **outputs = NEW(scratch(), array *, g->output_count);
    for (node i = 0; i < g->node_count; i++) {
        const node_data *n = &g->nodes[i];
        array **operands = NEW(scratch(), array *, n->operand_count + 1);
        values[i] = operands;
        if (n->op == OP_input || n->op == OP_result) {
            operands[0] = n->op == OP_input ? inputs[i] : values[n->operands[0]][n->parameters[0].value];
            continue;
        }
        for (int k = 0; k < n->operand_count; k++) operands[k] = values[n->operands[k]][0];
        if (is_compound(n->op)) {
            values[i] = evaluate_control(n, operands);
            continue;
        }
        builder *b = builder_new();
        node *given = NEW(scratch(), node, n->operand_count);
        for (int k = 0; k < n->operand_count; k++) given[k] = build_input(b, g->nodes[n->operands[k]].type);
        values[i] = run(finish(b, build_like(b, n, given)), operands);
    }
    for (int i = 0; i < g->output_count; i++) outputs[i] = values[g->outputs[i]][0];
    return outputs;
}

/* On random inputs between `low` and 2. */
static inline void check_same_values(const graph *g, const graph *changed, double low) {
    uint64_t seed = 1;
    array **inputs = NEW(scratch(), array *, g->input_count);
    for (int i = 0; i < g->input_count; i++) inputs[i] = random_array(g->nodes[i].type, &seed, low, 2);
    array **expected = evaluate(g, inputs), **found = evaluate(changed, inputs);
    for (int i = 0; i < g->output_count; i++) {
        type before = output_type(g, i), after = output_type(changed, i);
        CHECK(type_same(before, after) && before.weak == after.weak);
        for (int64_t k = 0; k < expected[i]->size; k++)
            CHECK_NEAR(element(found[i], k), element(expected[i], k), 1e-12);
    }
}

#endif
