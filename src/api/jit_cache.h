/* The traces that one jit function remembers, each under the signature of the calls that it serves. */
#ifndef LW_API_JIT_CACHE_H
#define LW_API_JIT_CACHE_H

#include "api/trace.h"

/* All that a trace may depend on. The call gives the trees; `words` gives the rest, but for static leaves. */
typedef struct signature {
    const call *call;
    const bool *is_static; /* for each leaf */
    int word_count;
    const int64_t *words;
    const int *mapped_axes; /* for each leaf, the axis whose size is left out or NOT_BATCHED; or NULL */
    int64_t batch_size;
    uint64_t hash;
} signature;

/* Fails on a static leaf that is an array, and on any other that is not numeric. */
signature signature_of(const call *c, const bool *is_static, const int *mapped_axes, int64_t batch_size);

/* Counted. Only `next` changes once it is in a cache. */
typedef struct jit_entry {
    counted counted;
    struct jit_entry *next;
    arena memory;
    uint64_t hash;
    int word_count;
    const int64_t *words;
    value arguments; /* a tuple of them, with only the static leaves left */
    value result;    /* a skeleton */
    value captured;  /* a tuple of the graph's last inputs */
    const graph *graph;
    runnable compiled;
    uint64_t rule_version;      /* that its trace relied on, or 0 */
    const expr_program *guards; /* on the batch's size, or NULL */
} jit_entry;

jit_entry *jit_entry_new(const signature *key, const graph *g, value result, value captured);

/* Entries by how recently they were used. A cache of all zeros is empty. Any thread may use it. */
typedef struct jit_cache {
    jit_entry *newest;
} jit_cache;

/* The entry belongs to scratch(). NULL if there is none. */
jit_entry *jit_cache_find(jit_cache *cache, const signature *key);
void jit_cache_add(jit_cache *cache, jit_entry *entry);
int jit_cache_visit(jit_cache *cache, const visitor *walk);
void jit_cache_free(jit_cache *cache);

#endif
