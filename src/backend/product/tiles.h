/* Tiles of the result that stay in registers over the depth. Each step loads a row of the right side, and
 * multiplies it by one element of the left for each row of the tile. */

typedef struct tile_shape {
    int rows, vectors;
    bool ragged; /* its last vector is partly filled */
} tile_shape;

typedef vector tile_sums[MOST_TILE_ROWS][MOST_TILE_VECTORS];

INLINE vector load_column(tile_shape shape, const char *row, int j, int last_lanes) {
    const char *from = row + j * VECTOR_BYTES;
    return shape.ragged && j == shape.vectors - 1 ? load_part(from, last_lanes) : load(from);
}

INLINE void sum_tile(tile_shape shape, tile_sums sums, const product_grid *g, const char *left,
                     const char *right, int last_lanes) {
    int64_t stride = g->left.stride, left_step = g->left.depth_stride, right_step = g->right.depth_stride;
    UNROLLED (int i = 0; i < shape.rows; i++)
        UNROLLED (int j = 0; j < shape.vectors; j++) sums[i][j] = splat(0);
    int64_t at = 0, right_at = 0;
    for (int64_t k = g->depth; k > 0; k--, at += left_step, right_at += right_step) {
        vector columns[MOST_TILE_VECTORS];
        UNROLLED (int j = 0; j < shape.vectors; j++)
            columns[j] = load_column(shape, right + right_at, j, last_lanes);
        UNROLLED (int i = 0; i < shape.rows; i++) {
            vector factor = splat(load_real(left + i * stride + at));
            UNROLLED (int j = 0; j < shape.vectors; j++)
                sums[i][j] = multiply_add(factor, columns[j], sums[i][j]);
        }
    }
}

INLINE void store_tile(tile_shape shape, tile_sums sums, const product_grid *g, char *result,
                       int last_lanes) {
    int64_t stride = g->row_stride;
    if (g->adds) {
        UNROLLED (int i = 0; i < shape.rows; i++)
            UNROLLED (int j = 0; j < shape.vectors; j++)
                sums[i][j] += load_column(shape, result + i * stride, j, last_lanes);
    }
    UNROLLED (int i = 0; i < shape.rows; i++)
        UNROLLED (int j = 0; j < shape.vectors; j++) {
            char *to = result + i * stride + j * VECTOR_BYTES;
            if (shape.ragged && j == shape.vectors - 1)
                store_part(to, sums[i][j], last_lanes);
            else
                store(to, sums[i][j]);
        }
}

/* A panel of the left side stays in the first cache while all those of the right pass through. */
INLINE void run_tiles(tile_shape shape, const product_grid *g) {
    int last_lanes = (int)(g->columns & (LANES - 1));
    for (int64_t row = 0, strip = 0; row < g->rows; row += shape.rows, strip++)
        for (int64_t column = 0, panel = 0; column < g->columns; column += shape.vectors * LANES, panel++) {
            tile_sums sums;
            sum_tile(shape, sums, g, g->left.first + strip * g->left.step,
                     g->right.first + panel * g->right.step, last_lanes);
            store_tile(shape, sums, g, g->result + row * g->row_stride + column * REAL_BYTES, last_lanes);
        }
}

#define UP_TO_1(X, rows) X(rows, 1)
#define UP_TO_2(X, rows) UP_TO_1(X, rows) X(rows, 2)
#define UP_TO_3(X, rows) UP_TO_2(X, rows) X(rows, 3)
#define UP_TO_4(X, rows) UP_TO_3(X, rows) X(rows, 4)
#define UP_TO_8(X, rows) UP_TO_4(X, rows) X(rows, 5) X(rows, 6) X(rows, 7) X(rows, 8)

/* clang-format off */
#if REGISTERS == 32
#define TILE_SHAPES(X) UP_TO_8(X, 1) UP_TO_4(X, 2) UP_TO_4(X, 3) UP_TO_4(X, 4) UP_TO_4(X, 5) UP_TO_4(X, 6)   \
                       UP_TO_2(X, 7) UP_TO_2(X, 8)
#else
#define TILE_SHAPES(X) UP_TO_8(X, 1) UP_TO_4(X, 2) UP_TO_3(X, 3) UP_TO_2(X, 4) UP_TO_2(X, 5) UP_TO_2(X, 6)   \
                       UP_TO_1(X, 7) UP_TO_1(X, 8)
#endif
/* clang-format on */

#define DEFINE_TILES(rows, vectors)                                                                          \
    static TARGET void tiles_##rows##_by_##vectors(const product_grid *g) {                                  \
        if (g->columns & (LANES - 1))                                                                        \
            run_tiles((tile_shape){rows, vectors, true}, g);                                                 \
        else                                                                                                 \
            run_tiles((tile_shape){rows, vectors, false}, g);                                                \
    }
TILE_SHAPES(DEFINE_TILES)

#define LIST_TILES(rows, vectors) [(rows)-1][(vectors)-1] = tiles_##rows##_by_##vectors,
