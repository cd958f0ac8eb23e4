/* Factorisations and solves on row-major buffers, for one dtype and instruction set. The built-in ones halve
 * their problem until nearly all the work is one product. A library sees each matrix as its transpose.
 *
 * It takes REAL, PIVOT, NAME, VECTOR_BYTES, TARGET and FUSED, and undefines them. */
#define VECTOR NAME(vector)
#define VIEW NAME(view)
#define LANES ((int64_t)(VECTOR_BYTES / sizeof(REAL)))
#define AT(m, i, j) ((m).first[(i) * (m).down + (j) * (m).across])
#define FROM(m, i, j) ((VIEW){&AT(m, i, j), (m).down, (m).across})
#define LOAD(address) (*(const VECTOR *)(address))
#define STORE(address, v) (*(VECTOR *)(address) = (v))
#define SPLAT(x) ((x) - (VECTOR){0})

typedef REAL VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(REAL)), may_alias));

/* Only the left factor of a product, or the triangle of a solve, may have rows that are not contiguous. */
typedef struct VIEW {
    REAL *first;
    int64_t down, across;
} VIEW;

TARGET static inline void NAME(add_scaled)(REAL *y, const REAL *x, REAL scale, int64_t count) {
    int64_t j = 0;
    for (; j + LANES <= count; j += LANES) STORE(y + j, FUSED(SPLAT(scale), LOAD(x + j), LOAD(y + j)));
    for (; j < count; j++) y[j] += scale * x[j];
}

TARGET static inline void NAME(scale)(REAL *x, REAL scale, int64_t count) {
    int64_t j = 0;
    for (; j + LANES <= count; j += LANES) STORE(x + j, LOAD(x + j) * scale);
    for (; j < count; j++) x[j] *= scale;
}

TARGET static void NAME(swap)(REAL *x, REAL *y, int64_t count) {
    int64_t j = 0;
    for (; j + LANES <= count; j += LANES) {
        VECTOR kept = LOAD(x + j);
        STORE(x + j, LOAD(y + j));
        STORE(y + j, kept);
    }
    for (; j < count; j++) {
        REAL kept = x[j];
        x[j] = y[j];
        y[j] = kept;
    }
}

/* Transposes in place, or takes the mean with the transpose. */
static inline void NAME(mirror)(REAL *a, int64_t order, bool mean) {
    for (int64_t top = 0; top < order; top += TRANSPOSED_ORDER)
        for (int64_t j = 0; j < MIN(top + TRANSPOSED_ORDER, order); j++)
            for (int64_t i = MAX(top, j + 1); i < MIN(top + TRANSPOSED_ORDER, order); i++) {
                REAL below = a[i * order + j], above = a[j * order + i];
                a[i * order + j] = mean ? (below + above) / 2 : above;
                a[j * order + i] = mean ? (below + above) / 2 : below;
            }
}

/* c -= a strip, for at most TILE_ROWS rows. The last row stands in for those that are missing. */
TARGET static void NAME(subtract_tile)(VIEW c, VIEW a, const REAL *strip, int64_t rows, int64_t columns,
                                       int64_t depth) {
    VECTOR totals[TILE_ROWS][2];
    const REAL *factors[TILE_ROWS];
#pragma GCC unroll 8
    for (int i = 0; i < TILE_ROWS; i++) {
        factors[i] = &AT(a, MIN(i, rows - 1), 0);
        totals[i][0] = totals[i][1] = (VECTOR){0};
    }
    for (int64_t k = 0; k < depth; k++, strip += 2 * LANES) {
#pragma GCC unroll 8
        for (int i = 0; i < TILE_ROWS; i++) {
            VECTOR factor = SPLAT(factors[i][k * a.across]);
            totals[i][0] = FUSED(factor, LOAD(strip), totals[i][0]);
            totals[i][1] = FUSED(factor, LOAD(strip + LANES), totals[i][1]);
        }
    }
#pragma GCC unroll 8
    for (int i = 0; i < TILE_ROWS; i++) {
        REAL row[2 * LANES];
        STORE(row, totals[i][0]);
        STORE(row + LANES, totals[i][1]);
        if (i < rows) NAME(add_scaled)(&AT(c, i, 0), row, -1, columns);
    }
}

TARGET static void NAME(pack)(REAL *strip, VIEW b, int64_t columns, int64_t depth) {
    for (int64_t k = 0; k < depth; k++, strip += 2 * LANES) {
        const REAL *row = &AT(b, k, 0);
        bool whole = columns == 2 * LANES;
        STORE(strip, whole ? LOAD(row) : (VECTOR){0});
        STORE(strip + LANES, whole ? LOAD(row + LANES) : (VECTOR){0});
        for (int64_t j = 0; !whole && j < columns; j++) strip[j] = row[j];
    }
}

