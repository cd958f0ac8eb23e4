/* Making a block of a product with a BLAS. */
#ifndef LW_BACKEND_PRODUCT_BLAS_H
#define LW_BACKEND_PRODUCT_BLAS_H

#include "backend/product/multiply.h"

/* Fortran takes the length of each text after the other arguments. */
typedef void blas_gemm(const char *a_transposed, const char *b_transposed, const int *rows,
                       const int *columns, const int *depth, const void *scale, const void *a,
                       const int *a_stride, const void *b, const int *b_stride, const void *kept, void *c,
                       const int *c_stride, size_t, size_t);

/* As for this value of LANEWISE_BLAS; or NULL. See find_routines. */
blas_gemm *blas_find(lw_dtype dtype, const char *setting);

/* Whether it can take these sides, and a result that is dense along the second, without a copy. */
bool blas_can_multiply(const product_method *m);

/* Makes the whole product, in calls that are short enough to poll between. It needs no room. */
void blas_multiply(blas_gemm *gemm, const product_method *m, const block_call *call, bool adds);

#endif
