/* The example of a control loop: it steers its cart to rest, in memory that does not grow with its ticks. */
#include <malloc.h>

#include "api/values.h"

int run_example(int count, char **options);
#define main run_example
#include "../../../examples/control_loop.c" /* NOLINT(bugprone-suspicious-include) */
#undef main

/* A sanitizer makes each tick ten times dearer, and finds a leak in far fewer. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define MANY_TICKS "20000"
#else
#define MANY_TICKS "1000000"
#endif

static atomic_long held, peak;

static void *measuring_allocate(size_t bytes) {
    void *memory = malloc(bytes);
    long size = (long)malloc_usable_size(memory), now = atomic_fetch_add(&held, size) + size;
    for (long seen = atomic_load(&peak); seen < now && !atomic_compare_exchange_weak(&peak, &seen, now);) {
    }
    return memory;
}

static void measuring_deallocate(void *memory) {
    atomic_fetch_sub(&held, (long)malloc_usable_size(memory));
    free(memory);
}

__attribute__((constructor)) static void set_host(void) {
    lw_set_host(&(lw_host){
        .size = sizeof(lw_host), .allocate = measuring_allocate, .deallocate = measuring_deallocate});
    lw_set_backend(LW_BACKEND_NATIVE); /* so that no compiler is at work while memory is measured */
}

static void as_in_the_example(char *ticks) { CHECK(run_example(2, (char *[]){"control_loop", ticks}) == 0); }

static void with_a_scope_for_each_tick(char *ticks) {
    double plan[16] = {0};
    lw_scope program = lw_enter();
    lw_fn controller = lw_jit(lw_def(tick));
    for (long left = strtol(ticks, NULL, 10); left > 0; left--) {
        lw_scope scope = lw_enter();
        lw_value next = lw_call(controller, lw_borrow(LW_F64, LW_SHAPE(16), NULL, plan), lw_tuple(2.0, 0.0));
        lw_read(lw_item(next, 0), LW_F64, plan, 16);
        CHECK(lw_leave(scope));
    }
    CHECK(lw_leave(program));
}

static long peak_over(void (*loop)(char *), char *ticks) {
    atomic_store(&peak, atomic_load(&held));
    loop(ticks);
    return atomic_load(&peak);
}

SCOPED_TEST(the_cart_comes_to_rest) {
    lw_fn controller = lw_jit(lw_def(tick));
    lw_value next = lw_tuple(lw_zeros(LW_F64, LW_SHAPE(16)), lw_tuple(2.0, 0.0));
    for (int i = 0; i < 200; i++) next = lw_call(controller, lw_item(next, 0), lw_item(next, 1));
    for (int i = 0; i < 2; i++) CHECK_NEAR(number_in(lw_item(lw_item(next, 1), i)), 0, 1e-3);
}

static void check_flat(void (*loop)(char *)) {
    enum { SLACK = 4096 }; /* malloc may round a block up, depending on what is free */
    peak_over(loop, "1");
    long brief = peak_over(loop, "100"), lasting = peak_over(loop, MANY_TICKS);
    CHECK_THAT(lasting <= brief + SLACK, "the peak rose from %ld bytes to %ld", brief, lasting);
}

TEST(memory_stays_flat_over_a_million_ticks) {
    check_flat(as_in_the_example);
    check_flat(with_a_scope_for_each_tick);
}
