/* Graphs that are ready to run: a program, and the user's code that its callbacks stand for. */
#ifndef LW_API_RUNNABLE_H
#define LW_API_RUNNABLE_H

#include "api/object.h"
#include "runtime/program.h"

typedef struct runnable {
    program *program;
    const callbacks *callbacks; /* NULL if it has none */
} runnable;

/* Both parts belong to scratch(). It may run the user's rules. */
runnable runnable_for_jit(const graph *g, writes written);
int visit_runnable(const visitor *walk, const runnable *r);

/* Runs a graph once, with a program from the cache of eager calls. */
void run_eagerly(const graph *g, array *const *inputs, array **outputs);

#endif
