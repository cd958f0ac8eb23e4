/* Which products a BLAS makes. */
#ifndef LW_RUNTIME_PRODUCT_BLAS_H
#define LW_RUNTIME_PRODUCT_BLAS_H

#include "backend/product/blas.h"

/* The routine for this product, or NULL. The first product that is large enough looks for one, which may
 * warn, fail and run the host's code. The choice then holds for the life of the process. */
blas_gemm *blas_for(const product_method *m);

/* Whether a routine clearly beats our own, on square matrices of this order. */
bool blas_wins_race(blas_gemm *gemm, lw_dtype dtype, int64_t order);

#endif
