/* The vector steps that any CPU of this architecture runs. */
#include <math.h>

#define VECTOR_STEPS baseline_steps
#define VECTOR_BYTES 16
#define TARGET
#define UNROLLING 2

#ifdef __aarch64__
#include <arm_neon.h>

#define FUSED_F32(a, b, c) vfmaq_f32(c, a, b)
#define FUSED_F64(a, b, c) vfmaq_f64(c, a, b)
#define ROOT_F32 vsqrtq_f32
#define ROOT_F64 vsqrtq_f64
#define ROUND_F32(a, how) ROUND_##how(f32)(a)
#define ROUND_F64(a, how) ROUND_##how(f64)(a)
#define ROUND_floor(type) vrndmq_##type
#define ROUND_ceil(type) vrndpq_##type
#define ROUND_trunc(type) vrndq_##type
#define ROUND_rint(type) vrndnq_##type
#else
#define BY_LANE(result)                                                                                      \
    ({                                                                                                       \
        vector lanes = {0};                                                                                  \
        for (int lane = 0; lane < LANES; lane++) lanes[lane] = result;                                       \
        lanes;                                                                                               \
    })
#define FUSED_F32(a, b, c) BY_LANE(fmaf((a)[lane], (b)[lane], (c)[lane]))
#define FUSED_F64(a, b, c) BY_LANE(fma((a)[lane], (b)[lane], (c)[lane]))
#define ROOT_F32(a) BY_LANE(sqrtf((a)[lane]))
#define ROOT_F64(a) BY_LANE(sqrt((a)[lane]))
#define ROUND_F32(a, how) BY_LANE(how##f((a)[lane]))
#define ROUND_F64(a, how) BY_LANE(how((a)[lane]))
#endif

#include "backend/interp/vector_steps.h"
