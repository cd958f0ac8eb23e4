/* The inside of an evaluator. It is private to this layer. */
#ifndef LW_EXPR_BINDINGS_H
#define LW_EXPR_BINDINGS_H

#include "expr/evaluator.h"
#include "expr/sheet.h"

typedef struct binding {
    const expr_node *symbol;
    int64_t word;
    int slot; /* in the precomputed sheet, or NO_SLOT */
    bool bound;
    bool derived; /* it was solved for with the help of earlier bindings */
} binding;

struct lw_evaluator {
    counted counted;
    arena memory; /* holds the symbols */
    LIST(binding) bindings;
    table index;
    struct precomputed *precomputed;
    struct offer *offer;
    bool busy;
    arena work; /* for one operation; it starts in `first_block`, so that a small one allocates nothing */
    max_align_t first_block[];
};

/* Bracket an operation, which may allocate in `work`. A failure ends it too. */
void work_begin(evaluator *ev, const char *name);
void work_end(void *ev);

binding *binding_find(const evaluator *ev, const expr_node *symbol); /* or NULL */

/* Makes an unbound entry if there is none, which is all that binding can fail in. */
binding *binding_reserve(evaluator *ev, const expr_node *symbol);
void binding_set(evaluator *ev, binding *b, int64_t word, bool derived);

/* The word for a symbol that is to take a constant. Fails if the type or the range forbids it. */
int64_t word_for_symbol(const char *name, const expr_node *symbol, formula constant);

/* The symbols of a formula, as leaves in scratch(). */
listing symbols_of(formula f);

#endif
