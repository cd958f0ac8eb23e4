/* The arguments of a call as a list of leaves, and their names. */
#include "api/function.h"
#include "api/tree.h"

const call *call_new(function *f, int count, const value *arguments) {
    int *starts = NEW(scratch(), int, (size_t)count + 1);
    for (int i = 0; i < count; i++)
        if (__builtin_add_overflow(starts[i], leaf_count(arguments[i]), &starts[i + 1]))
            fail(LW_ERROR_VALUE, "%s: the arguments have too many leaves", f->name);
    value *leaves = NEW(scratch(), value, starts[count]);
    for (int i = 0; i < count; i++) tree_flatten(arguments[i], leaves + starts[i]);
    int positional = count - (count && arguments[count - 1].kind == LW_KEYWORDS);
    call made = {f, count, positional, arguments, starts[count], leaves, starts};
    return COPY(scratch(), &made, 1);
}

value call_with_leaves(const call *c, const value *leaves) {
    value *arguments = NEW(scratch(), value, c->count);
    for (int i = 0; i < c->count; i++) arguments[i] = tree_rebuild(c->arguments[i], leaves + c->starts[i]);
    return function_call(c->function, c->count, arguments);
}

const char *argument_name(const call *c, int position) {
    value parameters = c->function->parameters;
    if (is_given(parameters) && position < parameters.branch->count)
        return parameters.branch->items[position].string->characters;
    return format("args[%d]", position);
}

static const char *keyword_leaf_name(const branch *keywords, int leaf) {
    for (int i = 0;; i++) {
        int position = child_position(keywords, i);
        value item = keywords->items[position];
        if (leaf < leaf_count(item))
            return format("%s%s", keywords->keys[position].string->characters, leaf_path(item, leaf));
        leaf -= leaf_count(item);
    }
}

const char *leaf_name(const call *c, int leaf) {
    int position = 0;
    while (leaf >= c->starts[position + 1]) position++;
    leaf -= c->starts[position];
    if (position == c->positional) return keyword_leaf_name(c->arguments[position].branch, leaf);
    return format("%s%s", argument_name(c, position), leaf_path(c->arguments[position], leaf));
}
