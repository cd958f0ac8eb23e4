/* The harness of the C tests. Each TEST runs inside a trap. An argument runs the tests whose names hold it.
 */
#ifndef LW_TESTS_CHECK_H
#define LW_TESTS_CHECK_H

#include <math.h>
#include <string.h>

#include "base/text.h"

void register_test(const char *name, void (*body)(void));
void check_failed(const char *file, int line, const char *pattern, ...) PRINTF_LIKE(3);
void check_near(const char *file, int line, double found, double expected, double tolerance);

#define TEST(name)                                                                                           \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void register_##name(void) { register_test(#name, name); }           \
    static void name(void)

/* A failed check is reported, and the test goes on. */
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, "%s", #condition))
#define CHECK_THAT(condition, ...) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, __VA_ARGS__))

/* Within `tolerance` times (1 + |expected|). Equal infinities, and two NaNs, agree. */
#define CHECK_NEAR(found, expected, tolerance) check_near(__FILE__, __LINE__, found, expected, tolerance)

/* The statement must unwind with this status and a message that holds `fragment`. */
#define CHECK_FAILS(expected, fragment, ...)                                                                 \
    do {                                                                                                     \
        trap check_trap;                                                                                     \
        trap_enter(&check_trap);                                                                             \
        if (CAUGHT(&check_trap)) {                                                                           \
            CHECK_THAT(check_trap.failure.status == (expected) &&                                            \
                           strstr(check_trap.failure.message, fragment),                                     \
                       "failed in another way: %s", check_trap.failure.message);                             \
            break;                                                                                           \
        }                                                                                                    \
        __VA_ARGS__;                                                                                         \
        trap_leave(&check_trap);                                                                             \
        check_failed(__FILE__, __LINE__, "did not fail");                                                    \
    } while (0)

/* Seeded random numbers. */
uint64_t random_bits(uint64_t *state);
int random_below(uint64_t *state, int limit);
double random_between(uint64_t *state, double low, double high);

#endif
