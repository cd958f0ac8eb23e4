/* Fusion by list scheduling.
 *
 * An edge is aligned if the reader follows its operand's chosen axis; otherwise it crosses, and the operand
 * must be complete first. Statements joined by aligned edges form a family, which ideally runs as one group.
 * A family waits until all of it can run. When none can, the one with the smallest arrays runs what it has
 * ready, since whatever its later groups need must pass through memory. */
#include "compile/fusion.h"

#include <math.h>

#include "base/sets.h"

typedef struct edge {
    int from, to;
    bool aligned;
    int next_out; /* the next edge with the same `from` */
} edge;

enum { NONE = -1 };

typedef struct member {
    int first_in, first_out;
    int waiting;    /* edges into it that are not yet satisfied */
    int next_ready; /* in its family's list */
    int family, turn;
} member;

typedef struct family {
    int unready, first_ready;
    double weight;
} family;

typedef struct offer {
    double cost;
    int family;
} offer;

typedef struct scheduler {
    const statements *all;
    fused candidates;
    bool along_lanes;
    member *members; /* with one more at the end, to bound the last one's edges */
    family *families;
    LIST(edge) edges; /* by `to` */
    LIST(offer) heap;
    LIST(int) stack;
    int turns;
} scheduler;

static const statement *statement_at(const scheduler *s, int index) {
    return &s->all->list.items[s->candidates.members[index]];
}

static bool loop_alike(const scheduler *s, int first, int second) {
    return !s->candidates.swept || s->candidates.swept[first] == s->candidates.swept[second];
}

static bool is_aligned(const scheduler *s, int from, int to, const access *a) {
    int given = s->candidates.axes[from], taken = s->candidates.axes[to];
    if (statement_at(s, from)->product != statement_at(s, to)->product) return false;
    if (given == NO_AXIS || taken == NO_AXIS) return given == taken;
    if (!loop_alike(s, from, to)) return false;
    if (s->along_lanes && is_cut(statement_at(s, from), given)) return false;
    return !is_cut(statement_at(s, to), taken) && followed_axis(statement_at(s, from), a, taken) == given;
}

static void find_edges(scheduler *s, int *marks) {
    int count = s->candidates.count;
    for (int i = 0; i < count; i++) marks[s->candidates.members[i]] = i + 1;
    for (int to = 0; to < count; to++) {
        const statement *reader = statement_at(s, to);
        s->members[to] = (member){.first_in = s->edges.count, .first_out = NONE};
        for (int k = 0; k < reader->operand_count; k++) {
            int from = marks[reader->operands[k].source] - 1;
            if (from == NONE) continue;
            bool aligned = is_aligned(s, from, to, &reader->operands[k]);
            PUSH(scratch(), &s->edges, (edge){from, to, aligned, s->members[from].first_out});
            s->members[from].first_out = s->edges.count - 1;
            s->members[to].waiting++;
        }
    }
    s->members[count].first_in = s->edges.count;
    for (int i = 0; i < count; i++) marks[s->candidates.members[i]] = 0;
}

/* Statements that walk one source at the same pace belong together too, so that it is read once. */
static void join_readers(const scheduler *s, int *sets, int *marks) {
    for (int i = 0; i < s->candidates.count; i++) {
        const statement *reader = statement_at(s, i);
        int axis = s->candidates.axes[i];
        if (axis == NO_AXIS || is_cut(reader, axis)) continue;
        for (int k = 0; k < reader->operand_count; k++) {
            int *last = &marks[reader->operands[k].source], other = *last - 1;
            if (reader->operands[k].walks[axis].axis == NO_AXIS) continue;
            if (other != NONE && loop_alike(s, other, i) &&
                expr_same(statement_at(s, other)->extents[s->candidates.axes[other]], reader->extents[axis]))
                sets_join(sets, other, i);
            *last = i + 1;
        }
    }
    for (int i = 0; i < s->candidates.count; i++)
        for (int k = 0; k < statement_at(s, i)->operand_count; k++)
            marks[statement_at(s, i)->operands[k].source] = 0;
}

/* The statements with no axis are all one family, and it costs nothing to divide. */
static void find_families(scheduler *s, int *marks) {
    int *sets = sets_new(s->candidates.count), straight = NONE;
    for (int i = 0; i < s->edges.count; i++)
        if (s->edges.items[i].aligned) sets_join(sets, s->edges.items[i].from, s->edges.items[i].to);
    join_readers(s, sets, marks);
    for (int i = 0; i < s->candidates.count; i++) {
        if (s->candidates.axes[i] != NO_AXIS || statement_at(s, i)->product) continue;
        if (straight == NONE) straight = i;
        sets_join(sets, straight, i);
    }
    for (int i = 0; i < s->candidates.count; i++) {
        family *own = &s->families[s->members[i].family = sets_find(sets, i)];
        int axis = s->candidates.axes[i];
        own->first_ready = NONE;
        own->unready++;
        if (axis == NO_AXIS) continue;
        bool unbounded = !expr_is_constant(statement_at(s, i)->extents[axis]);
        own->weight = fmax(own->weight, unbounded ? INFINITY : (double)statement_size(statement_at(s, i)));
    }
}

