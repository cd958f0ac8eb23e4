/* The transpose of a while, whose number of trips separation has made known.
 *
 * It walks back in blocks of trips. For each it finds the primal state at the block's start, runs a scan from
 * there that fills a tape, and runs the transposed scan. A loop of one block is just those two scans. A
 * longer one advances to the block from the latest state on a stack of fixed depth, saving states on the way.
 * All of this is ordinary nodes, so it can be differentiated again.
 *
 * Blocks are counted from the end, so that only the last to be reversed is short, and lanes stay in step. */
#include "transform/backward.h"
#include "transform/bodies.h"
#include "transform/dependence.h"
#include "transform/linear.h"
#include "transform/prune.h"
#include "transform/tape.h"

/* With f free slots, a stride covers REPEATS / (f + REPEATS) of the way. This is Griewank's binomial
 * schedule: it computes no trip more than about REPEATS times in up to (SLOTS + REPEATS choose REPEATS)
 * blocks, which is some 59,000, and the number grows slowly after that. */
enum { SLOTS = 32, REPEATS = 4 };

/* A block has USUAL_BLOCK trips, or up to LONGEST_BLOCK within SMALL_TAPE elements, or as few as it must to
 * stay within LARGE_TAPE. */
enum { USUAL_BLOCK = 64, LONGEST_BLOCK = 256, SMALL_TAPE = 1 << 11, LARGE_TAPE = 1 << 15 };

/* The kinds of operand, in the order in which the graphs here take them. */
typedef enum group { FIXED, SHARED_TANGENTS, STATE, TANGENTS, GROUP_COUNT } group;

typedef struct reversal {
    const graph *step; /* (trip number, each group...) -> (state..., tangents...) */
    int counts[GROUP_COUNT];
    int64_t block;
} reversal;

static int first_of(const reversal *r, group g) {
    int first = 0;
    for (int i = 0; i < (int)g; i++) first += r->counts[i];
    return first;
}

static node add(builder *b, node x, node y) { return build_binary(b, OP_add, x, y); }
static node sub(builder *b, node x, node y) { return build_binary(b, OP_sub, x, y); }
static node below(builder *b, node x, node y) { return build_binary(b, OP_lt, x, y); }
static node with(builder *b, primitive op, node x, int64_t y) {
    return build_binary(b, op, x, build_count(b, y));
}

/* A loop that goes on while one of its operands is below another, or above 0 if `low` is -1. */
static node *close_loop(open_body *step, int low, int high) {
    open_body test = body_open(step->outer);
    const node *inputs = take_all(&test, step->operands.items, step->operands.count);
    push(&test.outputs, below(test.b, low < 0 ? build_count(test.b, 0) : inputs[low], inputs[high]));
    return build_results(step->outer,
                         build_while(step->outer, body_close(&test), body_close(step), step->operands.items));
}

/* Marks the linear inputs of a graph that takes some scalars and then each group. */
static bool *linear_inputs(const reversal *r, int scalars) {
    bool *linear = NEW(scratch(), bool, scalars + first_of(r, GROUP_COUNT));
    for (int i = 0; i < first_of(r, GROUP_COUNT); i++)
        linear[scalars + i] = i >= first_of(r, TANGENTS) || (i >= r->counts[FIXED] && i < first_of(r, STATE));
    return linear;
}

/* (trip number, fixed..., state...) -> state... */
static const graph *primal_step(const reversal *r) {
    bool *inputs = linear_inputs(r, 1), *outputs = NEW(scratch(), bool, r->step->output_count);
    for (int i = 0; i < r->step->input_count; i++) inputs[i] = !inputs[i];
    for (int i = 0; i < r->counts[STATE]; i++) outputs[i] = true;
    return prune_graph(r->step, inputs, outputs);
}

