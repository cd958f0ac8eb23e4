/* Products in float64 for AVX2. */
#define ROUTINES avx2_f64_routines
#define REAL_BYTES 8
#include "backend/product/avx2.h"
