/* The table of targets, and the choice of one for this CPU. */
#include "base/target.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* Best first. */
static const target targets[] = {
    {"avx512", ISA_AVX512, 64, true},      {"avx2", ISA_AVX2, 32, true},
    {"sse2", ISA_SSE2, 16, false},         {"neon", ISA_NEON, 16, true},
    {"generic16", ISA_GENERIC, 16, false}, {"generic32", ISA_GENERIC, 32, false},
    {"generic64", ISA_GENERIC, 64, false},
};

static _Atomic(const target *) chosen;

const target *target_named(const char *name) {
    for (int i = 0; i < COUNT_OF(targets); i++)
        if (strcmp(name, targets[i].name) == 0) return &targets[i];
    return NULL;
}

static bool runs_here(instruction_set isa) {
    switch (isa) {
#if defined(__x86_64__)
    case ISA_AVX512:
        return runs_here(ISA_AVX2) && __builtin_cpu_supports("avx512f") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512vl");
    case ISA_AVX2: return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case ISA_SSE2:
#elif defined(__aarch64__)
    case ISA_NEON:
#endif
    case ISA_GENERIC: return true;
    default: return false;
    }
}

static const target *best_target(void) {
    const target *best = targets;
    while (!runs_here(best->isa)) best++;
    return best;
}

const target *current_target(void) {
    const target *earlier = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (earlier) return earlier;
    const char *name = getenv("LANEWISE_TARGET");
    const target *asked = name && *name ? target_named(name) : best_target();
    const target *granted = asked && runs_here(asked->isa) ? asked : best_target();
    if (!atomic_compare_exchange_strong(&chosen, &earlier, granted)) return earlier;
    if (granted != asked)
        warn("LANEWISE_TARGET is '%s', which is no target that this CPU runs; using %s", name, granted->name);
    return granted;
}
