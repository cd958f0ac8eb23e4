/* Makes and runs the interpreter's programs. Scratch holds the machine, then its registers, then the arrays.
 */
#include "backend/interp/interpreter.h"

#include <string.h>

#include "backend/interp/decode.h"

/* A tile is as wide as fits the second cache. The first need not hold it all, since most steps use what the
 * last few made. Below AMORTISED_TILE a step's call rivals its work, which is worse than missing that cache.
 */
enum { WIDEST_TILE = 512, AMORTISED_TILE = 128, CACHED_BYTES = 256 << 10, SPILLED_BYTES = 2 << 20 };

/* With more than this in one lane's arrays, lanes run one at a time. */
enum { MOST_TILED_BYTES = 2 << 20 };

struct interpreter {
    counted counted;
    arena memory;
    const kernel *k;
    const step *prologue; /* runs once in a launch */
    const step *body;     /* runs for each tile */
    int64_t body_length;
    const cell *constants;
    const int *register_sizes;
    int constant_count, register_count, cell_count;
    int64_t register_bytes; /* for each lane */
    int64_t tile;           /* the lanes that run together */
};

static const vector_steps *steps_for(const target *cpu) {
#ifdef __x86_64__
    if (cpu->isa == ISA_AVX512) return &avx512_steps;
    if (cpu->isa == ISA_AVX2) return &avx2_steps;
#endif
    (void)cpu;
    return &baseline_steps;
}

/* Finds the steps that need run only once in a launch, and takes the effect from the others. */
static int count_invariants(decoding *d) {
    bool *settled = NEW(scratch(), bool, d->cell_count);
    memset(settled, true, 2 * (size_t)d->k->port_count + (size_t)d->constants.count);
    int count = 0;
    for (chosen_step *chosen = d->steps.items; chosen < d->steps.items + d->steps.count; chosen++) {
        for (int j = 0; j < MAX_OPERANDS && chosen->effect == EFFECT_INVARIANT; j++)
            if (!settled[chosen->step.operands[j]]) chosen->effect = EFFECT_NONE;
        if (chosen->effect == EFFECT_INVARIANT) settled[chosen->step.result] = true, count++;
    }
    return count;
}

/* The steps that jump to the end of an open block. */
typedef struct open_jumps {
    LIST(step *) steps;
    LIST(int) firsts; /* for each block, the place of its own step among those */
} open_jumps;

/* `s` will be stored at `place`, if it has a function. */
static void link_jump(open_jumps *open, step *s, step *place) {
    if (opens_block(s->op)) PUSH(scratch(), &open->firsts, open->steps.count);
    if (s->op != K_END) {
        PUSH(scratch(), &open->steps, place);
        return;
    }
    int first = open->firsts.items[--open->firsts.count];
    s->detail = open->steps.items[first] + 1 - place;
    while (open->steps.count > first) {
        step *jump = open->steps.items[--open->steps.count];
        jump->detail = place + (s->run != NULL) - jump;
    }
}

static void pack_steps(interpreter *code, decoding *d) {
    int invariant_count = count_invariants(d);
    step *prologue = NEW(&code->memory, step, d->steps.count + 2), *body = prologue + invariant_count + 1;
    code->prologue = prologue;
    code->body = body;
    open_jumps open = {0};
    for (int i = 0; i < d->steps.count; i++) {
        step s = d->steps.items[i].step;
        if (is_control(s.op)) link_jump(&open, &s, body);
        if (s.run) *(d->steps.items[i].effect == EFFECT_INVARIANT ? prologue++ : body++) = s;
    }
    code->body_length = body - code->body;
    prologue->run = body->run = end_program;
}

/* A tile does all the work that any of its lanes needs, so where they may differ it is no wider than pays. */
static int64_t widest_tile(const kernel *k) {
    for (kvalue v = 0; v < k->count; v++)
        if (is_divergent(k->instructions, &k->instructions[v])) return AMORTISED_TILE;
    return WIDEST_TILE;
}

static int64_t longest_sweep(const kernel *k) {
    int64_t longest = 1;
    for (const instruction *in = k->instructions; in < k->instructions + k->count; in++)
        if (in->op == K_SWEEP) longest = MAX(longest, (int64_t)in->immediate);
    return longest;
}

