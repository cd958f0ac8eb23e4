/* Native code against the interpreter.
 *
 * A run of the C compiler costs as much as hundreds of other cases, so many samples become one kernel: a map
 * whose row holds all of their arrays, packed into a vector for each dtype. Its body is under a branch, which
 * keeps the planner from dividing it. */
#include <string.h>

#include "api/scope.h"
#include "api/tree.h"
#include "base/settings.h"
#include "lanewise.h"
#include "testing/checks.h"

enum { ROWS = 19 };             /* whole vectors and a remainder */
enum { SAMPLES_TOGETHER = 48 }; /* the compiler's time grows faster than a kernel's length */

/* Arrays with a row for each sample, side by side in a matrix for each dtype. */
typedef struct packing {
    LIST(const array *) arrays;
    LIST(int64_t) offsets;
    int64_t widths[DTYPE_COUNT];
} packing;

static int64_t width_of(const array *a) { return a->size / ROWS; }

static void add_arrays(packing *p, value tree) {
    const value *leaves = tree_leaves(tree);
    for (int i = 0; i < leaf_count(tree); i++) {
        const array *a = leaves[i].array;
        PUSH(scratch(), &p->arrays, a);
        PUSH(scratch(), &p->offsets, p->widths[a->dtype]);
        p->widths[a->dtype] += width_of(a);
    }
}

/* Where a row of one array lies in a tuple of the matrices. */
static char *packed_row(const packing *p, value matrices, int i, int row) {
    lw_dtype dtype = p->arrays.items[i]->dtype;
    int64_t element = row * p->widths[dtype] + p->offsets.items[i];
    return (char *)array_data(matrices.branch->items[dtype].array) + element * dtype_size(dtype);
}

static value packed(const packing *p) {
    value matrices[DTYPE_COUNT];
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        matrices[dtype] = p->widths[dtype]
                              ? array_value(array_new(dtype, false, 2, (int64_t[]){ROWS, p->widths[dtype]}))
                              : none_value();
    value all = tuple_new(DTYPE_COUNT, matrices);
    for (int i = 0; i < p->arrays.count; i++) {
        const array *a = p->arrays.items[i];
        size_t bytes = (size_t)(width_of(a) * dtype_size(a->dtype));
        for (int row = 0; bytes && row < ROWS; row++)
            memcpy(packed_row(p, all, i, row), (const char *)array_data(a) + row * bytes, bytes);
    }
    return all;
}

static value *unpacked(const packing *p, value matrices) {
    value *arrays = NEW(scratch(), value, p->arrays.count);
    for (int i = 0; i < p->arrays.count; i++) {
        const array *like = p->arrays.items[i];
        arrays[i] = array_value(array_new(like->dtype, like->weak, like->rank, like->shape));
        size_t bytes = (size_t)(width_of(like) * dtype_size(like->dtype));
        for (int row = 0; bytes && row < ROWS; row++)
            memcpy((char *)array_data(arrays[i].array) + row * bytes, packed_row(p, matrices, i, row), bytes);
    }
    return arrays;
}

typedef struct group {
    int count;
    const sample *samples;
    packing arguments, results;
    lw_value *functions, *given, *pieces; /* room for a handle to each function, argument and result */
} group;

static lw_value argument_in(const packing *p, lw_value vectors, int i) {
    const array *a = p->arrays.items[i];
    lw_ints shape = {a->rank - 1, a->shape + 1};
    int64_t start = p->offsets.items[i];
    lw_value x =
        a->size
            ? lw_reshape(lw_index(lw_item(vectors, a->dtype), LW_SLICE(start, start + width_of(a))), shape)
            : lw_zeros(a->dtype, shape);
    return a->weak ? lw_cast_weak(x, a->dtype) : x;
}

static lw_value run_samples(const void *environment, lw_value captured, int count,
                            const lw_value *arguments) {
    (void)captured, (void)count;
    const group *g = environment;
    lw_value vectors[DTYPE_COUNT];
    for (int i = 0; i < g->arguments.arrays.count; i++)
        g->given[i] = argument_in(&g->arguments, arguments[0], i);
    for (int i = 0, first = 0; i < g->count; first += g->samples[i++].count)
        g->pieces[i] = lw_call_with(g->functions[i], g->samples[i].count, g->given + first);
    lw_value results = lw_tree_leaves(lw_list_of(g->count, g->pieces));
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        int pieces = 0;
        for (int i = 0; i < g->results.arrays.count; i++)
            if (g->results.arrays.items[i]->dtype == (lw_dtype)dtype)
                g->pieces[pieces++] = lw_cast(lw_ravel(lw_item(results, i)), LW_DEFAULT);
        vectors[dtype] = g->results.widths[dtype] ? lw_concatenate_of(pieces, g->pieces, 0) : lw_none();
    }
    return lw_tuple_of(DTYPE_COUNT, vectors);
}

