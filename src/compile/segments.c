/* Dividing loops into segments. */
#include "compile/segments.h"

#include <string.h>

#include "base/table.h"

segments one_segment(expr extent) { return (segments){1, {expr_int(0), extent}}; }

static bool is_before(expr a, expr b) { return expr_decide(expr_lt(a, b)); }

static bool add_edge(segments *parts, expr edge) {
    int at = 0;
    while (is_before(parts->edges[at], edge)) at++;
    if (expr_equal(parts->edges[at], edge)) return true;
    if (parts->count == MOST_SEGMENTS) return false;
    memmove(&parts->edges[at + 1], &parts->edges[at], (size_t)(++parts->count - at) * sizeof edge);
    parts->edges[at] = edge;
    return true;
}

bool divide_segments(segments *parts, const statement *s, int axis) {
    segments finer = *parts;
    for (int i = 0; i < s->operand_count; i++) {
        placement place = s->placements[i * s->rank + axis];
        expr extent = s->operands[i].walks[axis].extent;
        if (place.step != 1 && !expr_is(extent, 1)) return false;
        if (!add_edge(&finer, place.start) || !add_edge(&finer, expr_add(place.start, extent))) return false;
    }
    *parts = finer;
    return true;
}

void find_segmented_axes(statements *all) {
    LIST(segments) by_extent = {0};
    table index = {0};
    if (!all->list.count) return; /* the list has no array to point into */
    for (statement *s = all->list.items; s < all->list.items + all->list.count; s++)
        for (int axis = 0; axis < s->rank; axis++) {
            if (!is_cut(s, axis)) continue;
            expr extent = s->extents[axis];
            uint64_t hash = hash_mix(0, expr_hash(extent));
            int known = by_extent.count;
            TABLE_EACH (i, &index, hash)
                if (expr_same(by_extent.items[i].edges[by_extent.items[i].count], extent)) known = i;
            if (known == by_extent.count) {
                PUSH(scratch(), &by_extent, one_segment(extent));
                table_add(scratch(), &index, hash, known);
            }
            if (divide_segments(&by_extent.items[known], s, axis)) s->segmented |= AXIS(axis);
        }
}

statement within_segment(const statements *all, statement s, int axis, expr first, expr origin) {
    statement part = s;
    part.cut &= ~AXIS(axis);
    part.operand_count = 0;
    part.operands = NEW(scratch(), access, s.operand_count);
    part.placements = NEW(scratch(), placement, (size_t)s.operand_count * (size_t)s.rank);
    for (int i = 0; i < s.operand_count; i++) {
        access piece = s.operands[i];
        walk along = piece.walks[axis];
        const placement *places = &s.placements[(ptrdiff_t)i * s.rank];
        expr start = places[axis].start;
        if (is_before(first, start) || !is_before(first, expr_add(start, along.extent))) continue;
        piece.start = COPY(scratch(), piece.start, all->list.items[piece.source].rank);
        if (along.axis != NO_AXIS)
            piece.start[along.axis] =
                expr_add(piece.start[along.axis], expr_mul(along.step, expr_sub(origin, start)));
        placement *kept = &part.placements[(ptrdiff_t)part.operand_count * s.rank];
        memcpy(kept, places, (size_t)s.rank * sizeof *places);
        kept[axis] = (placement){expr_int(0), 1};
        part.operands[part.operand_count++] = piece;
    }
    return part;
}
