/* The routines of products for AVX-512. */
#include "backend/product/routines.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR_BYTES 64
#define MOST_SUMS 24
#define CACHE_BYTES (512 << 10)
#ifdef __clang__
#define TARGET __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,fma"), min_vector_width(512)))
#else
#define TARGET __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,fma")))
#endif

#define FUSED BY_DTYPE(_mm512_fmadd_ps, _mm512_fmadd_pd)
#define MASK(count) (BY_DTYPE(__mmask16, __mmask8))((1U << (count)) - 1)
#define LOAD_PART(from, count) BY_DTYPE(_mm512_maskz_loadu_ps, _mm512_maskz_loadu_pd)(MASK(count), from)
#define STORE_PART(to, v, count) BY_DTYPE(_mm512_mask_storeu_ps, _mm512_mask_storeu_pd)(to, MASK(count), v)

#include "backend/product/typed.h"
#endif
