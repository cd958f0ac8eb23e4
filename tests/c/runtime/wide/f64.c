/* Products in float64 with the tiles of AVX-512, for any CPU. */
#define ROUTINES wide_f64_routines
#define REAL_BYTES 8
#include "runtime/wide/wide.h"
