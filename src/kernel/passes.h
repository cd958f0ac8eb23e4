/* The passes that turn a builder's instructions into a kernel's. All work in scratch(). */
#ifndef LW_KERNEL_PASSES_H
#define LW_KERNEL_PASSES_H

#include <string.h>

#include "base/error.h"
#include "base/table.h"
#include "kernel/kernel.h"

typedef struct listing {
    instruction *items;
    int count;
} listing;

/* Writes the instructions in `order` to `moved`, with their operands renumbered. That may be the code itself
 * if the order only leaves some out. */
listing rearrange(listing code, const kvalue *order, int count, instruction *moved);

/* For each instruction, the innermost block around it, or NO_VALUE. An END is inside its block. */
kvalue *enclosing_blocks(listing code);

/* Keeps, in place, what the outputs need, and `result` unless that is NO_VALUE. */
listing drop_unneeded(listing code, kvalue result);
listing hoist_invariants(listing code);
listing fuse_products(listing code, bool has_fma);

/* The result lies in `memory`. */
listing schedule_instructions(arena *memory, listing code, int port_count, bool single);

/* Sets the offset of each array, a multiple of `unit`, and returns the bytes that a lane needs. */
int64_t lay_out_arrays(listing code, int64_t unit);

/* Sets a kernel's cost, and whether that is a guess. */
void estimate_cost(kernel *k);

/* False only if it is sure that no lane updates a slot twice, where the order would change the result. */
bool may_revisit_slots(const kernel *k);

uint64_t hash_kernel(const kernel *k);

/* The dtypes that the last operand of an arithmetic instruction may have. */
dtype_kinds accepted_kinds(kernel_op op);

static inline instruction make_instruction(kernel_op op, lw_dtype dtype, kvalue x, kvalue y, kvalue z) {
    return (instruction){.op = op, .dtype = dtype, .operands = {x, y, z, NO_VALUE}};
}

static inline instruction with_immediate(kernel_op op, lw_dtype dtype, uint64_t immediate, kvalue x,
                                         kvalue y) {
    return (instruction){
        .op = op, .dtype = dtype, .operands = {x, y, NO_VALUE, NO_VALUE}, .immediate = immediate};
}

/* A constant, a parameter or the like. Wherever it was made, it may be used anywhere after. */
static inline bool is_leaf(const instruction *in) { return is_pure(in->op) && in->operands[0] == NO_VALUE; }

static inline scalar sign_bit(lw_dtype dtype) { return (scalar)1 << (8 * dtype_size(dtype) - 1); }

static inline uint64_t hash_instruction(const instruction *in) {
    uint64_t words[2];
    memcpy(words, in->operands, sizeof words);
    uint64_t hash = hash_mix((uint64_t)in->op << 56 | (uint64_t)in->dtype << 24, words[0]);
    return hash_mix(hash_mix(hash, in->immediate), words[1]);
}

static inline bool same_instruction(const instruction *a, const instruction *b) {
    return a->op == b->op && a->dtype == b->dtype && a->immediate == b->immediate &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

/* Visits the place of each operand. Those that an instruction lacks are NO_VALUE, and come last. */
#define EACH_OPERAND(j, in) for (int j = 0; j < MAX_OPERANDS && (in)->operands[j] != NO_VALUE; j++)

#endif
