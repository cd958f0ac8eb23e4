/* Products in float32 for AVX2. */
#define ROUTINES avx2_f32_routines
#define REAL_BYTES 4
#include "backend/product/avx2.h"
