/* Runs the registered tests. */
#include "support/check.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_TESTS = 256, MOST_REPORTS = 20 };

static struct {
    const char *name;
    void (*body)(void);
} tests[MOST_TESTS];
static int test_count;
static atomic_int failed_checks;

void register_test(const char *name, void (*body)(void)) {
    if (test_count < MOST_TESTS) tests[test_count].name = name, tests[test_count].body = body;
    test_count++;
}

void check_failed(const char *file, int line, const char *pattern, ...) {
    if (atomic_fetch_add(&failed_checks, 1) >= MOST_REPORTS) return;
    va_list arguments;
    va_start(arguments, pattern);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, pattern, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

void check_near(const char *file, int line, double found, double expected, double tolerance) {
    if (found == expected || (isnan(found) && isnan(expected))) return;
    if (isfinite(expected) && fabs(found - expected) <= tolerance * (1 + fabs(expected))) return;
    check_failed(file, line, "found %.17g, expected %.17g", found, expected);
}

uint64_t random_bits(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    uint64_t bits = (*state ^ (*state >> 32)) * 0xd6e8feb86659fd93U;
    return bits ^ (bits >> 32);
}

int random_below(uint64_t *state, int limit) { return (int)(random_bits(state) % (uint64_t)limit); }

double random_between(uint64_t *state, double low, double high) {
    return low + (high - low) * ldexp((double)(random_bits(state) >> 11), -53);
}

static bool passes(void (*body)(void)) {
    atomic_store(&failed_checks, 0);
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) {
        fprintf(stderr, "%s\n", guard.failure.message);
        return false;
    }
    body();
    trap_leave(&guard);
    return atomic_load(&failed_checks) == 0;
}

int main(int count, char **arguments) {
    int passed = 0, failed = test_count > MOST_TESTS;
    for (int i = 0; i < MIN(test_count, MOST_TESTS); i++) {
        if (count > 1 && !strstr(tests[i].name, arguments[1])) continue;
        if (passes(tests[i].body))
            passed++;
        else
            failed++, fprintf(stderr, "FAILED %s\n", tests[i].name);
    }
    printf("%d passed, %d failed\n", passed, failed);
    return failed || !passed;
}
