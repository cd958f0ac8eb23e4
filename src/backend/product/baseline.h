/* The routines of products that any CPU of this architecture runs. */
#define VECTOR_BYTES 16
#define CACHE_BYTES (256 << 10)
#define TARGET

#ifdef __aarch64__
#include <arm_neon.h>

#define MOST_SUMS 20 /* with more, gcc spills: it loads all the factors of a step first */
#define FUSED(a, b, c) BY_DTYPE(vfmaq_f32, vfmaq_f64)(c, a, b)
#else
#define MOST_SUMS 12
#endif

#include "backend/product/typed.h"
