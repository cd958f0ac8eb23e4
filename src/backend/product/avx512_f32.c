/* Products in float32 for AVX-512. */
#define ROUTINES avx512_f32_routines
#define REAL_BYTES 4
#include "backend/product/avx512.h"
