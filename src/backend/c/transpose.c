/* Moving samples between a port, where each lane's elements are together, and an array, where each element's
 * lanes are. Long samples go through square tiles, and short ones that lie end to end through one network of
 * shuffles. Either way, a helper touches only what its lanes own. */
#include "backend/c/source.h"

#include <inttypes.h>
#include <string.h>

#include "backend/backend.h"
#include "backend/c/layout.h"

/* Shuffles that stay within 16 bytes are the cheap ones, and so are those that move such blocks whole. */
enum { BLOCK_BYTES = 16, LONGEST_INLINE = 4 };

/* Statements that define vectors t0, t1 and so on. Lists of vectors hold those numbers. */
typedef struct network {
    text out;
    const char *type, *shuffle, *indent;
    int width, block, count;
} network;

static int define(network *n, const char *value) {
    append(&n->out, "%s%s t%d = %s;\n", n->indent, n->type, n->count, value);
    return n->count++;
}

/* Lane i of the result is lane picks[i] of a and b laid end to end. */
static int shuffle(network *n, int a, int b, const int *picks) {
    text list = {0};
    for (int i = 0; i < n->width; i++) append(&list, ", %d", picks[i]);
    return define(n, format("%s(t%d, t%d%s)", n->shuffle, a, b, text_string(&list)));
}

/* Within each span of lanes, the even or odd units of a and then those of b. */
static int unzip(network *n, int a, int b, int odd, int unit, int span) {
    int picks[LANE_BLOCK];
    for (int i = 0; i < n->width; i++) {
        int from = (2 * (i % span / unit) + odd) * unit + i % unit;
        picks[i] = from / span * n->width + i / span * span + from % span;
    }
    return shuffle(n, a, b, picks);
}

/* The lanes of a and b by turns, from their first or second halves. */
static int zip(network *n, int a, int b, int half) {
    int picks[LANE_BLOCK];
    for (int i = 0; i < n->width; i++) picks[i] = i % 2 * n->width + (half * n->width + i) / 2;
    return shuffle(n, a, b, picks);
}

/* Transposes the units in each span, among the span / unit vectors that are `unit` apart in the list. */
static void transpose_units(network *n, int *vectors, int unit, int span) {
    int half = span / 2, next[LANE_BLOCK] = {0};
    for (int round = unit; round < span; round *= 2) {
        for (int i = 0; i < half; i += unit)
            for (int odd = 0; odd < 2; odd++)
                next[i + odd * half] = unzip(n, vectors[2 * i], vectors[2 * i + unit], odd, unit, span);
        for (int i = 0; i < span; i += unit) vectors[i] = next[i];
    }
}

static void transpose_square(network *n, int *vectors) {
    for (int i = 0; i < n->width; i += n->block) transpose_units(n, vectors + i, 1, n->block);
    for (int i = 0; i < n->block; i++) transpose_units(n, vectors + i, n->block, n->width);
}

/* Moves lane i of each vector i places along the list, or back, by blends. */
static void skew(network *n, int *vectors, int length, int direction) {
    int picks[LANE_BLOCK], before[LANE_BLOCK];
    for (int step = 1; step < length; step *= 2) {
        memcpy(before, vectors, (size_t)length * sizeof *vectors);
        for (int i = 0; i < n->width; i++) picks[i] = i % length & step ? n->width + i : i;
        for (int j = 0; j < length; j++)
            vectors[j] = shuffle(n, before[j], before[(j + length - direction * step) % length], picks);
    }
}

/* From consecutive vectors of memory to one vector for each element of a sample. With an odd length, the
 * lanes that hold one element all differ, so a skew gathers them and a permutation orders them. */
static void split_samples(network *n, const int *memory, int length, int *elements, int step) {
    int vectors[LANE_BLOCK] = {0}, picks[LANE_BLOCK] = {0};
    if (length == 1) {
        elements[0] = memory[0];
    } else if (length % 2 == 0) {
        for (int odd = 0; odd < 2; odd++) {
            for (int k = 0; k < length; k += 2)
                vectors[k / 2] = unzip(n, memory[k], memory[k + 1], odd, 1, n->width);
            split_samples(n, vectors, length / 2, elements + odd * step, 2 * step);
        }
    } else {
        for (int k = 0; k < length; k++) vectors[k * n->width % length] = memory[k];
        skew(n, vectors, length, 1);
        for (int j = 0; j < length; j++) {
            for (int i = 0; i < n->width; i++) picks[i] = (i * length + j) % n->width;
            elements[j * step] = shuffle(n, vectors[j], vectors[j], picks);
        }
    }
}

/* The inverse. */
static void join_samples(network *n, int *memory, int length, const int *elements, int step) {
    int vectors[LANE_BLOCK] = {0}, picks[LANE_BLOCK] = {0};
    if (length == 1) {
        memory[0] = elements[0];
    } else if (length % 2 == 0) {
        int half = length / 2;
        join_samples(n, vectors, half, elements, 2 * step);
        join_samples(n, vectors + half, half, elements + step, 2 * step);
        for (int k = 0; k < length; k++) memory[k] = zip(n, vectors[k / 2], vectors[half + k / 2], k % 2);
    } else {
        for (int j = 0; j < length; j++) {
            for (int i = 0; i < n->width; i++) picks[(i * length + j) % n->width] = i;
            vectors[j] = shuffle(n, elements[j * step], elements[j * step], picks);
        }
        skew(n, vectors, length, -1);
        for (int k = 0; k < length; k++) memory[k] = vectors[k * n->width % length];
    }
}

