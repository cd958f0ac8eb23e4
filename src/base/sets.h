/* Disjoint sets of the integers below a count, in scratch(). A set is named by its least member. */
#ifndef LW_BASE_SETS_H
#define LW_BASE_SETS_H

#include "base/error.h"

static inline int *sets_new(int count) {
    int *parents = NEW(scratch(), int, count);
    for (int i = 0; i < count; i++) parents[i] = i;
    return parents;
}

static inline int sets_find(int *parents, int member) {
    while (parents[member] != member) member = parents[member] = parents[parents[member]];
    return member;
}

static inline void sets_join(int *parents, int a, int b) {
    a = sets_find(parents, a);
    b = sets_find(parents, b);
    parents[MAX(a, b)] = MIN(a, b);
}

#endif
