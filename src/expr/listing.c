/* Putting expressions in order, without recursion, and running the list that results. */
#include "expr/listing.h"

static int add_leaf(listing *l, expr e) {
    PUSH(l->memory, &l->leaves, e);
    return leaf_slot(l->leaves.count - 1);
}

static int constant_slot(listing *l, int64_t word) {
    if (l->merges) {
        uint64_t hash = hash_mix(0, (uint64_t)word);
        TABLE_EACH (i, &l->constant_index, hash) {
            if (l->leaves.items[i].value == word) return leaf_slot(i);
        }
        table_add(l->memory, &l->constant_index, hash, l->leaves.count);
    }
    return add_leaf(l, expr_int(word));
}

static int step_slot(listing *l, const expr_node *n, const int *slots) {
    step made = {action_of(n), slots[0], slots[n->arity > 1], n->arity > 2 ? l->others.count : 0};
    if (l->merges && n->op != EXPR_CALL && n->op != EXPR_WHERE) {
        uint64_t hash = hash_bytes(0, &made, sizeof made);
        TABLE_EACH (i, &l->step_index, hash) {
            if (!memcmp(&l->steps.items[i], &made, sizeof made)) return i;
        }
        table_add(l->memory, &l->step_index, hash, l->steps.count);
    }
    for (int i = 2; i < n->arity; i++) PUSH(l->memory, &l->others, slots[i]);
    PUSH(l->memory, &l->origins, n);
    PUSH(l->memory, &l->steps, made);
    return l->steps.count - 1;
}

static int record(listing *l, const expr_node *n, int slot) {
    table_add(l->memory, &l->listed_index, address_hash(n), l->listed.count);
    PUSH(l->memory, &l->listed, (listed_node){n, slot});
    return slot;
}

/* NO_SLOT for an operation that has yet to be listed. */
static int slot_if_ready(listing *l, const expr_node *n) {
    int slot = listing_find(l, n);
    return slot == NO_SLOT && n->op == EXPR_SYMBOL ? record(l, n, add_leaf(l, expr_of(n))) : slot;
}

/* Lists the top of the pending nodes, or else puts an operand that it waits for on top of it. */
static int list_top(listing *l) {
    const expr_node *n = l->pending.items[l->pending.count - 1];
    int slots[MOST_FORMULA_OPERANDS];
    slots[0] = 0;
    for (int i = 0; i < n->arity; i++) {
        const expr_node *operand = operand_at(n, i).e.node;
        if (!operand || (slots[i] = slot_if_ready(l, operand)) != NO_SLOT) continue;
        PUSH(l->memory, &l->pending, operand);
        return NO_SLOT;
    }
    for (int i = 0; i < n->arity; i++)
        if (!operand_at(n, i).e.node) slots[i] = constant_slot(l, operand_at(n, i).e.value);
    l->pending.count--;
    return record(l, n, step_slot(l, n, slots));
}

int listing_add(listing *l, expr e) {
    int slot = e.node ? slot_if_ready(l, e.node) : constant_slot(l, e.value);
    if (slot == NO_SLOT) PUSH(l->memory, &l->pending, e.node);
    while (l->pending.count) slot = list_top(l);
    return slot;
}

/* Sums and products of integers are most of what sizes need, so they skip the table. */
static inline bool step_run(const step *s, const int *others, const int64_t *room, int64_t *result) {
    if (s->what.op == EXPR_CALL) return false;
    int64_t a = room[s->left], b = room[s->right];
    if (s->what.op == EXPR_WHERE) return *result = a ? b : room[others[s->others]], true;
    if (action_has_doubles(s->what)) return action_compute(s->what, a, b, result);
    if (s->what.op == EXPR_ADD) return !__builtin_add_overflow(a, b, result);
    if (s->what.op == EXPR_MUL) return !__builtin_mul_overflow(a, b, result);
    return expr_compute(s->what.op, a, b, result);
}

int steps_run(const step *steps, int count, const int *others, int64_t *room) {
    int done = 0;
    while (done < count && step_run(&steps[done], others, room, &room[done])) done++;
    return done;
}
