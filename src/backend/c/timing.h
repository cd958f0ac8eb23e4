/* A rough model of the time that one group of lanes takes. */
#ifndef LW_BACKEND_C_TIMING_H
#define LW_BACKEND_C_TIMING_H

#include "kernel/kernel.h"

/* In cycles. A CPU does both at once, so what counts is the greater. */
typedef struct timing {
    double busy;     /* in starting instructions */
    double waiting;  /* for chains of them that depend on one another */
    double in_loops; /* the part of the waiting that is for recurrences */
} timing;

/* `runs` says how often each instruction runs. */
timing time_group(const kernel *k, const double *runs);

#endif