/* (trips, first trip's number, each group...) -> tangents... */
static const graph *block_graph(const reversal *r, int64_t length) {
    builder *b = builder_new();
    open_body body = body_open(b);
    node row = take(&body, build_input(b, r->step->nodes[0].type));
    node *inputs = take_all(&body, build_inputs_like(b, r->step), r->step->input_count);
    inputs[0] = add(body.b, inputs[0], row);
    push_all(&body.outputs, build_body(body.b, r->step, inputs), r->step->output_count);
    scan_form form = {expr_int(length), false, 1 + first_of(r, STATE), r->step->output_count};
    const node *results = build_results(b, build_scan(b, form, body_close(&body), body.operands.items));
    return builder_close(b, results + r->counts[STATE], r->counts[TANGENTS]);
}

/* A block's tape is never shorter than the state, so that copying the state once costs less than the block.
 */
static int64_t choose_block(const reversal *r) {
    separated trial = separate(block_graph(r, USUAL_BLOCK), linear_inputs(r, 2), NULL);
    double taped = 0, state = 0;
    for (node i = 0; i < trial.g->node_count; i++)
        if (trial.g->nodes[i].op == OP_result && !trial.linear[i])
            taped += element_count(trial.g->nodes[i].type);
    for (int i = 0; i < r->counts[STATE]; i++) state += element_count(output_type(r->step, i));
    double trip = MAX(1, taped / USUAL_BLOCK),
           usual = MAX(USUAL_BLOCK, MIN(SMALL_TAPE / trip, LONGEST_BLOCK));
    return (int64_t)MAX(MAX(2, state / trip), MIN(usual, LARGE_TAPE / trip));
}

/* A place is a trip's number followed by the state before that trip. */
static int place_size(const reversal *r) { return 1 + r->counts[STATE]; }

static node *advance(builder *b, const reversal *r, const node *fixed, const node *place, node stop) {
    open_body step = body_open(b);
    take(&step, stop);
    const node *shared = take_all(&step, fixed, r->counts[FIXED]),
               *now = take_all(&step, place, place_size(r));
    nodes inputs = {0};
    push(&inputs, now[0]);
    push_all(&inputs, shared, r->counts[FIXED]);
    push_all(&inputs, now + 1, r->counts[STATE]);
    push(&step.outputs, with(step.b, OP_add, now[0], 1));
    push_all(&step.outputs, build_body(step.b, primal_step(r), inputs.items), r->counts[STATE]);
    return close_loop(&step, 1 + r->counts[FIXED], 0);
}

/* A stack is its depth followed by an array of SLOTS rows for each part of a place. A loop of one block uses
 * no slot, so the scan that clears them then takes no step. */
static nodes empty_stack(builder *b, const reversal *r, const node *place, node trips) {
    open_body body = body_open(b);
    node several = below(b, build_count(b, r->block), trips);
    take(&body, build_select(b, several, build_count(b, SLOTS), build_count(b, 0)));
    for (int i = 0; i < place_size(r); i++) push(&body.outputs, build_zero(body.b, type_of(b, place[i])));
    node scan = build_scan(b, (scan_form){.length = expr_int(SLOTS)}, body_close(&body), body.operands.items);
    nodes stack = {0};
    push(&stack, build_count(b, 0));
    push_all(&stack, build_results(b, scan), place_size(r));
    return stack;
}

static node *slot_starts(builder *b, node rows, node slot) {
    node *starts = NEW(scratch(), node, type_of(b, rows).rank);
    for (int axis = 0; axis < type_of(b, rows).rank; axis++) starts[axis] = axis ? build_count(b, 0) : slot;
    return starts;
}

static type slot_type(builder *b, node item) { return type_with_axis(type_of(b, item), 0, expr_int(1)); }

static void push_place(builder *b, const reversal *r, node *stack, const node *place) {
    for (int i = 0; i < place_size(r); i++) {
        node row = build_retype(b, place[i], slot_type(b, place[i]));
        stack[1 + i] = build_dynamic_update(b, OP_dynamic_set, stack[1 + i], row,
                                            slot_starts(b, stack[1 + i], stack[0]));
    }
    stack[0] = with(b, OP_add, stack[0], 1);
}

