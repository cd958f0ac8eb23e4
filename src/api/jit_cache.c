/* Signatures, and the bounded cache of a jit function. */
#include "api/jit_cache.h"

#include <string.h>

#include "api/custom.h"
#include "api/lock.h"
#include "api/tree.h"
#include "lanewise/settings.h"

enum { MOST_ENTRIES = 512, ANY_SIZE = -1 };

static void check_leaf(const call *c, int leaf, bool is_static) {
    value v = c->leaves[leaf];
    if (is_static && v.kind == LW_ARRAY)
        fail(LW_ERROR_VALUE,
             "jit: %s is static, but it is an array, %s\n"
             "A static argument is compared with those of earlier calls, so it must be hashable.",
             leaf_name(c, leaf), value_summary(v));
    if (!is_static && !is_numeric(v))
        fail(LW_ERROR_TYPE,
             "jit: %s is %s, not an array or a number\n"
             "To pass it as it is, list the argument in static_argnums or static_argnames.",
             leaf_name(c, leaf), value_summary(v));
}

signature signature_of(const call *c, const bool *is_static, const int *mapped_axes, int64_t batch_size) {
    size_t count = 1;
    for (int leaf = 0; leaf < c->leaf_count; leaf++) {
        check_leaf(c, leaf, is_static[leaf]);
        if (!is_static[leaf]) count += 1 + (size_t)value_outline(c->leaves[leaf]).rank;
    }
    int64_t *words = NEW(scratch(), int64_t, count), *word = words;
    uint64_t hash = 0;
    *word++ = lw_x64();
    for (int leaf = 0; leaf < c->leaf_count; leaf++) {
        if (is_static[leaf]) {
            hash = tree_hash(hash, c->leaves[leaf], SAME_LEAVES);
            continue;
        }
        outline found = value_outline(c->leaves[leaf]);
        *word++ = found.rank << 16 | (int)found.dtype << 1 | found.weak;
        for (int axis = 0; axis < found.rank; axis++)
            *word++ = mapped_axes && mapped_axes[leaf] == axis ? ANY_SIZE : found.shape[axis];
    }
    for (size_t i = 0; i < count; i++) hash = hash_mix(hash, (uint64_t)words[i]);
    for (int i = 0; i < c->count; i++) hash = tree_hash(hash, c->arguments[i], SAME_ORDER);
    return (signature){c, is_static, (int)count, words, mapped_axes, batch_size, hash};
}

static void finish_entry(void *finished) { arena_free(&((jit_entry *)finished)->memory); }

static value entry_hold(jit_entry *entry, value v) { return arena_hold(&entry->memory, value_counted(v)), v; }

jit_entry *jit_entry_new(const signature *key, const graph *g, value result, value captured) {
    const call *c = key->call;
    value *statics = NEW(scratch(), value, c->leaf_count);
    for (int i = 0; i < c->leaf_count; i++)
        statics[i] = key->is_static[i] ? c->leaves[i] : number_value(LW_I64, 0);
    jit_entry *entry = counted_new(sizeof *entry, finish_entry);
    entry->hash = key->hash;
    entry->word_count = key->word_count;
    entry->words = COPY(&entry->memory, key->words, key->word_count);
    entry->arguments = entry_hold(entry, tree_rebuild(tuple_new(c->count, c->arguments), statics));
    entry->result = entry_hold(entry, tree_skeleton(result));
    entry->captured = entry_hold(entry, captured);
    entry->graph = arena_hold(&entry->memory, graph_to_keep(g));
    entry->compiled = runnable_for_jit(g);
    arena_hold(&entry->memory, entry->compiled.program);
    arena_hold(&entry->memory, entry->compiled.callbacks);
    if (expr_guard_count(g->sizes)) entry->guards = expr_precompute(&entry->memory, g->sizes, NULL, 0);
    return entry;
}

static bool same_arguments(const jit_entry *entry, const signature *key) {
    const call *c = key->call;
    if (entry->arguments.branch->count != c->count) return false;
    for (int i = 0; i < c->count; i++)
        if (!tree_same(entry->arguments.branch->items[i], c->arguments[i], SAME_ORDER)) return false;
    const value *statics = NULL;
    for (int i = 0; i < c->leaf_count; i++) {
        if (!key->is_static[i]) continue;
        if (!statics) statics = tree_leaves(entry->arguments);
        if (!tree_same(statics[i], c->leaves[i], SAME_LEAVES)) return false;
    }
    return true;
}

static bool serves(const jit_entry *entry, const signature *key) {
    if (entry->word_count != key->word_count) return false;
    if (entry->rule_version && entry->rule_version != rule_version()) return false;
    if (memcmp(entry->words, key->words, (size_t)key->word_count * sizeof *key->words) != 0) return false;
    if (!same_arguments(entry, key)) return false;
    return !entry->guards || expr_evaluate(entry->guards, &key->batch_size,
                                           NEW(scratch(), int64_t, expr_program_room(entry->guards)));
}

/* Moves to the front, and retains, the entry of this hash that has `skipped` others before it. */
static jit_entry *take_candidate(jit_cache *cache, uint64_t hash, int skipped) {
    api_lock();
    jit_entry **link = &cache->newest;
    while (*link && ((*link)->hash != hash || skipped-- > 0)) link = &(*link)->next;
    jit_entry *entry = retain(*link);
    if (entry && entry != cache->newest) {
        *link = entry->next;
        entry->next = cache->newest;
        cache->newest = entry;
    }
    api_unlock();
    return entry;
}

jit_entry *jit_cache_find(jit_cache *cache, const signature *key) {
    for (int skipped = 0;; skipped++) {
        jit_entry *entry = arena_adopt(scratch(), take_candidate(cache, key->hash, skipped));
        if (!entry || serves(entry, key)) return entry;
    }
}

void jit_cache_add(jit_cache *cache, jit_entry *entry) {
    api_lock();
    entry->next = cache->newest;
    cache->newest = retain(entry);
    jit_entry **link = &cache->newest;
    for (int i = 0; i < MOST_ENTRIES && *link; i++) link = &(*link)->next;
    jit_entry *evicted = *link;
    *link = NULL;
    api_unlock();
    release(evicted);
}

static jit_entry *take_next(jit_entry *const *link) {
    api_lock();
    jit_entry *entry = retain(*link);
    api_unlock();
    return entry;
}

int jit_cache_visit(jit_cache *cache, const visitor *walk) {
    int stop = 0;
    for (jit_entry *entry = take_next(&cache->newest), *next = NULL; entry; entry = next) {
        stop = visit_values(walk, 2, (value[]){entry->arguments, entry->result});
        if (!stop) stop = visit_graph(walk, entry->graph);
        if (!stop) stop = visit_runnable(walk, &entry->compiled);
        next = stop ? NULL : take_next(&entry->next);
        release(entry);
    }
    return stop;
}

void jit_cache_free(jit_cache *cache) {
    for (jit_entry *entry = cache->newest, *next = NULL; entry; entry = next) {
        next = entry->next;
        release(entry);
    }
}
