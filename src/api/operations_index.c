/* The public operations that read and update arrays by an index. */
#include "api/apply.h"
#include "api/operations_scalar.h"
#include "api/scope.h"
#include "api/size.h"
#include "api/trace.h"
#include "api/tree.h"
#include "ops/ops.h"

/* A traced bound would make the result's shape depend on data. */
static int64_t known_bound(const char *what, value given) {
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) {
        if (guard.failure.status != LW_ERROR_ABSTRACT) fail_again(&guard.failure);
        fail(
            LW_ERROR_INDEX,
            "index: %s is a traced %s, but slices must have static bounds\nFor a window of a fixed size at a "
            "traced position, use dynamic_slice or dynamic_update_slice.",
            what, value_summary(given));
    }
    int64_t bound = known_integer("index", what, given);
    trap_leave(&guard);
    return bound;
}

/* A part of a slice. False if it is left out. */
static bool slice_part(const char *what, lw_value handle, expr *part) {
    value given = option_of("index", handle);
    if (!is_given(given) || given.kind == LW_NONE) return false;
    *part = given.traced ? expr_int(known_bound(what, given)) : known_size("index", what, given);
    return true;
}

/* Until the fragment opens, `positions` holds a place among the operands. */
static index_item read_item(lw_index_item given, bool fix_numbers, value_list *operands) {
    index_item item = {.kind = given.kind, .step = 1};
    if (given.kind == LW_INDEX_SLICE) {
        item.has_start = slice_part("a slice's start", given.start, &item.start);
        item.has_stop = slice_part("a slice's stop", given.stop, &item.stop);
        expr step;
        if (slice_part("a slice's step", given.step, &step)) item.step = expr_fix(step);
    }
    if (given.kind != LW_INDEX_AT) return item;
    value position = value_of("index", given.start);
    EXPECT_NUMERIC("index", position, "a position");
    if (is_size(position)) item.start = size_of(position);
    bool is_small = expr_is(item.start, (int32_t)item.start.value);
    item.has_positions = !is_size(position) || (!fix_numbers && is_small);
    item.positions = operands->count;
    if (item.has_positions) PUSH(scratch(), operands, position);
    return item;
}

/* The fragment's inputs are the array, the other operand if it is given, and the positions. Numbers are among
 * them unless they are fixed, so that eager calls at many positions share a plan. */
typedef struct indexing {
    fragment fragment;
    index_item *items;
    int operand_count;
} indexing;

static indexing open_indexing(lw_value x, value other, lw_indices index, bool fix_numbers) {
    const char *name = "index";
    value_list operands = {0};
    PUSH(scratch(), &operands, value_of(name, x));
    if (is_given(other)) PUSH(scratch(), &operands, other);
    for (int i = 0; i < operands.count; i++) EXPECT_NUMERIC(name, operands.items[i], format("operand %d", i));
    if (index.count < 0) fail(LW_ERROR_VALUE, "%s: the count of items is %d", name, index.count);
    if (index.count && !index.items)
        fail(LW_ERROR_VALUE, "%s: the pointer to %d items is NULL", name, index.count);
    index_item *items = NEW(scratch(), index_item, index.count);
    for (int i = 0; i < index.count; i++) items[i] = read_item(index.items[i], fix_numbers, &operands);
    fragment f = fragment_open(name, operands.count, operands.items);
    for (int i = 0; i < index.count; i++)
        if (items[i].has_positions) items[i].positions = f.inputs[items[i].positions];
    return (indexing){f, items, operands.count};
}

static index_mode checked_mode(lw_outside given, lw_outside otherwise, bool from_front) {
    if ((unsigned)given > LW_WRAP)
        fail(LW_ERROR_VALUE, "index: %d is not a way to treat positions that are out of range", (int)given);
    return (index_mode){given ? given : otherwise, !from_front};
}

