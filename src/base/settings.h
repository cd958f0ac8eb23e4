/* Settings of the whole process, and the host's hooks. */
#ifndef LW_BASE_SETTINGS_H
#define LW_BASE_SETTINGS_H

#include "lanewise/settings.h"

const lw_host *host(void);
lw_backend chosen_backend(void);

/* Bracket a long run or wait. Between the two, do not fail, warn or release a host's object. */
void *host_pause(void);
void host_resume(void *paused);

/* Whether LANEWISE_DEBUG lists a stage: "graph", "plan", "kernel" or "source". */
bool debugging(const char *stage);

/* A monotonic clock. */
int64_t nanoseconds(void);

#endif
