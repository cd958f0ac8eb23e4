/* Hoisting: moves each value out of the loops that it does not vary in. No instruction traps, so that is safe
 * even if a loop never runs. But an IF is there to save work, so only leaves, which may be used after it,
 * come out of one; and nothing that varies leaves a sweep. A value's level is the number of blocks around it.
 */
#include "kernel/passes.h"

typedef struct motion {
    int depth, level;                                 /* where it is, and where it goes */
    int floor;                                        /* the level inside the innermost IF around it, or 0 */
    int wanted;                                       /* the least level of its users */
    kvalue end;                                       /* of a block */
    kvalue previous_write, next_write;                /* of a read's array or variable */
    kvalue first_hoisted, last_hoisted, next_hoisted; /* what goes just before a block */
} motion;

static bool is_read(kernel_op op) { return op == K_READ || op == K_GET; }

/* An array's or a variable's own fields track the nearest write during each walk. */
static motion *survey(listing code) {
    motion *motions = NEW(scratch(), motion, code.count);
    for (kvalue v = 0, depth = 0, floor = 0; v < code.count; v++) {
        const instruction *in = &code.items[v];
        motions[v] =
            (motion){depth, depth, floor, depth, NO_VALUE, v, code.count, NO_VALUE, NO_VALUE, NO_VALUE};
        if (opens_block(in->op)) motions[v].level = ++depth;
        if (in->op == K_IF) floor = depth;
        if (in->op == K_END)
            motions[in->operands[0]].end = v, floor = motions[in->operands[0]].floor, depth--;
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
        if (opens_block(in->op)) open[m->depth] = v;
        if (!is_pure(in->op) && !is_read(in->op)) continue;
        if (!in->uniform && m->depth && code.items[open[m->depth - 1]].op == K_SWEEP) continue;
        m->level = is_leaf(in) ? 0 : m->floor;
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
        if (opens_block(code.items[v].op)) open[motions[v].depth] = v;
        if (motions[v].level >= motions[v].depth) continue;
        motion *loop = &motions[open[motions[v].level]];
        *(loop->first_hoisted == NO_VALUE ? &loop->first_hoisted
                                          : &motions[loop->last_hoisted].next_hoisted) = v;
        loop->last_hoisted = v;
    }
}

listing hoist_invariants(listing code) {
    int block_count = 0, count = 0;
    for (kvalue v = 0; v < code.count; v++) block_count += opens_block(code.items[v].op);
    if (!block_count) return code;
    motion *motions = survey(code);
    kvalue *open = NEW(scratch(), kvalue, block_count), *order = NEW(scratch(), kvalue, code.count);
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
