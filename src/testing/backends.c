/* Native code against the interpreter.
 *
 * A run of the C compiler costs as much as hundreds of other cases, so many samples make one function, and
 * lw_map makes that one kernel with a sample in each lane. */
#include "api/tree.h"
#include "base/settings.h"
#include "testing/checks.h"

enum { ROWS = 19 };             /* whole vectors and a remainder */
enum { SAMPLES_TOGETHER = 24 }; /* the compiler's time grows faster than a kernel's length */

typedef struct group {
    function function;
    int count;
    const sample *samples;
} group;

static value call_group(function *f, int count, const value *arguments) {
    (void)count;
    const group *g = (const group *)f;
    value *results = NEW(scratch(), value, g->count);
    for (int i = 0; i < g->count; arguments += g->samples[i++].count)
        results[i] = function_call(g->samples[i].function, g->samples[i].count, arguments);
    return tuple_new(g->count, results);
}

static value loop_over_rows(const sample *s) {
    value rows[ROWS];
    for (int k = 0; k < ROWS; k++)
        rows[k] = k < DRAWS ? function_call(s->function, s->count, s->draws[k]) : rows[k - DRAWS];
    return stack_trees(rows, ROWS, 0);
}

static void check_group(progress *at, int count, const sample *samples) {
    static const function_kind kind = {.call = call_group};
    group *g = function_new(&kind, sizeof *g, NULL);
    g->count = count;
    g->samples = samples;
    value_list arguments = {0};
    for (const sample *s = samples; s < samples + count; s++) {
        const value *batch = batch_arguments(s, NEW(scratch(), int, s->count), ROWS);
        for (int i = 0; i < s->count; i++) PUSH(scratch(), &arguments, batch[i]);
    }
    /* The rows need an array to count them even if no sample has one. */
    PUSH(scratch(), &arguments, array_value(array_new(LW_BOOL, false, 2, (int64_t[]){ROWS, 0})));

    reach_sample(at, samples);
    reach_step(at, "in one kernel with the %d samples after it", count - 1);
    function *compiled = jitted(mapped(&g->function));
    lw_set_backend(LW_BACKEND_INTERPRETER);
    const branch *interpreted = function_call(compiled, arguments.count, arguments.items).branch;
    lw_set_backend(LW_BACKEND_NATIVE);
    const branch *native = function_call(compiled, arguments.count, arguments.items).branch;
    lw_set_backend(LW_BACKEND_INTERPRETER);
    for (int i = 0; i < count; i++) {
        reach_sample(at, &samples[i]);
        reach_step(at, "in a map over %d rows", ROWS);
        comparison how = {"the interpreter", "a loop", samples[i].entry->tolerance, 0};
        expect_same(how, interpreted->items[i], loop_over_rows(&samples[i]));
        expect_same((comparison){"native code", "the interpreter", 0, 0}, native->items[i],
                    interpreted->items[i]);
    }
}

void check_backends(progress *at, int count, const sample *samples) {
    for (int first = 0; first < count; first += SAMPLES_TOGETHER)
        check_group(at, MIN(count - first, SAMPLES_TOGETHER), samples + first);
}
