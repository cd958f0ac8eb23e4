/* Scheduling: reorders each stretch of straight-line code. Lowering works through one array operation at a
 * time, which keeps whole arrays live, and neither back end reorders for itself. */
#include "kernel/stretch.h"

listing schedule_instructions(arena *memory, listing code, int port_count, bool single) {
    dependence_finder *finder = dependence_finder_new(code, port_count, single);
    kvalue *order = NEW(scratch(), kvalue, code.count);
    for (kvalue begin = 0, end = 0; begin < code.count; begin = ++end) {
        while (end < code.count && !is_control(code.items[end].op)) end++;
        stretch graph = find_dependences(finder, begin, end);
        placement p = placement_new(&graph);
        interleave_chains(&p, order_for_pressure(&p));
        for (int i = 0; i < graph.count; i++) order[begin + i] = begin + p.order[i];
        if (end < code.count) order[end] = end;
    }
    return rearrange(code, order, code.count, NEW(memory, instruction, code.count));
}
