/* Products in float64 for any CPU. */
#define ROUTINES baseline_f64_routines
#define REAL_BYTES 8
#include "backend/product/baseline.h"
