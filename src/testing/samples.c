/* Drawing an entry's samples, and binding their static leaves so that the checks see arrays alone. */
#include <string.h>

#include "api/format.h"
#include "api/scope.h"
#include "api/tree.h"
#include "testing/entry.h"

enum { MOST_ARRAYS = 10 }; /* every subset of them is batched */

typedef struct bound {
    function function;
    value arguments;
} bound;

static value call_bound(function *f, int count, const value *arrays) {
    (void)count;
    value model = ((const bound *)f)->arguments, *leaves = tree_leaves(model);
    for (int i = 0; i < leaf_count(model); i++)
        if (leaves[i].kind == LW_ARRAY) leaves[i] = *arrays++;
    const branch *arguments = tree_rebuild(model, leaves).branch;
    return function_call(f->inner, arguments->count, arguments->items);
}

static function *bound_new(function *inner, value arguments) {
    static const function_kind kind = {.call = call_bound};
    bound *b = function_new(&kind, sizeof *b, inner);
    b->function.parameters = (value){0};
    b->arguments = function_hold(&b->function, arguments);
    return &b->function;
}

/* Like value_text, but an array is shown by its type. */
static void append_outline(text *out, value v) {
    if (!is_sequence(v) && !is_mapping(v)) {
        append(out, "%s", v.kind == LW_ARRAY || v.kind == LW_NODE ? value_summary(v) : value_text(v));
        return;
    }
    const char *brackets = v.kind == LW_TUPLE  ? "()"
                           : v.kind == LW_LIST ? "[]"
                           : v.kind == LW_DICT ? "{}"
                                               : "";
    append(out, "%.1s", brackets);
    for (int i = 0; i < v.branch->count; i++) {
        append(out, "%s", i ? ", " : "");
        if (v.kind == LW_KEYWORDS) append(out, "%s=", v.branch->keys[i].string->characters);
        if (v.kind == LW_DICT) append(out, "%s: ", value_text(v.branch->keys[i]));
        append_outline(out, v.branch->items[i]);
    }
    append(out, "%s", *brackets ? brackets + 1 : "");
}

static const value *arrays_of(value arguments, int *count) {
    value *leaves = tree_leaves(arguments);
    *count = 0;
    for (int i = 0; i < leaf_count(arguments); i++) {
        if (leaves[i].traced) fail(LW_ERROR_VALUE, "a sample holds a traced array");
        if (leaves[i].kind == LW_ARRAY) leaves[(*count)++] = leaves[i];
    }
    return leaves;
}

static sample sample_new(const entry *e, const char *list, int number, lw_dtype dtype, value arguments) {
    if (arguments.kind != LW_TUPLE)
        fail(LW_ERROR_TYPE, "%s %d is %s, not a tuple of arguments", list, number, value_summary(arguments));
    text label = {0};
    append(&label, "%s %d in %s: ", list, number, dtypes[dtype].name);
    append_outline(&label, arguments);
    sample s = {e, text_string(&label), dtype, .function = bound_new(e->function, arguments)};
    if (e->reference) s.reference = bound_new(e->reference, arguments);
    s.draws[0] = arrays_of(arguments, &s.count);
    if (s.count > MOST_ARRAYS)
        fail(LW_ERROR_VALUE, "%s %d has %d arrays, and the most is %d", list, number, s.count, MOST_ARRAYS);
    s.names = NEW(scratch(), const char *, s.count);
    const call *c = call_new(e->function, arguments.branch->count, arguments.branch->items);
    for (int leaf = 0, position = 0, i = 0; leaf < c->leaf_count; leaf++) {
        while (leaf >= c->starts[position + 1]) position++;
        if (c->leaves[leaf].kind != LW_ARRAY) continue;
        bool excluded = !e->order || (position < MIN(c->positional, 64) && e->nondiff & LW_ARG(position));
        if (!excluded && dtype_is(c->leaves[leaf].array->dtype, KIND_INEXACT)) s.active |= LW_ARG(i);
        s.names[i++] = leaf_name(c, leaf);
    }
    return s;
}

