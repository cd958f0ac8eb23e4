/* Classes of axes through a loop and all the bodies in it, and whether the loop is parallel along some.
 * Everything here lives in scratch(). */
#ifndef LW_COMPILE_REWRITE_CLASSES_H
#define LW_COMPILE_REWRITE_CLASSES_H

#include "compile/rewrite_labels.h"
#include "transform/draft.h"

/* A node, or what a compound node's bodies take or give. A slot is a member of the classes. */
typedef struct site {
    int first_slot,
        slot_count; /* one for each label. A compound node has one, for the axis that it runs over. */
    bool partial;   /* the value is a sum over the batch, of which each sample holds its own term */
    struct site *next;
} site;

typedef struct scope scope;

/* A carry's input and output are one site. */
typedef struct nest {
    site **inputs;  /* by operand */
    site **outputs; /* by result */
    scope **bodies;
} nest;

struct scope {
    const graph *graph;
    site **sites; /* by node */
    nest *nests;  /* by node */
};

typedef struct classes {
    scope *root;
    int slot_count;
    int *sets;
    bool *mixed, *chosen; /* by class */
    site *sites;          /* all of them */
} classes;

classes *find_axis_classes(const graph *g);
int class_of(const classes *c, const site *s, int label);
int chosen_label(const classes *c, const site *s); /* or NO_LABEL */

/* Whether the chosen classes are one batch, whose samples meet only in sums. It finds the partial sites. */
bool samples_are_apart(classes *c);

/* The axis along which a compound node divides an operand; or -1. */
int divided_axis(const node_data *n, int operand);

/* Whether a node's partial value takes this operand as a term, so that it must be partial too. */
bool is_term(const graph *g, const node_data *n, int operand);

#endif
