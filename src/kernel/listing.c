/* What the passes share: moving instructions, and finding their blocks. */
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

kvalue *enclosing_blocks(listing code) {
    kvalue *blocks = NEW(scratch(), kvalue, code.count), open = NO_VALUE;
    for (kvalue v = 0; v < code.count; v++) {
        blocks[v] = open;
        if (opens_block(code.items[v].op)) open = v;
        if (code.items[v].op == K_END) open = blocks[open];
    }
    return blocks;
}
