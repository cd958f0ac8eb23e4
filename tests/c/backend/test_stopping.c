/* When loops end: padding never keeps one running, and a poll stops any. */
#include "support/check.h"
#include "support/compiling.h"
#include "support/interpreting.h"

typedef struct runner {
    const kernel *k;
    const interpreter *interpreted; /* NULL if it is native */
    native_code native;
} runner;

typedef struct polls {
    int count, limit;
} polls;

static bool count_poll(void *context) { return ++((polls *)context)->count == ((polls *)context)->limit; }

/* Each lane has one input and one output. */
static bool run(const runner *r, float *values, int64_t lanes, polls *seen) {
    float *inputs = COPY(scratch(), values, lanes);
    size_t bytes = r->interpreted ? interpreter_scratch_bytes(r->interpreted, lanes)
                                  : emitted_scratch_bytes(r->k, current_target());
    launch call = {(void *[]){inputs, values}, NULL, guarded_scratch(bytes), 0, lanes,
                   seen ? count_poll : NULL,   seen};
    return r->native.run ? r->native.run(&call) : interpreter_run(r->interpreted, &call);
}

static void on_both_back_ends(const kernel *k, void (*check)(const runner *r)) {
    system_start();
    check(&(runner){k, .interpreted = interpreter_new(k)});
    runner native = {k, .native = compile_kernel(
                            k, (setting){current_target(), system_variable("LANEWISE_CC")}, "a loop")};
    if (!native.native.run) return;
    check(&native);
    library_close(native.native.library);
}

static kvalue real(kbuilder *b, double value) { return k_real(b, LW_F32, value); }

/* Doubles its input until that reaches 100, which 0 never does. `filler` instructions follow the loop. */
static const kernel *doubling(bool single, int filler) {
    kbuilder *b = kbuilder_new(single, false);
    kvalue cell = k_variable(b, load_at(b, in_port(b, LW_F32, 1), 0));
    kvalue loop = k_loop(b, k_int(b, LW_I64, INT64_MAX)), x = k_get(b, cell),
           small = k_lt(b, x, real(b, 100));
    k_while(b, loop, small);
    k_set(b, cell, k_select(b, small, k_add(b, x, x), x));
    k_end(b, loop);
    x = k_get(b, cell);
    for (int i = 0; i < filler; i++) x = k_add(b, x, real(b, i % 2 ? 1 : -1));
    store_at(b, out_port(b, LW_F32, 1), 0, x);
    return kbuilder_finish(b);
}

static void check_doubling(const runner *r) {
    float values[37];
    int64_t lanes = r->k->single ? 1 : COUNT_OF(values);
    for (int i = 0; i < lanes; i++) values[i] = i % 2 ? 64 : 3;
    polls seen = {.limit = 1};
    CHECK(run(r, values, lanes, &seen) && seen.count == 0);
    for (int i = 0; i < lanes; i++) CHECK(values[i] == (i % 2 ? 128 : 192));
    values[lanes - 1] = 0;
    seen.limit = 3;
    CHECK(!run(r, values, lanes, &seen) && seen.count == 3);
}

TEST(padding_does_not_keep_a_loop_running_and_a_poll_stops_one) {
    on_both_back_ends(doubling(false, 0), check_doubling);
    on_both_back_ends(doubling(true, 0), check_doubling);
}

TEST(a_poll_stops_a_loop_in_an_inner_function) {
    const kernel *k = doubling(false, 1400);
    CHECK(strstr(emit_source(k, current_target()), "fuel = piece"));
    on_both_back_ends(k, check_doubling);
}

/* Adds 1 in the innermost of three loops. */
static const kernel *counting(int64_t trips) {
    kbuilder *b = kbuilder_new(false, false);
    kvalue cell = k_variable(b, load_at(b, in_port(b, LW_F32, 1), 0)), loops[3];
    for (int i = 0; i < COUNT_OF(loops); i++) loops[i] = k_loop(b, k_int(b, LW_I64, trips));
    k_set(b, cell, k_add(b, k_get(b, cell), real(b, 1)));
    for (int i = COUNT_OF(loops) - 1; i >= 0; i--) k_end(b, loops[i]);
    store_at(b, out_port(b, LW_F32, 1), 0, k_get(b, cell));
    return kbuilder_finish(b);
}

static void check_long_count(const runner *r) {
    float value = 0;
    polls seen = {0};
    CHECK(run(r, &value, 1, &seen) && value == 100 * 100 * 100 && seen.count >= 1 && seen.count < 100);
    CHECK(run(r, &value, 1, NULL) && value == 2 * 100 * 100 * 100);
}

static void check_many_lanes(const runner *r) {
    enum { LANES = 1 << 16 };
    polls seen = {.limit = 1};
    CHECK(run(r, NEW(scratch(), float, LANES), LANES, &seen) == is_brief(r->k));
}

TEST(a_poll_that_says_no_changes_nothing) { on_both_back_ends(counting(100), check_long_count); }

TEST(short_loops_poll_between_lanes_unless_they_are_brief) {
    CHECK(is_brief(counting(4)) && !is_brief(counting(10)));
    on_both_back_ends(counting(4), check_many_lanes);
    on_both_back_ends(counting(10), check_many_lanes);
}
