/* Random programs with branches, loops, gathers and scatters give, on each back end, what each lane would
 * alone. A program is a tree. One walk makes a kernel of it, with masks; another runs it plainly.
 * LANEWISE_TEST_SEEDS sets how many programs each target gets. */
#include <stdlib.h>

#include "support/check.h"
#include "support/compiling.h"
#include "support/interpreting.h"

enum { CELLS = 3, LENGTH = 5, MOST_TRIPS = 4, MOST_DEPTH = 3, MOST_LANES = 300, MOST_SUMS = 8 };

/* Each has cells, an array, a row for each lane, a shared table and an output. */
static const lw_dtype kinds[] = {LW_F32, LW_I32, LW_BOOL, LW_F64, LW_I64, LW_I16};
enum { KINDS = COUNT_OF(kinds), NARROW_KINDS = 3, INT32_KIND = 1, BOOL_KIND = 2, INT64_KIND = 4 };
enum { ROW_PORT, TABLE_PORT, CELL_PORT, ARRAY_PORT, PORTS_OF_KIND, FIRST_SUM = KINDS * PORTS_OF_KIND };

typedef enum form {
    NUMBER,
    CELL,
    COUNTER,
    ELEMENT,
    ROW,
    TABLE,
    COMBINE,
    COMPARE,
    CHOOSE,
    CONVERT, /* values */
    ASSIGN,
    UPDATE,
    REFILL,
    SUM,
    BRANCH,
    REPEAT,
    ITERATE /* statements */
} form;

typedef struct tree {
    form form;
    int kind, number;
    struct tree *x, *y, *z, *next; /* a block's body is z */
} tree;

typedef struct program {
    uint64_t seed;
    int wide_share; /* in sixteenths: how much is not of the narrow kinds */
    int sum_count, most_sums, sum_kinds[MOST_SUMS];
    tree *first;
} program;

/* Growing a program. */

static int below(program *p, int limit) { return random_below(&p->seed, limit); }

static int random_kind(program *p) {
    return below(p, NARROW_KINDS) + (below(p, 16) < p->wide_share) * NARROW_KINDS;
}

static tree *new_tree(program *p, form what, int kind) {
    tree *t = NEW(scratch(), tree, 1);
    *t = (tree){what, kind, .number = below(p, 1 << 20)};
    return t;
}

static tree *random_value(program *p, int kind, int height);

static tree *random_index(program *p, int height) {
    int kind = below(p, 16) < p->wide_share ? INT64_KIND : INT32_KIND;
    return below(p, 2) ? new_tree(p, below(p, 2) ? NUMBER : COUNTER, kind) : random_value(p, kind, height);
}

static tree *random_value(program *p, int kind, int height) {
    static const form leaves[] = {NUMBER, COUNTER, CELL, CELL, CELL, CELL};
    if (!height--) return new_tree(p, leaves[below(p, COUNT_OF(leaves))], kind);
    tree *t = new_tree(p, (form)(ELEMENT + below(p, CONVERT - ELEMENT + 1)), kind);
    if (t->form == COMPARE && kind != BOOL_KIND) t->form = COMBINE;
    int other = t->form == COMPARE || t->form == CONVERT ? random_kind(p) : kind;
    t->x = t->form <= TABLE ? random_index(p, height) : random_value(p, other, height);
    if (t->form > TABLE && t->form != CONVERT) t->y = random_value(p, other, below(p, height + 1));
    if (t->form == CHOOSE) t->z = random_value(p, BOOL_KIND, height);
    return t;
}

static tree *random_block(program *p, int length, int depth) {
    static const form forms[] = {ASSIGN, ASSIGN, ASSIGN, ASSIGN, UPDATE, UPDATE,
                                 REFILL, SUM,    BRANCH, REPEAT, ITERATE};
    if (length <= 0) return NULL;
    tree *t = new_tree(p, forms[below(p, COUNT_OF(forms) - 3 * (depth == MOST_DEPTH))], random_kind(p));
    if (t->form == SUM && p->sum_count == p->most_sums) t->form = ASSIGN;
    if (t->form == SUM) p->sum_kinds[t->number = p->sum_count++] = t->kind;
    t->x = random_value(p, t->form >= BRANCH ? BOOL_KIND : t->kind, below(p, 3));
    t->y = random_index(p, below(p, 2));
    int inner = t->form >= BRANCH ? 1 + below(p, length) : 0;
    t->z = random_block(p, inner, depth + 1);
    t->next = random_block(p, length - 1 - inner, depth);
    return t;
}

