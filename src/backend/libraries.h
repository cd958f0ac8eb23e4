/* Finding routines of LAPACK and BLAS: the host's, the system's, or those of a library that a setting names.
 */
#ifndef LW_BACKEND_LIBRARIES_H
#define LW_BACKEND_LIBRARIES_H

#include <stdbool.h>

typedef struct library_search {
    const char *variable, *contents; /* for a warning: whose setting it is, and what the library must hold */
    const char *const *names;
    int count;
} library_search;

/* Whether a setting is neither unset, auto nor builtin. */
bool names_library(const char *setting);

/* Gives the address of every routine, or false. It may warn and run the host's code, so hold no lock, and do
 * not be paused. */
bool find_routines(const library_search *search, const char *setting, void **addresses);

#endif
