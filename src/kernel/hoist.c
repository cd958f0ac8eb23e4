/* Hoisting: moves each value out of the loops that it does not vary in. Every loop runs at least once and no
 * instruction traps, so that is always safe. A value's level is the number of loops around it. */
#include "kernel/passes.h"

typedef struct motion {
    int depth, level;                                 /* where it is, and where it goes */
    int wanted;                                       /* the least level of its users */
    kvalue end;                                       /* of a loop */
    kvalue previous_write, next_write;                /* of a read's array or variable */
    kvalue first_hoisted, last_hoisted, next_hoisted; /* what goes just before a loop */
} motion;

static bool is_read(kernel_op op) { return op == K_READ || op == K_GET; }

/* An array's or a variable's own fields track the nearest write during each walk. */
static motion *survey(listing code) {
    motion *motions = NEW(scratch(), motion, code.count);
    for (kvalue v = 0, depth = 0; v < code.count; v++) {
        const instruction *in = &code.items[v];
        motions[v] = (motion){depth, depth, depth, NO_VALUE, v, code.count, NO_VALUE, NO_VALUE, NO_VALUE};
        if (in->op == K_LOOP) motions[v].level = ++depth;
        if (in->op == K_END) motions[in->operands[0]].end = v, depth--;
        if (writes_storage(in->op)) motions[in->operands[0]].previous_write = v;
        if (is_read(in->op)) motions[v].previous_write = motions[in->operands[0]].previous_write;
    }
    for (kvalue v = code.count - 1; v >= 0; v--) {
        const instruction *in = &code.items[v];
        if (writes_storage(in->op)) motions[in->operands[0]].next_write = v;
        if (is_read(in->op)) motions[v].next_write = motions[in->operands[0]].next_write;
    }
    return motions;
}

static void find_least_levels(listing code, motion *motions, kvalue *open) {
    for (kvalue v = 0; v < code.count; v++) {
        const instruction *in = &code.items[v];
        motion *m = &motions[v];
        if (in->op == K_LOOP) open[m->depth] = v;
        if (!is_pure(in->op) && !is_read(in->op)) continue;
        m->level = 0;
        EACH_OPERAND (j, in) m->level = MAX(m->level, motions[in->operands[j]].level);
        while (is_read(in->op) && m->level < m->depth &&
               (m->previous_write > open[m->level] || m->next_write < motions[open[m->level]].end))
            m->level++;
    }
}

/* A read costs no more than the spill that would replace it, so it moves only to let a user move. */
static void hold_back_reads(listing code, motion *motions) {
    for (kvalue v = code.count - 1; v >= 0; v--) {
        const instruction *in = &code.items[v];
        if (is_read(in->op)) motions[v].level = motions[v].wanted;
        EACH_OPERAND (j, in) {
            motion *source = &motions[in->operands[j]];
            source->wanted = MIN(source->wanted, motions[v].level);
        }
    }
}

static void chain_to_loops(listing code, motion *motions, kvalue *open) {
    for (kvalue v = 0; v < code.count; v++) {
        if (code.items[v].op == K_LOOP) open[motions[v].depth] = v;
        if (motions[v].level >= motions[v].depth) continue;
        motion *loop = &motions[open[motions[v].level]];
        *(loop->first_hoisted == NO_VALUE ? &loop->first_hoisted
                                          : &motions[loop->last_hoisted].next_hoisted) = v;
        loop->last_hoisted = v;
    }
}

listing hoist_invariants(listing code) {
    int loop_count = 0, count = 0;
    for (kvalue v = 0; v < code.count; v++) loop_count += code.items[v].op == K_LOOP;
    if (!loop_count) return code;
    motion *motions = survey(code);
    kvalue *open = NEW(scratch(), kvalue, loop_count), *order = NEW(scratch(), kvalue, code.count);
    find_least_levels(code, motions, open);
    hold_back_reads(code, motions);
    chain_to_loops(code, motions, open);
    for (kvalue v = 0; v < code.count; v++) {
        for (kvalue moved = motions[v].first_hoisted; moved != NO_VALUE; moved = motions[moved].next_hoisted)
            order[count++] = moved;
        if (motions[v].level >= motions[v].depth) order[count++] = v;
    }
    return rearrange(code, order, count, NEW(scratch(), instruction, count));
}