/* What both walks must read alike. */

static kernel_op op_of(const tree *t) {
    static const kernel_op on_numbers[] = {K_ADD, K_SUB, K_MIN, K_MAX},
                           on_bools[] = {K_AND, K_OR, K_XOR, K_XOR};
    if (t->form == COMPARE) return t->x->kind == BOOL_KIND ? K_EQ : (kernel_op)(K_EQ + t->number % 4);
    return (t->kind == BOOL_KIND ? on_bools : on_numbers)[t->number % 4];
}

static scalar number_of(const tree *t) { return scalar_of_int(kinds[t->kind], t->number % 7 - 1); }

static port sum_port(int kind) { return (port){kinds[kind], kind == BOOL_KIND ? PORT_MAX : PORT_SUM, 0, -1}; }

static int port_of(int kind, int which) { return kind * PORTS_OF_KIND + which; }

/* A counted loop has a constant count, or one from -1 up that comes from the counter around it. */
static bool has_constant_count(const tree *t) { return t->number % 2; }

/* Making its kernel. */

typedef struct lowering {
    kbuilder *b;
    kvalue cells[KINDS][CELLS], arrays[KINDS];
} lowering;

static kvalue lower_value(lowering *l, const tree *t, kvalue counter);

static kvalue wrapped(kbuilder *b, kvalue v, int length) {
    lw_dtype dtype = k_dtype(b, v);
    return k_exact(b, K_REM, k_max(b, v, k_int(b, dtype, 0)), k_int(b, dtype, length), NO_VALUE);
}

/* Half of the indices have a uniform term. */
static kvalue lower_index(lowering *l, const tree *t, kvalue counter) {
    kvalue v = lower_value(l, t, counter);
    if (t->number % 2) return wrapped(l->b, v, LENGTH);
    return k_add(l->b, wrapped(l->b, v, LENGTH - 1), wrapped(l->b, k_cast(l->b, counter, kinds[t->kind]), 2));
}

static kvalue lower_value(lowering *l, const tree *t, kvalue counter) {
    kbuilder *b = l->b;
    lw_dtype dtype = kinds[t->kind];
    switch (t->form) {
    case NUMBER: return k_constant(b, dtype, number_of(t));
    case CELL: return k_get(b, l->cells[t->kind][t->number % CELLS]);
    case COUNTER: return k_cast(b, counter, dtype);
    case ELEMENT: return k_read(b, l->arrays[t->kind], lower_index(l, t->x, counter));
    case ROW:
    case TABLE:
        return k_load(b, port_of(t->kind, t->form == ROW ? ROW_PORT : TABLE_PORT),
                      lower_index(l, t->x, counter));
    case CONVERT: return k_cast(b, lower_value(l, t->x, counter), dtype);
    default: break;
    }
    kvalue x = lower_value(l, t->x, counter), y = lower_value(l, t->y, counter);
    return t->form == CHOOSE ? k_select(b, lower_value(l, t->z, counter), x, y)
                             : k_exact(b, op_of(t), x, y, NO_VALUE);
}

static void lower_block(lowering *l, const tree *t, kvalue mask, kvalue counter);

static void lower_refill(lowering *l, int kind, kvalue mask) {
    kbuilder *b = l->b;
    kvalue fresh = k_array(b, kinds[kind], LENGTH), array = l->arrays[kind];
    k_fill(b, fresh, port_of(kind, ROW_PORT), k_int(b, LW_I64, 0), NO_VALUE);
    kvalue j = k_loop(b, k_int(b, LW_I64, LENGTH));
    k_write(b, array, j, k_select(b, mask, k_read(b, fresh, j), k_read(b, array, j)));
    k_end(b, j);
}

