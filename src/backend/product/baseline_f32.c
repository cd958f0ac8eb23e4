/* Products in float32 for any CPU. */
#define ROUTINES baseline_f32_routines
#define REAL_BYTES 4
#include "backend/product/baseline.h"
