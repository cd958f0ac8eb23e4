/* Scalars that decide a result's shape or layout, so that their contents must be known while tracing.
 * `what` names one in messages, after `name`. */
#ifndef LW_API_OPERATIONS_SCALAR_H
#define LW_API_OPERATIONS_SCALAR_H

#include "api/value.h"

int64_t known_integer(const char *name, const char *what, value v);
expr known_size(const char *name, const char *what, value v); /* an integer that may stay symbolic */
double known_real(const char *name, const char *what, value v);

#endif
