/* Kernel IR to C source, with the vector extensions of GCC and Clang and no headers. */
#ifndef LW_BACKEND_C_EMIT_H
#define LW_BACKEND_C_EMIT_H

#include "base/target.h"
#include "kernel/kernel.h"

/* What the source exports. The arguments are the members of a launch. */
#define KERNEL_SYMBOL "lanewise_kernel"
typedef void kernel_function(void *const *ports, const int64_t *parameters, void *scratch, int64_t begin,
                             int64_t end);

/* In scratch(). It depends on nothing but the kernel and the target. */
const char *emit_source(const kernel *k, const target *cpu);

/* The scratch that the compiled source needs, for any number of lanes. It is much quicker than emitting. */
size_t emitted_scratch_bytes(const kernel *k, const target *cpu);

#endif
