/* Where LAPACK and BLAS are looked for. */
#include "backend/libraries.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/settings.h"

static const char *const system_libraries[] = {"liblapack.so.3", "libopenblas.so.0", "libblas.so.3",
                                               "libmkl_rt.so",
                                               "/System/Library/Frameworks/Accelerate.framework/Accelerate"};

/* The reference BLAS has none of these, and is several times slower than the built-in routines. */
static const char *const marks_of_tuning[] = {
    "openblas_get_config",   "MKL_Get_Version", "bli_info_get_version_str",
    "flexiblas_get_version", "armplversion",    "vDSP_vadd"};

/* From an open library, or else from the host. */
static bool take_routines(const library_search *search, void *library, void **addresses) {
    for (int i = 0; i < search->count; i++) {
        char symbol[16];
        snprintf(symbol, sizeof symbol, "%s_", search->names[i]);
        addresses[i] = library ? dlsym(library, symbol) : host()->find_lapack(search->names[i]);
        if (!addresses[i]) return false;
    }
    return true;
}

static bool is_tuned(void *library) {
    for (int i = 0; i < COUNT_OF(marks_of_tuning); i++)
        if (dlsym(library, marks_of_tuning[i])) return true;
    return false;
}

/* One that has the routines stays open for good. */
static bool open_library(const library_search *search, const char *file, bool only_if_tuned,
                         void **addresses) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) return false;
    if ((!only_if_tuned || is_tuned(library)) && take_routines(search, library, addresses)) return true;
    dlclose(library);
    return false;
}

bool names_library(const char *setting) {
    return setting && *setting && strcmp(setting, "auto") != 0 && strcmp(setting, "builtin") != 0;
}

bool find_routines(const library_search *search, const char *setting, void **addresses) {
    if (setting && strcmp(setting, "builtin") == 0) return false;
    if (names_library(setting)) {
        if (open_library(search, setting, false, addresses)) return true;
        warn("%s is '%s', not auto, builtin or a library of %s that loads; using builtin", search->variable,
             setting, search->contents);
        return false;
    }
    if (host()->find_lapack && take_routines(search, NULL, addresses)) return true;
    for (int i = 0; i < COUNT_OF(system_libraries); i++)
        if (open_library(search, system_libraries[i], true, addresses)) return true;
    return false;
}
