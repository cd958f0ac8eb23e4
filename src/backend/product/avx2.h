/* The routines of products for AVX2. */
#include "backend/product/routines.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR_BYTES 32
#define MOST_SUMS 12
#define CACHE_BYTES (256 << 10)
#define TARGET __attribute__((target("avx2,fma")))

#define FUSED BY_DTYPE(_mm256_fmadd_ps, _mm256_fmadd_pd)
#define MASK(count) (__m256i)((integers){ALL_LANES(NUMBER, 0)} < (integer)(count))
#define LOAD_PART(from, count)                                                                               \
    BY_DTYPE(_mm256_maskload_ps, _mm256_maskload_pd)((const real *)(from), MASK(count))

#include "backend/product/typed.h"
#endif
