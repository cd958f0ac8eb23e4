/* Products in float64 for AVX-512. */
#define ROUTINES avx512_f64_routines
#define REAL_BYTES 8
#include "backend/product/avx512.h"
