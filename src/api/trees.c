/* The public functions on trees. */
#include <string.h>

#include "api/format.h"
#include "api/function.h"
#include "api/scope.h"
#include "api/tree.h"

lw_value lw_none(void) { return handle_new(none_value()); }

static const char *expect_text(const char *name, const char *characters) {
    if (!characters) fail(LW_ERROR_VALUE, "%s: the text is NULL", name);
    return characters;
}

lw_value lw_string(const char *characters) {
    RETURN_VALUE(string_value(expect_text("lw_string", characters)));
}

const char *lw_string_of(lw_value handle) {
    const char *name = "lw_string_of";
    RETURN_GUARDED(const char *, NULL,
                   expect_kind(name, value_of(name, handle), LW_STRING, "a string").string->characters);
}

static value sequence_of(const char *name, lw_kind kind, int count, const lw_value *items) {
    check_handles(name, count, items);
    value made = empty_branch(name, kind, (value){0}, count, NULL);
    retain_values(name, count, items, made.branch->items);
    count_children(name, made.branch);
    return made;
}

lw_value lw_tuple_of(int count, const lw_value *items) {
    RETURN_VALUE(sequence_of("tuple", LW_TUPLE, count, items));
}

lw_value lw_list_of(int count, const lw_value *items) {
    RETURN_VALUE(sequence_of("list", LW_LIST, count, items));
}

static value mapping_of(const char *name, lw_kind kind, int count, const lw_value *keys,
                        const lw_value *items) {
    const value *found = values_of(name, count, keys);
    for (int i = 0; kind == LW_KEYWORDS && i < count; i++)
        expect_kind(name, found[i], LW_STRING, "a string as a key");
    return branch_new(name, kind, (value){0}, count, found, values_of(name, count, items));
}

lw_value lw_dict_of(int count, const lw_value *keys, const lw_value *items) {
    RETURN_VALUE(mapping_of("dict", LW_DICT, count, keys, items));
}

lw_value lw_keywords_of(int count, const lw_value *keys, const lw_value *items) {
    RETURN_VALUE(mapping_of("keywords", LW_KEYWORDS, count, keys, items));
}

lw_value lw_node_of(lw_value tag, int count, const lw_value *names, const lw_value *items) {
    RETURN_VALUE(branch_new("node", LW_NODE, value_of("node", tag), count,
                            names ? values_of("node", count, names) : NULL, values_of("node", count, items)));
}

lw_value lw_tag(lw_value handle) {
    RETURN_VALUE(expect_kind("lw_tag", value_of("lw_tag", handle), LW_NODE, "a custom node").branch->tag);
}

static const branch *branch_of(const char *name, lw_value handle) {
    value v = value_of(name, handle);
    if (!is_branch(v)) fail(LW_ERROR_TYPE, "%s: expected a node of a tree, found %s", name, value_summary(v));
    return v.branch;
}

static const branch *own_branch(lw_value handle) {
    const value *own = own_value(handle);
    return own && is_branch(*own) ? own->branch : NULL;
}

static int checked_length(lw_value handle) { RETURN_GUARDED(int, -1, branch_of("lw_length", handle)->count); }

int lw_length(lw_value handle) {
    const branch *own = own_branch(handle);
    return own ? own->count : checked_length(handle);
}

static const branch *branch_with_child(const char *name, lw_value handle, int index) {
    const branch *b = branch_of(name, handle);
    if (index < 0 || index >= b->count)
        fail(LW_ERROR_INDEX, "%s: index %d is out of range for a node of %d", name, index, b->count);
    return b;
}

static lw_value checked_item(lw_value handle, int index) {
    RETURN_VALUE(branch_with_child("lw_item", handle, index)->items[index]);
}

lw_value lw_item(lw_value handle, int index) {
    const branch *own = own_branch(handle);
    return own && index >= 0 && index < own->count ? handle_new(own->items[index])
                                                   : checked_item(handle, index);
}

static value key_of(const branch *b, int index) {
    return b->keys ? b->keys[index] : number_value(LW_I64, (scalar)index);
}

