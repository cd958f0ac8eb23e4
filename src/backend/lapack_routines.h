/* What lapack.c shares with the routines for each dtype and instruction set. */
#ifndef LW_BACKEND_LAPACK_ROUTINES_H
#define LW_BACKEND_LAPACK_ROUTINES_H

#include "kernel/linalg.h"

/* A library's routines for one dtype. Fortran takes the length of each text after the other arguments. */
typedef struct lapack_library {
    void (*getrf)(const int *rows, const int *columns, void *a, const int *stride, void *pivots, int *status);
    void (*potrf)(const char *triangle, const int *order, void *a, const int *stride, int *status, size_t);
    void (*trsv)(const char *triangle, const char *transpose, const char *diagonal, const int *order,
                 const void *a, const int *stride, void *x, const int *step, size_t, size_t, size_t);
    void (*trsm)(const char *side, const char *triangle, const char *transpose, const char *diagonal,
                 const int *rows, const int *columns, const void *scale, const void *a, const int *stride,
                 void *x, const int *x_stride, size_t, size_t, size_t, size_t);
} lapack_library;

/* With no library it does all the work itself. */
typedef void lapack_runner(const linalg_call *call, const lapack_library *library,
                           const void *const *operands, void *const *results);

lapack_runner *lapack_runner_for(lw_dtype dtype);

#endif
