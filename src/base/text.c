/* Formatting into scratch memory. */
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats at the end of the text. If it does not fit, makes room and asks to be called again. */
static bool try_append(text *out, const char *pattern, va_list arguments) {
    size_t room = out->capacity - out->length;
    int written = vsnprintf(room ? out->characters + out->length : NULL, room, pattern, arguments);
    ENSURE(written >= 0);
    if ((size_t)written < room) {
        out->length += (size_t)written;
        return true;
    }
    size_t capacity = MAX(2 * out->capacity, out->length + (size_t)written + 1);
    char *larger = NEW(scratch(), char, capacity);
    if (out->length) memcpy(larger, out->characters, out->length);
    out->characters = larger;
    out->capacity = capacity;
    return false;
}

void append(text *out, const char *pattern, ...) {
    for (bool done = false; !done;) {
        va_list arguments;
        va_start(arguments, pattern);
        done = try_append(out, pattern, arguments);
        va_end(arguments);
    }
}

const char *text_string(const text *out) { return out->length ? out->characters : ""; }

const char *format(const char *pattern, ...) {
    text out = {0};
    for (bool done = false; !done;) {
        va_list arguments;
        va_start(arguments, pattern);
        done = try_append(&out, pattern, arguments);
        va_end(arguments);
    }
    return text_string(&out);
}
