/* Text that grows in scratch(). */
#ifndef LW_BASE_TEXT_H
#define LW_BASE_TEXT_H

#include "base/error.h"

/* Starts as all zeros, and must not outlive the trap in which it grew. */
typedef struct text {
    char *characters;
    size_t length, capacity;
} text;

void append(text *out, const char *pattern, ...) PRINTF_LIKE(2);
const char *text_string(const text *out);

/* A string in scratch(). */
const char *format(const char *pattern, ...) PRINTF_LIKE(1);

#endif
