/* Copying part of a side into panels, by whole vectors where it is dense along either axis. */

enum { ROWS_FETCHED_AHEAD = 4 };

/* Whatever is left of row k, from this panel on. */
INLINE void copy_rest(const packing *p, int64_t k, int64_t panel) {
    for (int64_t first = panel * p->width; first < p->count; first += p->width, panel++) {
        int64_t count = MIN(p->width, p->count - first), whole = count / LANES * VECTOR_BYTES;
        const char *from = p->from + k * p->depth_stride + first * REAL_BYTES;
        char *to = p->to + panel * p->step + k * p->pitch;
        for (int64_t at = 0; at < whole; at += VECTOR_BYTES) store(to + at, load(from + at));
        if (count % LANES) store(to + whole, load_part(from + whole, (int)(count % LANES)));
    }
}

/* Reads in the order of the source. Panels take `vectors` each, for as long as those lie within the row. */
INLINE void copy_rows(const packing *p, int vectors) {
    int64_t panel_count =
        !vectors || p->count < vectors * LANES ? 0 : (p->count - vectors * LANES) / p->width + 1;
    for (int64_t k = 0; k < p->depth; k++) {
        char *to = p->to + k * p->pitch;
        const char *from = p->from + k * p->depth_stride;
        for (int64_t i = 0; i < panel_count; i++, to += p->step, from += p->width * REAL_BYTES)
            UNROLLED (int at = 0; at < vectors * VECTOR_BYTES; at += VECTOR_BYTES) {
                if (at % CACHE_LINE == 0)
                    prefetch((uintptr_t)from + at + ROWS_FETCHED_AHEAD * p->depth_stride);
                store(to + at, load(from + at));
            }
        copy_rest(p, k, panel_count);
    }
}

static TARGET void pack_by_copying(packing p) {
    switch (divided_up(p.width, LANES)) {
    case 1: copy_rows(&p, 1); break;
    case 2: copy_rows(&p, 2); break;
    case 3: copy_rows(&p, 3); break;
    case 4: copy_rows(&p, 4); break;
    default: copy_rows(&p, 0);
    }
}

INLINE void transpose(vector *v) {
    vector next[LANES];
    UNROLLED (int round = 1; round < GROUP; round *= 2) {
        UNROLLED (int i = 0; i < LANES; i += 2) {
            int source = i / GROUP * GROUP + i % GROUP / 2;
            next[i] = SHUFFLE(v[source], v[source + GROUP / 2], ZIPPED, 0);
            next[i + 1] = SHUFFLE(v[source], v[source + GROUP / 2], ZIPPED, 1);
        }
        UNROLLED (int i = 0; i < LANES; i++) v[i] = next[i];
    }
#if VECTOR_BYTES > 16
    UNROLLED (int round = 1; round < GROUPS; round *= 2) {
        UNROLLED (int i = 0; i < LANES / 2; i++) {
            int source = i / GROUP * 2 * GROUP + i % GROUP;
            next[i] = SHUFFLE(v[source], v[source + GROUP], UNZIPPED, 0);
            next[i + LANES / 2] = SHUFFLE(v[source], v[source + GROUP], UNZIPPED, 1);
        }
        UNROLLED (int i = 0; i < LANES; i++) v[i] = next[i];
    }
#endif
}

/* Lanes past `count` repeat the last. */
INLINE void pack_square(const packing *p, char *to, const char *from, int count, int depth) {
    vector v[LANES];
    UNROLLED (int i = 0; i < LANES; i++) {
        v[i] = depth == LANES ? load(from) : load_part(from, depth);
        if (i + 1 < count) from += p->stride;
    }
    transpose(v);
    UNROLLED (int k = 0; k < LANES; k++)
        if (k < depth) store(to + k * p->pitch, v[k]);
}

static TARGET void pack_by_transposing(packing p) {
    for (int64_t i = 0; i < p.count; i += LANES) {
        char *to = p.to + i / p.width * p.step + i % p.width * REAL_BYTES;
        const char *from = p.from + i * p.stride;
        int count = (int)MIN(LANES, p.count - i);
        int64_t k = 0;
        for (; count == LANES && k + LANES <= p.depth; k += LANES)
            pack_square(&p, to + k * p.pitch, from + k * REAL_BYTES, LANES, LANES);
        for (; k < p.depth; k += LANES)
            pack_square(&p, to + k * p.pitch, from + k * REAL_BYTES, count, (int)MIN(LANES, p.depth - k));
    }
}

static TARGET void pack_by_elements(packing p) {
    for (int64_t first = 0; first < p.count; first += p.width, p.to += p.step) {
        int64_t count = MIN(p.width, p.count - first);
        for (int64_t k = 0; k < p.depth; k++) {
            real *to = (real *)(p.to + k * p.pitch);
            const char *from = p.from + first * p.stride + k * p.depth_stride;
            for (int64_t i = 0; i < count; i++) to[i] = load_real(from + i * p.stride);
        }
    }
}

static TARGET void pack(const packing *p) {
    if (p->stride == REAL_BYTES)
        pack_by_copying(*p);
    else if (p->depth_stride == REAL_BYTES && p->width % LANES == 0)
        pack_by_transposing(*p);
    else
        pack_by_elements(*p);
}
