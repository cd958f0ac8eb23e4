/* The built-in routines and the system's library, checked by multiplying their results back. */
#include "backend/lapack.h"
#include "base/dtype.h"
#include "support/check.h"

static const int orders[] = {1, 7, 8, 9, 33, 50, 131, 203};
static uint64_t seed = 1;

typedef struct matrix {
    lw_dtype dtype;
    int rows, columns;
    void *elements;
} matrix;

static double get(matrix m, int i, int j) {
    int k = i * m.columns + j;
    return m.dtype == LW_F32 ? ((float *)m.elements)[k] : ((double *)m.elements)[k];
}

static void set(matrix m, int i, int j, double x) {
    scalar_store(m.dtype, m.elements, i * m.columns + j, scalar_of_double(m.dtype, x));
}

static matrix random_matrix(lw_dtype dtype, int rows, int columns, double size) {
    matrix m = {dtype, rows, columns,
                arena_allocate(scratch(), (size_t)rows * (size_t)columns, (size_t)dtype_size(dtype))};
    for (int k = 0; k < rows * columns; k++)
        set(m, k / columns, k % columns, random_between(&seed, -size, size));
    return m;
}

/* Its rows are dominated by the element `shift` to the right of the diagonal. */
static matrix dominant_matrix(lw_dtype dtype, int order, int shift) {
    matrix a = random_matrix(dtype, order, order, 1.0 / order);
    for (int i = 0; i < order; i++) set(a, i, (i + shift) % order, 2);
    return a;
}

static matrix run(linalg_call call, matrix like, const void *const *operands, void *pivots) {
    matrix result = random_matrix(like.dtype, like.rows, like.columns, 1);
    call.dtype = like.dtype, call.order = like.rows, call.columns = like.columns;
    lapack_run(&call, operands, (void *[]){result.elements, pivots});
    return result;
}

static matrix solve(matrix a, matrix b, bool transposed) {
    void *pivots = NEW(scratch(), int64_t, a.rows);
    matrix factors = run((linalg_call){.routine = LINALG_LU}, a, (const void *[]){a.elements}, pivots);
    linalg_call call = {LINALG_LU_SOLVE, .transposed = transposed};
    return run(call, b, (const void *[]){factors.elements, pivots, b.elements}, NULL);
}

static void check_product(matrix a, bool transposed, matrix x, matrix b) {
    for (int i = 0; i < b.rows; i++)
        for (int j = 0; j < b.columns; j++) {
            double total = 0;
            for (int k = 0; k < a.rows; k++)
                total += (transposed ? get(a, k, i) : get(a, i, k)) * get(x, k, j);
            CHECK_NEAR(total, get(b, i, j), a.dtype == LW_F32 ? 1e-5 : 1e-13);
        }
}

/* A machine may have no library, and then the built-in routines run twice. */
static void in_every_way(void (*check)(lw_dtype dtype, int order)) {
    for (int library = 0; library < 2; library++) {
        lapack_choose(library ? "liblapack.so.3" : "builtin");
        for (int i = library ? COUNT_OF(orders) - 2 : 0; i < COUNT_OF(orders); i++) {
            check(LW_F32, orders[i]);
            check(LW_F64, orders[i]);
        }
    }
}

static void check_lu(lw_dtype dtype, int order) {
    matrix a = dominant_matrix(dtype, order, 3);
    for (int form = 0; form < 4; form++) {
        matrix b = random_matrix(dtype, order, form & 2 ? 37 : 1, 1);
        check_product(a, form & 1, solve(a, b, form & 1), b);
    }
}

TEST(lu_solves_with_a_matrix_and_its_transpose) { in_every_way(check_lu); }

static void check_triangular(lw_dtype dtype, int order) {
    for (int form = 0; form < 16; form++) {
        linalg_call call = {LINALG_TRIANGULAR_SOLVE, .transposed = form & 1, .lower = form & 2,
                            .unit = form & 4};
        matrix a = dominant_matrix(dtype, order, 0), given = random_matrix(dtype, order, order, 1);
        for (int i = 0; i < order; i++)
            for (int j = 0; j < order; j++) {
                bool read = i == j ? !call.unit : (j < i) == call.lower;
                set(given, i, j, read ? get(a, i, j) : NAN);
                if (!read) set(a, i, j, i == j);
            }
        matrix b = random_matrix(dtype, order, form & 8 ? 5 : 1, 1);
        check_product(a, call.transposed, run(call, b, (const void *[]){given.elements, b.elements}, NULL),
                      b);
    }
}

TEST(a_triangular_solve_reads_only_its_triangle) { in_every_way(check_triangular); }

static matrix cholesky(matrix a) {
    return run((linalg_call){LINALG_CHOLESKY, .lower = true}, a, (const void *[]){a.elements}, NULL);
}

static void check_cholesky(lw_dtype dtype, int order) {
    matrix a = dominant_matrix(dtype, order, 0), upper = random_matrix(dtype, order, order, 1);
    for (int i = 0; i < order; i++)
        for (int j = 0; j < i; j++) set(a, j, i, NAN);
    matrix factor = cholesky(a);
    for (int i = 0; i < order; i++)
        for (int j = 0; j < order; j++) {
            set(upper, i, j, get(factor, j, i));
            if (j < i) set(a, j, i, get(a, i, j));
        }
    check_product(factor, false, upper, a);
}

TEST(cholesky_reads_only_the_lower_triangle) { in_every_way(check_cholesky); }

static void check_failures(lw_dtype dtype, int order) {
    matrix a = dominant_matrix(dtype, order, 0), zeros = random_matrix(dtype, order, 2, 0);
    for (int i = 0; i < order; i++) set(a, i, order / 2, 0);
    CHECK(isnan(get(solve(a, zeros, false), order / 2, 0)));
    for (int poisoned = 0; poisoned < 2; poisoned++) {
        if (poisoned) set(a, order / 2, order / 2, NAN);
        matrix factor = cholesky(a);
        for (int k = 0; k < order * order; k++)
            CHECK_NEAR(get(factor, k / order, k % order), k % order <= k / order ? NAN : 0, 0);
    }
    CHECK(isnan(get(solve(a, zeros, true), order / 2, 1)));
}

TEST(singular_matrices_fail_alike_everywhere) { in_every_way(check_failures); }

TEST(a_library_must_have_every_routine) {
    CHECK(!lapack_choose("builtin"));
    CHECK(!lapack_choose("libm.so.6"));
    CHECK(!lapack_choose("no-such-library.so"));
}
