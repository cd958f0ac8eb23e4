/* A step of a plan that is no kernel: one factorisation or solve, on whole row-major buffers. */
#ifndef LW_KERNEL_LINALG_H
#define LW_KERNEL_LINALG_H

#include "lanewise/types.h"

/* Each has the operands and the results of the primitive of its name. */
typedef enum linalg_routine {
    LINALG_LU,
    LINALG_LU_SOLVE,
    LINALG_LU_INVERSE,
    LINALG_TRIANGULAR_SOLVE,
    LINALG_CHOLESKY
} linalg_routine;

typedef struct linalg_call {
    linalg_routine routine;
    lw_dtype dtype;
    int64_t order, columns; /* of the first result, which is not empty */
    bool transposed, unit;  /* of a solve */
    bool lower;             /* where a triangle lies */
    bool mean;              /* Cholesky reads the mean of both triangles */
} linalg_call;

#endif
