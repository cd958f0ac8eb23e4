/* Overlap: regions are sorted by where they start, a digit at a time, and then swept. */
#include "runtime/overlap.h"

#include "base/error.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW_REGIONS = 48 };

static void sort_by_insertion(region *regions, int count) {
    for (int i = 1; i < count; i++) {
        region moved = regions[i];
        int place = i;
        for (; place > 0 && regions[place - 1].start > moved.start; place--)
            regions[place] = regions[place - 1];
        regions[place] = moved;
    }
}

static void sort_by_digit(const region *from, region *to, int count, int shift) {
    int places[DIGITS + 1] = {0};
    for (int i = 0; i < count; i++) places[(from[i].start >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++) places[digit] += places[digit - 1];
    for (int i = 0; i < count; i++) to[places[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* Only the bits in which some addresses differ need sorting. */
static const region *sorted(region *regions, int count) {
    if (count <= FEW_REGIONS) return sort_by_insertion(regions, count), regions;
    uint64_t differing = 0;
    for (int i = 1; i < count; i++) differing |= regions[i].start ^ regions[0].start;
    region *spare = NEW_UNSET(scratch(), region, count);
    while (differing) {
        int shift = __builtin_ctzll(differing);
        sort_by_digit(regions, spare, count, shift);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        region *filled = spare;
        spare = regions;
        regions = filled;
    }
    return regions;
}

bool regions_overlap(region *regions, int count) {
    const region *in_order = sorted(regions, count);
    uintptr_t end_of_any = 0, end_of_written = 0;
    for (int i = 0; i < count; i++) {
        region next = in_order[i];
        if (!next.bytes) continue;
        if (next.start < (next.written ? end_of_any : end_of_written)) return true;
        end_of_any = MAX(end_of_any, next.start + next.bytes);
        if (next.written) end_of_written = next.start + next.bytes;
    }
    return false;
}