/* Moves `count` vectors of the array, from `j` on: a square tile, or all of a short sample. */
static void move_vectors(network *n, bool drain, int count) {
    const char *places[2][LANE_BLOCK];
    int given[LANE_BLOCK] = {0}, moved[LANE_BLOCK] = {0};
    bool square = count == n->width;
    for (int i = 0; i < count; i++) {
        places[0][i] =
            format("*(%su *)(p + j + %d * %s)", n->type, i, square ? "stride" : format("%d", n->width));
        places[1][i] = format("array[j + %d]", i);
        moved[i] = given[i] = define(n, places[drain][i]);
    }
    if (square)
        transpose_square(n, moved);
    else if (drain)
        join_samples(n, moved, count, given, 1);
    else
        split_samples(n, given, count, moved, 1);
    for (int i = 0; i < count; i++) append(&n->out, "%s%s = t%d;\n", n->indent, places[!drain][i], moved[i]);
}

/* With little arithmetic, most of the time passes here, so the tiles too ask for the next lanes' samples. */
static void prefetch_with_tile(network *n, int64_t length, int size) {
    if (length * size > LONGEST_PREFETCHED) return;
    for (int i = 0; i < n->width * n->width; i += CACHE_LINE / size)
        append(&n->out, "%s__builtin_prefetch(p + (stride + next) * %d + %d);\n", n->indent, n->width, i);
}

/* The last tile overlaps the one before, unless so little is left that single elements are quicker. */
static void move_tiles(source *s, network *n, const transfer *t, c_type type) {
    int64_t rest = t->length % n->width, tiled = t->length - (rest <= n->width / 4 ? rest : 0);
    append(&n->out, "    for (i64 next = 0; next < %" PRId64 "; next += %d) {\n", tiled, n->width);
    if (tiled % n->width)
        append(&n->out, "        i64 j = next < %1$" PRId64 " ? next : %1$" PRId64 ";\n", tiled - n->width);
    else
        append(&n->out, "        i64 j = next;\n");
    n->indent = "        ";
    prefetch_with_tile(n, t->length, dtype_size(type.dtype));
    move_vectors(n, t->drain, n->width);
    append(&n->out, "    }\n");
    if (tiled == t->length) return;
    append(&n->out, "    for (i64 j = %" PRId64 "; j < %" PRId64 "; j++) ", tiled, t->length);
    append(&n->out, t->drain ? "%s(p + j, stride, %d, array[j]);\n" : "array[j] = %s(p + j, stride, %d);\n",
           operation(s, t->drain ? "store" : "load", type), n->width);
}

static network network_for(source *s, c_type type, const char *indent) {
    network n = {.type = type_name(s, type), .shuffle = operation(s, "shuffle", type), .indent = indent};
    n.width = s->width;
    n.block = MIN(s->width, BLOCK_BYTES / dtype_size(type.dtype));
    return n;
}

static const char *transposer_of_any_length(source *s, const transfer *t, c_type type, const char *slow) {
    const char *name = format("%s_any", slow);
    if (!first_mention(s, name)) return name;
    network n = network_for(s, type, "        ");
    append(&n.out,
           "static __attribute__((noinline)) void %1$s(%2$s *array, %3$s *p, i64 length, i64 stride, i64 "
           "live) {\n"
           "    if (live < %4$d || length < %4$d) return %5$s(array, p, length, stride, live);\n"
           "    for (i64 next = 0; next < length; next += %4$d) {\n"
           "        i64 j = next < length - %4$d ? next : length - %4$d;\n",
           name, n.type, dtypes[type.dtype].short_name, n.width, slow);
    prefetch_with_tile(&n, 0, dtype_size(type.dtype));
    move_vectors(&n, t->drain, n.width);
    append(&s->definitions, "%s    }\n}\n", text_string(&n.out));
    return name;
}

/* A helper for one length, whose own first test sends whatever it cannot do to `slow`. */
static const char *transposer(source *s, const transfer *t, c_type type, const char *slow) {
    const char *name = format("%s_%" PRId64, slow, t->length), *element = dtypes[type.dtype].short_name;
    if (!first_mention(s, name)) return name;
    network n = network_for(s, type, "    ");
    bool is_short = t->length < n.width;
    append(&n.out, "static %s void %s(%s *array, %s *p, i64 stride, i64 live) {\n",
           t->length <= LONGEST_INLINE ? "inline __attribute__((always_inline))"
                                       : "__attribute__((noinline))",
           name, n.type, element);
    append(&n.out,
           "    if (__builtin_expect(live < %d%s, 0)) return %s(array, p, %" PRId64 ", stride, live);\n",
           n.width, is_short ? format(" || stride != %" PRId64, t->length) : "", slow, t->length);
    if (is_short) {
        append(&n.out, "    i64 j = 0;\n");
        move_vectors(&n, t->drain, (int)t->length);
    } else {
        move_tiles(s, &n, t, type);
    }
    append(&s->definitions, "%s}\n", text_string(&n.out));
    return name;
}

const char *transfer_call(source *s, const transfer *t) {
    int size = dtype_size(t->type.dtype);
    c_type type = {dtype_with(size < 4 ? KIND_UNSIGNED : KIND_FLOAT, size),
                   t->type.vector}; /* only bits move */
    const char *slow = operation(s,
                                 !t->drain                  ? "fill"
                                 : t->type.dtype == LW_BOOL ? "drain_bools"
                                                            : "drain",
                                 type);
    const char *places = format("(void *)%s, (void *)(%s)", t->array, t->elements);
    bool transposes = type.vector && size >= 4 && t->length;
    if (!transposes || t->length == ANY_LENGTH)
        return format("%s(%s, %s, %s, %s)", transposes ? transposer_of_any_length(s, t, type, slow) : slow,
                      places, t->count, t->stride, t->live);
    return format("%s(%s, %s, %s)", transposer(s, t, type, slow), places, t->stride, t->live);
}