lw_value lw_key(lw_value handle, int index) {
    RETURN_VALUE(key_of(branch_with_child("lw_key", handle, index), index));
}

static value field_of(value dict, const char *key) {
    if (!is_mapping(dict)) expect_kind("lw_field", dict, LW_DICT, "a dict");
    const branch *b = dict.branch;
    for (int i = 0; i < b->count; i++)
        if (b->keys[i].kind == LW_STRING && strcmp(b->keys[i].string->characters, key) == 0)
            return b->items[i];
    fail(LW_ERROR_INDEX, "lw_field: '%s' is not among the keys %s", key,
         value_text(tuple_new(b->count, b->keys)));
}

lw_value lw_field(lw_value dict, const char *key) {
    RETURN_VALUE(field_of(value_of("lw_field", dict), expect_text("lw_field", key)));
}

static value list_new(int count, const value *items) {
    return branch_new("list", LW_LIST, (value){0}, count, NULL, items);
}

static value list_of_leaves(value tree) { return list_new(leaf_count(tree), tree_leaves(tree)); }

lw_value lw_tree_leaves(lw_value tree) { RETURN_VALUE(list_of_leaves(value_of("tree_leaves", tree))); }

static value unflatten(value like, value leaves) {
    if (!is_sequence(leaves)) expect_kind("tree_unflatten", leaves, LW_LIST, "a list of leaves");
    if (leaves.branch->count != leaf_count(like))
        fail(LW_ERROR_VALUE, "tree_unflatten: the tree has %d leaves, but %d were given", leaf_count(like),
             leaves.branch->count);
    return tree_rebuild(like, leaves.branch->items);
}

lw_value lw_tree_unflatten(lw_value like, lw_value leaves) {
    RETURN_VALUE(unflatten(value_of("tree_unflatten", like), value_of("tree_unflatten", leaves)));
}

static const value *subtrees_under(const char *name, value prefix, value tree) {
    value_list subtrees = {0};
    mismatch found = tree_match(prefix, tree, &subtrees, NULL);
    if (found.path)
        fail(LW_ERROR_VALUE, "%s: the trees differ at %s: %s", name, *found.path ? found.path : "the root",
             found.difference);
    return subtrees.items;
}

static value flatten_up_to(value prefix, value tree) {
    return list_new(leaf_count(prefix), subtrees_under("flatten_up_to", prefix, tree));
}

lw_value lw_tree_flatten_up_to(lw_value prefix, lw_value tree) {
    RETURN_VALUE(flatten_up_to(value_of("flatten_up_to", prefix), value_of("flatten_up_to", tree)));
}

static value map_trees(function *f, int count, const value *trees) {
    if (!count) fail(LW_ERROR_VALUE, "tree_map: no tree was given");
    const value **columns = NEW(scratch(), const value *, count);
    for (int i = 0; i < count; i++) columns[i] = subtrees_under("tree_map", trees[0], trees[i]);
    value *arguments = NEW(scratch(), value, count), *results = NEW(scratch(), value, leaf_count(trees[0]));
    for (int leaf = 0; leaf < leaf_count(trees[0]); leaf++) {
        for (int i = 0; i < count; i++) arguments[i] = columns[i][leaf];
        results[leaf] = function_call(f, count, arguments);
    }
    return tree_rebuild(trees[0], results);
}

lw_value lw_tree_map_of(lw_fn handle, int count, const lw_value *trees) {
    RETURN_VALUE(map_trees(function_of("tree_map", handle), count, values_of("tree_map", count, trees)));
}

bool lw_tree_alike(lw_value a, lw_value b) {
    RETURN_GUARDED(bool, false,
                   tree_same(value_of("lw_tree_alike", a), value_of("lw_tree_alike", b), SAME_NODES));
}

uint64_t lw_tree_hash(lw_value tree) {
    RETURN_GUARDED(uint64_t, 0, tree_hash(0, value_of("lw_tree_hash", tree), SAME_NODES));
}
