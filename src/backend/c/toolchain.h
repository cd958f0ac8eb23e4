/* The system's C compiler: finding it, and turning source into a shared library. */
#ifndef LW_BACKEND_C_TOOLCHAIN_H
#define LW_BACKEND_C_TOOLCHAIN_H

#include "backend/c/system.h"
#include "base/target.h"

/* Its strings are in scratch(). */
typedef struct toolchain {
    const char *program;  /* NULL if there is none */
    const char *flags;    /* with spaces between them */
    const char *identity; /* changes if the compiler, the flags or the target do */
} toolchain;

/* The compiler with this name or path; or, given NULL, the first of cc, gcc and clang on the PATH. */
toolchain toolchain_find(const char *name, const target *cpu);

/* The library's bytes, in scratch(); or none, and what the compiler did in `problem`. */
blob toolchain_compile(const toolchain *tools, workspace *folder, const char *code, const char **problem);

#endif
