/* Planning a scan that only gathers or scatters: a kernel for its offsets, and one step of the host. */
#include "compile/indexed.h"
#include "compile/plan_assembly.h"

static size_index size_of(assembly *a, expr size) { return add_sizes(a, &size, 1); }

/* `computed` is the buffer of values that are none of the scan's operands. */
static void find_values(assembly *a, lone_node n, const indexed_loop *loop, int computed,
                        indexed_step *step) {
    const graph *body = n.node->bodies[0];
    expr size = loop->values == NO_NODE ? expr_int(1) : type_size(body->nodes[loop->values].type);
    step->values =
        loop->values == NO_NODE || loop->values >= body->input_count ? computed : n.inputs[loop->values];
    step->splats = expr_is(size, 1);
    step->values_stride = size_of(a, loop->values >= first_row(scan_form_of(n.node)) ? size : expr_int(0));
}

bool plan_indexed(assembly *a, lone_node n) {
    indexed_loop loop;
    if (!find_indexed_loop(n.graph, n.node, &loop)) return false;
    int early[] = {NO_BUFFER, NO_BUFFER};
    for (int i = 0; i < n.node->operand_count; i++) hold(a, n.inputs[i]);
    plan_block(a, indexed_offsets(n.graph, n.node, &loop), n.inputs, early);

    bool gathers = loop.op == OP_dynamic_slice;
    expr bytes = type_bytes(n.node->results[0]);
    int whole = n.inputs[loop.source];
    n.outputs[0] = gathers ? claim(a, n.outputs[0], bytes) : make_exclusive(a, whole, n.outputs[0], bytes);
    indexed_step step = {loop.op,
                         loop.whole.dtype,
                         .whole = gathers ? whole : n.outputs[0],
                         .offsets = early[0],
                         .result = n.outputs[0],
                         .disjoint = loop.disjoint};
    step.whole_size = size_of(a, type_size(loop.whole));
    step.count = size_of(a, scan_form_of(n.node).length);
    step.runs = size_of(a, loop.runs);
    step.run_length = size_of(a, loop.run_length);
    step.run_stride = size_of(a, loop.run_stride);
    find_values(a, n, &loop, early[1], &step);
    add_step(a, (plan_step){STEP_INDEXED, .indexed = step});

    for (int i = 0; i < n.node->operand_count; i++)
        if (gathers || i != loop.source) let_go(a, n.inputs[i]);
    for (int i = 0; i < COUNT_OF(early); i++)
        if (early[i] != NO_BUFFER) let_go(a, early[i]);
    return true;
}
