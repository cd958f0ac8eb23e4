/* The interpreter: each instruction is a vectorised loop over a tile of lanes. It needs no compiler. */
#ifndef LW_BACKEND_INTERP_INTERPRETER_H
#define LW_BACKEND_INTERP_INTERPRETER_H

#include "backend/backend.h"
#include "base/target.h"
#include "kernel/kernel.h"

/* Counted, and holds its kernel. Any number of threads may run it at once. */
typedef struct interpreter interpreter;

interpreter *interpreter_new(const kernel *k);

/* The same, with the instructions of a given target, which this CPU must be able to run. */
interpreter *interpreter_for_target(const kernel *k, const target *cpu);

/* The scratch that a launch of up to this many lanes needs. It stops growing at one tile. */
size_t interpreter_scratch_bytes(const interpreter *code, int64_t lanes);

/* Never fails or allocates. Returns false if the launch's poll made it give up. */
bool interpreter_run(const interpreter *code, const launch *call);

#endif