static bool precedes(offer a, offer b) { return a.cost != b.cost ? a.cost < b.cost : a.family < b.family; }

static void push_offer(scheduler *s, offer made) {
    PUSH(scratch(), &s->heap, made);
    int at = s->heap.count - 1;
    for (; at && precedes(made, s->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
        s->heap.items[at] = s->heap.items[(at - 1) / 2];
    s->heap.items[at] = made;
}

static offer pop_offer(scheduler *s) {
    offer *heap = s->heap.items, best = heap[0], last = heap[--s->heap.count];
    int at = 0;
    for (int child = 1; child < s->heap.count; at = child, child = 2 * at + 1) {
        if (child + 1 < s->heap.count && precedes(heap[child + 1], heap[child])) child++;
        if (!precedes(heap[child], last)) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return best;
}

/* A ready statement satisfies its aligned edges at once, since its readers can run in the same turn. */
static void make_ready(scheduler *s, int first) {
    PUSH(scratch(), &s->stack, first);
    while (s->stack.count) {
        int index = s->stack.items[--s->stack.count];
        member *ready = &s->members[index];
        family *own = &s->families[ready->family];
        if (--own->unready == 0)
            push_offer(s, (offer){-1, ready->family});
        else if (own->first_ready == NONE && !statement_at(s, index)->product)
            push_offer(s, (offer){own->weight, ready->family});
        ready->next_ready = own->first_ready;
        own->first_ready = index;
        for (int e = ready->first_out; e != NONE; e = s->edges.items[e].next_out) {
            edge out = s->edges.items[e];
            if (out.aligned && --s->members[out.to].waiting == 0) PUSH(scratch(), &s->stack, out.to);
        }
    }
}

static void take_turns(scheduler *s) {
    for (int i = 0; i < s->candidates.count; i++)
        if (s->members[i].first_in == s->members[i + 1].first_in) make_ready(s, i);
    while (s->heap.count) {
        family *chosen = &s->families[pop_offer(s).family];
        int index = chosen->first_ready;
        chosen->first_ready = NONE;
        for (; index != NONE; index = s->members[index].next_ready) {
            s->members[index].turn = s->turns;
            for (int e = s->members[index].first_out; e != NONE; e = s->edges.items[e].next_out) {
                edge out = s->edges.items[e];
                if (!out.aligned && --s->members[out.to].waiting == 0) make_ready(s, out.to);
            }
        }
        s->turns++;
    }
}

/* Work that needs nothing from its own group waits for the group that first reads it, and so is never stored.
 * So does work that is repeated for that purpose. */
static void postpone(scheduler *s) {
    int *latest = NEW(scratch(), int, s->candidates.count);
    for (int i = s->candidates.count - 1; i >= 0; i--) {
        int wanted = s->turns, deadline = s->turns;
        for (int e = s->members[i].first_out; e != NONE; e = s->edges.items[e].next_out) {
            edge out = s->edges.items[e];
            if (out.aligned)
                wanted = MIN(wanted, latest[out.to]);
            else
                deadline = MIN(deadline, s->members[out.to].turn);
        }
        latest[i] = wanted < deadline ? wanted : s->members[i].turn;
    }
    for (int i = 0; i < s->candidates.count; i++) {
        int after = NONE;
        for (int e = s->members[i].first_in; e < s->members[i + 1].first_in; e++)
            if (s->edges.items[e].aligned) after = MAX(after, s->members[s->edges.items[e].from].turn);
        s->members[i].turn = after == NONE || statement_at(s, i)->repeated ? MAX(after, latest[i])
                                                                           : MAX(after, s->members[i].turn);
    }
}

static fused_list collect(const scheduler *s) {
    int *sizes = NEW(scratch(), int, s->turns), *places = NEW(scratch(), int, s->turns);
    fused_list groups = {0};
    for (int i = 0; i < s->candidates.count; i++) sizes[s->members[i].turn]++;
    for (int turn = 0; turn < s->turns; turn++) {
        if (!sizes[turn]) continue;
        places[turn] = groups.count;
        PUSH(scratch(), &groups,
             (fused){.members = NEW(scratch(), int, sizes[turn]), .axes = NEW(scratch(), int, sizes[turn])});
    }
    for (int i = 0; i < s->candidates.count; i++) {
        fused *group = &groups.items[places[s->members[i].turn]];
        group->members[group->count] = s->candidates.members[i];
        group->axes[group->count++] = s->candidates.axes[i];
    }
    return groups;
}

fused_list fuse(const statements *all, fused candidates, bool along_lanes, int *marks) {
    int straight = 0;
    while (straight < candidates.count && candidates.axes[straight] == NO_AXIS &&
           !all->list.items[candidates.members[straight]].product)
        straight++;
    if (straight == candidates.count) return (fused_list){COPY(scratch(), &candidates, 1), straight > 0, 1};
    scheduler s = {.all = all,
                   .candidates = candidates,
                   .along_lanes = along_lanes,
                   .members = NEW(scratch(), member, candidates.count + 1),
                   .families = NEW(scratch(), family, candidates.count)};
    find_edges(&s, marks);
    find_families(&s, marks);
    take_turns(&s);
    postpone(&s);
    return collect(&s);
}
