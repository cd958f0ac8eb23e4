/* Values as text, in scratch(). */
#ifndef LW_API_FORMAT_H
#define LW_API_FORMAT_H

#include "api/value.h"

/* As Python would write it, with strings in quotes and arrays as NumPy prints them. */
const char *value_text(value v);

/* Appends one element alone, with every digit that it needs: "0.1", "3.0", "1e-05", "True". */
void append_scalar(text *out, lw_dtype dtype, scalar element);

/* Appends an array, with its later lines indented to the column at which it starts. */
void append_array(text *out, const array *a);

#endif
