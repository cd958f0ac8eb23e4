/* Finds a LAPACK, late and once, and decides which calls it gets. */
#include "backend/lapack.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend/lapack_routines.h"
#include "base/error.h"
#include "base/settings.h"

/* Up to this order the built-in routines are as fast, and nothing need be loaded. */
enum { BUILT_IN_ORDER = 128 };

/* In the order of lapack_library, for float32 and then for float64. */
enum { ROUTINE_COUNT = 4 };
static const char *const routine_names[2 * ROUTINE_COUNT] = {"sgetrf", "spotrf", "strsv", "strsm",
                                                             "dgetrf", "dpotrf", "dtrsv", "dtrsm"};
_Static_assert(sizeof(lapack_library) == ROUTINE_COUNT * sizeof(void *), "a library is a row of addresses");

static const char *const system_libraries[] = {"liblapack.so.3", "libopenblas.so.0", "libmkl_rt.so",
                                               "/System/Library/Frameworks/Accelerate.framework/Accelerate"};

/* The reference BLAS has none of these, and is several times slower than the built-in routines. */
static const char *const marks_of_tuning[] = {
    "openblas_get_config",   "MKL_Get_Version", "bli_info_get_version_str",
    "flexiblas_get_version", "armplversion",    "vDSP_vadd"};

/* Threads that search at once find the same addresses, so they need no lock. */
static _Atomic(void *) routines[2 * ROUTINE_COUNT];
static atomic_bool searched, found;

/* From an open library, or else from the host. */
static bool take_routines(void *library) {
    void *addresses[2 * ROUTINE_COUNT];
    for (int i = 0; i < COUNT_OF(addresses); i++) {
        char symbol[16];
        snprintf(symbol, sizeof symbol, "%s_", routine_names[i]);
        addresses[i] = library ? dlsym(library, symbol) : host()->find_lapack(routine_names[i]);
        if (!addresses[i]) return false;
    }
    for (int i = 0; i < COUNT_OF(addresses); i++) atomic_store(&routines[i], addresses[i]);
    return true;
}

static bool is_tuned(void *library) {
    for (int i = 0; i < COUNT_OF(marks_of_tuning); i++)
        if (dlsym(library, marks_of_tuning[i])) return true;
    return false;
}

/* One that is used stays open for good. */
static bool open_library(const char *file, bool only_if_tuned) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) return false;
    if ((!only_if_tuned || is_tuned(library)) && take_routines(library)) return true;
    dlclose(library);
    return false;
}

static bool search(const char *setting) {
    if (setting && strcmp(setting, "builtin") == 0) return false;
    if (setting && *setting && strcmp(setting, "auto") != 0) {
        if (open_library(setting, false)) return true;
        warn("LANEWISE_LAPACK is '%s', not auto, builtin or a library of LAPACK and BLAS that loads; using "
             "builtin",
             setting);
        return false;
    }
    if (host()->find_lapack && take_routines(NULL)) return true;
    for (int i = 0; i < COUNT_OF(system_libraries); i++)
        if (open_library(system_libraries[i], true)) return true;
    return false;
}

bool lapack_choose(const char *setting) {
    bool success = search(setting);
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
