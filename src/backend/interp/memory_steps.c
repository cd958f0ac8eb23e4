/* The steps that move tiles between ports, arrays and registers. Lanes past the tile's count are loaded as
 * zeros, so that stale subnormals cannot slow the arithmetic on them. */
#include <string.h>

#include "backend/interp/steps.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Calls function(..., size) with the size as a constant. */
#define BY_SIZE(size, function, ...)                                                                         \
    ((size) == 4   ? function(__VA_ARGS__, 4)                                                                \
     : (size) == 8 ? function(__VA_ARGS__, 8)                                                                \
     : (size) == 2 ? function(__VA_ARGS__, 2)                                                                \
                   : function(__VA_ARGS__, 1))

/* Rows of adjacent elements. The stride is in bytes. */
typedef struct matrix {
    char *elements;
    int64_t stride;
} matrix;

typedef uint32_t quad __attribute__((vector_size(16), aligned(1), may_alias));

#ifdef __clang__
#define SHUFFLE(x, y, ...) __builtin_shufflevector(x, y, __VA_ARGS__)
#else
#define SHUFFLE(x, y, ...) __builtin_shuffle(x, y, (quad){__VA_ARGS__})
#endif

ALWAYS_INLINE quad *row_of(matrix rows, int row) { return (quad *)(rows.elements + row * rows.stride); }

ALWAYS_INLINE matrix corner(matrix whole, int64_t row, int64_t column, int size) {
    return (matrix){whole.elements + row * whole.stride + column * size, whole.stride};
}

ALWAYS_INLINE void pair_halves(matrix to, int row, quad x, quad y) {
    *row_of(to, row) = SHUFFLE(x, y, 0, 1, 4, 5);
    *row_of(to, row + 1) = SHUFFLE(x, y, 2, 3, 6, 7);
}

/* A square whose rows are one quad each. */
ALWAYS_INLINE void transpose_square(matrix to, matrix from, int size) {
    quad a = *row_of(from, 0), b = *row_of(from, 1);
    if (size == 8) {
        pair_halves(to, 0, a, b);
        return;
    }
    quad c = *row_of(from, 2), d = *row_of(from, 3);
    pair_halves(to, 0, SHUFFLE(a, b, 0, 4, 1, 5), SHUFFLE(c, d, 0, 4, 1, 5));
    pair_halves(to, 2, SHUFFLE(a, b, 2, 6, 3, 7), SHUFFLE(c, d, 2, 6, 3, 7));
}

ALWAYS_INLINE void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                int64_t count, int size) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) memcpy(to + i * to_stride, from + i * from_stride, (size_t)size);
}

/* Moves `length` elements of each of some lanes, between a port's rows (a lane each) and an array's (an
 * element each). */
ALWAYS_INLINE void transpose_lanes(matrix outside, matrix inside, int64_t lanes, int64_t length, bool inwards,
                                   int size) {
    int side = (int)sizeof(quad) / size;
    int64_t j = 0;
    for (; size >= 4 && lanes == LANE_BLOCK && j + side <= length; j += side)
#pragma GCC unroll 8
        for (int i = 0; i < LANE_BLOCK; i += side) {
            matrix by_lane = corner(outside, i, j, size), by_element = corner(inside, j, i, size);
            transpose_square(inwards ? by_element : by_lane, inwards ? by_lane : by_element, size);
        }
    for (; j < length; j++) {
        char *column = outside.elements + j * size, *row = inside.elements + j * inside.stride;
        if (inwards)
            copy_strided(row, size, column, outside.stride, lanes, size);
        else
            copy_strided(column, outside.stride, row, size, lanes, size);
    }
}

/* The operands after the index are the array and its length. A block of lanes at a time, so that each line of
 * the array is finished at once and the port is read or written in a few straight streams. */
