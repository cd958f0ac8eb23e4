/* Finding overlap. A detached array of the library's own overlaps only itself, which a mark on it shows. With
 * borrowed memory about, the spans are sorted. */
#include "api/overlap.h"

#include "runtime/loan.h"

span span_of(const array *a, int item) {
    if (!is_copied(a)) return (span){(uintptr_t)a->data, (uintptr_t)a->data + array_bytes(a), item};
    span found = {(uintptr_t)a->loan->data, (uintptr_t)a->loan->data + (size_t)dtype_size(a->loan->dtype),
                  item};
    for (int axis = 0; axis < a->rank; axis++) {
        int64_t reach = (a->shape[axis] - 1) * a->loan->strides[axis];
        *(reach < 0 ? &found.start : &found.end) += (uintptr_t)reach;
    }
    return found;
}

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

const span *sort_spans(span *spans, int count) {
    uintptr_t differing = 0;
    for (int i = 0; i < count; i++) differing |= spans[i].start ^ spans[0].start;
    span *sorted = NEW_UNSET(scratch(), span, count);
    while (differing) {
        int shift = __builtin_ctzll(differing), places[DIGITS + 1] = {0};
        differing &= ~((uintptr_t)(DIGITS - 1) << shift);
        for (int i = 0; i < count; i++) places[(spans[i].start >> shift) % DIGITS + 1]++;
        for (int digit = 0; digit < DIGITS; digit++) places[digit + 1] += places[digit];
        for (int i = 0; i < count; i++) sorted[places[(spans[i].start >> shift) % DIGITS]++] = spans[i];
        span *spare = spans;
        spans = sorted;
        sorted = spare;
    }
    return spans;
}

bool same_elements(const array *a, const array *b) {
    size_t bytes = (size_t)a->rank * sizeof *a->shape;
    if (a->dtype != b->dtype || a->rank != b->rank || memcmp(a->shape, b->shape, bytes) != 0) return false;
    if (!is_copied(a) || !is_copied(b)) return a->data == b->data;
    return a->loan->data == b->loan->data && a->loan->dtype == b->loan->dtype &&
           a->loan->swapped == b->loan->swapped && memcmp(a->loan->strides, b->loan->strides, bytes) == 0;
}

static int partner_of(const uses *list, int i) { return list->partners ? list->partners[i] : i; }

static int *mark_of(value v) { return v.traced ? &v.tracer->mark : &v.array->mark; }

typedef struct findings {
    bool overlap, borrows;
} findings;

static void look_at(findings *found, value v, int partner) {
    if (v.kind != LW_ARRAY) return;
    found->overlap |= *mark_of(v) && *mark_of(v) != partner + 1;
    found->overlap |= v.traced && v.tracer->cluster;
    found->borrows |= !v.traced && v.array->borrowed;
}

/* Only targets are marked, so other threads may be reading the rest. */
static findings compare_identities(int count, const value *targets, int list_count, const uses *lists) {
    findings found = {0};
    for (int i = 0; i < count; i++) {
        look_at(&found, targets[i], i);
        *mark_of(targets[i]) = i + 1;
    }
    for (const uses *list = lists; list < lists + list_count; list++)
        for (int i = 0; i < list->count; i++) look_at(&found, list->values[i], partner_of(list, i));
    for (int i = 0; i < count; i++) *mark_of(targets[i]) = 0;
    return found;
}

static bool has_memory(value v) { return v.kind == LW_ARRAY && !v.traced && v.array->size; }

static bool compare_spans(int count, const value *targets, int list_count, const uses *lists) {
    size_t most = (size_t)count;
    for (int k = 0; k < list_count; k++) most += (size_t)lists[k].count;
    span *spans = NEW_UNSET(scratch(), span, most), *next = spans;
    for (int i = 0; i < count; i++)
        if (has_memory(targets[i])) *next++ = span_of(targets[i].array, true);
    for (const uses *list = lists; list < lists + list_count; list++)
        for (int i = 0; i < list->count; i++) {
            value v = list->values[i],
                  partner = partner_of(list, i) < 0 ? (value){0} : targets[partner_of(list, i)];
            if (has_memory(v) && !(has_memory(partner) && same_elements(v.array, partner.array)))
                *next++ = span_of(v.array, false);
        }
    const span *sorted = sort_spans(spans, (int)(next - spans));
    uintptr_t used = 0, written = 0; /* how far those before reach */
    for (const span *s = sorted; s < sorted + (next - spans); s++) {
        if (s->start < (s->item ? used : written)) return true;
        used = MAX(used, s->end);
        if (s->item) written = s->end;
    }
    return false;
}

bool any_overlap(int count, const value *targets, int list_count, const uses *lists) {
    findings found = compare_identities(count, targets, list_count, lists);
    return found.overlap || (found.borrows && compare_spans(count, targets, list_count, lists));
}
