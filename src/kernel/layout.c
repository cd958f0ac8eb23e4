/* Array layout: gives each array a place in a lane's scratch, reusing the places of those that are dead. */
#include "kernel/passes.h"

/* No machine has this much for a lane, and a tile's worth of it cannot overflow. */
static const int64_t MOST_BYTES = (int64_t)1 << 48;

typedef struct gap {
    int64_t start, end;
} gap;

typedef struct layout {
    LIST(gap) gaps; /* in order, none touching; the last has no end */
    int64_t bytes;
} layout;

/* From the first use to the last, and over all of each block that uses it but does not hold it. */
typedef struct lifetime {
    kvalue first, last;
    kvalue born, dead;           /* the first array whose life starts, or ends, at this instruction */
    kvalue next_born, next_dead; /* the next array whose life starts, or ends, with this one's */
} lifetime;

static int64_t array_bytes(const instruction *array, int64_t unit) {
    if (array->immediate > (uint64_t)MOST_BYTES) return MOST_BYTES;
    return round_up(MAX((int64_t)array->immediate, 1) * dtype_size(array->dtype), unit);
}

static void remove_gap(layout *l, int at) {
    memmove(&l->gaps.items[at], &l->gaps.items[at + 1], (size_t)(--l->gaps.count - at) * sizeof(gap));
}

static int64_t take(layout *l, int64_t bytes) {
    int at = 0;
    while (l->gaps.items[at].end - l->gaps.items[at].start < bytes) at++;
    int64_t start = l->gaps.items[at].start;
    l->gaps.items[at].start += bytes;
    if (l->gaps.items[at].start == l->gaps.items[at].end) remove_gap(l, at);
    l->bytes = MAX(l->bytes, start + bytes);
    if (l->bytes >= MOST_BYTES) fail(LW_ERROR_MEMORY, "out of memory: one sample's arrays are too large");
    return start;
}

static void give_back(layout *l, int64_t start, int64_t bytes) {
    RESERVE(scratch(), &l->gaps);
    gap *gaps = l->gaps.items;
    int at = l->gaps.count++;
    for (; at > 0 && gaps[at - 1].start > start; at--) gaps[at] = gaps[at - 1];
    gaps[at] = (gap){start, start + bytes};
    for (int i = at; i >= MAX(at - 1, 0); i--) {
        if (gaps[i].end != gaps[i + 1].start) continue;
        gaps[i].end = gaps[i + 1].end;
        remove_gap(l, i + 1);
    }
}

static lifetime *find_lifetimes(listing code) {
    const kvalue *blocks = enclosing_blocks(code);
    lifetime *lives = NEW(scratch(), lifetime, code.count);
    for (kvalue v = 0; v < code.count; v++) {
        lives[v] = (lifetime){v, v, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE};
        if (code.items[v].op == K_END) lives[blocks[v]].last = v;
    }
    for (kvalue v = 0; v < code.count; v++) {
        kvalue array = code.items[v].operands[0], user = v;
        if (array == NO_VALUE || code.items[array].op != K_ARRAY) continue;
        while (blocks[user] != blocks[array]) user = blocks[user];
        if (lives[array].first == array) lives[array].first = user;
        lives[array].last = lives[user].last;
    }
    for (kvalue v = 0; v < code.count; v++) {
        if (code.items[v].op != K_ARRAY) continue;
        lifetime *life = &lives[v];
        life->next_born = lives[life->first].born, lives[life->first].born = v;
        life->next_dead = lives[life->last].dead, lives[life->last].dead = v;
    }
    return lives;
}

int64_t lay_out_arrays(listing code, int64_t unit) {
    kvalue first = 0;
    while (first < code.count && code.items[first].op != K_ARRAY) first++;
    if (first == code.count) return 0;
    const lifetime *lives = find_lifetimes(code);
    layout l = {0};
    PUSH(scratch(), &l.gaps, (gap){0, INT64_MAX});
    for (kvalue v = first; v < code.count; v++) {
        for (kvalue array = lives[v].born; array != NO_VALUE; array = lives[array].next_born)
            code.items[array].offset = take(&l, array_bytes(&code.items[array], unit));
        for (kvalue array = lives[v].dead; array != NO_VALUE; array = lives[array].next_dead)
            give_back(&l, code.items[array].offset, array_bytes(&code.items[array], unit));
    }
    return l.bytes;
}