ALWAYS_INLINE void transpose(const step *s, const machine *m, bool inwards, int size) {
    matrix outside = {port_element(s, m), port_stride(s, m) * size};
    matrix inside = {operand_cell(s, m, 2).address, m->width * size};
    int64_t count = m->count, length = operand_cell(s, m, 3).number;
    if (m->width == 1) {
        memcpy((inwards ? inside : outside).elements, (inwards ? outside : inside).elements,
               (size_t)(length * size));
        return;
    }
    for (int64_t i = 0; i < count; i += LANE_BLOCK)
        transpose_lanes(corner(outside, i, 0, size), corner(inside, 0, i, size), MIN(LANE_BLOCK, count - i),
                        length, inwards, size);
}

static void clear_padding(const step *s, const machine *m, char *lanes) {
    if (m->count < m->padded)
        memset(lanes + m->count * s->size, 0, (size_t)((m->padded - m->count) * s->size));
}

/* It brings the next poll nearer, and leaves the polling to the steps that can give up. */
static void count_transfer(const step *s, machine *m) {
    m->fuel = MAX(m->fuel - operand_cell(s, m, 3).number * m->padded, 0);
}

const step *fill_array(const step *s, machine *m) {
    BY_SIZE(s->size, transpose, s, m, true);
    count_transfer(s, m);
    if (m->count == m->padded && s->dtype != LW_BOOL) return s + 1;
    for (int64_t j = 0, length = operand_cell(s, m, 3).number; j < length; j++) {
        char *row = operand_cell(s, m, 2).address + j * m->width * s->size;
        clear_padding(s, m, row);
        for (int64_t i = 0, count = s->dtype == LW_BOOL ? m->count : 0; i < count; i++)
            row[i] = (char)(row[i] != 0);
    }
    return s + 1;
}

const step *drain_array(const step *s, machine *m) {
    BY_SIZE(s->size, transpose, s, m, false);
    count_transfer(s, m);
    return s + 1;
}

const step *locate_row(const step *s, machine *m) {
    m->cells[s->result].address = array_row(s, m);
    return s + 1;
}

/* Points the result at the elements themselves if they are a whole tile in order, and else at the register
 * that is the third operand. */
ALWAYS_INLINE const step *aim(const step *s, machine *m, char *first, int64_t stride) {
    bool in_place = stride == 1 && m->count == m->padded;
    m->cells[s->result].address = in_place ? first : operand_cell(s, m, 2).address;
    return s + 1;
}

ALWAYS_INLINE const step *load(const step *s, machine *m, char *first, int64_t stride) {
    aim(s, m, first, stride);
    char *lanes = m->cells[s->result].address;
    if (lanes == first) return s + 1;
    if (stride == 1)
        memcpy(lanes, first, (size_t)(m->count * s->size));
    else
        BY_SIZE(s->size, copy_strided, lanes, s->size, first, stride * s->size, m->count);
    clear_padding(s, m, lanes);
    return s + 1;
}

ALWAYS_INLINE const step *store(const step *s, const machine *m, char *first, int64_t stride) {
    char *lanes = operand_cell(s, m, 2).address;
    if (stride != 1)
        BY_SIZE(s->size, copy_strided, first, stride * s->size, lanes, s->size, m->count);
    else if (lanes != first)
        memcpy(first, lanes, (size_t)(m->count * s->size));
    return s + 1;
}

const step *aim_at_port(const step *s, machine *m) {
    return aim(s, m, port_element(s, m), port_stride(s, m));
}

const step *load_lanes(const step *s, machine *m) {
    return load(s, m, port_element(s, m), port_stride(s, m));
}

const step *store_lanes(const step *s, machine *m) {
    return store(s, m, port_element(s, m), port_stride(s, m));
}

const step *aim_along(const step *s, machine *m) {
    return aim(s, m, array_row(s, m), operand_cell(s, m, 3).number);
}

const step *load_along(const step *s, machine *m) {
    return load(s, m, array_row(s, m), operand_cell(s, m, 3).number);
}

const step *store_along(const step *s, machine *m) {
    return store(s, m, array_row(s, m), operand_cell(s, m, 3).number);
}

const step *position_lanes(const step *s, machine *m) {
    int32_t *positions = (int32_t *)m->cells[s->result].address;
    for (int32_t block = 0, end = (int32_t)m->padded; block < end; block += LANE_BLOCK)
        for (int i = 0; i < LANE_BLOCK; i++) positions[block + i] = block + i;
    return s + 1;
}