static void lower_iteration(lowering *l, const tree *t, kvalue mask) {
    kbuilder *b = l->b;
    kvalue running = k_variable(b, mask), trips = k_uniform_variable(b, k_int(b, LW_I64, 0));
    kvalue loop = k_loop(b, k_int(b, LW_I64, INT64_MAX)), counter = k_get(b, trips);
    kvalue wanted = k_and(b, lower_value(l, t->x, counter), k_lt(b, counter, k_int(b, LW_I64, MOST_TRIPS)));
    mask = k_and(b, k_get(b, running), wanted);
    k_while(b, loop, mask);
    k_set(b, running, mask);
    k_set(b, trips, k_add(b, counter, k_int(b, LW_I64, 1)));
    lower_block(l, t->z, mask, counter);
    k_end(b, loop);
}

static void lower_block(lowering *l, const tree *t, kvalue mask, kvalue counter) {
    kbuilder *b = l->b;
    for (; t; t = t->next) {
        kvalue x = lower_value(l, t->x, counter), index = lower_index(l, t->y, counter);
        kvalue cell = l->cells[t->kind][t->number % CELLS], array = l->arrays[t->kind], block = NO_VALUE;
        if (t->form == ASSIGN) k_set(b, cell, k_select(b, mask, x, k_get(b, cell)));
        if (t->form == UPDATE) k_write(b, array, index, k_select(b, mask, x, k_read(b, array, index)));
        if (t->form == REFILL) lower_refill(l, t->kind, mask);
        if (t->form == SUM)
            k_store(b, FIRST_SUM + t->number, index, k_select(b, mask, x, k_int(b, kinds[t->kind], 0)));
        if (t->form == ITERATE) lower_iteration(l, t, mask);
        if (t->form == BRANCH) {
            block = k_if(b, k_and(b, mask, x));
            lower_block(l, t->z, k_and(b, mask, x), counter);
        }
        if (t->form == REPEAT) {
            block = k_loop(b, has_constant_count(t) ? k_int(b, LW_I64, t->number % MOST_TRIPS)
                                                    : k_sub(b, counter, k_int(b, LW_I64, 1)));
            lower_block(l, t->z, mask, block);
        }
        if (block != NO_VALUE) k_end(b, block);
    }
}

static const kernel *kernel_of(const program *p, bool single) {
    lowering l = {.b = kbuilder_new(single, false)};
    kbuilder *b = l.b;
    int used = p->wide_share ? KINDS : NARROW_KINDS;
    for (int i = 0; i < FIRST_SUM; i++)
        k_port(b, (port){kinds[i / PORTS_OF_KIND], i % PORTS_OF_KIND < CELL_PORT ? PORT_IN : PORT_OUT,
                         i % PORTS_OF_KIND == TABLE_PORT ? 0 : LENGTH, -1});
    for (int i = 0; i < p->sum_count; i++) k_port(b, sum_port(p->sum_kinds[i]));
    for (int kind = 0; kind < used; kind++) {
        for (int j = 0; j < CELLS; j++)
            l.cells[kind][j] = k_variable(b, load_at(b, port_of(kind, ROW_PORT), j));
        l.arrays[kind] = k_array(b, kinds[kind], LENGTH);
        k_fill(b, l.arrays[kind], port_of(kind, TABLE_PORT), k_int(b, LW_I64, 0), NO_VALUE);
    }
    lower_block(&l, p->first, k_int(b, LW_BOOL, 1), k_parameter(b, 0));
    for (int kind = 0; kind < used; kind++) {
        for (int j = 0; j < CELLS; j++) store_at(b, port_of(kind, CELL_PORT), j, k_get(b, l.cells[kind][j]));
        k_drain(b, l.arrays[kind], port_of(kind, ARRAY_PORT), k_int(b, LW_I64, 0), NO_VALUE);
    }
    return kbuilder_finish(b);
}

/* Running one lane of it plainly. */

typedef struct state {
    void *const *ports;
    int64_t lane;
    scalar cells[KINDS][CELLS], arrays[KINDS][LENGTH];
} state;

