/* Evaluating a listing on demand, so that only what a result needs can call the user or fail. */
#include "expr/sheet.h"

void sheet_open(sheet *s) {
    const listing *l = &s->code;
    int leaves = l->leaves.count, steps = l->steps.count;
    s->words = NEW(l->memory, int64_t, leaves + steps) + leaves;
    s->states = NEW(l->memory, uint8_t, leaves + steps) + leaves;
    s->stack = NEW(l->memory, int, steps);
    for (int i = 0; i < leaves; i++) {
        s->words[leaf_slot(i)] = l->leaves.items[i].value;
        s->states[leaf_slot(i)] = l->leaves.items[i].node ? SLOT_UNBOUND : SLOT_KNOWN;
    }
    sheet_run(s, 0);
}

void sheet_run(sheet *s, int count) {
    int done = steps_run(s->code.steps.items, count, s->code.others.items, s->words);
    memset(s->states, SLOT_KNOWN, (size_t)done);
    memset(s->states + done, SLOT_PENDING, (size_t)(s->code.steps.count - done));
}

/* A trap of its own frees what each call leaves behind. */
static int64_t call(const sheet *s, int at) {
    const expr_node *n = s->code.origins.items[at];
    formula operands[MOST_FORMULA_OPERANDS];
    for (int i = 0; i < n->arity; i++) {
        int slot = operand_slot(&s->code, &s->code.steps.items[at], i);
        operands[i] = (formula){expr_int(s->words[slot]), n->operand_dtypes[i]};
    }
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) fail_again(&guard.failure);
    int64_t word = n->function->call(n->function, n->arity, operands).e.value;
    trap_leave(&guard);
    return word;
}

/* The operand that a step waits for, or whose value or lack of one it takes over; else NO_SLOT. */
static int deciding_slot(const sheet *s, int at) {
    const step *own = &s->code.steps.items[at];
    if (own->what.op == EXPR_WHERE) {
        if (s->states[own->left] != SLOT_KNOWN) return own->left;
        return operand_slot(&s->code, own, s->words[own->left] ? 1 : 2);
    }
    int deciding = NO_SLOT, arity = own->what.op == EXPR_CALL ? s->code.origins.items[at]->arity : 2;
    for (int i = 0, worst = SLOT_KNOWN; i < arity; i++) {
        int slot = operand_slot(&s->code, own, i);
        if (s->states[slot] > worst) worst = s->states[deciding = slot];
    }
    return deciding;
}

static void compute(sheet *s, int at) {
    const step *own = &s->code.steps.items[at];
    if (own->what.op == EXPR_CALL) {
        sheet_set(s, at, call(s, at));
    } else if (action_compute(own->what, s->words[own->left], s->words[own->right], &s->words[at])) {
        s->states[at] = SLOT_KNOWN;
    } else {
        s->words[at] = at;
        s->states[at] = SLOT_FAULTY;
    }
}

bool sheet_resolve(sheet *s, const char *name, int slot) {
    int depth = 0;
    if (s->states[slot] == SLOT_PENDING) s->stack[depth++] = slot;
    while (depth) {
        int at = s->stack[depth - 1], deciding = deciding_slot(s, at);
        if (deciding == NO_SLOT) {
            compute(s, at);
            depth--;
        } else if (s->states[deciding] == SLOT_PENDING) {
            s->stack[depth++] = deciding;
        } else {
            s->words[at] = s->words[deciding];
            s->states[at] = s->states[deciding];
            depth--;
        }
    }
    if (s->states[slot] != SLOT_FAULTY) return s->states[slot] == SLOT_KNOWN;
    const step *faulty = &s->code.steps.items[s->words[slot]];
    action_fail(name, faulty->what, s->words[faulty->left], s->words[faulty->right]);
}
