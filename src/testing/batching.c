/* The law of vmap: it equals slicing the arguments, calling the function on each slice, and stacking. */
#include "testing/checks.h"

enum { OUTER_SIZE = 2, INNER_SIZE = 3 };

/* Beyond this many ways to place the axes of one subset, or to nest two levels, only some are tried. */
enum { MOST_WAYS = 256 };

_Static_assert(DRAWS - BATCH_SIZE >= 0 && OUTER_SIZE * INNER_SIZE <= DRAWS, "each sample needs a draw");

static int rank_of(const sample *s, int i) { return s->draws[0][i].array->rank; }

const value *arguments_at(const sample *s, uint64_t batched, int position) {
    value *arguments = NEW(scratch(), value, s->count);
    for (int i = 0; i < s->count; i++) arguments[i] = s->draws[batched & LW_ARG(i) ? position % DRAWS : 0][i];
    return arguments;
}

/* Stacks `size` draws of an argument that are `step` apart. */
static value stacked_draws(const sample *s, int i, int first, int step, int size, int axis) {
    if (axis == NOT_BATCHED) return s->draws[first][i];
    value *items = NEW(scratch(), value, size + 1);
    for (int k = 0; k <= size; k++) items[k] = s->draws[(first + k * step) % DRAWS][i];
    return stack_trees(items, size, axis);
}

const value *batch_arguments(const sample *s, const int *axes, int size) {
    value *arguments = NEW(scratch(), value, s->count);
    for (int i = 0; i < s->count; i++) arguments[i] = stacked_draws(s, i, 0, 1, size, axes[i]);
    return arguments;
}

const int *axes_at_turn(const sample *s, uint64_t batched, int turn) {
    int *axes = NEW(scratch(), int, s->count);
    for (int i = 0; i < s->count; i++)
        axes[i] = batched & LW_ARG(i) ? (turn + i) % (rank_of(s, i) + 1) : NOT_BATCHED;
    return axes;
}

const char *axes_text(const sample *s, const int *axes) {
    text out = {0};
    for (int i = 0; i < s->count; i++)
        append(&out, "%s%s: %s", i ? ", " : "", s->names[i],
               axes[i] == NOT_BATCHED ? "None" : format("%d", axes[i]));
    return format("(%s)", text_string(&out));
}

static void expect_loop(const sample *s, value found, value expected) {
    expect_same((comparison){"vmap", "a loop", s->entry->tolerance, 0}, found, expected);
}

static const value *looped(progress *at, const sample *s, uint64_t batched) {
    reach_step(at, "in a loop over the samples");
    value *results = NEW(scratch(), value, BATCH_SIZE);
    for (int k = 0; k < BATCH_SIZE; k++)
        results[k] = function_call(s->function, s->count, arguments_at(s, batched, k));
    return results;
}

typedef struct batch_case {
    const char *what;
    function *function;
    const int *axes;
    const value *results; /* of the loop */
} batch_case;

static void check_size(progress *at, const sample *s, batch_case c, int size) {
    reach_step(at, "%s with in_axes %s and a batch of %d", c.what, axes_text(s, c.axes), size);
    value found = function_call(c.function, s->count, batch_arguments(s, c.axes, size));
    expect_loop(s, found, stack_trees(c.results, size, 0));
}

static void check_sizes(progress *at, const sample *s, batch_case c) {
    static const int sizes[] = {BATCH_SIZE, 1, 0};
    for (int i = 0; i < COUNT_OF(sizes); i++) check_size(at, s, c, sizes[i]);
}

void check_each_subset(progress *at, const sample *s, const char *what) {
    for (uint64_t batched = 1; batched < LW_ARG(s->count); batched++) {
        const int *axes = axes_at_turn(s, batched, (int)batched);
        batch_case c = {what, vmapped(s->function, s->count, axes), axes, looped(at, s, batched)};
        check_size(at, s, c, BATCH_SIZE);
    }
}