/* Gives `otherwise` if the stack is empty. */
static node *pop_place(builder *b, const reversal *r, node *stack, const node *otherwise) {
    node filled = below(b, build_count(b, 0), stack[0]);
    stack[0] = with(b, OP_max, with(b, OP_sub, stack[0], 1), 0);
    const graph *bodies[2];
    open_body body = {0};
    for (int k = 0; k < 2; k++) {
        body = body_open(b);
        push(&body.operands, filled);
        const node *saved = take_all(&body, stack, 1 + place_size(r));
        const node *place = take_all(&body, otherwise, place_size(r));
        for (int i = 0; i < place_size(r); i++) {
            node row = build_dynamic_slice(body.b, saved[1 + i], slot_starts(body.b, saved[1 + i], saved[0]),
                                           slot_type(body.b, place[i]).shape);
            push(&body.outputs, k ? build_retype(body.b, row, type_of(body.b, place[i])) : place[i]);
        }
        bodies[k] = body_close(&body);
    }
    return build_results(b, build_branch(b, bodies, 2, body.operands.items));
}

/* Where to save next on the way to `goal`. With no slot free, that is the goal itself. */
static node next_stop(builder *b, const reversal *r, node trip, node goal, node depth) {
    node blocks = with(b, OP_div, with(b, OP_add, sub(b, goal, trip), r->block - 1), r->block);
    node free_slots = sub(b, build_count(b, SLOTS), depth);
    node share =
        build_binary(b, OP_div, with(b, OP_mul, blocks, REPEATS), with(b, OP_add, free_slots, REPEATS));
    node room_for_all = below(b, with(b, OP_sub, blocks, 2), free_slots);
    node stride = build_select(b, room_for_all, build_count(b, 1), with(b, OP_max, share, 1));
    return sub(b, goal, with(b, OP_mul, sub(b, blocks, stride), r->block));
}

/* The place at trip `goal`. The stack holds none beyond it beforehand, and only earlier ones afterwards. */
static const node *seek(builder *b, const reversal *r, const node *fixed, const node *origin, node *stack,
                        node goal) {
    const node *latest = pop_place(b, r, stack, origin);
    open_body step = body_open(b);
    node target = take(&step, goal);
    const node *shared = take_all(&step, fixed, r->counts[FIXED]),
               *place = take_all(&step, latest, place_size(r));
    node *saved = take_all(&step, stack, 1 + place_size(r));
    push_place(step.b, r, saved, place);
    node stop = next_stop(step.b, r, place[0], target, saved[0]);
    push_all(&step.outputs, advance(step.b, r, shared, place, stop), place_size(r));
    push_all(&step.outputs, saved, 1 + place_size(r));
    const node *results = close_loop(&step, 1 + r->counts[FIXED], 0);
    for (int i = 0; i <= place_size(r); i++) stack[i] = results[place_size(r) + i];
    return results;
}

/* `given` has the operands that are not linear, the shared tangents' totals and the tangents' cotangents.
 * Returns the last two groups as they are before the first trip. */
static const node *walk_back(builder *b, const reversal *r, const nodes *given, node trips) {
    nodes origin = {0}, inputs = {0};
    push(&origin, build_count(b, 0));
    push_all(&origin, given[STATE].items, r->counts[STATE]);
    nodes empty = empty_stack(b, r, origin.items, trips);

    open_body step = body_open(b);
    const node *fixed = take_all(&step, given[FIXED].items, r->counts[FIXED]);
    const node *first = take_all(&step, origin.items, origin.count);
    int shared = step.operands.count;
    node end = take(&step, trips), *stack = take_all(&step, empty.items, empty.count);
    const node *totals = take_all(&step, given[SHARED_TANGENTS].items, r->counts[SHARED_TANGENTS]);
    const node *cotangents = take_all(&step, given[TANGENTS].items, r->counts[TANGENTS]);
    node start = with(step.b, OP_max, with(step.b, OP_sub, end, r->block), 0);
    const node *place = seek(step.b, r, fixed, first, stack, start);

    const graph *block = block_graph(r, r->block);
    const bool *linear = linear_inputs(r, 2);
    node *shares = no_nodes(block->input_count);
    push_all(&inputs, (node[]){sub(step.b, end, start), start}, 2);
    push_all(&inputs, fixed, r->counts[FIXED]);
    for (int i = 0; i < r->counts[SHARED_TANGENTS]; i++) {
        shares[inputs.count] = totals[i];
        push(&inputs, NO_NODE);
    }
    push_all(&inputs, place + 1, r->counts[STATE]);
    pull_back(step.b, block, linear, inputs.items, cotangents, shares, true);
    push(&step.outputs, start);
    push_all(&step.outputs, stack, empty.count);
    for (node i = 0; i < block->input_count; i++)
        if (linear[i]) push(&step.outputs, or_zero(step.b, shares[i], block->nodes[i].type));
    return close_loop(&step, -1, shared) + 1 + empty.count;
}

