/* Products in float32 with the tiles of AVX-512, for any CPU. */
#define ROUTINES wide_f32_routines
#define REAL_BYTES 4
#include "runtime/wide/wide.h"
