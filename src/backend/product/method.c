/* Choosing a method, by estimating the cycles that each would take. */
#include "backend/product/method.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/target.h"

enum {
    FIRST_CACHE_BYTES = 32 << 10,
    BYTES_EACH_CYCLE = 16, /* from the outer caches */
    FMA_LATENCY = 4,
    USUAL_ROWS = 6, /* of a tile. More can fill every way of a set of the cache, at a stride of 4 KB. */
    FEW_PANELS = 2, /* that read the other side, which then does not repay packing */
    MOST_DOTTED_ROWS = 32,
    DOT_STEPS = 256
};

const product_routines *product_routines_for(lw_dtype dtype) {
    bool single = dtype == LW_F32;
#ifdef __x86_64__
    if (current_target()->isa == ISA_AVX512) return single ? &avx512_f32_routines : &avx512_f64_routines;
    if (current_target()->isa == ISA_AVX2) return single ? &avx2_f32_routines : &avx2_f64_routines;
#endif
    return single ? &baseline_f32_routines : &baseline_f64_routines;
}

/* Blocks of equal depth, so that none is too shallow to repay loading and storing the result. */
static int64_t even_depth_block(const product_method *m, int64_t most) {
    if (m->depth <= most) return MAX(m->depth, 1);
    return round_up(divided_up(m->depth, divided_up(m->depth, most)), m->routines->lanes);
}

/* To lay out `rows` of `count` elements each, from those strides. */
static double packing_cycles(const product_routines *r, int64_t count, int64_t stride, int64_t rows,
                             int64_t row_stride) {
    double vectors = (double)divided_up(count, r->lanes);
    if (stride == r->size) return 2 * vectors * (double)rows;
    if (row_stride == r->size) return 4 * vectors * (double)round_up(rows, r->lanes);
    return 1.5 * (double)count * (double)rows;
}

/* Two loads and two multiplications start in each cycle. */
static double tile_cycles(const product_method *m, int64_t rows, int64_t vectors) {
    if (!rows || !vectors) return 0;
    double step = fmax(FMA_LATENCY, (double)MAX(rows * vectors, rows + vectors) / 2);
    return step * (double)m->depth + (double)(8 + rows * vectors);
}

static double strip_cycles(const product_method *m, int64_t rows, int vectors) {
    int64_t all = divided_up(m->sides[m->right].count, m->routines->lanes), panel_count = all / vectors;
    return (double)panel_count * tile_cycles(m, rows, vectors) + tile_cycles(m, rows, all % vectors);
}

static void choose_tile(product_method *m) {
    product_side *left = &m->sides[!m->right], *right = &m->sides[m->right];
    m->cycles = INFINITY;
    for (int rows = (int)MIN(MOST_TILE_ROWS, left->count); rows > 0; rows--) {
        int vectors = (int)MIN(MOST_TILE_VECTORS, divided_up(right->count, m->routines->lanes));
        while (!m->routines->tiles[rows - 1][vectors - 1]) vectors--;
        int64_t strips = left->count / rows;
        double cycles =
            (double)strips * strip_cycles(m, rows, vectors) + strip_cycles(m, left->count % rows, vectors);
        cycles *= 1 + 0.03 * abs(rows - USUAL_ROWS);
        if (cycles >= m->cycles) continue;
        m->cycles = cycles;
        left->width = rows;
        right->width = vectors * m->routines->lanes;
    }
}

static bool fits_first_cache(const product_side *side, int64_t depth) {
    return depth * llabs(side->depth_stride) <= FIRST_CACHE_BYTES;
}

static product_method by_tiles(product_method m) {
    const product_routines *r = m.routines;
    product_side *left = &m.sides[!m.right], *right = &m.sides[m.right];
    choose_tile(&m);
    m.depth_block = even_depth_block(&m, 512);
    bool is_dense = right->stride == r->size, is_reread = left->count > 4 * left->width;
    bool is_one_panel = llabs(right->depth_stride) <= right->width * r->size;
    bool is_near = is_one_panel || fits_first_cache(right, m.depth_block);
    right->packed = !is_dense || (is_reread && !is_near);
    /* Few rows are read side by side, so that the CPU sees each as a stream and fetches it early. */
    if (!right->packed && !is_near && (double)m.depth * (double)llabs(right->depth_stride) > r->cache_bytes)
        m.depth_block = even_depth_block(&m, 16);
    bool is_scattered = llabs(left->depth_stride) > CACHE_LINE && !fits_first_cache(left, m.depth_block);
    left->packed = is_scattered && left->count > 1 &&
                   (right->count > FEW_PANELS * right->width || left->count > 4 * left->width);
    if (is_scattered) m.cycles += 3 * (double)divided_up(left->count, left->width) * (double)m.depth;
    if (right->packed)
        m.cycles += packing_cycles(r, right->count, right->stride, m.depth, right->depth_stride);
    if (right->result_stride != r->size) m.cycles += 20 + 1.5 * (double)left->count * (double)right->count;
    return m;
}

static product_method by_dots(product_method m) {
    const product_routines *r = m.routines;
    int64_t rows = m.sides[!m.right].count, columns = m.sides[m.right].count;
    double steps = (double)divided_up(m.depth, r->lanes);
    if (rows * columns <= DOTS_AT_ONCE / 2) {
        m.dots = r->lone_dots;
        m.cycles = (double)(rows * columns) * (steps + 12);
    } else {
        int64_t together = MIN(rows, 2);
        m.dots = together == 1 ? r->dots : r->paired_dots;
        m.cycles = (double)(divided_up(rows, together) * divided_up(columns, DOTS_AT_ONCE / together)) *
                   (4.5 * steps + 30);
    }
    m.depth_block = even_depth_block(&m, (int64_t)DOT_STEPS * r->lanes / (rows > 4 ? 2 : 1));
    for (product_side *side = m.sides; side < m.sides + 2; side++) {
        side->width = 1;
        side->packed = side->depth_stride != r->size;
        if (side->packed)
            m.cycles += packing_cycles(r, m.depth, side->depth_stride, side->count, side->stride);
    }
    return m;
}

product_method product_method_for(const product_routines *routines, const product_side *sides,
                                  int64_t depth) {
    product_method given = {routines, {sides[0], sides[1]}, .depth = depth}, best = {.cycles = INFINITY};
    for (product_side *side = given.sides; side < given.sides + 2; side++) {
        if (side->count == 1) side->stride = side->result_stride = routines->size;
        if (depth == 1) side->depth_stride = routines->size;
    }
    for (given.right = 1; given.right >= 0; given.right--) {
        product_method tiled = by_tiles(given);
        if (tiled.cycles < best.cycles) best = tiled;
        if (sides[!given.right].count > MIN(MOST_DOTTED_ROWS, sides[given.right].count)) continue;
        product_method dotted = by_dots(given);
        if (dotted.cycles < best.cycles) best = dotted;
    }
    double rows = (double)sides[0].count, columns = (double)sides[1].count;
    best.cycles += ((rows + columns) * (double)depth + rows * columns) * routines->size / BYTES_EACH_CYCLE;
    return best;
}
