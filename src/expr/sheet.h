/* Sheets: a listing with a value, or the reason for none, in each slot. It is private to this layer. */
#ifndef LW_EXPR_SHEET_H
#define LW_EXPR_SHEET_H

#include "expr/listing.h"

/* Of an operation's operands, the one that is latest here decides, so a missing symbol hides a fault. */
typedef enum slot_state {
    SLOT_KNOWN,
    SLOT_FAULTY, /* its word is the step that had no result */
    SLOT_UNBOUND,
    SLOT_PENDING
} slot_state;

typedef struct sheet {
    listing code;
    int64_t *words; /* these two by slot */
    uint8_t *states;
    int *stack;
} sheet;

/* Makes room once the listing is whole. Symbols start unbound, and steps pending. */
void sheet_open(sheet *s);

static inline void sheet_set(sheet *s, int slot, int64_t word) {
    s->words[slot] = word;
    s->states[slot] = SLOT_KNOWN;
}

/* Runs the first `count` steps straight through, as far as they go; the rest become pending. The symbols
 * that those steps read must be set. It never unwinds. */
void sheet_run(sheet *s, int count);

/* Computes what a slot still needs, and nothing else. False if that is a symbol that is unbound. A fault is
 * an error that starts with `name`. */
bool sheet_resolve(sheet *s, const char *name, int slot);

#endif
