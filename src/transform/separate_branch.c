/* A branch as a primal branch that also gives residuals, and a linear branch that reads them. Only the body
 * that is taken runs in either, so no other can leak a NaN. */
#include "transform/bodies.h"
#include "transform/tape.h"

/* Every body pays for the residuals of each, while only the one that is taken would compute its own again. So
 * they are priced as in a loop of this length. */
enum { ASSUMED_RUNS = 2048 };

typedef struct branch_body {
    const graph *g; /* separated */
    const role *roles;
    nodes slots; /* the residual that it puts in each of the first slots, or NO_NODE */
} branch_body;

/* The residuals that are not arguments travel in slots, which the bodies share. */
typedef struct branch_split {
    const mixed_node *m;
    branch_body *bodies;
    bool *forwarded; /* for each argument */
    LIST(type) slots;
} branch_split;

static void assign_slots(branch_split *s, branch_body *body) {
    int known = s->slots.count, first_free = 0;
    for (int slot = 0; slot < known; slot++) push(&body->slots, NO_NODE);
    for (node i = 0; i < body->g->node_count; i++) {
        if (body->roles[i] != RESIDUAL) continue;
        if (i < body->g->input_count) {
            s->forwarded[i] = true;
            continue;
        }
        type t = body->g->nodes[i].type;
        while (first_free < known && body->slots.items[first_free] != NO_NODE) first_free++;
        int slot = first_free;
        while (slot < known && (body->slots.items[slot] != NO_NODE || !type_same(s->slots.items[slot], t)))
            slot++;
        if (slot < known) {
            body->slots.items[slot] = i;
        } else {
            PUSH(scratch(), &s->slots, t);
            push(&body->slots, i);
        }
    }
}

static node residual_in(const branch_body *body, int slot) {
    return slot < body->slots.count ? body->slots.items[slot] : NO_NODE;
}

/* With the primal branch's slots this writes a linear body, and without them a primal one. */
static void write_body(open_body *out, const branch_split *s, const branch_body *body, const node *slots) {
    const graph *g = body->g;
    bool linear = slots;
    node *copies = NEW(scratch(), node, g->node_count);
    push(&out->operands, s->m->operands[0]);
    for (node i = 0; i < g->input_count; i++)
        if (s->m->linear[1 + i] ? linear : !linear || s->forwarded[i])
            copies[i] = take_as(out, s->m->operands[1 + i], g->nodes[i].type);
    for (int slot = 0; linear && slot < s->slots.count; slot++) {
        node input = take(out, slots[slot]);
        if (residual_in(body, slot) != NO_NODE) copies[residual_in(body, slot)] = input;
    }
    (linear ? copy_linear_half : copy_primal_half)(out->b, g, body->roles, copies);
    for (int slot = 0; !linear && slot < s->slots.count; slot++) {
        node residual = residual_in(body, slot);
        push(&out->outputs,
             residual == NO_NODE ? build_zero(out->b, s->slots.items[slot]) : copies[residual]);
    }
    for (int i = 0; i < g->output_count; i++)
        if (s->m->linear_results[i] == linear) push(&out->outputs, copies[g->outputs[i]]);
}

static node *build_half(builder *b, const branch_split *s, const node *slots) {
    int count = s->m->model->body_count;
    const graph **bodies = NEW(scratch(), const graph *, count);
    open_body out = {0};
    for (int k = 0; k < count; k++) {
        out = body_open(b);
        write_body(&out, s, &s->bodies[k], slots);
        bodies[k] = body_close(&out);
    }
    return build_results(b, build_branch(b, bodies, count, out.operands.items));
}

node *separate_branch(builder *b, const mixed_node *m) {
    const node_data *n = m->model;
    branch_split s = {.m = m,
                      .bodies = NEW(scratch(), branch_body, n->body_count),
                      .forwarded = NEW(scratch(), bool, n->operand_count)};
    double *weights = NEW(scratch(), double, n->operand_count);
    for (int i = 1; i < n->operand_count; i++) weights[i - 1] = m->lasting[i] ? 0 : 0.5;
    for (int k = 0; k < n->body_count; k++) {
        taped_body t = {separate(n->bodies[k], m->linear + 1, m->lasting + 1), m->linear_results, weights,
                        .runs = ASSUMED_RUNS};
        s.bodies[k] = (branch_body){t.body.g, .roles = choose_tape(&t, quickest_tape(&t)).roles};
        assign_slots(&s, &s.bodies[k]);
    }
    const node *primal = build_half(b, &s, NULL), *linear = build_half(b, &s, primal);
    node *results = NEW(scratch(), node, n->result_count);
    primal += s.slots.count;
    for (int i = 0; i < n->result_count; i++) results[i] = m->linear_results[i] ? *linear++ : *primal++;
    return results;
}