/* A counter is fixed, as its first value, and so is a primal carry that the step passes on as it is. */
static group *group_operands(const node_data *n, const bool *linear, int counter_operand) {
    group *groups = NEW(scratch(), group, n->operand_count);
    for (int i = 0, carry = -while_shared(n); i < n->operand_count; i++, carry++) {
        bool fixed = carry < 0 || i == counter_operand || n->bodies[WHILE_STEP]->outputs[carry] == i;
        groups[i] = linear[i] ? (carry < 0 ? SHARED_TANGENTS : TANGENTS) : fixed ? FIXED : STATE;
    }
    return groups;
}

static const graph *grouped_step(const node_data *n, const group *groups, int counter_operand) {
    const graph *step = n->bodies[WHILE_STEP];
    builder *b = builder_new();
    node trip = build_input(b, (type){.dtype = LW_I64}), *inputs = NEW(scratch(), node, n->operand_count);
    for (int g = 0; g < GROUP_COUNT; g++)
        for (int i = 0; i < n->operand_count; i++)
            if ((int)groups[i] == g) inputs[i] = build_input(b, step->nodes[i].type);
    inputs[counter_operand] =
        add(b, inputs[counter_operand], build_retype(b, trip, step->nodes[counter_operand].type));
    const node *carries = build_body(b, step, inputs);
    nodes outputs = {0};
    for (int g = STATE; g < GROUP_COUNT; g++)
        for (int i = 0; i < n->result_count; i++)
            if ((int)groups[while_shared(n) + i] == g) push(&outputs, carries[i]);
    return builder_close(b, outputs.items, outputs.count);
}

static node count_trips(builder *b, const compound_pullback *p, counter c) {
    const node_data *n = p->model, *bound = &n->bodies[WHILE_TEST]->nodes[c.bound];
    node low = build_cast(b, p->operands[while_shared(n) + c.carry], LW_I64, false);
    node high = bound->op == OP_input ? p->operands[c.bound] : build_like(b, bound, NULL);
    return sub(b, build_binary(b, OP_max, build_cast(b, high, LW_I64, false), low), low);
}

void while_transpose(builder *b, const compound_pullback *p) {
    const node_data *n = p->model;
    counter c = find_counter(n);
    const bool *results = dependent_results(n, p->linear);
    if (c.carry < 0 || results[c.carry]) fail_nonlinear("while_loop", "has a test that depends on a tangent");
    int first = while_shared(n);
    const group *groups = group_operands(n, marks_in_body(n, p->linear, results), first + c.carry);
    reversal r = {.step = grouped_step(n, groups, first + c.carry)};
    nodes given[GROUP_COUNT] = {0};
    for (int i = 0; i < n->operand_count; i++) {
        node value = groups[i] == SHARED_TANGENTS ? p->shares[i]
                     : groups[i] == TANGENTS      ? p->cotangents[i - first]
                                                  : p->operands[i];
        push(&given[groups[i]], or_zero(b, value, n->bodies[WHILE_STEP]->nodes[i].type));
        r.counts[groups[i]]++;
    }
    r.block = choose_block(&r);
    const node *shares = walk_back(b, &r, given, count_trips(b, p, c));
    for (int i = 0; i < n->operand_count; i++)
        if (groups[i] == SHARED_TANGENTS || groups[i] == TANGENTS) p->shares[i] = *shares++;
}
