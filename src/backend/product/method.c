/* Choosing a method, by estimating the cycles that each would take. The factors were measured with AVX2. */
#include "backend/product/method.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/target.h"

enum {
    FAR_BYTES = 2 << 20,    /* of an operand that no second cache holds */
    COMPACT_STRIDE = 640,   /* up to which the CPU fetches rows as one stream */
    CLASHING_STRIDE = 1024, /* whose multiples put the rows in a few sets of the first cache */
    BYTES_EACH_CYCLE = 16,  /* from the outer caches */
    FMA_LATENCY = 4,
    STEPS_AHEAD = 8,
    USUAL_ROWS = 6, /* of a tile. More can fill every way of a set of the cache, at a stride of 4 KB. */
    FEW_STRIPS = 4, /* that read the right side, which then does not repay packing */
    MOST_DOTTED_ROWS = 32,
    MOST_ITEMS_TOGETHER = 32,
    /* Of blocks of the depth: */
    USUAL_DEPTH = 512,
    MANY_BLOCKS = 4,
    SHALLOW_DEPTH = 64,
    STREAMS = 8, /* as many rows as the CPU can fetch side by side */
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
    return round_up(divided_up(m->depth, divided_up(m->depth, most)), MIN(most, m->routines->lanes));
}

/* To lay out `rows` of `count` elements each, from those strides. */
static double packing_cycles(const product_routines *r, int64_t count, int64_t stride, int64_t rows,
                             int64_t row_stride) {
    double vectors = (double)divided_up(count, r->lanes);
    if (stride == r->size) return 3 * vectors * (double)rows;
    if (row_stride == r->size) return 6 * vectors * (double)round_up(rows, r->lanes);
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

static double bytes_spanned(const product_side *side, int64_t depth) {
    return (double)depth * (double)llabs(side->depth_stride);
}

/* A deep product of two narrow operands reads them in place, and fetches each block during the one before. */
static bool streams_both(product_method *m) {
    product_side *left = &m->sides[!m->right], *right = &m->sides[m->right];
    if (right->packed || m->depth <= MANY_BLOCKS * USUAL_DEPTH) return false;
    if (llabs(left->depth_stride) + llabs(right->depth_stride) > COMPACT_STRIDE) return false;
    if (llabs(left->depth_stride) <= m->routines->size && left->count > 1) return false;
    m->depth_block = even_depth_block(m, SHALLOW_DEPTH);
    for (product_side *side = m->sides; side < m->sides + 2; side++)
        side->ahead = m->depth_block * side->depth_stride;
    return true;
}

/* With few rows on the left, a large right side is read about once. Shallow blocks then take it in the order
 * that it lies in, and it is packed only if its rows would evict one another before they are read again. */
static bool streams_right(product_method *m) {
    product_side *left = &m->sides[!m->right], *right = &m->sides[m->right];
    double bytes = bytes_spanned(right, m->depth);
    if (right->packed || llabs(right->depth_stride) <= COMPACT_STRIDE ||
        bytes <= (double)m->routines->cache_bytes)
        return false;
    if (left->count > 2 * FEW_STRIPS * USUAL_ROWS) return false;
    bool is_awkward = bytes > FAR_BYTES || right->depth_stride % CLASHING_STRIDE == 0;
    bool is_read_once = left->count <= MOST_TILE_ROWS;
    m->depth_block = even_depth_block(m, is_awkward && is_read_once ? STREAMS : SHALLOW_DEPTH);
    right->packed = is_awkward && !is_read_once;
    if (!right->packed) right->ahead = 2 * CACHE_LINE;
    return true;
}

/* The left side is read in place, unless each step of the depth takes a line of its own from afar. */
static void choose_packing(product_method *m) {
    product_side *left = &m->sides[!m->right], *right = &m->sides[m->right];
    bool has_many_strips = left->count > FEW_STRIPS * left->width;
    if (!streams_right(m) && has_many_strips && llabs(right->depth_stride) > right->width * m->routines->size)
        right->packed |= bytes_spanned(right, m->depth_block) > FIRST_CACHE_BYTES;
    if (llabs(left->depth_stride) <= CACHE_LINE || bytes_spanned(left, m->depth_block) <= FIRST_CACHE_BYTES)
        return;
    left->packed = left->count > 1 && (has_many_strips || right->count > 2 * right->width);
    m->cycles += 3 * (double)divided_up(left->count, left->width) * (double)m->depth;
}

static product_method by_tiles(product_method m) {
    const product_routines *r = m.routines;
    product_side *left = &m.sides[!m.right], *right = &m.sides[m.right];
    choose_tile(&m);
    m.depth_block = even_depth_block(&m, USUAL_DEPTH);
    right->packed = right->stride != r->size;
    if (!streams_both(&m)) choose_packing(&m);
    if (!right->ahead)
        right->ahead = STEPS_AHEAD * (right->packed ? right->width * r->size : right->depth_stride);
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
                   (6.5 * steps + 40);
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
    double bytes = ((rows + columns) * (double)depth + rows * columns) * routines->size;
    best.cycles += bytes / BYTES_EACH_CYCLE;
    best.items_together = (int)fmax(1, fmin(MOST_ITEMS_TOGETHER, 0.5 * FIRST_CACHE_BYTES / bytes));
    /* One more line takes what packing overwrites, and keeps panels from sharing the sets of the cache. */
    for (product_side *side = best.sides; side < best.sides + 2; side++)
        side->panel_bytes =
            round_up(side->width * best.depth_block * routines->size, CACHE_LINE) + CACHE_LINE;
    int64_t width = best.sides[!passing_side(&best)].width;
    best.kept = best.dots ? MOST_DOTTED_ROWS
                          : round_up(routines->cache_bytes / (best.depth_block * routines->size), width);
    return best;
}
