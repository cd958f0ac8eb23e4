/* The process's table of slots. A handle is a slot's generation, in its high half, and its index.
 *
 * Slots never move and are never freed, so any bits can be looked up safely and with no lock. No slot has
 * index 0, which leaves those handles free for other meanings. */
#ifndef LW_API_SLOT_H
#define LW_API_SLOT_H

#include "api/value.h"

#define GENERATION ((uint64_t)1 << 32)

typedef struct slot {
    _Atomic uint64_t state;      /* the generation; below it, for a kept value, how many hold the slot */
    _Atomic(const void *) owner; /* for a value in a scope, the thread that alone may use it */
    struct slot *next;           /* in a list of spare slots, or of all that a thread's scopes own */
    uint32_t index;
    union {
        value held;
        struct {
            struct slot *outer;
            const struct scope_error *error;
        } scope;
    };
} slot;

/* A slot with no owner and no holders, or NULL if there is no memory for one. */
slot *slot_take(void);

/* Ends the slot's generation, and with it every handle to it. */
void slot_give(slot *s);

/* The slot that these bits name, or NULL if there is none or its generation has ended. */
slot *slot_find(uint64_t bits);

static inline uint64_t slot_bits(slot *s) {
    return (atomic_load_explicit(&s->state, memory_order_relaxed) & -GENERATION) | s->index;
}

#endif