static const branch *drawn_list(function *generator, const char *list, lw_dtype dtype, int draw) {
    value source = source_new(dtype, (uint64_t)draw), found = function_call(generator, 1, &source);
    if (!is_sequence(found)) fail(LW_ERROR_TYPE, "the %ss are %s, not a list", list, value_summary(found));
    return found.branch;
}

static void add_draw(sample *s, int draw, value arguments) {
    int count;
    s->draws[draw] = arrays_of(arguments, &count);
    bool same = count == s->count;
    for (int i = 0; same && i < count; i++)
        same = type_same(value_type(s->draws[draw][i]), value_type(s->draws[0][i]));
    if (!same) fail(LW_ERROR_VALUE, "%s has other arrays, shapes or dtypes in another draw", s->label);
}

static void draw_list(const entry *e, function *generator, const char *list, lw_dtype dtype,
                      sample_list *out) {
    const branch *first = drawn_list(generator, list, dtype, 0);
    int start = out->count;
    for (int i = 0; i < first->count; i++)
        PUSH(scratch(), out, sample_new(e, list, i, dtype, first->items[i]));
    for (int draw = 1; draw < DRAWS; draw++) {
        const branch *other = drawn_list(generator, list, dtype, draw);
        if (other->count != first->count)
            fail(LW_ERROR_VALUE, "there are %d %ss in one draw, and %d in another", first->count, list,
                 other->count);
        for (int i = 0; i < first->count; i++) add_draw(&out->items[start + i], draw, other->items[i]);
    }
}

/* A batch of equal samples would hide a rule that mixes them up. */
static void expect_variety(const sample *samples, int count) {
    bool has_elements = false;
    for (const sample *s = samples; s < samples + count; s++)
        for (int i = 0; i < s->count; i++)
            for (int draw = 1; draw < DRAWS; draw++) {
                const array *a = s->draws[0][i].array, *b = s->draws[draw][i].array;
                if (!a->size) continue;
                if (memcmp(array_data(a), array_data(b), (size_t)(a->size * dtype_size(a->dtype))) != 0)
                    return;
                has_elements = true;
            }
    if (has_elements)
        fail(LW_ERROR_VALUE, "the samples are the same in every draw; make their arrays with draw");
}

void draw_samples(const entry *e, lw_dtype dtype, sample_list *samples) {
    int start = samples->count;
    draw_list(e, e->samples, "sample", dtype, samples);
    int smooth = samples->count;
    if (dtype == main_dtype(e) && smooth == start) fail(LW_ERROR_VALUE, "the list of samples is empty");
    if (dtype == main_dtype(e)) expect_variety(samples->items + start, smooth - start);
    if (e->edges) draw_list(e, e->edges, "edge", dtype, samples);
    for (int i = smooth; i < samples->count; i++) samples->items[i].active = 0;
}

static value failing_new(lw_status status, const char *fragment, value arguments) {
    expect_kind("failing", arguments, LW_TUPLE, "a tuple of arguments");
    value parts[] = {number_value(LW_I64, status), string_value(fragment ? fragment : ""), arguments};
    return tuple_new(COUNT_OF(parts), parts);
}

lw_value lw_failing(lw_status status, const char *fragment, lw_value arguments) {
    RETURN_VALUE(failing_new(status, fragment, value_of("failing", arguments)));
}

void draw_failing_samples(const entry *e, sample_list *samples) {
    const branch *list = e->errors ? drawn_list(e->errors, "error", main_dtype(e), 0) : NULL;
    for (int i = 0; list && i < list->count; i++) {
        const branch *parts = list->items[i].kind == LW_TUPLE ? list->items[i].branch : NULL;
        if (!parts || parts->count != 3 || !is_integer(parts->items[0]) || !is_string(parts->items[1]))
            fail(LW_ERROR_TYPE, "error %d did not come from lw_failing", i);
        sample s = sample_new(e, "error", i, main_dtype(e), parts->items[2]);
        s.status = (lw_status)parts->items[0].number;
        s.fragment = parts->items[1].string->characters;
        PUSH(scratch(), samples, s);
    }
}
