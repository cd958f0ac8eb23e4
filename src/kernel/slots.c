/* Finds whether a lane may update one slot of a reduction twice. Where each index is a sum of multiples of
 * loops' counters, it visits the slots as a lane would, which costs less than that lane. */
#include "kernel/passes.h"

enum { DEEPEST_SUM = 16, MOST_SLOTS = 1 << 24 };

typedef LIST(uint64_t) slot_set;

typedef struct visitor {
    const instruction *code;
    const kvalue *blocks;
    const int64_t *trips;
    uint64_t *steps; /* by loop: how far the index at hand moves in each trip. Like an index, it wraps. */
    uint64_t first;  /* that index, where all counters are 0 */
} visitor;

static bool add_term(visitor *w, kvalue v, uint64_t factor, int depth) {
    const instruction *in = &w->code[v];
    kvalue x = in->operands[0], y = in->operands[1];
    if (depth++ == DEEPEST_SUM) return false;
    switch (in->op) {
    case K_CONSTANT: w->first += factor * in->immediate; return true;
    case K_LOOP: w->steps[v] += factor; return true;
    case K_NEG: return add_term(w, x, -factor, depth);
    case K_ADD: return add_term(w, x, factor, depth) && add_term(w, y, factor, depth);
    case K_SUB: return add_term(w, x, factor, depth) && add_term(w, y, -factor, depth);
    case K_MUL: return w->code[y].op == K_CONSTANT && add_term(w, x, factor * w->code[y].immediate, depth);
    default: return false;
    }
}

static bool claim(slot_set *taken, uint64_t slot) {
    if (slot >= MOST_SLOTS) return false;
    while ((uint64_t)taken->count <= slot / 64) PUSH(scratch(), taken, 0);
    uint64_t *word = &taken->items[slot / 64], bit = (uint64_t)1 << slot % 64;
    if (*word & bit) return false;
    *word |= bit;
    return true;
}

/* Claims the slots that the trips of a block, and of those around it, reach from one slot. */
static bool claim_all(const visitor *w, slot_set *taken, kvalue block, uint64_t slot) {
    if (block == NO_VALUE) return claim(taken, slot);
    int64_t trips = w->code[block].op == K_IF ? 1 : w->trips[block];
    for (int64_t i = 0; i < trips; i++, slot += w->steps[block])
        if (!claim_all(w, taken, w->blocks[block], slot)) return false;
    return trips > 0;
}

static bool order_matters(port p) {
    return dtype_is(p.dtype, KIND_FLOAT) && (p.role == PORT_SUM || p.role == PORT_PRODUCT);
}

bool may_revisit_slots(const kernel *k) {
    visitor w = {.code = k->instructions};
    slot_set *taken = NULL; /* by port */
    for (kvalue v = 0; v < k->count && !k->single && !k->by_rows; v++) {
        const instruction *in = &k->instructions[v];
        if (in->op != K_ACCUMULATE || !order_matters(k->ports[in->immediate])) continue;
        if (!taken) {
            taken = NEW(scratch(), slot_set, k->port_count);
            w.blocks = enclosing_blocks((listing){(instruction *)k->instructions, k->count});
            w.trips = known_trips(k->instructions, k->count);
            w.steps = NEW(scratch(), uint64_t, k->count);
        }
        w.first = 0;
        for (kvalue block = w.blocks[v]; block != NO_VALUE; block = w.blocks[block]) w.steps[block] = 0;
        if (!add_term(&w, in->operands[0], 1, 0) ||
            !claim_all(&w, &taken[in->immediate], w.blocks[v], w.first))
            return true;
    }
    return false;
}