static value get(lw_value x, lw_indices index, const lw_get_options *given) {
    lw_get_options options;
    read_options("index", &options, sizeof options, given);
    index_mode mode = checked_mode(options.outside, LW_CLIP, options.from_front);
    value fill = option_of("index", options.fill_value);
    if (fill.kind == LW_NONE) fill = (value){0};
    /* A small slice at a fixed place is copied with no plan at all, which is quicker still. */
    for (bool fix_numbers = true;; fix_numbers = false) {
        indexing made = open_indexing(x, fill, index, fix_numbers);
        const fragment *f = &made.fragment;
        node result = op_get(f->builder, f->inputs[0], made.items, index.count, mode,
                             is_given(fill) ? f->inputs[1] : NO_NODE);
        bool copied =
            made.operand_count == 1 && type_size(type_of(f->builder, result)).value <= LARGEST_COPIED_SLICE;
        if (f->trace || copied || !fix_numbers) return *fragment_close(f, 1, &result);
    }
}

lw_value lw_get_with(lw_value x, lw_indices index, const lw_get_options *options) {
    RETURN_VALUE(get(x, index, options));
}

lw_value lw_index_of(lw_value x, int count, const lw_index_item *items) {
    return lw_get_with(x, (lw_indices){count, items}, NULL);
}

static lw_indices positions_as_index(int count, const lw_value *positions) {
    lw_index_item *items = count > 0 && positions ? NEW(scratch(), lw_index_item, count) : NULL;
    for (int i = 0; items && i < count; i++) items[i] = (lw_index_item){LW_INDEX_AT, .start = positions[i]};
    return (lw_indices){count, items};
}

lw_value lw_at_of(lw_value x, int count, const lw_value *positions) {
    RETURN_VALUE(get(x, positions_as_index(count, positions), NULL));
}

static value update(lw_value x, lw_indices index, lw_value values, const lw_update_options *given) {
    lw_update_options options;
    read_options("index", &options, sizeof options, given);
    index_mode mode = checked_mode(options.outside, LW_DROP, options.from_front);
    indexing made = open_indexing(x, value_of("index", values), index, false);
    const fragment *f = &made.fragment;
    node result =
        op_update(f->builder, options.combine, f->inputs[0], made.items, index.count, mode, f->inputs[1]);
    return *fragment_close(f, 1, &result);
}

lw_value lw_update_with(lw_value x, lw_indices index, lw_value values, const lw_update_options *options) {
    RETURN_VALUE(update(x, index, values, options));
}

/* The fragment's inputs are the arrays, and then the leaves of `starts`. */
static fragment open_window(const char *name, int count, const lw_value *arrays, value starts) {
    value_list operands = {0};
    const value *leaves = tree_leaves(starts);
    for (int i = 0; i < count + leaf_count(starts); i++) {
        PUSH(scratch(), &operands, i < count ? value_of(name, arrays[i]) : leaves[i - count]);
        EXPECT_NUMERIC(name, operands.items[i], i < count ? format("operand %d", i) : "a start");
    }
    return fragment_open(name, operands.count, operands.items);
}

static value dynamic_slice(lw_value x, value starts, lw_ints sizes) {
    fragment f = open_window("dynamic_slice", 1, &x, starts);
    extents shape = given_shape(f.name, "the sizes", sizes);
    node result = op_dynamic_slice(f.builder, f.inputs[0], f.inputs + 1, leaf_count(starts), &shape);
    return *fragment_close(&f, 1, &result);
}

lw_value lw_dynamic_slice(lw_value x, lw_value starts, lw_ints sizes) {
    RETURN_VALUE(dynamic_slice(x, value_of("dynamic_slice", starts), sizes));
}

static value dynamic_update_slice(lw_value x, lw_value update, value starts) {
    fragment f = open_window("dynamic_update_slice", 2, (lw_value[]){x, update}, starts);
    node result =
        op_dynamic_update_slice(f.builder, f.inputs[0], f.inputs[1], f.inputs + 2, leaf_count(starts));
    return *fragment_close(&f, 1, &result);
}

lw_value lw_dynamic_update_slice(lw_value x, lw_value update, lw_value starts) {
    RETURN_VALUE(dynamic_update_slice(x, update, value_of("dynamic_update_slice", starts)));
}

static node record_diag(builder *b, const node *operands, int count, const void *offset) {
    (void)count;
    return op_diag(b, operands[0], *(const int64_t *)offset);
}

lw_value lw_diag(lw_value x, int64_t offset) { return apply("diag", record_diag, &offset, 1, &x); }
