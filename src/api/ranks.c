/* Checking a call against declared ranks and shapes, and finding its batch. */
#include "api/ranks.h"

#include <inttypes.h>

#include "api/format.h"
#include "api/tree.h"
#include "ops/broadcasting.h"

#define REFUSE(...) fail(LW_ERROR_VALUE, "lw_auto_vmap: " __VA_ARGS__)

/* Declarations */

static bool is_natural(value v) { return is_integer(v) && (int64_t)v.number >= 0; }

/* A lone extent stands for a tuple of one. */
static const branch *extents_in(value shape) {
    return (is_sequence(shape) ? shape : tuple_new(shape.kind != LW_NONE, &shape)).branch;
}

/* The shape that goes with each leaf of a tuple of ranks. None stands over any subtree. */
static const value *shapes_of_ranks(const call *ranks, value shapes) {
    value *found = NEW(scratch(), value, ranks->leaf_count);
    for (int i = 0; i < ranks->leaf_count; i++) found[i] = none_value();
    for (int i = 0; shapes.kind != LW_NONE && i < ranks->count; i++) {
        if (shapes.branch->items[i].kind == LW_NONE) continue;
        value_list subtrees = {0};
        mismatch unlike = tree_match(ranks->arguments[i], shapes.branch->items[i], &subtrees, NULL);
        if (unlike.path)
            REFUSE("the shapes of %s%s are unlike its ranks: %s", argument_name(ranks, i), unlike.path,
                   unlike.difference);
        for (int k = 0; k < subtrees.count; k++) found[ranks->starts[i] + k] = subtrees.items[k];
    }
    return found;
}

static void check_sample(const char *name, value rank, value shape) {
    if (!is_natural(rank) || rank.number > MAX_RANK)
        REFUSE("the rank of %s is %s; expected an integer from 0 to %d, None, or a tree of these", name,
               value_summary(rank), MAX_RANK);
    const branch *wanted = extents_in(shape);
    for (int i = 0; i < wanted->count; i++)
        if (!is_natural(wanted->items[i]) && !is_string(wanted->items[i]) && wanted->items[i].kind != LW_NONE)
            REFUSE("the shape of %s is given as %s; an extent is an integer from 0, a string or None", name,
                   value_text(shape));
    if (wanted->count > (int)rank.number)
        REFUSE("the shape of %s is given as %s, but its rank is %d; expected at most that many extents", name,
               value_text(tuple_new(wanted->count, wanted->items)), (int)rank.number);
}

void check_declaration(const declaration *d, function *f) {
    if (!is_sequence(d->ranks)) {
        if (!is_integer(d->ranks) || d->shapes.kind != LW_NONE)
            REFUSE("ranks is %s; expected a tuple with an entry for each argument, or one rank and no shapes",
                   value_summary(d->ranks));
        check_sample("every argument", d->ranks, d->shapes);
        return;
    }
    const call *ranks = call_new(f, d->ranks.branch->count, d->ranks.branch->items);
    if (d->shapes.kind != LW_NONE && (!is_sequence(d->shapes) || d->shapes.branch->count != ranks->count))
        REFUSE("shapes is %s; expected a tuple of %d, like ranks", value_summary(d->shapes), ranks->count);
    const value *shapes = shapes_of_ranks(ranks, d->shapes);
    for (int i = 0; i < ranks->leaf_count; i++)
        check_sample(leaf_name(ranks, i), ranks->leaves[i], shapes[i]);
}

/* Shapes */

/* Symbolic extents are shown as they are in this call. */
static const char *extents_text(type t, int first, int end) {
    text out = {0};
    for (int i = first; i < end; i++) append(&out, "%s%" PRId64, i > first ? ", " : "", t.shape[i].value);
    return format("(%s%s)", text_string(&out), end - first == 1 ? "," : "");
}

/* The size that a name stands for. The first extent to meet a name gives it that. */
static named_size size_named(fit *found, const char *name, expr extent, const char *source) {
    for (int i = 0; i < found->names.count; i++)
        if (strcmp(found->names.items[i].name, name) == 0) return found->names.items[i];
    named_size made = {name, source, extent};
    PUSH(scratch(), &found->names, made);
    return made;
}

static void check_shape(fit *found, const char *name, type t, const branch *wanted) {
    int first = t.rank - wanted->count;
    for (int i = 0; i < wanted->count; i++) {
        value extent = wanted->items[i];
        expr actual = t.shape[first + i];
        if (extent.kind == LW_NONE) continue;
        named_size known = is_string(extent) ? size_named(found, extent.string->characters, actual, name)
                                             : (named_size){.size = expr_int((int64_t)extent.number)};
        if (expr_equal(actual, known.size)) continue;
        REFUSE("%s has shape %s, which ends in %s; expected %s%s", name, extents_text(t, 0, t.rank),
               extents_text(t, first, t.rank), value_text(tuple_new(wanted->count, wanted->items)),
               known.name ? format(", where '%s' is %" PRId64 " as in %s", known.name, known.size.value,
                                   known.source)
                          : "");
    }
}

