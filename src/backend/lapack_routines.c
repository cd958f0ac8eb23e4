/* Builds the routines of lapack_typed.h for each dtype and instruction set, and chooses among them. */
#include "backend/lapack_routines.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/target.h"

enum {
    TILE_ROWS = 6, /* of a product's registers, each two vectors wide */
    PACKED_DEPTH = 128,
    PACKED_ROWS = 32 * TILE_ROWS, /* that use a packed strip before the next, so that they stay in cache */
    UNBLOCKED_ORDER = 8,
    CHOLESKY_ROWS = 8 * TILE_ROWS,
    TRANSPOSED_ORDER = 8
};

/* Where a recursion divides: near the middle, and at a whole number of vectors if it can. */
static int64_t first_half(int64_t count) { return round_up(count / 2, count > 32 ? 16 : UNBLOCKED_ORDER); }

#define REAL float
#define PIVOT int32_t
#define NAME(name) name##_f32_baseline
#define VECTOR_BYTES 16
#define TARGET
#define FUSED(x, y, z) ((x) * (y) + (z))
#include "backend/lapack_typed.h"

#define REAL double
#define PIVOT int64_t
#define NAME(name) name##_f64_baseline
#define VECTOR_BYTES 16
#define TARGET
#define FUSED(x, y, z) ((x) * (y) + (z))
#include "backend/lapack_typed.h"

#ifdef __x86_64__
#include <immintrin.h>

#define REAL float
#define PIVOT int32_t
#define NAME(name) name##_f32_avx2
#define VECTOR_BYTES 32
#define TARGET __attribute__((target("avx2,fma")))
#define FUSED _mm256_fmadd_ps
#include "backend/lapack_typed.h"

#define REAL double
#define PIVOT int64_t
#define NAME(name) name##_f64_avx2
#define VECTOR_BYTES 32
#define TARGET __attribute__((target("avx2,fma")))
#define FUSED _mm256_fmadd_pd
#include "backend/lapack_typed.h"

#define REAL float
#define PIVOT int32_t
#define NAME(name) name##_f32_avx512
#define VECTOR_BYTES 64
#define TARGET __attribute__((target("avx512f")))
#define FUSED _mm512_fmadd_ps
#include "backend/lapack_typed.h"

#define REAL double
#define PIVOT int64_t
#define NAME(name) name##_f64_avx512
#define VECTOR_BYTES 64
#define TARGET __attribute__((target("avx512f")))
#define FUSED _mm512_fmadd_pd
#include "backend/lapack_typed.h"
#endif

lapack_runner *lapack_runner_for(lw_dtype dtype) {
    bool single = dtype == LW_F32;
#ifdef __x86_64__
    if (current_target()->isa == ISA_AVX512) return single ? run_f32_avx512 : run_f64_avx512;
    if (current_target()->isa == ISA_AVX2) return single ? run_f32_avx2 : run_f64_avx2;
#endif
    return single ? run_f32_baseline : run_f64_baseline;
}
