/* Finishing: runs the passes, and packs what is left into a kernel. */
#include "kernel/draft.h"

/* Takes the builder's instructions over. */
static listing simplify(kbuilder *b, kvalue result) {
    ENSURE(b->open_block == NO_VALUE && !b->spent);
    listing code = drop_unneeded((listing){b->instructions.items, b->instructions.count}, result);
    b->spent = true;
    b->instructions.count = 0;
    return fuse_products(hoist_invariants(code), b->has_fma);
}

routine finish_routine(kbuilder *b, kvalue result) {
    /* As the operand of a last instruction, the result counts as used and keeps a known place. */
    instruction holder = make_instruction(K_BITCAST, k_dtype(b, result), result, NO_VALUE, NO_VALUE);
    PUSH(b->memory, &b->instructions, holder);
    listing code = simplify(b, b->instructions.count - 1);
    code = drop_unneeded(code, code.items[code.count - 1].operands[0]);
    ENSURE(code.count <= LONGEST_ROUTINE);
    return (routine){code.count, COPY(b->memory, code.items, code.count), code.count - 1};
}

/* Numbers the routines that are still called, in the order of their first calls. */
static void pack_routines(kernel *k, const kbuilder *b, listing code) {
    routine *routines = NEW(&k->memory, routine, b->routines.count);
    int *numbers = NEW(scratch(), int, b->routines.count); /* plus one */
    for (instruction *in = code.items; in < code.items + code.count; in++) {
        if (in->op != K_RARE) continue;
        if (!numbers[in->immediate]) {
            routine r = b->routines.items[in->immediate].code;
            r.instructions = COPY(&k->memory, r.instructions, r.count);
            routines[k->routine_count++] = r;
            numbers[in->immediate] = k->routine_count;
        }
        in->immediate = (uint64_t)numbers[in->immediate] - 1;
    }
    k->routines = routines;
}

static listing with_stores_last(arena *memory, listing code) {
    kvalue *order = NEW(scratch(), kvalue, code.count), *next = order;
    for (int stores = 0; stores < 2; stores++)
        for (kvalue v = 0; v < code.count; v++) {
            ENSURE(!is_control(code.items[v].op));
            if ((code.items[v].op == K_STORE) == stores) *next++ = v;
        }
    return rearrange(code, order, code.count, NEW(memory, instruction, code.count));
}

static void finish_kernel(void *object) { arena_free(&((kernel *)object)->memory); }

kernel *kbuilder_finish(kbuilder *b) {
    listing code = drop_unneeded(simplify(b, NO_VALUE), NO_VALUE);
    kernel *k = counted_new(sizeof *k, finish_kernel);
    code = schedule_instructions(&k->memory, code, b->ports.count, b->single);
    if (b->overwrites) code = with_stores_last(&k->memory, code);
    k->single = b->single;
    k->overwrites = b->overwrites;
    k->by_rows = b->by_rows;
    k->scratch_bytes = lay_out_arrays(code, b->by_rows ? CACHE_LINE : sizeof(scalar));
    pack_routines(k, b, code);
    k->count = code.count;
    k->instructions = code.items;
    k->port_count = b->ports.count;
    k->ports = COPY(&k->memory, b->ports.items, b->ports.count);
    k->parameter_count = b->parameter_count;
    estimate_cost(k);
    k->revisits_slots = may_revisit_slots(k);
    k->hash = hash_kernel(k);
#ifndef NDEBUG
    kernel_verify(k);
#endif
    return k;
}
