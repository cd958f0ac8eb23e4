/* The loops around the routines: over blocks of the depth, packing what the method says, and over the tiles
 * at the edges. */
#include "backend/product/multiply.h"

#include "base/memory.h"

/* The side that passes is packed this many panels at a time. */
enum { PASSING_PANELS = 16 };

/* A piece of a side is a block of the depth by about this many rows or columns. */
enum { PIECE_COUNT = 192 };

#define MOVE_REALS(to_type, from_type)                                                                       \
    for (int64_t i = 0; i < count; i++) {                                                                    \
        to_type *place = (to_type *)(to.first + i * to.stride);                                              \
        from_type number = *(const from_type *)(from.first + i * from.stride);                               \
        *place = (to_type)(adds ? *place + number : number);                                                 \
    }

void move_reals(real_row to, real_row from, int64_t count, bool adds) {
    if (to.dtype == LW_F32 && from.dtype == LW_F32)
        MOVE_REALS(float, float)
    else if (to.dtype == LW_F32)
        MOVE_REALS(float, double)
    else if (from.dtype == LW_F32)
        MOVE_REALS(double, float)
    else
        MOVE_REALS(double, double)
}

/* One more line takes what packing overwrites, and keeps panels from sharing the sets of the cache. */
static int64_t panel_bytes(const product_method *m, int side) {
    return round_up(m->sides[side].width * m->depth_block * m->routines->size, CACHE_LINE) + CACHE_LINE;
}

static int64_t packed_bytes(const product_method *m, int side, int64_t count) {
    return divided_up(count, m->sides[side].width) * panel_bytes(m, side);
}

static void pack_panels(const product_method *m, int side, const char *from, int64_t count, int64_t depth,
                        char *to) {
    const product_side *s = &m->sides[side];
    const product_routines *r = m->routines;
    int64_t step = panel_bytes(m, side);
    if (m->dots)
        r->pack(&(packing){to, 0, step, round_up(depth, r->lanes), from, s->depth_stride, s->stride, depth,
                           count});
    else
        r->pack(&(packing){to, step, s->width * r->size, s->width, from, s->stride, s->depth_stride, count,
                           depth});
}

size_t packed_side_bytes(const product_method *m, int side) {
    return (size_t)(divided_up(m->depth, m->depth_block) * packed_bytes(m, side, m->sides[side].count));
}

static int64_t piece_count(const product_side *s) { return round_up(PIECE_COUNT, s->width); }

int64_t packed_side_pieces(const product_method *m, int side) {
    return divided_up(m->depth, m->depth_block) *
           divided_up(m->sides[side].count, piece_count(&m->sides[side]));
}

static int64_t packed_offset(const product_method *m, int side, int64_t first, int64_t k) {
    return k / m->depth_block * packed_bytes(m, side, m->sides[side].count) + packed_bytes(m, side, first);
}

void pack_side_piece(const product_method *m, int side, int64_t piece, const char *operand, char *packed) {
    const product_side *s = &m->sides[side];
    int64_t count = piece_count(s), across = divided_up(s->count, count);
    int64_t first = piece % across * count, k = piece / across * m->depth_block;
    pack_panels(m, side, operand + first * s->stride + k * s->depth_stride, MIN(count, s->count - first),
                MIN(m->depth_block, m->depth - k), packed + packed_offset(m, side, first, k));
}

static int64_t passing_count(const product_method *m) {
    return m->dots ? 4 * PASSING_PANELS : PASSING_PANELS * m->sides[!m->right].width;
}

/* Tiles store whole vectors, so a result that is not dense along them is made in the room, and then moved. */
static bool is_made_aside(const product_method *m, const int64_t *result_strides) {
    return !m->dots && m->sides[m->right].count > 1 && result_strides[m->right] != m->routines->size;
}

size_t multiply_room(const product_method *m, const int64_t *count, const bool *packed_beforehand,
                     const int64_t *result_strides) {
    int64_t bytes = 0;
    for (int side = 0; side < 2; side++)
        if (m->sides[side].packed && !packed_beforehand[side])
            bytes += packed_bytes(m, side,
                                  side == passing_side(m) ? MIN(count[side], passing_count(m)) : count[side]);
    if (is_made_aside(m, result_strides))
        bytes += round_up(count[0] * count[1] * m->routines->size, CACHE_LINE);
    return (size_t)bytes;
}

