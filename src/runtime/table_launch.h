/* One launch of a position's kernel over a table of arrays. */
#ifndef LW_RUNTIME_TABLE_LAUNCH_H
#define LW_RUNTIME_TABLE_LAUNCH_H

#include "runtime/executable.h"
#include "runtime/watch.h"

typedef struct prepared_table {
    executable *code;
    int count;
    const int64_t *lengths; /* NULL if the position is packed */
    int reductions;
    const int64_t *spreads; /* NULL, unless the caller sets it to those of a table_step */
    /* The entries lie end to end, each after a gap that stands for the cost of starting it. A task is a
     * stretch of that line. With a reduction it does not depend on the threads, and so nor do the bits. */
    int64_t gap, task_length;
    int tasks, workers;
    size_t worker_bytes; /* each worker's ports, partial results or packed columns, and scratch */
    size_t bytes;        /* the room that the launch needs in all, which does not grow with the table */
    double work;         /* about how many instructions it runs, counting each lane */
} prepared_table;

prepared_table table_prepare(executable *code, int count, const int64_t *lengths, int threads);

/* `addresses` has, for each entry, one for each port. `room` is aligned to SCRATCH_ALIGNMENT, and the
 * floating-point mode is the default. It never fails, and runs no lane twice. If the watch stops, it returns
 * soon, with its outputs in any state. */
void table_run(const prepared_table *prepared, void *const *addresses, void *room, watch *over);

#endif
