/* Dead code removal. A write is needed if its array or variable is, and a loop if a write in it is. */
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

/* Chains each array or variable to its writes, and each loop to its END. */
static kvalue *chain_followers(listing code) {
    kvalue *followers = NEW(scratch(), kvalue, code.count);
    for (kvalue v = 0; v < code.count; v++) {
        const instruction *in = &code.items[v];
        followers[v] = NO_VALUE;
        if (!writes_storage(in->op) && in->op != K_END) continue;
        followers[v] = followers[in->operands[0]];
        followers[in->operands[0]] = v;
    }
    return followers;
}

listing drop_unneeded(listing code, kvalue result) {
    pruner p = {NEW(scratch(), bool, code.count), NEW(scratch(), kvalue, code.count), 0};
    const kvalue *followers = chain_followers(code), *loops = enclosing_loops(code);
    need(&p, result);
    for (kvalue v = 0; v < code.count; v++)
        if (writes_port(code.items[v].op)) need(&p, v);
    while (p.pending_count) {
        kvalue v = p.pending[--p.pending_count];
        const instruction *in = &code.items[v];
        EACH_OPERAND (j, in) need(&p, in->operands[j]);
        need(&p, followers[v]);
        if (!is_pure(in->op)) need(&p, loops[v]);
    }
    kvalue *order = p.pending;
    int count = 0;
    for (kvalue v = 0; v < code.count; v++)
        if (p.needed[v]) order[count++] = v;
    return rearrange(code, order, count, code.items);
}
