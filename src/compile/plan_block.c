/* Planning any graph, part by part. */
#include "compile/parts.h"
#include "compile/plan_assembly.h"

typedef struct block {
    assembly *assembly;
    const graph *graph;
    parts parts;
    int *
        buffers; /* by holder: its wish until it is made, and then its buffer, which it holds until it dies */
} block;

static void plan_window(assembly *a, lone_node n) {
    type whole = operand_type(n, 0);
    bool updates = n.node->op != OP_dynamic_slice;
    type window = updates ? operand_type(n, 1) : n.node->type;
    int made = updates ? make_exclusive(a, n.inputs[0], n.outputs[0], type_bytes(whole))
                       : claim(a, n.outputs[0], type_bytes(window));
    plan_scalar *starts = NEW(&a->plan->memory, plan_scalar, whole.rank);
    for (int axis = 0, i = 1 + updates; axis < whole.rank; axis++, i++)
        starts[axis] = (plan_scalar){n.inputs[i], operand_type(n, i).dtype};
    window_step step = {n.node->op,
                        whole.dtype,
                        whole.rank,
                        .whole = updates ? made : n.inputs[0],
                        .window = updates ? n.inputs[1] : made,
                        .starts = starts};
    step.whole_shape = add_sizes(a, whole.shape, whole.rank);
    step.window_shape = add_sizes(a, window.shape, window.rank);
    add_step(a, (plan_step){STEP_WINDOW, .window = step});
    for (int i = updates; i < n.node->operand_count; i++) let_go(a, n.inputs[i]);
    n.outputs[0] = made;
}

static void plan_lone(assembly *a, lone_node n) {
    switch (n.node->op) {
    case OP_scan: plan_scan(a, n); break;
    case OP_while: plan_while(a, n); break;
    case OP_branch: plan_branch(a, n); break;
    case OP_checkpoint: plan_block(a, n.node->bodies[0], n.inputs, n.outputs); break;
    default: ENSURE(primitives[n.node->op].family == FAMILY_INDEX); plan_window(a, n);
    }
}

/* A value that will be updated in place until it is an output had best begin in that output's buffer. */
static void pass_wishes_back(const block *b, const int *wishes) {
    for (int i = b->graph->output_count - 1; i >= 0; i--)
        if (wishes[i] != NO_BUFFER) b->buffers[b->parts.outputs[i]] = wishes[i];
    for (int k = b->parts.count - 1; k >= 0; k--) {
        const part *p = &b->parts.items[k];
        for (int i = 0; p->lone && i < p->output_count; i++) {
            if (p->outputs[i] == NO_NODE || b->buffers[p->outputs[i]] == NO_BUFFER) continue;
            int operand = operand_in_place(p->lone, i);
            if (operand >= 0 && p->dying[operand]) b->buffers[p->inputs[operand]] = b->buffers[p->outputs[i]];
        }
    }
}

/* Makes the holds that a part takes over, and ends those of the values that nothing reads after it. */
static int *hand_over(const block *b, const node *holders, int count, int number) {
    int *inputs = NEW(scratch(), int, count);
    for (int i = 0; i < count; i++) inputs[i] = hold(b->assembly, b->buffers[holders[i]]);
    for (int i = 0; i < count; i++) {
        if (b->parts.last_part[holders[i]] != number || b->buffers[holders[i]] == NO_BUFFER) continue;
        let_go(b->assembly, b->buffers[holders[i]]);
        b->buffers[holders[i]] = NO_BUFFER;
    }
    return inputs;
}

static void plan_part(const block *b, int number) {
    assembly *a = b->assembly;
    const part *p = &b->parts.items[number];
    int *inputs = hand_over(b, p->inputs, p->input_count, number);
    int *outputs = NEW(scratch(), int, p->output_count);
    for (int i = 0; i < p->output_count; i++)
        outputs[i] = p->outputs[i] == NO_NODE ? NO_BUFFER : b->buffers[p->outputs[i]];
    if (p->lone)
        plan_lone(a, (lone_node){b->graph, p->lone, inputs, outputs, p->outputs});
    else
        plan_stretch(a, p->straight, inputs, outputs);
    for (int i = 0; i < p->output_count; i++) {
        if (p->outputs[i] != NO_NODE && b->parts.last_part[p->outputs[i]] > number)
            b->buffers[p->outputs[i]] = outputs[i];
        else if (outputs[i] != NO_BUFFER)
            let_go(a, outputs[i]);
    }
}

void plan_block(assembly *a, const graph *g, const int *inputs, int *outputs) {
    if (is_straight(g)) {
        plan_stretch(a, g, inputs, outputs);
        return;
    }
    block b = {a, g, divide_graph(g), NEW(scratch(), int, g->node_count)};
    for (node n = 0; n < g->node_count; n++) b.buffers[n] = NO_BUFFER;
    pass_wishes_back(&b, outputs);
    for (int i = 0; i < g->input_count; i++) {
        b.buffers[i] = inputs[i];
        if (b.parts.last_part[i] < 0) let_go(a, inputs[i]);
    }
    for (int k = 0; k < b.parts.count; k++) plan_part(&b, k);
    const int *found = hand_over(&b, b.parts.outputs, g->output_count, b.parts.count);
    for (int i = 0; i < g->output_count; i++) outputs[i] = found[i];
}
