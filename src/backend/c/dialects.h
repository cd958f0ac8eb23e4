/* How each operation is spelled in C, as tables: one that works everywhere, and one for each instruction set
 * that overrides it. A spelling becomes a macro for one type, or stands as it is if it starts with `static`
 * or `#`. In its text:
 *
 *     $T   the type, scalar or vector      $N   the name being defined       $x   s or d, by a float's size
 *     $S   its element                     $W   lanes in a vector            $f   f for float32
 *     $I   signed integers of that shape   $B   bits in an element           $z   b, w, d or q, by size
 *     $U   unsigned ones                   $H   the highest $I               $g   s or u, by signedness
 *     $V   half of the vector              $E   bytes in an element
 *     $[text]  for each lane #, with commas between                          $n   NEON's arrangement
 *     @name    that operation for the same type      @:name   for its element
 *
 * Arguments have no effects, so a macro may repeat them. Comparing vectors gives $I, all ones or 0. */
#ifndef LW_BACKEND_C_DIALECTS_H
#define LW_BACKEND_C_DIALECTS_H

#include "base/dtype.h"
#include "base/target.h"

/* A form is SCALAR or a vector's size in bytes, so that forms make sets. */
enum { SCALAR = 1, VECTORS = 2 | 4 | 8 | 16 | 32 | 64, ALL_FORMS = SCALAR | VECTORS };

typedef struct spelling {
    const char *signature; /* "add(a, b)"; NULL ends a table */
    unsigned dtypes;       /* a set, of 1 << dtype */
    unsigned forms;
    const char *text;
} spelling;

typedef struct dialect {
    const char *flags; /* for the compiler */
    const spelling *tables[2];
    bool converts_longs; /* vectors of 64-bit integers become floats in one instruction */
    bool gathers_arrays; /* its gather beats single loads even if their offsets are the same in each trip */
} dialect;

extern const dialect dialects[ISA_NEON + 1];

/* The first row that fits, or NULL. An operation with no row for vectors is applied lane by lane. */
const spelling *find_spelling(const dialect *d, const char *name, lw_dtype dtype, int form);

#endif