/* c -= a b */
TARGET static void NAME(subtract_product)(VIEW c, VIEW a, VIEW b, int64_t rows, int64_t columns,
                                          int64_t depth) {
    _Alignas(VECTOR_BYTES) REAL strip[PACKED_DEPTH * 2 * LANES];
    for (int64_t k = 0; k < depth; k += PACKED_DEPTH)
        for (int64_t top = 0; top < rows; top += PACKED_ROWS)
            for (int64_t j = 0; j < columns; j += 2 * LANES) {
                int64_t width = MIN(2 * LANES, columns - j), length = MIN(PACKED_DEPTH, depth - k);
                NAME(pack)(strip, FROM(b, k, j), width, length);
                for (int64_t i = top; i < MIN(top + PACKED_ROWS, rows); i += TILE_ROWS) NAME(subtract_tile)
                (FROM(c, i, j), FROM(a, i, k), strip, MIN(TILE_ROWS, rows - i), width, length);
            }
}

TARGET static void NAME(solve_lower)(VIEW a, VIEW x, int64_t order, int64_t columns, bool unit) {
    if (order > UNBLOCKED_ORDER) {
        int64_t half = first_half(order);
        NAME(solve_lower)(a, x, half, columns, unit);
        NAME(subtract_product)(FROM(x, half, 0), FROM(a, half, 0), x, order - half, columns, half);
        NAME(solve_lower)(FROM(a, half, half), FROM(x, half, 0), order - half, columns, unit);
        return;
    }
    for (int64_t i = 0; i < order; i++) {
        for (int64_t k = 0; k < i; k++) NAME(add_scaled)(&AT(x, i, 0), &AT(x, k, 0), -AT(a, i, k), columns);
        if (!unit) NAME(scale)(&AT(x, i, 0), 1 / AT(a, i, i), columns);
    }
}

TARGET static void NAME(eliminate)(VIEW a, PIVOT *pivots, int64_t order, int64_t k, int64_t end) {
    int64_t best = k;
    REAL largest = 0;
    for (int64_t i = k; i < order; i++) {
        REAL size = _Generic(AT(a, i, k), float : fabsf, double : fabs)(AT(a, i, k));
        if (size > largest) largest = size, best = i;
    }
    pivots[k] = (PIVOT)best; // NOLINT(readability-redundant-casting): not for every type
    if (best != k) NAME(swap)(&AT(a, k, 0), &AT(a, best, 0), order);
    const REAL *top = &AT(a, k, 0), divisor = top[k] == 0 ? 1 : top[k];
    for (int64_t i = k + 1; i < order; i++) {
        REAL *row = &AT(a, i, 0), multiplier = row[k] /= divisor;
        for (int64_t j = k + 1; j < end; j++) row[j] -= multiplier * top[j];
    }
}

/* Factors the columns from `start` to before `end`, which are up to date. */
TARGET static void NAME(factor_columns)(VIEW a, PIVOT *pivots, int64_t order, int64_t start, int64_t end) {
    if (end - start <= UNBLOCKED_ORDER) {
        for (int64_t k = start; k < end; k++) NAME(eliminate)(a, pivots, order, k, end);
        return;
    }
    int64_t half = first_half(end - start), middle = start + half;
    NAME(factor_columns)(a, pivots, order, start, middle);
    NAME(solve_lower)(FROM(a, start, start), FROM(a, start, middle), half, end - middle, true);
    NAME(subtract_product)
    (FROM(a, middle, middle), FROM(a, middle, start), FROM(a, start, middle), order - middle, end - middle,
     half);
    NAME(factor_columns)(a, pivots, order, middle, end);
}

static void NAME(lu)(const lapack_library *library, REAL *a, PIVOT *pivots, int64_t order) {
    if (!library) {
        NAME(factor_columns)((VIEW){a, order, 1}, pivots, order, 0, order);
        return;
    }
    int size = (int)order, status = 0;
    NAME(mirror)(a, order, false);
    library->getrf(&size, &size, a, &size, pivots, &status);
    NAME(mirror)(a, order, false);
    for (int64_t i = order - 1; i >= 0; i--) { /* backward, since they widen in place */
        int row = 0;
        memcpy(&row, (const char *)pivots + (size_t)i * sizeof row, sizeof row);
        pivots[i] = MAX(i, MIN(row, size) - 1); /* some libraries name no row for a column of NaN */
    }
}

/* Takes the rows of U from `start` to before `middle` out of those from there to before `end`. */
TARGET static void NAME(update_rows)(VIEW u, int64_t order, int64_t start, int64_t middle, int64_t end) {
    VIEW above = FROM(u, start, middle), transposed = {above.first, 1, order};
    NAME(subtract_product)
    (FROM(u, middle, middle), transposed, above, end - middle, order - middle, middle - start);
}

/* Makes some rows of U, where U' U = a. They are up to date. */
TARGET static void NAME(factor_rows)(VIEW u, int64_t order, int64_t start, int64_t end) {
    if (end - start > UNBLOCKED_ORDER) {
        int64_t middle = start + first_half(end - start);
        NAME(factor_rows)(u, order, start, middle);
        NAME(update_rows)(u, order, start, middle, end);
        NAME(factor_rows)(u, order, middle, end);
        return;
    }
    for (int64_t i = start; i < end; i++) {
        REAL *row = &AT(u, i, i);
        for (int64_t k = start; k < i; k++) NAME(add_scaled)(row, &AT(u, k, i), -AT(u, k, i), order - i);
        row[0] = _Generic(row[0], float : sqrtf, double : sqrt)(row[0]);
        NAME(scale)(row + 1, 1 / row[0], order - i - 1);
    }
}