static lw_value skip_samples(const void *environment, lw_value captured, int count,
                             const lw_value *arguments) {
    (void)captured, (void)count, (void)arguments;
    const int64_t *widths = ((const group *)environment)->results.widths;
    lw_value vectors[DTYPE_COUNT];
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
        vectors[dtype] = widths[dtype] ? lw_zeros(dtype, LW_SHAPE(widths[dtype])) : lw_none();
    return lw_tuple_of(DTYPE_COUNT, vectors);
}

static lw_fn closure_over(const void *g, lw_body *body) {
    return lw_closure(body, .environment = g, .environment_size = sizeof(group));
}

static lw_value run_row(const void *g, lw_value captured, int count, const lw_value *arguments) {
    (void)captured, (void)count;
    lw_value chosen = lw_item(arguments[0], 0), vectors = lw_item(arguments[0], 1);
    return lw_cond(chosen, closure_over(g, run_samples), closure_over(g, skip_samples), vectors);
}

static lw_value run_rows(const void *g, lw_value captured, int count, const lw_value *arguments) {
    (void)captured;
    return lw_map(closure_over(g, run_row), lw_tuple_of(count, arguments));
}

/* Takes the tuple of functions and the packed arguments, and gives the packed results of each back end. */
static lw_value run_on_both(void *context, const lw_value *given) {
    group *g = context;
    for (int i = 0; i < g->count; i++) g->functions[i] = lw_item(given[0], i);
    lw_set_backend(LW_BACKEND_INTERPRETER);
    lw_value chosen = lw_ones(LW_BOOL, LW_SHAPE(ROWS)), compiled = lw_jit(closure_over(g, run_rows));
    lw_value interpreted = lw_call(compiled, chosen, given[1]);
    lw_set_backend(LW_BACKEND_NATIVE);
    lw_value native = lw_call(compiled, chosen, given[1]);
    lw_set_backend(LW_BACKEND_INTERPRETER);
    return lw_tuple(interpreted, native);
}

static value loop_over_rows(const sample *s) {
    value rows[ROWS];
    for (int k = 0; k < ROWS; k++)
        rows[k] = k < DRAWS ? function_call(s->function, s->count, s->draws[k]) : rows[k - DRAWS];
    return stack_trees(rows, ROWS, 0);
}

static void check_group(progress *at, int count, const sample *samples) {
    group g = {.count = count, .samples = samples, .functions = NEW(scratch(), lw_value, count)};
    value *functions = NEW(scratch(), value, count), *expected = NEW(scratch(), value, count);
    for (int i = 0; i < count; i++) {
        const sample *s = &samples[i];
        reach_sample(at, s);
        functions[i] = function_value(s->function);
        expected[i] = loop_over_rows(s);
        add_arrays(&g.arguments,
                   tuple_new(s->count, batch_arguments(s, NEW(scratch(), int, s->count), ROWS)));
        add_arrays(&g.results, expected[i]);
    }
    g.given = NEW(scratch(), lw_value, g.arguments.arrays.count + 1);
    g.pieces = NEW(scratch(), lw_value, MAX(count, g.results.arrays.count));

    reach_step(at, "in one kernel with the %d samples before it", count - 1);
    value given[] = {tuple_new(count, functions), packed(&g.arguments)};
    const value *outcomes = call_out("check_op", run_on_both, &g, COUNT_OF(given), given).branch->items;
    const value *interpreted = unpacked(&g.results, outcomes[0]), *native = unpacked(&g.results, outcomes[1]);
    for (int i = 0, first = 0; i < count; first += leaf_count(expected[i++])) {
        reach_sample(at, &samples[i]);
        reach_step(at, "in a map over %d rows", ROWS);
        value standard = tree_rebuild(expected[i], interpreted + first);
        expect_same((comparison){"the interpreter", "a loop", samples[i].entry->tolerance, 0}, standard,
                    expected[i]);
        expect_same((comparison){"native code", "the interpreter", 0, 0},
                    tree_rebuild(expected[i], native + first), standard);
    }
}

/* Samples of one dtype go together, since the narrowest dtype in a kernel makes all of its vectors long. */
void check_backends(progress *at, int count, const sample *samples) {
    sample_list sorted = {0};
    for (int dtype = LW_BOOL; dtype < DTYPE_COUNT; dtype++)
        for (int i = 0; i < count; i++)
            if (samples[i].dtype == (lw_dtype)dtype) PUSH(scratch(), &sorted, samples[i]);
    for (int first = 0; first < count; first += SAMPLES_TOGETHER)
        check_group(at, MIN(count - first, SAMPLES_TOGETHER), sorted.items + first);
}