/* The digits of `way` are the positions. */
static const int *axes_of_way(const sample *s, uint64_t batched, int way) {
    int *axes = NEW(scratch(), int, s->count);
    for (int i = 0; i < s->count; i++) {
        axes[i] = batched & LW_ARG(i) ? way % (rank_of(s, i) + 1) : NOT_BATCHED;
        if (batched & LW_ARG(i)) way /= rank_of(s, i) + 1;
    }
    return axes;
}

static void check_positions(progress *at, const sample *s, uint64_t batched) {
    int ways = 1, turns = 1;
    for (int i = 0; i < s->count; i++) {
        if (!(batched & LW_ARG(i))) continue;
        ways = MIN(ways * (rank_of(s, i) + 1), MOST_WAYS + 1);
        turns = MAX(turns, rank_of(s, i) + 1);
    }
    batch_case c = {"vmap", .results = looped(at, s, batched)};
    for (int way = 0; way < (ways <= MOST_WAYS ? ways : turns); way++) {
        c.axes = ways <= MOST_WAYS ? axes_of_way(s, batched, way) : axes_at_turn(s, batched, way);
        c.function = vmapped(s->function, s->count, c.axes);
        check_sizes(at, s, c);
    }
    /* Under jit the size of the batch is a symbol. */
    c.what = "jit of vmap";
    c.function = jitted(c.function);
    check_sizes(at, s, c);
}

static value nested_loop(const sample *s, uint64_t outer, uint64_t inner) {
    value rows[OUTER_SIZE], results[INNER_SIZE], *arguments = NEW(scratch(), value, s->count);
    for (int row = 0; row < OUTER_SIZE; row++) {
        for (int k = 0; k < INNER_SIZE; k++) {
            for (int i = 0; i < s->count; i++)
                arguments[i] =
                    s->draws[(outer & LW_ARG(i) ? row * INNER_SIZE : 0) + (inner & LW_ARG(i) ? k : 0)][i];
            results[k] = function_call(s->function, s->count, arguments);
        }
        rows[row] = stack_trees(results, INNER_SIZE, 0);
    }
    return stack_trees(rows, OUTER_SIZE, 0);
}

static void check_nested(progress *at, const sample *s, uint64_t outer, uint64_t inner, int turn) {
    const int *inner_axes = axes_at_turn(s, inner, turn);
    int *outer_axes = NEW(scratch(), int, s->count);
    value *arguments = NEW(scratch(), value, s->count), rows[OUTER_SIZE];
    for (int i = 0; i < s->count; i++) {
        for (int row = 0; row < OUTER_SIZE; row++)
            rows[row] = stacked_draws(s, i, row * INNER_SIZE, 1, INNER_SIZE, inner_axes[i]);
        outer_axes[i] = outer & LW_ARG(i) ? (turn / 2 + i) % (rows[0].array->rank + 1) : NOT_BATCHED;
        arguments[i] = outer & LW_ARG(i) ? stack_trees(rows, OUTER_SIZE, outer_axes[i]) : rows[0];
    }
    reach_step(at, "vmap with in_axes %s of vmap with in_axes %s", axes_text(s, outer_axes),
               axes_text(s, inner_axes));
    function *twice = vmapped(vmapped(s->function, s->count, inner_axes), s->count, outer_axes);
    expect_loop(s, function_call(twice, s->count, arguments), nested_loop(s, outer, inner));
}

/* Every pair of subsets. The positions of the axes change from one pair to the next. */
static void check_two_levels(progress *at, const sample *s) {
    int subsets = (int)LW_ARG(s->count) - 1, pairs = subsets * subsets, step = pairs / MOST_WAYS + 1;
    for (int pair = 0; pair < pairs; pair += step)
        check_nested(at, s, (uint64_t)(pair / subsets) + 1, (uint64_t)(pair % subsets) + 1, pair + 1);
}

void check_vmap(progress *at, const sample *s) {
    if (s->dtype != main_dtype(s->entry)) {
        check_each_subset(at, s, "vmap");
        return;
    }
    for (uint64_t batched = 1; batched < LW_ARG(s->count); batched++) check_positions(at, s, batched);
    check_two_levels(at, s);
}