void check_results(const declaration *d, fit *arguments, value result) {
    if (d->results.kind == LW_NONE) return;
    const branch *shapes = d->results.branch, *results = result.kind == LW_TUPLE ? result.branch : NULL;
    if ((results ? results->count : 1) != shapes->count)
        fail(LW_ERROR_TYPE, "lw_auto_vmap: the result is %s, but the signature has %d result%s",
             value_summary(result), shapes->count, shapes->count == 1 ? "" : "s, which come as a tuple");
    for (int i = 0; i < shapes->count; i++) {
        const char *name = results ? format("result[%d]", i) : "the result";
        value item = results ? results->items[i] : result;
        EXPECT_NUMERIC("lw_auto_vmap", item, name);
        type t = value_type(item);
        if (t.rank != shapes->items[i].branch->count)
            REFUSE("%s has shape %s for one sample; expected %s", name, extents_text(t, 0, t.rank),
                   value_text(shapes->items[i]));
        check_shape(arguments, name, t, shapes->items[i].branch);
    }
}

/* Ranks */

static value ranks_of_arguments(const declaration *d, const call *c) {
    if (is_sequence(d->ranks) && d->ranks.branch->count != c->positional)
        fail(LW_ERROR_TYPE, "lw_auto_vmap: %s is declared with %d positional argument%s, but was given %d",
             c->function->name, d->ranks.branch->count, d->ranks.branch->count == 1 ? "" : "s",
             c->positional);
    value *ranks = NEW(scratch(), value, c->positional);
    for (int i = 0; i < c->positional; i++)
        ranks[i] = is_sequence(d->ranks) ? d->ranks.branch->items[i] : d->ranks;
    return tuple_new(c->positional, ranks);
}

static int batch_rank(const declaration *d, const char *name, value argument, int rank) {
    if (argument.kind == LW_NONE && rank == 0) return 0;
    if (!is_numeric(argument))
        REFUSE("%s is %s; expected an array, whose samples have rank %d", name, value_summary(argument),
               rank);
    type t = value_type(argument);
    if (t.rank < rank || (t.rank > rank + 1 && !d->broadcast))
        REFUSE("%s has shape %s, of rank %d; expected rank %d for one sample, or %s for a batch", name,
               extents_text(t, 0, t.rank), t.rank, rank, d->broadcast ? "more" : format("rank %d", rank + 1));
    return t.rank - rank;
}

static value axes_value(const declaration *d, int count) {
    if (!count) return none_value();
    value axes[MAX_RANK];
    for (int i = 0; i < count; i++) axes[i] = number_value(LW_I64, (scalar)i);
    return d->broadcast ? tuple_new(count, axes) : axes[0];
}

static void fit_argument(const declaration *d, const call *c, const call *ranks, const value *shapes,
                         int position, fit *found) {
    value_list parts = {0}, declared = {0};
    mismatch unlike = tree_match(ranks->arguments[position], c->arguments[position], &parts, &declared);
    if (unlike.path)
        REFUSE("%s%s is unlike its tree of ranks: %s", argument_name(c, position), unlike.path,
               unlike.difference);
    for (int i = 0, leaf = c->starts[position]; i < parts.count; leaf += leaf_count(parts.items[i++])) {
        if (declared.items[i].kind == LW_NONE) continue;
        int index = found->axes.count;
        const char *name = leaf_name(ranks, index);
        int count = batch_rank(d, name, parts.items[i], (int)declared.items[i].number);
        PUSH(scratch(), &found->axes, axes_value(d, count));
        if (parts.items[i].kind == LW_NONE) continue;
        found->batch_ranks[leaf] = count;
        check_shape(found, name, value_type(parts.items[i]), extents_in(shapes[index]));
    }
}

/* Batches */

static _Noreturn void fail_on_batches(const declaration *d, const call *c, const fit *found, int culprit) {
    enum { MOST_SHOWN = 8 };
    text batches = {0};
    for (int leaf = 0, shown = 0; leaf < c->leaf_count; leaf++) {
        int count = found->batch_ranks[leaf];
        if (count <= 0 || (shown++ >= MOST_SHOWN && leaf != culprit)) continue;
        type t = value_type(c->leaves[leaf]);
        append(&batches, "  %s has shape %s: a batch of %s\n", leaf_name(c, leaf), extents_text(t, 0, t.rank),
               d->broadcast ? extents_text(t, 0, count) : format("%" PRId64, t.shape[0].value));
    }
    if (d->broadcast)
        REFUSE("the batches do not broadcast\n%sLined up at their last axes, their sizes must be equal or 1.",
               text_string(&batches));
    REFUSE(
        "the batches differ in size\n%sExpected one size for all; 1 is not stretched. To share an argument, "
        "give one sample of it, with no batch axis.",
        text_string(&batches));
}

fit fit_call(const declaration *d, const call *c) {
    fit found = {.ranks = ranks_of_arguments(d, c), .batch_ranks = NEW(scratch(), int, c->leaf_count)};
    for (int leaf = 0; leaf < c->leaf_count; leaf++) found.batch_ranks[leaf] = UNDECLARED;
    const call *ranks = call_new(c->function, c->positional, found.ranks.branch->items);
    const value *shapes = shapes_of_ranks(ranks, d->shapes);
    for (int i = 0; i < c->positional; i++) fit_argument(d, c, ranks, shapes, i, &found);
    for (int leaf = 0; leaf < c->leaf_count; leaf++) {
        if (found.batch_ranks[leaf] <= 0) continue;
        const expr *shape = value_type(c->leaves[leaf]).shape;
        bool agrees = d->broadcast || !found.batch.rank
                          ? merge_extents(&found.batch, found.batch_ranks[leaf], shape)
                          : expr_equal(found.batch.shape[0], shape[0]);
        if (!agrees) fail_on_batches(d, c, &found, leaf);
    }
    return found;
}