/* Takes from the room what it packs. */
static inline panels side_panels(const product_method *m, const product_block *b, int side, int64_t first,
                                 int64_t count, int64_t k, int64_t depth, char **room) {
    const product_side *s = &m->sides[side];
    const char *from = b->operands[side] + first * s->stride + k * s->depth_stride;
    if (!s->packed) return (panels){from, s->width * s->stride, s->stride, s->depth_stride};
    panels packed = {*room, panel_bytes(m, side), m->routines->size, s->width * m->routines->size};
    if (b->packed[side]) {
        packed.first = b->packed[side] + packed_offset(m, side, first, k);
    } else {
        pack_panels(m, side, from, count, depth, *room);
        *room += packed_bytes(m, side, count);
    }
    return packed;
}

/* Strips of one height. Counts within a block are small, and dividing them in 32 bits is quicker. */
static inline void run_strips(const product_method *m, product_grid *g, int height) {
    grid_routine *const *tiles = m->routines->tiles[height - 1];
    int width = m->sides[m->right].width, lanes = m->routines->lanes, shift = __builtin_ctz((unsigned)lanes);
    int columns = (int)g->columns, whole = columns / width, rest = columns % width;
    if (!rest) {
        tiles[(width >> shift) - 1](g);
        return;
    }
    product_grid part = *g;
    part.columns = columns - rest;
    if (whole) tiles[(width >> shift) - 1](&part);
    part.right.first += whole * g->right.step;
    part.result += part.columns * m->routines->size;
    part.columns = rest;
    tiles[(rest - 1) >> shift](&part);
}

static inline void run_tiles(const product_method *m, product_grid *g) {
    int height = m->sides[!m->right].width, rows = (int)g->rows, whole = rows / height, rest = rows % height;
    g->rows = rows - rest;
    if (whole) run_strips(m, g, height);
    if (!rest) return;
    g->left.first += whole * g->left.step;
    g->result += g->rows * g->row_stride;
    g->rows = rest;
    run_strips(m, g, rest);
}

static void multiply_depth_block(const product_method *m, const product_block *b, int64_t k, char *room) {
    int passing = passing_side(m), staying = !passing;
    int64_t depth = MIN(m->depth_block, b->depth_end - k), most = passing_count(m);
    panels kept = side_panels(m, b, staying, b->first[staying], b->count[staying], k, depth, &room);
    for (int64_t at = 0; at < b->count[passing]; at += most) {
        int64_t count = MIN(most, b->count[passing] - at);
        char *free_room = room;
        panels passed = side_panels(m, b, passing, b->first[passing] + at, count, k, depth, &free_room);
        product_grid g = {.result = b->result + at * b->result_strides[passing],
                          .row_stride = b->result_strides[!m->right],
                          .column_stride = b->result_strides[m->right],
                          .depth = depth,
                          .adds = b->adds || k > b->depth_begin};
        if (m->dots) {
            g.left = kept, g.right = passed, g.rows = b->count[staying], g.columns = count;
            m->dots(&g);
        } else {
            g.left = passed, g.right = kept, g.rows = count, g.columns = b->count[staying];
            run_tiles(m, &g);
        }
    }
}

static void multiply_in_place(const product_method *m, const product_block *b, char *room) {
    for (int64_t k = b->depth_begin;; k += m->depth_block) {
        multiply_depth_block(m, b, k, room);
        if (k + m->depth_block >= b->depth_end) return;
        double steps = (double)(b->count[0] * b->count[1] * m->depth_block) / m->routines->lanes;
        if (b->poll(b->poll_context, steps)) return;
    }
}

static void multiply_aside(const product_method *m, const product_block *b, char *room) {
    int left = !m->right, size = m->routines->size;
    int64_t rows = b->count[left], columns = b->count[m->right];
    product_block aside = *b;
    aside.result = room;
    aside.result_strides[left] = columns * size;
    aside.result_strides[m->right] = size;
    aside.adds = false;
    multiply_in_place(m, &aside, room + round_up(rows * columns * size, CACHE_LINE));
    int along = rows >= MIN(columns, CACHE_LINE / size) ? left : m->right;
    for (int64_t i = 0; i < b->count[!along]; i++)
        move_reals((real_row){m->routines->dtype, b->result + i * b->result_strides[!along],
                              b->result_strides[along]},
                   (real_row){m->routines->dtype, room + i * aside.result_strides[!along],
                              aside.result_strides[along]},
                   b->count[along], b->adds);
}

void multiply_block(const product_method *m, const product_block *block, char *room) {
    if (is_made_aside(m, block->result_strides))
        multiply_aside(m, block, room);
    else
        multiply_in_place(m, block, room);
}