static void NAME(cholesky)(const linalg_call *call, const lapack_library *library, REAL *a) {
    int64_t order = call->order;
    VIEW u = {a, order, 1};
    int size = (int)order, status = 0;
    if (call->lower || call->mean) NAME(mirror)(a, order, call->mean);
    if (library) library->potrf("L", &size, a, &size, &status, 1);
    for (int64_t start = 0; !library && start < order; start += CHOLESKY_ROWS) {
        NAME(update_rows)(u, order, 0, start, MIN(start + CHOLESKY_ROWS, order));
        NAME(factor_rows)(u, order, start, MIN(start + CHOLESKY_ROWS, order));
    }
    bool definite = status == 0 && a[order * order - 1] > 0;
    for (int64_t i = 0; i < order; i++) {
        memset(&AT(u, i, 0), 0, (size_t)i * sizeof(REAL));
        for (int64_t j = i; !definite && j < order; j++) AT(u, i, j) = NAN;
    }
    if (call->lower) NAME(mirror)(a, order, false);
}

/* Libraries differ in what they make of a zero on the diagonal: some skip it where the right side is zero
 * too. */
static bool NAME(is_regular)(const REAL *a, int64_t order) {
    for (int64_t i = 0; i < order; i++)
        if (!isnormal(a[i * order + i])) return false;
    return true;
}

static void NAME(substitute)(const linalg_call *call, const lapack_library *library, const REAL *a, REAL *x,
                             bool lower, bool unit) {
    int64_t order = call->order, columns = call->columns;
    if (library) {
        int size = (int)order, width = (int)columns;
        const char *triangle = lower ? "U" : "L", *diagonal = unit ? "U" : "N";
        if (columns == 1)
            library->trsv(triangle, call->transposed ? "N" : "T", diagonal, &size, a, &size, x, &width, 1, 1,
                          1);
        else
            library->trsm("R", triangle, call->transposed ? "T" : "N", diagonal, &width, &size, &(REAL){1}, a,
                          &size, x, &width, 1, 1, 1, 1);
        return;
    }
    VIEW triangle = {(REAL *)a, call->transposed ? 1 : order, call->transposed ? order : 1},
         unknown = {x, columns, 1};
    if (lower == call->transposed) { /* counted from the end, an upper triangle is a lower one */
        triangle = (VIEW){&AT(triangle, order - 1, order - 1), -triangle.down, -triangle.across};
        unknown = (VIEW){&AT(unknown, order - 1, 0), -columns, 1};
    }
    NAME(solve_lower)(triangle, unknown, order, columns, unit);
}

static void NAME(lu_solve)(const linalg_call *call, const lapack_library *library, const REAL *factors,
                           const PIVOT *pivots, REAL *x) {
    int64_t columns = call->columns;
    bool transposed = call->transposed;
    for (int64_t i = 0; !transposed && i < call->order; i++)
        NAME(swap)(x + i * columns, x + pivots[i] * columns, columns);
    NAME(substitute)(call, library, factors, x, !transposed, !transposed);
    NAME(substitute)(call, library, factors, x, transposed, transposed);
    for (int64_t i = call->order - 1; transposed && i >= 0; i--)
        NAME(swap)(x + i * columns, x + pivots[i] * columns, columns);
}

static void NAME(run)(const linalg_call *call, const lapack_library *library, const void *const *operands,
                      void *const *results) {
    REAL *x = results[0];
    size_t bytes = (size_t)(call->order * call->columns) * sizeof(REAL);
    bool factors = call->routine == LINALG_LU || call->routine == LINALG_CHOLESKY;
    if (library && !factors && !call->unit && !NAME(is_regular)(operands[0], call->order)) library = NULL;
    switch (call->routine) {
    case LINALG_LU: NAME(lu)(library, memcpy(x, operands[0], bytes), results[1], call->order); break;
    case LINALG_CHOLESKY: NAME(cholesky)(call, library, memcpy(x, operands[0], bytes)); break;
    case LINALG_LU_SOLVE:
        NAME(lu_solve)(call, library, operands[0], operands[1], memcpy(x, operands[2], bytes));
        break;
    case LINALG_LU_INVERSE:
        memset(x, 0, bytes);
        for (int64_t i = 0; i < call->order; i++) x[i * call->order + i] = 1;
        NAME(lu_solve)(call, library, operands[0], operands[1], x);
        break;
    case LINALG_TRIANGULAR_SOLVE:
        NAME(substitute)(call, library, operands[0], memcpy(x, operands[1], bytes), call->lower, call->unit);
        break;
    }
}

#undef VECTOR
#undef VIEW
#undef LANES
#undef AT
#undef FROM
#undef LOAD
#undef STORE
#undef SPLAT
#undef REAL
#undef PIVOT
#undef NAME
#undef VECTOR_BYTES
#undef TARGET
#undef FUSED
