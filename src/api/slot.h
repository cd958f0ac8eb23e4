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

static inline uint64_t slot_bits(slot *s) {
    return (atomic_load_explicit(&s->state, memory_order_relaxed) & -GENERATION) | s->index;
}

enum {
    SLOT_CHUNK = 1 << 12,
    MOST_SLOT_CHUNKS = 1 << 16,
    SLOT_BATCH = 64,
    MOST_SPARE_SLOTS = 128 * SLOT_BATCH
};

typedef struct spare_slots {
    slot *first;
    int count;
    bool watched; /* the thread's exit will hand them back */
} spare_slots;

/* These four are for the inline functions below alone. */
extern slot first_slot_chunk[SLOT_CHUNK];
extern _Atomic(slot *) slot_chunks[MOST_SLOT_CHUNKS];
void refill_spare_slots(spare_slots *spares);
void tend_spare_slots(spare_slots *spares);

static inline slot *slot_chunk(uint32_t number) {
    return number ? atomic_load_explicit(&slot_chunks[number], memory_order_acquire) : first_slot_chunk;
}

/* A slot with no owner and no holders, or NULL if there is no memory for one. The spares are the thread's
 * own. */
static inline slot *slot_take(spare_slots *spares) {
    if (!spares->first) refill_spare_slots(spares);
    slot *s = spares->first;
    if (s) spares->first = s->next, spares->count--;
    return s;
}

/* Ends the slot's generation, and with it every handle to it. */
static inline void slot_give(spare_slots *spares, slot *s) {
    atomic_store_explicit(&s->owner, NULL, memory_order_relaxed);
    atomic_store_explicit(&s->state, (slot_bits(s) & -GENERATION) + GENERATION, memory_order_relaxed);
    s->next = spares->first;
    spares->first = s;
    if (++spares->count > MOST_SPARE_SLOTS || !spares->watched) tend_spare_slots(spares);
}

/* The slot that these bits name, or NULL if there is none or its generation has ended. */
static inline slot *slot_find(uint64_t bits) {
    uint32_t index = (uint32_t)bits;
    slot *chunk = index && index / SLOT_CHUNK < MOST_SLOT_CHUNKS ? slot_chunk(index / SLOT_CHUNK) : NULL;
    if (!chunk) return NULL;
    slot *s = &chunk[index % SLOT_CHUNK];
    return (atomic_load_explicit(&s->state, memory_order_relaxed) ^ bits) < GENERATION ? s : NULL;
}

#endif