static scalar input_of(const state *s, int kind, int which, int64_t j) {
    return scalar_load(kinds[kind], s->ports[port_of(kind, which)],
                       (which == ROW_PORT) * s->lane * LENGTH + j);
}

static scalar value_of(const state *s, const tree *t, int64_t counter);

static int64_t index_of(const state *s, const tree *t, int64_t counter) {
    int64_t index = scalar_as_int(kinds[t->kind], value_of(s, t, counter));
    return t->number % 2 ? MAX(index, 0) % LENGTH : MAX(index, 0) % (LENGTH - 1) + counter % 2;
}

static scalar value_of(const state *s, const tree *t, int64_t counter) {
    lw_dtype dtype = kinds[t->kind];
    switch (t->form) {
    case NUMBER: return number_of(t);
    case CELL: return s->cells[t->kind][t->number % CELLS];
    case COUNTER: return scalar_cast(dtype, LW_I64, (scalar)counter);
    case ELEMENT: return s->arrays[t->kind][index_of(s, t->x, counter)];
    case ROW:
    case TABLE:
        return input_of(s, t->kind, t->form == ROW ? ROW_PORT : TABLE_PORT, index_of(s, t->x, counter));
    case CONVERT: return scalar_cast(dtype, kinds[t->x->kind], value_of(s, t->x, counter));
    case CHOOSE: return value_of(s, value_of(s, t->z, counter) ? t->x : t->y, counter);
    default:
        return evaluate_op(op_of(t), dtype, kinds[t->x->kind],
                           (scalar[MAX_OPERANDS]){value_of(s, t->x, counter), value_of(s, t->y, counter)});
    }
}

static void add_to_sum(const state *s, const tree *t, int64_t slot, scalar term) {
    port sum = sum_port(t->kind);
    void *partials = s->ports[FIRST_SUM + t->number];
    int64_t at = slot * PARTIALS + s->lane % PARTIALS;
    scalar operands[MAX_OPERANDS] = {scalar_load(sum.dtype, partials, at), term};
    scalar_store(sum.dtype, partials, at, evaluate_op(reduction_op(sum), sum.dtype, sum.dtype, operands));
}

static void run_block(state *s, const tree *t, int64_t counter) {
    for (; t; t = t->next) {
        scalar x = value_of(s, t->x, counter);
        int64_t index = index_of(s, t->y, counter),
                count = has_constant_count(t) ? t->number % MOST_TRIPS : counter - 1;
        if (t->form == ASSIGN) s->cells[t->kind][t->number % CELLS] = x;
        if (t->form == UPDATE) s->arrays[t->kind][index] = x;
        for (int j = 0; t->form == REFILL && j < LENGTH; j++)
            s->arrays[t->kind][j] = input_of(s, t->kind, ROW_PORT, j);
        if (t->form == SUM) add_to_sum(s, t, index, x);
        if (t->form == BRANCH && x) run_block(s, t->z, counter);
        for (int64_t i = 0; t->form == REPEAT && i < count; i++) run_block(s, t->z, i);
        for (int64_t i = 0; t->form == ITERATE && i < MOST_TRIPS && value_of(s, t->x, i); i++)
            run_block(s, t->z, i);
    }
}

static void run_lane(const program *p, const launch *call, int64_t lane) {
    state s = {call->ports, .lane = lane};
    int used = p->wide_share ? KINDS : NARROW_KINDS;
    for (int kind = 0; kind < used; kind++)
        for (int j = 0; j < LENGTH; j++) {
            if (j < CELLS) s.cells[kind][j] = input_of(&s, kind, ROW_PORT, j);
            s.arrays[kind][j] = input_of(&s, kind, TABLE_PORT, j);
        }
    run_block(&s, p->first, call->parameters[0]);
    for (int kind = 0; kind < used; kind++)
        for (int j = 0; j < LENGTH; j++) {
            if (j < CELLS)
                scalar_store(kinds[kind], s.ports[port_of(kind, CELL_PORT)], lane * LENGTH + j,
                             s.cells[kind][j]);
            scalar_store(kinds[kind], s.ports[port_of(kind, ARRAY_PORT)], lane * LENGTH + j,
                         s.arrays[kind][j]);
        }
}

