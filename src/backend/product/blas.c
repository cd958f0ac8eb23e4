/* A BLAS keeps its matrices by columns, so it is asked for the transposed result, from the sides exchanged.
 */
#include "backend/product/blas.h"

#include <limits.h>

#include "backend/libraries.h"
#include "base/memory.h"

/* One call takes tens of milliseconds, and is still large enough to run at full speed. */
enum { CALL_SIDE = 2048, CALL_DEPTH = 512 };

blas_gemm *blas_find(lw_dtype dtype, const char *setting) {
    const char *name = dtype == LW_F32 ? "sgemm" : "dgemm";
    void *address = NULL;
    blas_gemm *gemm = NULL;
    if (find_routines(&(library_search){"LANEWISE_BLAS", "BLAS", &name, 1}, setting, &address))
        memcpy((void *)&gemm, (void *)&address, sizeof gemm);
    return gemm;
}

/* Lines of `length` dense elements that do not overlap, and that a library can index in 32 bits. */
static bool is_matrix(int64_t size, int64_t stride, int64_t length, int64_t line_stride) {
    return stride == size && line_stride >= length * size && line_stride / size <= INT_MAX / CALL_SIDE;
}

bool blas_can_multiply(const product_method *m) {
    int size = m->routines->size;
    for (const product_side *s = m->sides; s < m->sides + 2; s++)
        if (!is_matrix(size, s->stride, s->count, s->depth_stride) &&
            !is_matrix(size, s->depth_stride, m->depth, s->stride))
            return false;
    return is_matrix(size, m->sides[1].result_stride, m->sides[1].count, m->sides[0].result_stride);
}

/* `first` and `count` are along each side, and then the depth. */
static void call_gemm(blas_gemm *gemm, const product_method *m, const block_call *call, const int64_t *first,
                      const int *count, bool adds) {
    static const float singles[] = {0, 1};
    static const double doubles[] = {0, 1};
    int size = m->routines->size, strides[2], result_stride = (int)(m->sides[0].result_stride / size);
    const char *operands[2], *transposed[2];
    char *result = call->result;
    for (int side = 0; side < 2; side++) {
        const product_side *s = &m->sides[side];
        operands[side] = call->sides[side] + first[side] * s->stride + first[2] * s->depth_stride;
        transposed[side] = (s->stride == size) == side ? "N" : "T";
        strides[side] = (int)(MAX(s->stride, s->depth_stride) / size);
        result += first[side] * s->result_stride;
    }
    const char *numbers = size == sizeof(float) ? (const char *)singles : (const char *)doubles;
    gemm(transposed[1], transposed[0], &count[1], &count[0], &count[2], numbers + size, operands[1],
         &strides[1], operands[0], &strides[0], numbers + (adds ? size : 0), result, &result_stride, 1, 1);
}

void blas_multiply(blas_gemm *gemm, const product_method *m, const block_call *call, bool adds) {
    const int64_t extents[] = {m->sides[0].count, m->sides[1].count, m->depth},
                  most[] = {CALL_SIDE, CALL_SIDE, CALL_DEPTH};
    int64_t first[3];
    for (first[0] = 0; first[0] < extents[0]; first[0] += most[0])
        for (first[1] = 0; first[1] < extents[1]; first[1] += most[1])
            for (first[2] = 0; first[2] < extents[2]; first[2] += most[2]) {
                int count[3];
                for (int axis = 0; axis < 3; axis++)
                    count[axis] = (int)MIN(most[axis], extents[axis] - first[axis]);
                call_gemm(gemm, m, call, first, count, adds || first[2]);
                if (call->poll(call->poll_context,
                               (double)count[0] * count[1] * count[2] / m->routines->lanes))
                    return;
            }
}