/* Where lane i finds element j: at base + i * lane_bytes + j * element_bytes. */
typedef struct grid {
    char *base;
    int64_t lane_bytes, element_bytes;
} grid;

ALWAYS_INLINE void move_indexed(grid g, const char *indices, char *lanes, int64_t count, bool gathers,
                                bool wide, int size) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        char *element = g.base + (i * g.lane_bytes + lane_index(indices, wide, i) * g.element_bytes);
        char *lane = lanes + i * size;
        memmove(gathers ? lane : element, gathers ? element : lane, (size_t)size);
    }
}

ALWAYS_INLINE void move_tile(const step *s, const machine *m, grid g, char *lanes, bool gathers) {
    const char *indices = operand_cell(s, m, 1).address;
    if (s->operand_dtype == LW_I64)
        BY_SIZE(s->size, move_indexed, g, indices, lanes, m->count, gathers, true);
    else
        BY_SIZE(s->size, move_indexed, g, indices, lanes, m->count, gathers, false);
}

static const step *gather(const step *s, const machine *m, grid g) {
    move_tile(s, m, g, m->cells[s->result].address, true);
    clear_padding(s, m, m->cells[s->result].address);
    return s + 1;
}

static grid array_grid(const step *s, const machine *m) {
    return (grid){operand_cell(s, m, 0).address, s->size, m->width * s->size};
}

const step *gather_port(const step *s, machine *m) {
    int64_t lane_bytes = port_stride(s, m) * s->size;
    return gather(s, m, (grid){operand_cell(s, m, 0).address + m->first * lane_bytes, lane_bytes, s->size});
}

const step *gather_array(const step *s, machine *m) { return gather(s, m, array_grid(s, m)); }

const step *scatter_array(const step *s, machine *m) {
    move_tile(s, m, array_grid(s, m), operand_cell(s, m, 2).address, false);
    return s + 1;
}

const step *copy_lanes(const step *s, machine *m) {
    memmove(m->cells[s->result].address, operand_cell(s, m, 0).address, (size_t)(m->padded * s->size));
    return s + 1;
}

const step *number_lanes(const step *s, machine *m) {
    int64_t *numbers = (int64_t *)m->cells[s->result].address;
    for (int64_t block = 0, end = m->padded, first = m->first; block < end; block += LANE_BLOCK)
        for (int i = 0; i < LANE_BLOCK; i++) numbers[block + i] = (int64_t)((uint64_t)first + block + i);
    return s + 1;
}

bool any_set(const char *masks, int64_t count) {
    quad any = {0};
    int64_t i = 0;
    for (const quad *next = (const quad *)masks; i + 16 <= count; i += 16, next += 4)
        any |= next[0] | next[1] | next[2] | next[3];
    for (; i < count; i++) any[0] |= ((const uint32_t *)masks)[i];
    return any[0] | any[1] | any[2] | any[3];
}

const step *rare_lanes(const step *s, machine *m) {
    char *out = m->cells[s->result].address;
    const char *masks = operand_cell(s, m, 0).address, *usual = operand_cell(s, m, 1).address;
    if (!any_set(masks, m->padded)) {
        if (out != usual) memcpy(out, usual, (size_t)(m->padded * s->size));
        return s + 1;
    }
    lw_dtype word = dtype_with(KIND_UNSIGNED, s->size);
    scalar kept = s->dtype == LW_BOOL ? 1 : UINT64_MAX;
    for (int64_t i = 0; i < m->padded; i++) {
        scalar bits = scalar_load(word, usual, i);
        if (i < m->count && masks[i * 4]) {
            bits = evaluate_routine(&m->routines[s->detail],
                                    scalar_load(word, operand_cell(s, m, 2).address, i) & kept,
                                    scalar_load(word, operand_cell(s, m, 3).address, i) & kept);
            if (s->dtype == LW_BOOL) bits = -bits;
        }
        scalar_store(word, out, i, bits);
    }
    return s + 1;
}
