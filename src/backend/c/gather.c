/* Gathering. Where the dialect has an instruction for it, that takes one base and a vector of offsets. */
#include "backend/c/source.h"

static const char *by_lanes(source *s, const gather *g) {
    c_type type = {g->dtype, true};
    if (g->row_length)
        return format("%s(%s, 1, %s, %d)", operation(s, "gather", type), g->elements, g->indices,
                      g->row_length);
    return format("%s(%s, %s, %s, %s)", operation(s, "gather_live", type), g->elements,
                  g->stride ? g->stride : "0", g->indices, g->live);
}

/* Nothing bounds the offsets from one lane of a port to the last element of another. */
static bool offsets_fit(const gather *g) {
    return !g->stride && (g->index_dtype == LW_I64 || g->rows <= INT32_MAX / MAX(g->row_length, 1));
}

const char *gather_call(source *s, const gather *g) {
    int size = dtype_size(g->dtype);
    c_type bits = {size == 4 ? LW_F32 : LW_F64, true}, index = {g->index_dtype, true};
    const char *name = format("gather_by_%s", dtypes[g->index_dtype].short_name);
    if (size < 4 || (g->row_length && !s->dialect->gathers_arrays) || !offsets_fit(g) ||
        !find_spelling(s->dialect, name, bits.dtype, s->width * size))
        return by_lanes(s, g);
    const char *offsets = g->row_length
                              ? format("(%s << %d) + %s(0)", g->indices,
                                       __builtin_ctz((unsigned)g->row_length), operation(s, "lanes", index))
                              : g->indices;
    return format("(%s)%s(%s, %s, %s)", type_name(s, (c_type){g->dtype, true}), operation(s, name, bits),
                  g->elements, offsets, g->row_length ? format("%d", s->width) : g->live);
}
