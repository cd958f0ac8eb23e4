/* Equality, hashing and order of trees and of what they hold. */
#include <math.h>
#include <string.h>

#include "api/format.h"
#include "api/object.h"
#include "api/size.h"
#include "api/tree.h"
#include "base/table.h"

#define THREE_WAY(a, b) (((a) > (b)) - ((a) < (b)))

static bool leaf_same(value a, value b) {
    if (a.kind != b.kind) return false;
    switch (a.kind) {
    case LW_NUMBER: return a.dtype == b.dtype && plain_number(a).number == plain_number(b).number;
    case LW_STRING: return strcmp(a.string->characters, b.string->characters) == 0;
    case LW_OBJECT: return object_equal(a.object, b.object);
    default: return a.shared == b.shared;
    }
}

static uint64_t leaf_hash(uint64_t hash, value leaf) {
    switch (leaf.kind) {
    case LW_NUMBER: return hash_mix(hash_mix(hash, leaf.dtype), plain_number(leaf).number);
    case LW_STRING: return hash_bytes(hash, leaf.string->characters, strlen(leaf.string->characters));
    case LW_OBJECT: return hash_mix(hash, object_hash(leaf.object));
    default: return hash_mix(hash, (uintptr_t)leaf.shared);
    }
}

static int position_at(const branch *b, int i, likeness level) {
    return level == SAME_NODES ? child_position(b, i) : i;
}

bool branch_same(value a, value b, likeness level) {
    if (a.kind != b.kind || a.branch->count != b.branch->count) return false;
    if (a.kind == LW_NODE) return tree_same(a.branch->tag, b.branch->tag, SAME_LEAVES);
    for (int i = 0; is_mapping(a) && i < a.branch->count; i++)
        if (!tree_same(a.branch->keys[position_at(a.branch, i, level)],
                       b.branch->keys[position_at(b.branch, i, level)], SAME_LEAVES))
            return false;
    return true;
}

bool tree_same(value a, value b, likeness level) {
    if (is_branch(a) != is_branch(b)) return false;
    if (!is_branch(a)) return level != SAME_LEAVES || leaf_same(a, b);
    if (!branch_same(a, b, level)) return false;
    for (int i = 0; i < a.branch->count; i++)
        if (!tree_same(a.branch->items[position_at(a.branch, i, level)],
                       b.branch->items[position_at(b.branch, i, level)], level))
            return false;
    return true;
}

uint64_t tree_hash(uint64_t hash, value tree, likeness level) {
    if (!is_branch(tree)) return level == SAME_LEAVES ? leaf_hash(hash, tree) : hash_mix(hash, 0);
    const branch *b = tree.branch;
    hash = hash_mix(hash, (uint64_t)b->count << 8 | tree.kind);
    if (tree.kind == LW_NODE) hash = tree_hash(hash, b->tag, SAME_LEAVES);
    for (int i = 0; i < b->count; i++) {
        int position = position_at(b, i, level);
        if (is_mapping(tree)) hash = tree_hash(hash, b->keys[position], SAME_LEAVES);
        hash = tree_hash(hash, b->items[position], level);
    }
    return hash;
}

/* By size, with NaN last; then by dtype and bits, so that only the same number ties. */
static int number_order(value a, value b) {
    double x = scalar_as_double(a.dtype, a.number), y = scalar_as_double(b.dtype, b.number);
    if (!isnan(x) != !isnan(y)) return isnan(x) ? 1 : -1;
    if (x < y || x > y) return THREE_WAY(x, y);
    return a.dtype != b.dtype ? THREE_WAY(a.dtype, b.dtype) : THREE_WAY((int64_t)a.number, (int64_t)b.number);
}

/* Where the class gives no order, hashes give one that two dicts with the same keys share. */
static int object_order(const object *a, const object *b) {
    if (a->object_class != b->object_class)
        return THREE_WAY((uintptr_t)a->object_class, (uintptr_t)b->object_class);
    if (object_less(a, b)) return -1;
    if (object_less(b, a)) return 1;
    uint64_t x = object_hash(a), y = object_hash(b);
    return THREE_WAY(x, y);
}

static int key_order(value a, value b) {
    if (a.kind != b.kind) return THREE_WAY(a.kind, b.kind);
    if (a.kind == LW_NUMBER) return number_order(plain_number(a), plain_number(b));
    if (a.kind == LW_STRING) return strcmp(a.string->characters, b.string->characters);
    if (a.kind == LW_OBJECT) return object_order(a.object, b.object);
    for (int i = 0; i < MIN(a.branch->count, b.branch->count); i++) {
        int order = key_order(a.branch->items[i], b.branch->items[i]);
        if (order) return order;
    }
    return THREE_WAY(a.branch->count, b.branch->count);
}

static void check_key(const char *name, value key) {
    key = plain_number(key); /* a tree's structure depends on it */
    if (key.kind == LW_TUPLE)
        for (int i = 0; i < key.branch->count; i++) check_key(name, key.branch->items[i]);
    else if (key.kind != LW_NUMBER && key.kind != LW_STRING && key.kind != LW_OBJECT && key.kind != LW_NONE)
        fail(LW_ERROR_TYPE, "%s: a key is %s; keys are numbers, strings, objects, None and tuples of these",
             name, value_summary(key));
}

/* Not qsort, since a comparison may unwind or contradict itself. */
static void merge_sort(const value *keys, int count, int *order, int *spare) {
    if (count < 2) return;
    int half = count / 2;
    merge_sort(keys, half, order, spare);
    merge_sort(keys, count - half, order + half, spare);
    memcpy(spare, order, (size_t)half * sizeof *order);
    for (int left = 0, right = half, out = 0; left < half;) {
        bool from_right = right < count && key_order(keys[order[right]], keys[spare[left]]) < 0;
        order[out++] = from_right ? order[right++] : spare[left++];
    }
}

void sort_keys(const char *name, int count, const value *keys, int *order) {
    for (int i = 0; i < count; i++) check_key(name, keys[i]), order[i] = i;
    merge_sort(keys, count, order, NEW(scratch(), int, count / 2));
    for (int i = 1; i < count; i++)
        if (tree_same(keys[order[i - 1]], keys[order[i]], SAME_LEAVES))
            fail(LW_ERROR_VALUE, "%s: the key %s is given twice", name, value_text(keys[order[i]]));
}
