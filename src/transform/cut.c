/* A minimum cut, from a maximum flow by Dinic's method. */
#include "transform/cut.h"

/* Arc i has the channel 2 * i, and 2 * i + 1 runs back along it. */
typedef struct channel {
    int to, next;
    int64_t room;
} channel;

typedef struct flow_network {
    int vertex_count, source, sink;
    channel *channels;
    int *first, *untried; /* for each vertex, a channel out of it; -1 ends a list */
    int *distances;       /* to the sink through channels with room, or -1 */
    int *work;            /* a queue of vertices, or a path of channels */
} flow_network;

static void measure_distances(const flow_network *w) {
    for (int v = 0; v < w->vertex_count; v++) w->distances[v] = -1;
    w->distances[w->sink] = 0;
    w->work[0] = w->sink;
    for (int head = 0, tail = 1; head < tail; head++)
        for (int v = w->work[head], at = w->first[v]; at >= 0; at = w->channels[at].next) {
            int from = w->channels[at].to;
            if (!w->channels[at ^ 1].room || w->distances[from] >= 0) continue;
            w->distances[from] = w->distances[v] + 1;
            w->work[tail++] = from;
        }
}

/* Returns how much of the path still has room. */
static int fill_path(const flow_network *w, int length) {
    int narrowest = 0;
    for (int i = 1; i < length; i++)
        if (w->channels[w->work[i]].room < w->channels[w->work[narrowest]].room) narrowest = i;
    int64_t amount = w->channels[w->work[narrowest]].room;
    for (int i = 0; i < length; i++) {
        w->channels[w->work[i]].room -= amount;
        w->channels[w->work[i] ^ 1].room += amount;
    }
    return narrowest;
}

static void fill_shortest_paths(const flow_network *w) {
    for (int v = 0; v < w->vertex_count; v++) w->untried[v] = w->first[v];
    for (int length = 0;;) {
        int v = length ? w->channels[w->work[length - 1]].to : w->source, at = w->untried[v];
        if (v == w->sink) {
            length = fill_path(w, length);
        } else if (at < 0) {
            if (!length--) return;
            w->distances[v] = -1;
        } else if (w->channels[at].room && w->distances[w->channels[at].to] == w->distances[v] - 1) {
            w->work[length++] = at;
        } else {
            w->untried[v] = w->channels[at].next;
        }
    }
}

bool *minimum_cut(int vertex_count, const arc *arcs, int arc_count, int source, int sink) {
    flow_network w = {.vertex_count = vertex_count, .source = source, .sink = sink};
    w.channels = NEW(scratch(), channel, 2 * (size_t)arc_count);
    w.first = NEW(scratch(), int, vertex_count);
    w.untried = NEW(scratch(), int, vertex_count);
    w.distances = NEW(scratch(), int, vertex_count);
    w.work = NEW(scratch(), int, vertex_count);
    for (int v = 0; v < vertex_count; v++) w.first[v] = -1;
    for (int i = 0; i < arc_count; i++) {
        w.channels[2 * i] = (channel){arcs[i].to, w.first[arcs[i].from], arcs[i].cost};
        w.first[arcs[i].from] = 2 * i;
        w.channels[2 * i + 1] = (channel){arcs[i].from, w.first[arcs[i].to], 0};
        w.first[arcs[i].to] = 2 * i + 1;
    }
    for (measure_distances(&w); w.distances[source] >= 0; measure_distances(&w)) fill_shortest_paths(&w);
    bool *marks = NEW(scratch(), bool, vertex_count);
    for (int v = 0; v < vertex_count; v++) marks[v] = w.distances[v] >= 0;
    return marks;
}
