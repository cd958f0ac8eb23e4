/* Writing outputs that are too large for the cache straight to memory. An ordinary store first reads its
 * line, which for a fresh output is wasted traffic. */
#ifndef LW_RUNTIME_STREAMING_H
#define LW_RUNTIME_STREAMING_H

#include "runtime/executable.h"

/* Whether it pays for a position's kernel that runs over this many lanes in all. */
bool streaming_pays(const executable *code, int64_t lanes);

/* As executable_run_as_is, where streaming pays. Outputs that are also inputs are stored as usual. */
void run_streaming(const executable *code, const launch *call);

#endif
