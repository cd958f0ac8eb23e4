/* Segments: the stretches of a loop between the edges of an assembled array's pieces.
 *
 * Within one segment the same pieces are present throughout, so the array can share the loop of its readers,
 * and is never copied together. Shifted slices and their transposes, as in a stencil, rely on this. */
#ifndef LW_COMPILE_SEGMENTS_H
#define LW_COMPILE_SEGMENTS_H

#include "compile/statement.h"

/* Each segment repeats its loop's body. */
enum { MOST_SEGMENTS = 16 };

/* Segment i runs from edges[i] up to edges[i + 1]. Guards keep symbolic edges in their order. */
typedef struct segments {
    int count;
    expr edges[MOST_SEGMENTS + 1];
} segments;

segments one_segment(expr extent);

static inline expr segment_length(const segments *loop, int i) {
    return expr_sub(loop->edges[i + 1], loop->edges[i]);
}

/* Divides the segments further, at the pieces of a statement along a cut axis. It is false, and changes
 * nothing, if they would be too many or a piece is strided. */
bool divide_segments(segments *parts, const statement *s, int axis);

/* Sets each statement's `segmented`, such that any of one extent can share a loop. */
void find_segmented_axes(statements *all);

/* The statement as it is in the segment that starts at `first`: only the pieces present, with the axis uncut,
 * and index 0 of that axis reading what was at `origin`.
 */
statement within_segment(const statements *all, statement s, int axis, expr first, expr origin);

#endif
