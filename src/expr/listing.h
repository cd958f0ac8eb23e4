/* Listings: expressions as a flat list of steps, operands first. It is private to this layer.
 *
 * Each value has a slot. Step i writes slot i; the leaves, which are constants and symbols, count down from
 * slot -1. So the room for a listing is one array, addressed from where its steps begin. */
#ifndef LW_EXPR_LISTING_H
#define LW_EXPR_LISTING_H

#include "expr/node.h"

typedef struct step {
    action what;
    int left, right; /* slots; one that is not used repeats the left */
    int others;      /* where the slots of any further operands start, in the listing's `others` */
} step;

typedef struct listed_node {
    const expr_node *node;
    int slot;
} listed_node;

/* Set `memory` and `merges`, and leave the rest zero. It borrows the nodes, and leaves no mark on them. */
typedef struct listing {
    arena *memory;
    bool merges; /* steps that are alike become one, as do equal constants */
    LIST(step) steps;
    LIST(const expr_node *) origins; /* of each step */
    LIST(int) others;
    LIST(expr) leaves;
    LIST(listed_node) listed;
    LIST(const expr_node *) pending;
    table listed_index, step_index, constant_index;
} listing;

enum { NO_SLOT = INT32_MIN };

static inline int leaf_slot(int leaf) { return -1 - leaf; }

/* Adds whatever an expression still needs, and gives its slot. */
int listing_add(listing *l, expr e);

static inline uint64_t address_hash(const void *address) { return hash_mix(0, (uintptr_t)address); }

/* A node's slot, or NO_SLOT. */
static inline int listing_find(const listing *l, const expr_node *n) {
    TABLE_EACH (i, &l->listed_index, address_hash(n)) {
        if (l->listed.items[i].node == n) return l->listed.items[i].slot;
    }
    return NO_SLOT;
}

static inline int operand_slot(const listing *l, const step *s, int i) {
    return i == 0 ? s->left : i == 1 ? s->right : l->others.items[s->others + i - 2];
}

/* Runs steps in order until one is a call or has no result, and gives how many ran. It never unwinds. */
int steps_run(const step *steps, int count, const int *others, int64_t *room);

#endif
