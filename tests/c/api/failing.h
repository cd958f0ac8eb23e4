/* Running a program with each allocation failing in turn. One file of a test may include this. */
#ifndef LW_TESTS_API_FAILING_H
#define LW_TESTS_API_FAILING_H

#include <stdlib.h>
#include <unistd.h>

#include "api/values.h"

static atomic_long live, made, first_failure = -1;
static atomic_bool keeps_failing;

static void *failing_allocate(size_t bytes) {
    long number = atomic_fetch_add(&made, 1), first = atomic_load(&first_failure);
    if (first >= 0 && (number == first || (keeps_failing && number > first))) return NULL;
    atomic_fetch_add(&live, 1);
    return malloc(bytes);
}

static void counting_deallocate(void *memory) {
    atomic_fetch_sub(&live, 1);
    free(memory);
}

__attribute__((constructor)) static void set_host(void) {
    lw_set_host(
        &(lw_host){.size = sizeof(lw_host), .allocate = failing_allocate, .deallocate = counting_deallocate});
    lw_set_backend(LW_BACKEND_INTERPRETER);
}

/* Runs a program in which that allocation fails, or none for -1. Gives whether it got that far. */
static bool run_once(lw_value (*program)(void), const char *expected, long failure_at) {
    atomic_store(&made, 0);
    first_failure = failure_at;
    lw_scope scope = lw_enter();
    const char *found = lw_format(program());
    first_failure = -1;
    bool reached = failure_at >= 0 && atomic_load(&made) > failure_at;
    if (found) check_text(__FILE__, __LINE__, found, expected);
    bool passed = lw_leave(scope);
    CHECK_THAT(passed ? found != NULL : reached && lw_error_status() == LW_ERROR_MEMORY, "allocation %ld: %s",
               failure_at, lw_error());
    return reached;
}

/* A kernel that was left to the interpreter may be held for a moment by the thread that loads its code. */
static long leaked_since(long baseline) {
    for (int turn = 0; turn < 2000 && atomic_load(&live) != baseline; turn++) usleep(1000);
    return atomic_load(&live) - baseline;
}

static inline void fail_each_allocation(lw_value (*program)(void), const char *expected) {
    run_once(program, expected, -1);
    lw_clear_caches();
    long baseline = atomic_load(&live);
    for (int mode = 0; mode < 2; mode++) {
        keeps_failing = mode;
        for (long at = 0; run_once(program, expected, at); at++) {
            if (!keeps_failing)
                run_once(program, expected, -1); /* over whatever the failure left in the caches */
            lw_clear_caches();
            long leaked = leaked_since(baseline);
            CHECK_THAT(leaked == 0, "allocation %ld leaked %ld blocks", at, leaked);
            baseline += leaked;
        }
        lw_clear_caches();
    }
}

#endif
