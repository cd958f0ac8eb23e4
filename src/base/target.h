/* The CPU that kernels are made for. */
#ifndef LW_BASE_TARGET_H
#define LW_BASE_TARGET_H

#include <stdbool.h>

enum { FIRST_CACHE_BYTES = 32 << 10 }; /* which estimates assume of every CPU */

typedef enum instruction_set { ISA_GENERIC, ISA_SSE2, ISA_AVX2, ISA_AVX512, ISA_NEON } instruction_set;

typedef struct target {
    const char *name;
    instruction_set isa; /* ISA_GENERIC uses no builtin of any CPU, so each of its widths runs anywhere */
    int vector_bytes;
    bool has_fma;
} target;

/* The best that this CPU runs, unless LANEWISE_TARGET names another that it can run. Fixed at first use. */
const target *current_target(void);

/* sse2, avx2, avx512, neon, generic16, generic32 or generic64, whether or not it runs here; else NULL. */
const target *target_named(const char *name);

#endif
