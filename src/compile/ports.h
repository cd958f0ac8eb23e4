/* A kernel's ports and parameters: how it reaches what lies outside it. */
#ifndef LW_COMPILE_PORTS_H
#define LW_COMPILE_PORTS_H

#include "base/table.h"
#include "compile/nest.h"
#include "kernel/builder.h"

/* Transposing an element costs about this many times less than gathering it. */
enum { GATHER_COST = 4 };

/* One statement's buffer, at one stride between lanes. */
typedef struct gateway {
    int statement;
    expr stride;
    int port;
    /* For an input: the elements that each lane reads lie from `low` to `high`, and it reads `reads` of them.
     * Where they lie densely, the kernel transposes them all into `array` first. */
    expr low, high;
    double reads;
    kvalue array;
} gateway;

typedef struct ports {
    const planner *planner;
    kbuilder *builder;
    LIST(gateway) gateways; /* by port */
    table index;
    LIST(expr) parameters;
} ports;

/* A size as a kernel value: a constant, or a parameter of the launch. */
kvalue size_value(ports *outside, expr size);

/* The length of an array that holds so many elements. For a symbolic number it leaves room to grow, and a
 * guard. */
int64_t room_for(expr elements);

/* The distance between lanes, or in a row kernel between rows, when statement `reader` takes this access. */
expr lane_stride(const planner *p, int reader, const access *a);

/* Whether an access to a statement of another kernel goes through a port, and is not known here. */
bool needs_port(const planner *p, int reader, const access *a);

/* Whether the elements that an access reads are not all known while lowering. */
bool indexes_at_run_time(const planner *p, int reader, const access *a);

/* A port that has no gateway. */
int add_port(ports *outside, lw_dtype dtype, port_role role, expr stride);

/* The pointer lasts until the next gateway is made. */
gateway *gateway_for(ports *outside, int statement, expr stride, port_role role);

/* Measures what a kernel reads through each port. */
void survey_inputs(ports *outside, fused group);

/* Fills the arrays of the dense inputs that a group reads, unless that has been done. Call it outside loops.
 */
void stage_inputs(ports *outside, fused group);

#endif
