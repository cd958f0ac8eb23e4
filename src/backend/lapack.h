/* Large factorisations and solves: by the host's LAPACK, the system's, or routines of our own. */
#ifndef LW_BACKEND_LAPACK_H
#define LW_BACKEND_LAPACK_H

#include "kernel/linalg.h"

/* Looks for a library, the first time that a call would gain from one. It may warn and run the host's code,
 * so hold no lock, and do not be paused. */
void lapack_prepare(const linalg_call *call);

/* Makes that search now, as for this value of LANEWISE_LAPACK, and says whether it found a library. */
bool lapack_choose(const char *setting);

/* Needs no memory but the results, which overlap no operand. It never fails, and any thread may call it. */
void lapack_run(const linalg_call *call, const void *const *operands, void *const *results);

/* The same by our own routines alone, which allocate nothing and start no thread. */
void lapack_run_built_in(const linalg_call *call, const void *const *operands, void *const *results);

#endif