/* Comparing. */

static int64_t port_length(port p, int64_t lanes) {
    return LENGTH * (p.role >= PORT_SUM ? PARTIALS : p.stride ? lanes : 1);
}

/* The inputs are not round, so that the order of a sum shows. */
static launch new_launch(const kernel *k, int64_t begin, int64_t end) {
    static const int64_t parameters[] = {3};
    void **ports = NEW(scratch(), void *, k->port_count);
    uint64_t seed = (uint64_t)end;
    for (int i = 0; i < k->port_count; i++) {
        port p = k->ports[i];
        ports[i] = before_guard_page(p.dtype, port_length(p, end));
        for (int64_t j = 0; p.role == PORT_IN && j < port_length(p, end); j++)
            scalar_store(p.dtype, ports[i], j,
                         p.dtype == LW_BOOL ? random_bits(&seed) >> 63
                                            : scalar_of_double(p.dtype, random_between(&seed, -3, 9)));
    }
    return (launch){ports, parameters, .begin = begin, .end = end};
}

static void check_ports(const kernel *k, const launch *found, const launch *expected, const char *what) {
    for (int i = 0; i < k->port_count; i++) {
        size_t bytes = (size_t)(port_length(k->ports[i], found->end) * dtype_size(k->ports[i].dtype));
        CHECK_THAT(memcmp(found->ports[i], expected->ports[i], bytes) == 0,
                   "%s, lanes %d to %d: port %d differs", what, (int)found->begin, (int)found->end, i);
    }
}

/* Without a setting, it checks the interpreter. */
static void check_program(int seed, int length, const setting *where) {
    static const int64_t ranges[][2] = {{0, 1}, {0, 5}, {16, 45}, {0, 64}, {32, MOST_LANES}};
    trap guard; /* so that mappings do not pile up */
    trap_enter(&guard);
    if (CAUGHT(&guard)) fail_again(&guard.failure);
    program p = {(uint64_t)seed, (int[]){0, 2, 2, 14}[seed % 4], .most_sums = seed % 3 ? MOST_SUMS : 0};
    p.first = random_block(&p, length, 0);
    const kernel *k = kernel_of(&p, seed % 7 == 6);
    const char *what = format("program %d for %s", seed, where ? where->cpu->name : "the interpreter");
    native_code native = where ? compile_kernel(k, *where, "a random program") : (native_code){0};
    for (int i = 0; i < (where && !native.run ? 0 : k->single ? 1 : COUNT_OF(ranges)); i++) {
        launch expected = new_launch(k, ranges[i][0], ranges[i][1]),
               found = new_launch(k, ranges[i][0], ranges[i][1]);
        for (int64_t lane = expected.begin; lane < expected.end; lane++) run_lane(&p, &expected, lane);
        if (where) {
            found.scratch = guarded_scratch(emitted_scratch_bytes(k, where->cpu));
            CHECK(native.run(&found));
        } else {
            interpret_range(interpreter_new(k), found.ports, found.parameters, found.begin, found.end);
        }
        check_ports(k, &found, &expected, what);
    }
    if (native.run) library_close(native.library);
    trap_leave(&guard);
}

static int seed_count(int usual) {
    const char *asked = system_variable("LANEWISE_TEST_SEEDS");
    return asked ? atoi(asked) : usual;
}

TEST(the_interpreter_runs_each_lane_as_it_would_run_alone) {
    system_start();
    for (int seed = 0; seed < 50 * seed_count(4); seed++) check_program(seed, 3 + seed % 40, NULL);
}

/* The longest are cut into functions. */
static void check_native(setting where, int index) {
    bool own = where.cpu == current_target();
    for (int i = 0; i < seed_count(own ? 4 : 2); i++)
        check_program(1001 * index + i + 1, own && i % 4 == 1 ? 120 : 20, &where);
}

TEST(native_code_runs_each_lane_as_it_would_run_alone) { in_each_setting(check_native); }
