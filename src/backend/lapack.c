/* Finds a LAPACK, late and once, and decides which calls it gets. */
#include "backend/lapack.h"

#include <limits.h>
#include <stdlib.h>

#include "backend/lapack_routines.h"
#include "backend/libraries.h"
#include "base/memory.h"

/* Up to this order the built-in routines are as fast, and nothing need be loaded. */
enum { BUILT_IN_ORDER = 128 };

/* In the order of lapack_library, for float32 and then for float64. */
enum { ROUTINE_COUNT = 4 };
static const char *const routine_names[2 * ROUTINE_COUNT] = {"sgetrf", "spotrf", "strsv", "strsm",
                                                             "dgetrf", "dpotrf", "dtrsv", "dtrsm"};
_Static_assert(sizeof(lapack_library) == ROUTINE_COUNT * sizeof(void *), "a library is a row of addresses");

/* Threads that search at once find the same addresses, so they need no lock. */
static _Atomic(void *) routines[2 * ROUTINE_COUNT];
static atomic_bool searched, found;

bool lapack_choose(const char *setting) {
    static const library_search search = {"LANEWISE_LAPACK", "LAPACK and BLAS", routine_names,
                                          COUNT_OF(routine_names)};
    void *addresses[COUNT_OF(routine_names)];
    bool success = find_routines(&search, setting, addresses);
    for (int i = 0; success && i < COUNT_OF(addresses); i++) atomic_store(&routines[i], addresses[i]);
    atomic_store(&found, success);
    atomic_store(&searched, true);
    return success;
}

/* A library counts elements in 32 bits. */
static bool suits_library(const linalg_call *call) {
    return call->order > BUILT_IN_ORDER && MAX(call->order, call->columns) <= INT_MAX / call->order;
}

void lapack_prepare(const linalg_call *call) {
    if (suits_library(call) && !atomic_load(&searched)) lapack_choose(getenv("LANEWISE_LAPACK"));
}

void lapack_run(const linalg_call *call, const void *const *operands, void *const *results) {
    bool has_library = suits_library(call) && atomic_load(&found);
    void *addresses[ROUTINE_COUNT];
    for (int i = 0; i < ROUTINE_COUNT; i++)
        addresses[i] = atomic_load(&routines[i + (call->dtype == LW_F64 ? ROUTINE_COUNT : 0)]);
    lapack_library library;
    memcpy(&library, addresses, sizeof library);
    lapack_runner_for(call->dtype)(call, has_library ? &library : NULL, operands, results);
}

void lapack_run_built_in(const linalg_call *call, const void *const *operands, void *const *results) {
    lapack_runner_for(call->dtype)(call, NULL, operands, results);
}
