/* A kernel that can run: by the interpreter at once, and as native code when that has been compiled. */
#ifndef LW_RUNTIME_EXECUTABLE_H
#define LW_RUNTIME_EXECUTABLE_H

#include "backend/backend.h"
#include "kernel/kernel.h"

/* Counted. Equal kernels share one, so a kernel compiles once for all the plans that use it. */
typedef struct executable executable;

executable *executable_for(const kernel *k);
const kernel *executable_kernel(const executable *code);

/* The scratch that a launch of up to this many lanes needs, whichever back end runs it. */
size_t executable_scratch_bytes(const executable *code, int64_t lanes);

/* The room for so many items, after which the next part of it is aligned as scratch must be. */
static inline size_t whole_lines(int64_t count, size_t size) {
    return ((size_t)count * size + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
}

/* Runs native code if it is ready and allowed, and otherwise interprets. Interpreting counts towards a
 * compilation in the background. It never fails, warns or blocks, and any thread may call it.
 *
 * False means that it gave up: the launch's poll said to, or native code came and would finish sooner from
 * the start. Unless the poll said to, reset any partial results and call it again. */
bool executable_run(executable *code, const launch *call);

/* The same, but it counts nothing, so it reads no clock, takes no lock and starts no thread. Only the
 * launch's poll makes it give up. */
bool executable_run_as_is(const executable *code, const launch *call);

/* Counts the time of such runs towards a compilation. */
void executable_count(executable *code, int64_t elapsed);

/* Whether executable_run would run native code now. */
bool executable_is_native(const executable *code);
kernel_function *executable_native(const executable *code); /* or NULL. It lasts as long as the executable. */

/* Takes native code from the disk cache at once, for those that its hints say it has. It compiles nothing. */
void executables_load(executable *const *codes, int count);

/* Waits, with the host paused, until each has native code or is known to get none. */
void executables_compile(executable *const *codes, int count);

/* Passes on to the host any warning left by the background. It is cheap when there is none. */
void executables_report(void);

/* The C source that it compiles to, in scratch(). */
const char *executable_source(const executable *code);

#endif
