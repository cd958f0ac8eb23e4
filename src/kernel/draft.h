/* The inside of a builder: a kernel that is not finished yet. */
#ifndef LW_KERNEL_DRAFT_H
#define LW_KERNEL_DRAFT_H

#include "kernel/builder.h"
#include "kernel/passes.h"

typedef struct value_scope {
    kvalue loop;    /* that it ends with, or NO_VALUE */
    kvalue changed; /* the latest write to an array or a variable, or the END of a loop; else NO_VALUE */
} value_scope;

typedef struct draft_routine {
    routine_body *body;
    lw_dtype dtype;
    routine code;
} draft_routine;

struct kbuilder {
    arena *memory;
    bool single, has_fma, in_routine, spent;
    LIST(instruction) instructions;
    LIST(value_scope) scopes; /* one for each instruction */
    table interned;
    kvalue open_loop;
    kvalue zeros[DTYPE_COUNT];
    LIST(port) ports;
    LIST(draft_routine) routines;
    int parameter_count;
};

/* The pointer lasts until the next instruction is made. */
static inline const instruction *definition(const kbuilder *b, kvalue v) {
    ENSURE(v >= 0 && v < b->instructions.count);
    return &b->instructions.items[v];
}

/* No instruction takes K_ZERO: each operand passes through here first. */
static inline kvalue without_zero(kbuilder *b, kvalue v) {
    if (v == NO_VALUE || definition(b, v)->op != K_ZERO) return v;
    return k_constant(b, definition(b, v)->dtype, 0);
}

/* An earlier instruction that has the same value and is still in scope, or else a new one. */
kvalue intern_instruction(kbuilder *b, instruction in);

/* k_exact, but a float product that results may be fused. */
kvalue k_fusable(kbuilder *b, kernel_op op, kvalue x, kvalue y);

routine finish_routine(kbuilder *b, kvalue result);

#endif
