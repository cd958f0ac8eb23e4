/* Copying part of a side into panels, by whole vectors where it is dense along either axis. */

enum { ROWS_COPIED_TOGETHER = 8 };

/* A few rows at a time, so that both reading and writing run on through whole cache lines. */
static TARGET void pack_by_copying(packing p) {
    for (int64_t start = 0; start < p.depth; start += ROWS_COPIED_TOGETHER) {
        int64_t rows = MIN(ROWS_COPIED_TOGETHER, p.depth - start);
        char *panel = p.to + start * p.pitch;
        for (int64_t first = 0; first < p.count; first += p.width, panel += p.step) {
            int64_t count = MIN(p.width, p.count - first), whole = count / LANES * VECTOR_BYTES;
            int rest = (int)(count % LANES);
            for (int64_t k = 0; k < rows; k++) {
                const char *from = p.from + (start + k) * p.depth_stride + first * REAL_BYTES;
                char *to = panel + k * p.pitch;
                for (int64_t at = 0; at < whole; at += VECTOR_BYTES) store(to + at, load(from + at));
                if (rest) store(to + whole, load_part(from + whole, rest));
            }
        }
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
