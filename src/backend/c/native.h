/* Native code: from source to a loaded function, by way of the disk cache or the compiler. */
#ifndef LW_BACKEND_C_NATIVE_H
#define LW_BACKEND_C_NATIVE_H

#include "backend/c/emit.h"
#include "backend/c/toolchain.h"

typedef struct native_code {
    kernel_function *run; /* NULL if there is no code */
    void *library;        /* for library_close */
} native_code;

/* Looks in the cache, and then compiles if it may. It fails only for want of memory, or at exit. A fault of
 * the compiler or the cache leaves a warning for native_report, once for each cause in a process. `hash` is
 * the kernel's, for the cache's hints. */
native_code native_obtain(const char *code, uint64_t hash, const target *cpu, bool may_compile);

/* Loads a library that was compiled from emit_source. If it cannot, it sets `problem`. */
native_code native_load(blob library, const char **problem);

/* Passes on the warnings that are waiting. Call it on one of the host's threads. */
void native_report(void);

#endif
