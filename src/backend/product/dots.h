/* Dot products, with the lanes along the depth: for a result too narrow to fill a vector. */

/* The sum of the lanes of each of DOTS_AT_ONCE vectors, all in the same order. */
INLINE void sum_lanes(vector *v, real *sums) {
    typedef real group __attribute__((vector_size(GROUP_BYTES)));
    UNROLLED (int first = 0; first < DOTS_AT_ONCE; first += GROUP) {
        vector *some = v + first;
        UNROLLED (int half = GROUP / 2; half; half /= 2)
            UNROLLED (int i = 0; i < half; i++)
                some[i] =
                    SHUFFLE(some[i], some[i + half], ZIPPED, 0) + SHUFFLE(some[i], some[i + half], ZIPPED, 1);
        group groups[GROUPS];
        memcpy(groups, some, sizeof groups);
        UNROLLED (int half = GROUPS / 2; half; half /= 2)
            UNROLLED (int i = 0; i < half; i++) groups[i] += groups[i + half];
        memcpy(sums + first, groups, sizeof *groups);
    }
}

INLINE void store_dot(const product_grid *g, int64_t row, int64_t column, real sum) {
    real *to = (real *)(g->result + row * g->row_stride + column * g->column_stride);
    *to = g->adds ? *to + sum : sum;
}

INLINE void step_dots(int rows, vector *v, const char *const *left, const char *const *right, int64_t at,
                      int lanes) {
    vector factors[2];
    UNROLLED (int i = 0; i < rows; i++)
        factors[i] = lanes == LANES ? load(left[i] + at) : load_part(left[i] + at, lanes);
    UNROLLED (int j = 0; j < DOTS_AT_ONCE / rows; j++) {
        vector column = lanes == LANES ? load(right[j] + at) : load_part(right[j] + at, lanes);
        UNROLLED (int i = 0; i < rows; i++)
            v[j * rows + i] = multiply_add(factors[i], column, v[j * rows + i]);
    }
}

/* Past the edges it repeats the last row or column, and drops the sums. */
INLINE void dot_tile(int rows, const product_grid *g, int64_t row, int64_t column) {
    const char *left[2], *right[DOTS_AT_ONCE];
    UNROLLED (int i = 0; i < rows; i++) left[i] = g->left.first + MIN(row + i, g->rows - 1) * g->left.step;
    UNROLLED (int j = 0; j < DOTS_AT_ONCE / rows; j++)
        right[j] = g->right.first + MIN(column + j, g->columns - 1) * g->right.step;
    vector v[DOTS_AT_ONCE];
    UNROLLED (int i = 0; i < DOTS_AT_ONCE; i++) v[i] = splat(0);
    int rest = (int)(g->depth & (LANES - 1));
    int64_t whole = (g->depth - rest) * REAL_BYTES;
    for (int64_t at = 0; at < whole; at += VECTOR_BYTES) step_dots(rows, v, left, right, at, LANES);
    if (rest) step_dots(rows, v, left, right, whole, rest);
    real sums[DOTS_AT_ONCE];
    sum_lanes(v, sums);
    if (rows == 1 && column + DOTS_AT_ONCE <= g->columns && g->column_stride == REAL_BYTES && !g->adds) {
        memcpy(g->result + row * g->row_stride + column * REAL_BYTES, sums, sizeof sums);
        return;
    }
    for (int i = 0; i < MIN(rows, g->rows - row); i++)
        for (int j = 0; j < MIN(DOTS_AT_ONCE / rows, g->columns - column); j++)
            store_dot(g, row + i, column + j, sums[j * rows + i]);
}

INLINE product_grid one_item(const product_grid *all, int item) {
    product_grid g = *all;
    g.left.first += item * g.left.item_stride;
    g.right.first += item * g.right.item_stride;
    g.result += item * g.item_stride;
    return g;
}

/* The rows are few, and stay in cache while the columns pass through once. */
INLINE void run_dots(int rows, const product_grid *all) {
    for (int item = 0; item < all->items; item++) {
        product_grid g = one_item(all, item);
        for (int64_t column = 0; column < g.columns; column += DOTS_AT_ONCE / rows)
            for (int64_t row = 0; row < g.rows; row += rows) dot_tile(rows, &g, row, column);
    }
}

static TARGET void dots(const product_grid *g) { run_dots(1, g); }

static TARGET void paired_dots(const product_grid *g) { run_dots(2, g); }

INLINE real lone_dot(const char *left, const char *right, int64_t depth) {
    enum { CHAINS = 4 };
    vector v[CHAINS];
    UNROLLED (int i = 0; i < CHAINS; i++) v[i] = splat(0);
    for (; depth >= CHAINS * LANES; depth -= CHAINS * LANES)
        UNROLLED (int i = 0; i < CHAINS; i++, left += VECTOR_BYTES, right += VECTOR_BYTES)
            v[i] = multiply_add(load(left), load(right), v[i]);
    for (; depth >= LANES; depth -= LANES, left += VECTOR_BYTES, right += VECTOR_BYTES)
        v[0] = multiply_add(load(left), load(right), v[0]);
    if (depth) v[1] = multiply_add(load_part(left, (int)depth), load_part(right, (int)depth), v[1]);
    vector all = (v[0] + v[1]) + (v[2] + v[3]);
    real sums[LANES];
    memcpy(sums, &all, sizeof sums);
    UNROLLED (int half = LANES / 2; half; half /= 2)
        UNROLLED (int i = 0; i < half; i++) sums[i] += sums[i + half];
    return sums[0];
}

static TARGET void lone_dots(const product_grid *all) {
    for (int item = 0; item < all->items; item++) {
        product_grid g = one_item(all, item);
        for (int64_t column = 0; column < g.columns; column++)
            for (int64_t row = 0; row < g.rows; row++)
                store_dot(&g, row, column,
                          lone_dot(g.left.first + row * g.left.step, g.right.first + column * g.right.step,
                                   g.depth));
    }
}
