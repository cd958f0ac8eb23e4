/* The vector steps for AVX2. */
#include "backend/interp/steps.h"

#ifdef __x86_64__
#include <immintrin.h>

#define VECTOR_STEPS avx2_steps
#define VECTOR_BYTES 32
#define UNROLLING 4
#define TARGET __attribute__((target("avx2,fma")))

#define FUSED_F32 _mm256_fmadd_ps
#define FUSED_F64 _mm256_fmadd_pd
#define ROOT_F32 _mm256_sqrt_ps
#define ROOT_F64 _mm256_sqrt_pd
#define ROUND_F32(a, how) _mm256_round_ps(a, ROUND_##how | _MM_FROUND_NO_EXC)
#define ROUND_F64(a, how) _mm256_round_pd(a, ROUND_##how | _MM_FROUND_NO_EXC)
#define ROUND_floor _MM_FROUND_TO_NEG_INF
#define ROUND_ceil _MM_FROUND_TO_POS_INF
#define ROUND_trunc _MM_FROUND_TO_ZERO
#define ROUND_rint _MM_FROUND_TO_NEAREST_INT

#include "backend/interp/vector_steps.h"
#endif
