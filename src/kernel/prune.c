/* Dead code removal. A write is needed if its array or variable is, and a block if a write in it is. */
#include "kernel/passes.h"

typedef struct pruner {
    bool *needed;
    kvalue *pending;
    int pending_count;
} pruner;

static void need(pruner *p, kvalue v) {
    if (v == NO_VALUE || p->needed[v]) return;
    p->needed[v] = true;
    p->pending[p->pending_count++] = v;
}

typedef enum fate { NEVER_RUNS, ALWAYS_RUNS, MAY_RUN } fate;

static fate fate_of_block(listing code, kvalue block) {
    const instruction *in = &code.items[block], *operand = &code.items[in->operands[0]];
    if (operand->op != K_CONSTANT) return MAY_RUN;
    if ((int64_t)operand->immediate <= 0) return NEVER_RUNS;
    return in->op == K_IF ? ALWAYS_RUNS : MAY_RUN;
}

/* Needs what writes a port. Chains each array or variable to its writes, and each block to its exits. Code
 * that never runs takes no part in either. */
static kvalue *find_effects(pruner *p, listing code) {
    kvalue *followers = NEW(scratch(), kvalue, code.count), skipped = NO_VALUE;
    for (kvalue v = 0; v < code.count; v++) {
        const instruction *in = &code.items[v];
        followers[v] = NO_VALUE;
        if (skipped != NO_VALUE) {
            if (in->op == K_END && in->operands[0] == skipped) skipped = NO_VALUE;
        } else if (opens_block(in->op)) {
            if (fate_of_block(code, v) == NEVER_RUNS) skipped = v;
        } else if (writes_port(in->op) || in->op == K_PREFETCH) {
            need(p, v);
        } else if (writes_storage(in->op) || is_control(in->op)) {
            followers[v] = followers[in->operands[0]];
            followers[in->operands[0]] = v;
        }
    }
    return followers;
}

/* The innermost block around each instruction that decides whether it runs, or how often. */
static kvalue *deciding_blocks(listing code) {
    kvalue *blocks = enclosing_blocks(code);
    for (kvalue v = 0; v < code.count; v++)
        if (blocks[v] != NO_VALUE && fate_of_block(code, blocks[v]) == ALWAYS_RUNS)
            blocks[v] = blocks[blocks[v]];
    return blocks;
}

listing drop_unneeded(listing code, kvalue result) {
    pruner p = {NEW(scratch(), bool, code.count), NEW(scratch(), kvalue, code.count), 0};
    const kvalue *followers = find_effects(&p, code), *blocks = deciding_blocks(code);
    need(&p, result);
    while (p.pending_count) {
        kvalue v = p.pending[--p.pending_count];
        const instruction *in = &code.items[v];
        EACH_OPERAND (j, in) need(&p, in->operands[j]);
        need(&p, followers[v]);
        if (!is_pure(in->op)) need(&p, blocks[v]);
    }
    kvalue *order = p.pending;
    int count = 0;
    for (kvalue v = 0; v < code.count; v++)
        if (p.needed[v]) order[count++] = v;
    return rearrange(code, order, count, code.items);
}
