/* How a launch divides its lanes, and the room that it takes. */
#include "kernel/builder.h"
#include "runtime/launch.h"
#include "support/check.h"

/* Each lane fills a tape of that many elements, for a number of steps that it reads, and gives the first. */
static const kernel *taping_kernel(int64_t tape, port_role role) {
    kbuilder *b = kbuilder_new(false, false);
    int steps = k_port(b, (port){LW_I64, PORT_IN, 0, -1}), in = k_port(b, (port){LW_F64, PORT_IN, 1, -1});
    int out = k_port(b, (port){LW_F64, role, role == PORT_OUT, -1});
    kvalue first = k_int(b, LW_I64, 0), array = k_array(b, LW_F64, tape);
    kvalue loop = k_loop(b, k_load(b, steps, first));
    k_write(b, array, loop, k_load(b, in, first));
    k_end(b, loop);
    k_store(b, out, first, k_read(b, array, first));
    return kbuilder_finish(b);
}

static prepared_launch prepared(int64_t tape, int64_t slots, int64_t lanes, int threads) {
    kernel_step step = {taping_kernel(tape, slots ? PORT_SUM : PORT_OUT), .slots = (int64_t[]){0, 0, slots}};
    return launch_prepare(&step, executable_for(step.kernel), &lanes, threads);
}

TEST(few_lanes_of_unknown_cost_reach_every_thread) {
    CHECK(prepared(8, 0, 64, 4).workers == 4);
    CHECK(prepared(8, 0, 512, 16).workers == 16);
    CHECK(prepared(8, 0, 4096, 16).tasks >= 4 * 16);
}

TEST(a_reduction_divides_alike_for_any_threads) {
    prepared_launch one = prepared(8, 1, 5000, 1), many = prepared(8, 1, 5000, 48);
    CHECK(one.tasks > 8 && one.task_lanes == many.task_lanes && one.stretch_lanes == many.stretch_lanes);
}

TEST(very_many_slots_are_totalled_once) {
    prepared_launch p = prepared(8, 1000000, 100000, 32);
    CHECK(p.tasks == 1 && p.stretch_lanes >= p.lanes);
}

TEST(long_tapes_take_fewer_workers_and_no_more_room_for_a_larger_batch) {
    prepared_launch some = prepared(1000000, 0, 1 << 16, 256), more = prepared(1000000, 0, 1 << 24, 256);
    CHECK(some.workers > 1 && some.bytes <= (size_t)2 << 30 && more.bytes == some.bytes);
}
