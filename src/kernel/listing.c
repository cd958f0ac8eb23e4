/* What the passes share: moving instructions, and finding their loops. */
#include "kernel/passes.h"

listing rearrange(listing code, const kvalue *order, int count, instruction *moved) {
    kvalue *places = NEW(scratch(), kvalue, code.count);
    for (int i = 0; i < count; i++) {
        instruction *in = &moved[i];
        *in = code.items[order[i]];
        EACH_OPERAND (j, in) in->operands[j] = places[in->operands[j]];
        places[order[i]] = i;
    }
    return (listing){moved, count};
}

kvalue *enclosing_loops(listing code) {
    kvalue *loops = NEW(scratch(), kvalue, code.count), open = NO_VALUE;
    for (kvalue v = 0; v < code.count; v++) {
        loops[v] = open;
        if (code.items[v].op == K_LOOP) open = v;
        if (code.items[v].op == K_END) open = loops[open];
    }
    return loops;
}