static int64_t choose_tile(const interpreter *code) {
    if (code->k->by_rows) return round_up(longest_sweep(code->k), STEP_LANES);
    if (code->k->revisits_slots) return PARTIALS;
    int64_t all_bytes = MAX(code->register_bytes + code->k->scratch_bytes, 1), widest = widest_tile(code->k);
    int64_t lanes = MAX(CACHED_BYTES / all_bytes, MIN(AMORTISED_TILE, SPILLED_BYTES / all_bytes));
    return MAX(MIN(lanes, widest) / STEP_LANES, 1) * STEP_LANES;
}

static void finish_interpreter(void *object) { arena_free(&((interpreter *)object)->memory); }

interpreter *interpreter_new(const kernel *k) { return interpreter_for_target(k, current_target()); }

interpreter *interpreter_for_target(const kernel *k, const target *cpu) {
    decoding d = {.k = k, .by_lane = k->single || (!k->by_rows && k->scratch_bytes > MOST_TILED_BYTES)};
    choose_steps(&d, steps_for(cpu));
    assign_cells(&d);
    interpreter *code = counted_new(sizeof *code, finish_interpreter);
    code->k = arena_hold(&code->memory, k);
    pack_steps(code, &d);
    code->constant_count = d.constants.count;
    code->constants = COPY(&code->memory, d.constants.items, d.constants.count);
    code->register_count = d.register_sizes.count;
    code->register_sizes = COPY(&code->memory, d.register_sizes.items, d.register_sizes.count);
    code->cell_count = d.cell_count;
    for (int i = 0; i < code->register_count; i++) code->register_bytes += code->register_sizes[i];
    code->tile = d.by_lane ? 1 : choose_tile(code);
    return code;
}

static int64_t padded_lanes(const interpreter *code, int64_t lanes) {
    return code->tile == 1 || code->k->by_rows ? code->tile : round_up(MIN(lanes, code->tile), STEP_LANES);
}

static int64_t machine_bytes(const interpreter *code) {
    return round_up((int64_t)(sizeof(machine) + (size_t)code->cell_count * sizeof(cell)), SCRATCH_ALIGNMENT);
}

/* Narrow registers are padded, so that all stay aligned. */
static int64_t register_stride(int size, int64_t width) { return round_up(size * width, SCRATCH_ALIGNMENT); }

size_t interpreter_scratch_bytes(const interpreter *code, int64_t lanes) {
    int64_t width = padded_lanes(code, MAX(lanes, 1)),
            padding = (int64_t)code->register_count * SCRATCH_ALIGNMENT;
    return (size_t)(machine_bytes(code) + padding + code->register_bytes * width +
                    code->k->scratch_bytes * (code->k->by_rows ? 1 : width));
}

static machine *set_up(const interpreter *code, const launch *call) {
    const kernel *k = code->k;
    machine *m = call->scratch;
    int64_t width = padded_lanes(code, call->end - call->begin);
    *m = (machine){k->routines, call, .fuel = WORK_BETWEEN_POLLS, .width = k->by_rows ? 1 : width};
    for (int i = 0; i < k->port_count; i++) {
        int parameter = k->ports[i].stride_parameter;
        m->cells[2 * i].address = call->ports[i];
        m->cells[2 * i + 1].number = parameter < 0 ? k->ports[i].stride : call->parameters[parameter];
    }
    memcpy(&m->cells[2 * k->port_count], code->constants, (size_t)code->constant_count * sizeof(cell));
    char *next = (char *)m + machine_bytes(code);
    for (int i = 0; i < code->register_count; i++) {
        m->cells[code->cell_count - code->register_count + i].address = next;
        next += register_stride(code->register_sizes[i], width);
    }
    m->arrays = next;
    return m;
}

static void run_steps(const step *next, machine *m) {
    while (next) next = next->run(next, m);
}

static bool run_rows(const interpreter *code, machine *m) {
    for (m->row = m->call->begin; m->row < m->call->end; m->row++) {
        run_steps(code->body, m);
        if (m->fuel < 0 || !spend_work(m, step_work(m, code->body_length))) return false;
    }
    return true;
}

bool interpreter_run(const interpreter *code, const launch *call) {
    launch unpolled = *call;
    unpolled.poll = NULL;
    machine *m = set_up(code, is_brief(code->k) ? &unpolled : call);
    run_steps(code->prologue, m);
    if (code->k->by_rows) return run_rows(code, m);
    for (m->first = call->begin; m->first < call->end; m->first += m->count) {
        if (m->first > call->begin && !spend_work(m, step_work(m, code->body_length))) return false;
        m->row = m->first;
        m->count = MIN(call->end - m->first, code->tile);
        m->padded = padded_lanes(code, m->count);
        run_steps(code->body, m);
        if (m->fuel < 0) return false;
    }
    return true;
}
