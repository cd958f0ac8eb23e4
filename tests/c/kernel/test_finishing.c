/* Finishing: what each pass does, and that together they change no result. */
#include "support/check.h"
#include "support/interpreting.h"

static kvalue index_of(kbuilder *b, int64_t i) { return k_int(b, LW_I64, i); }

/* Random programs over int32, dense in loops, arrays and variables. Each statement is also run as it is
 * written, from a tree that the builder never sees. */

enum { LANES = 37, LENGTH = 6, OUTPUTS = 3 * LENGTH, MOST_NODES = 400 };

typedef struct statement {
    kernel_op op;
    int x, y, z; /* earlier statements */
    int counter; /* an index is this loop's counter, unless it is -1, plus `number` */
    int number;
    kvalue built;
} statement;

typedef struct script {
    uint64_t seed;
    int count;
    statement statements[MOST_NODES];
    bool closed[MOST_NODES];
} script;

static bool has_value(kernel_op op) { return is_pure(op) || op == K_READ || op == K_GET; }

/* An open statement of one kind, often a recent one. K_ADD asks for any value. */
static int pick(script *s, kernel_op kind) {
    int found = -1;
    for (int i = s->count - 1; i >= 0; i--) {
        if (s->closed[i] || !(kind == K_ADD ? has_value(s->statements[i].op) : s->statements[i].op == kind))
            continue;
        found = i;
        if (random_below(&s->seed, 3) == 0) break;
    }
    return found;
}

static int say(script *s, statement next) {
    s->statements[s->count] = next;
    return s->count++;
}

static void write_block(script *s, int depth);

static void write_statement(script *s, int depth) {
    static const kernel_op ops[] = {
        K_ADD,   K_MUL,   K_SUB,   K_XOR,   K_NEG,  K_SELECT, K_CONSTANT, K_LOAD, K_READ, K_READ,     K_READ,
        K_WRITE, K_WRITE, K_STORE, K_ARRAY, K_FILL, K_DRAIN,  K_GET,      K_GET,  K_SET,  K_VARIABLE, K_LOOP};
    statement next = {.op = ops[random_below(&s->seed, COUNT_OF(ops))]};
    next.x = pick(s, next.op == K_GET || next.op == K_SET                ? K_VARIABLE
                     : reads_storage(next.op) || writes_storage(next.op) ? K_ARRAY
                                                                         : K_ADD);
    next.y = pick(s, K_ADD);
    next.z = pick(s, K_ADD);
    next.counter = random_below(&s->seed, 2) ? pick(s, K_LOOP) : -1;
    next.number = random_below(&s->seed, LENGTH - 2);
    if (next.op == K_STORE || next.op == K_DRAIN) next.number += LENGTH / 2 * random_below(&s->seed, 3);
    if (next.x < 0 || (next.op == K_LOOP && depth == 3)) return;
    int at = say(s, next);
    if (next.op == K_ARRAY) say(s, (statement){K_FILL, at, .counter = -1, .number = next.number});
    if (next.op != K_LOOP) return;
    write_block(s, depth + 1);
    say(s, (statement){K_END, at, .counter = -1});
    for (int i = at; i < s->count; i++) s->closed[i] = true;
}

static void write_block(script *s, int depth) {
    for (int left = depth ? 12 : 60; left && s->count < MOST_NODES - 16; left--) write_statement(s, depth);
}

static int trips(statement loop) { return 1 + loop.number % 3; }

static kvalue build_statement(kbuilder *b, const script *s, statement in) {
    enum { IN, OUT };
    kvalue x = s->statements[in.x].built, y = s->statements[in.y].built, z = s->statements[in.z].built;
    kvalue index = index_of(b, in.number);
    if (in.counter >= 0) index = k_add(b, s->statements[in.counter].built, index);
    switch (in.op) {
    case K_CONSTANT: return k_int(b, LW_I32, in.number - 1);
    case K_NEG: return k_neg(b, x);
    case K_SELECT: return k_select(b, k_lt(b, x, y), y, z);
    case K_LOAD: return k_load(b, IN, index);
    case K_STORE: return k_store(b, OUT, index, y), NO_VALUE;
    case K_ARRAY: return k_array(b, LW_I32, LENGTH + in.number % 2);
    case K_READ: return k_read(b, x, index);
    case K_WRITE: return k_write(b, x, index, y), NO_VALUE;
    case K_FILL: return k_fill(b, x, IN, index, NO_VALUE), NO_VALUE;
    case K_DRAIN: return k_drain(b, x, OUT, index, NO_VALUE), NO_VALUE;
    case K_VARIABLE: return k_variable(b, x);
    case K_GET: return k_get(b, x);
    case K_SET: return k_set(b, x, y), NO_VALUE;
    case K_LOOP: return k_loop(b, index_of(b, trips(in)));
    case K_END: return k_end(b, x), NO_VALUE;
    default: return k_exact(b, in.op, x, y, NO_VALUE);
    }
}

static void run_script(const script *s, const uint32_t *in, uint32_t *out) {
    uint32_t values[MOST_NODES][LENGTH + 1] = {0};
    for (int i = 0; i < s->count; i++) {
        statement now = s->statements[i];
        uint32_t *x = values[now.x], y = *values[now.y], *result = values[i];
        int index = now.number + (now.counter < 0 ? 0 : (int)*values[now.counter]);
        size_t bytes = sizeof y * (size_t)(LENGTH + s->statements[now.x].number % 2);
        switch (now.op) {
        case K_ADD: *result = *x + y; break;
        case K_SUB: *result = *x - y; break;
        case K_MUL: *result = *x * y; break;
        case K_XOR: *result = *x ^ y; break;
        case K_NEG: *result = -*x; break;
        case K_SELECT: *result = (int32_t)*x < (int32_t)y ? y : *values[now.z]; break;
        case K_CONSTANT: *result = (uint32_t)(now.number - 1); break;
        case K_LOAD: *result = in[index]; break;
        case K_STORE: out[index] = y; break;
        case K_READ: *result = x[index]; break;
        case K_WRITE: x[index] = y; break;
        case K_FILL: memcpy(x, in + index, bytes); break;
        case K_DRAIN: memcpy(out + index, x, bytes); break;
        case K_SET: *x = y; break;
        case K_LOOP: *result = 0; break;
        case K_END: i = (int)++*x < trips(s->statements[now.x]) ? now.x : i; break;
        default: *result = *x;
        }
    }
}

static void check_script(uint64_t seed, bool single) {
    script *s = NEW(scratch(), script, 1);
    s->seed = seed;
    say(s, (statement){K_LOAD, .counter = -1});
    write_block(s, 0);
    kbuilder *b = kbuilder_new(single, false);
    in_port(b, LW_I32, OUTPUTS);
    out_port(b, LW_I32, OUTPUTS);
    for (int i = 0; i < s->count; i++) s->statements[i].built = build_statement(b, s, s->statements[i]);
    uint32_t in[LANES][OUTPUTS], found[LANES][OUTPUTS] = {0}, expected[LANES][OUTPUTS] = {0};
    int lanes = single ? 1 : LANES;
    for (int i = 0; i < lanes; i++) {
        for (int j = 0; j < OUTPUTS; j++) in[i][j] = (uint32_t)random_bits(&s->seed);
        run_script(s, in[i], expected[i]);
    }
    kernel *k = kbuilder_finish(b);
    interpret(k, (void *[]){in, found}, lanes);
    CHECK_THAT(memcmp(found, expected, sizeof found) == 0, "seed %d:\n%s", (int)seed, kernel_text(k));
}

TEST(random_programs_give_what_their_statements_say) {
    for (uint64_t seed = 0; seed < 600; seed++) check_script(seed, seed % 4 == 0);
}

typedef struct fixture {
    kbuilder *b;
    int in, out;
    kvalue x, y, z;
} fixture;

static fixture make_fixture(bool has_fma) {
    fixture f = {.b = kbuilder_new(false, has_fma)};
    f.in = in_port(f.b, LW_F64, 1024), f.out = out_port(f.b, LW_F64, 1024);
    f.x = load_at(f.b, f.in, 0), f.y = load_at(f.b, f.in, 1), f.z = load_at(f.b, f.in, 2);
    return f;
}

static int position_of(const kernel *k, kernel_op op) {
    for (int i = 0; i < k->count; i++)
        if (k->instructions[i].op == op) return i;
    return -1;
}

static kvalue twice(kbuilder *b, kvalue x, kvalue y) { return k_sqrt(b, y), k_add(b, x, x); }

static kvalue root(kbuilder *b, kvalue x, kvalue y) { return k_sqrt(b, k_add(b, x, y)); }

TEST(unneeded_values_loops_arrays_and_routines_are_dropped) {
    fixture f = make_fixture(true);
    kvalue array = k_array(f.b, LW_F64, 4), i = k_loop(f.b, index_of(f.b, 4));
    k_write(f.b, array, i, k_sqrt(f.b, k_read(f.b, array, i)));
    k_end(f.b, i);
    kvalue small = k_lt(f.b, f.x, f.y);
    k_rare(f.b, small, f.z, root, f.x, f.y);
    store_at(f.b, f.out, 0, k_rare(f.b, small, f.x, twice, f.y, f.y));
    kernel *k = kbuilder_finish(f.b);
    CHECK(count_of_op(k, K_LOAD) == 2 && !count_of_op(k, K_LOOP) && !k->scratch_bytes);
    CHECK(k->routine_count == 1 && k->routines[0].count == 2);
}

TEST(fma_keeps_the_signs_of_its_product_and_its_addend) {
    fixture f = make_fixture(true);
    kvalue product = k_mul(f.b, f.x, f.y), minus_z = k_neg(f.b, f.z);
    store_at(f.b, f.out, 0, k_add(f.b, product, f.z));
    store_at(f.b, f.out, 1, k_sub(f.b, product, f.z));
    store_at(f.b, f.out, 2, k_sub(f.b, f.z, product));
    store_at(f.b, f.out, 3, k_add(f.b, k_mul(f.b, k_neg(f.b, f.x), f.y), minus_z));
    store_at(f.b, f.out, 4, k_sub(f.b, k_mul(f.b, f.x, k_real(f.b, LW_F64, -0.3)), k_real(f.b, LW_F64, 0.7)));
    kernel *k = kbuilder_finish(f.b);
    CHECK(count_of_op(k, K_FMA) == 5 && !count_of_op(k, K_MUL));
    for (int sign = -1; sign <= 1; sign += 2) {
        double x = 0.1, y = 0.7, z = sign * x * y, found[5];
        interpret(k, (void *[]){(double[]){x, y, z}, found}, 1);
        CHECK(found[0] == fma(x, y, z) && found[1] == fma(x, y, -z) && found[2] == fma(-x, y, z));
        CHECK(found[3] == fma(-x, y, -z) && found[4] == fma(x, -0.3, -0.7));
    }
}

TEST(a_product_is_fused_into_all_of_its_uses_or_none) {
    fixture f = make_fixture(true);
    kvalue product = k_mul(f.b, f.x, f.y), stored = k_mul(f.b, f.x, f.z);
    store_at(f.b, f.out, 0, k_sub(f.b, product, k_mul(f.b, f.y, f.x)));
    store_at(f.b, f.out, 1, k_add(f.b, product, f.z));
    store_at(f.b, f.out, 2, stored);
    store_at(f.b, f.out, 3, k_add(f.b, stored, f.y));
    store_at(f.b, f.out, 4, k_add(f.b, k_exact(f.b, K_MUL, f.y, f.z, NO_VALUE), f.x));
    CHECK(!count_of_op(kbuilder_finish(f.b), K_FMA));
}

TEST(a_sum_of_two_products_fuses_one_and_only_if_the_target_can) {
    for (int has_fma = 0; has_fma < 2; has_fma++) {
        fixture f = make_fixture(has_fma);
        store_at(f.b, f.out, 0, k_sub(f.b, k_mul(f.b, f.x, f.y), k_mul(f.b, f.z, f.z)));
        kernel *k = kbuilder_finish(f.b);
        CHECK(count_of_op(k, K_FMA) == has_fma && count_of_op(k, K_MUL) == 2 - has_fma);
    }
}

TEST(a_negative_factor_costs_no_negation) {
    fixture f = make_fixture(true);
    store_at(f.b, f.out, 0, k_mul(f.b, f.x, k_real(f.b, LW_F64, -3)));
    kernel *k = kbuilder_finish(f.b);
    double found = 0;
    interpret(k, (void *[]){(double[]){2}, &found}, 1);
    CHECK(found == -6 && !count_of_op(k, K_NEG) && count_of_op(k, K_MUL) == 1);
}

TEST(invariant_values_leave_their_loops) {
    fixture f = make_fixture(true);
    kvalue array = k_array(f.b, LW_F64, 4);
    k_fill(f.b, array, f.in, index_of(f.b, 0), NO_VALUE);
    kvalue i = k_loop(f.b, index_of(f.b, 4)), j = k_loop(f.b, index_of(f.b, 4));
    kvalue outer = k_div(f.b, k_sqrt(f.b, f.x), k_read(f.b, array, i));
    k_store(f.b, f.out, j, k_max(f.b, outer, k_read(f.b, array, j)));
    k_end(f.b, j);
    k_end(f.b, i);
    kernel *k = kbuilder_finish(f.b);
    int inner_loop = k->instructions[position_of(k, K_END)].operands[0];
    CHECK(position_of(k, K_SQRT) < position_of(k, K_LOOP) && position_of(k, K_LOOP) < position_of(k, K_DIV));
    CHECK(position_of(k, K_DIV) < inner_loop && inner_loop < position_of(k, K_MAX));
    CHECK(k->cost >= 3 * 16 && k->cost <= 6 * 16);
}

TEST(arrays_that_are_never_live_together_share_scratch) {
    fixture f = make_fixture(true);
    kvalue arrays[20];
    for (int n = 0; n < COUNT_OF(arrays); n++) arrays[n] = k_array(f.b, LW_F64, 100);
    k_fill(f.b, arrays[0], f.in, index_of(f.b, 0), NO_VALUE);
    for (int n = 1; n < COUNT_OF(arrays); n++) {
        kvalue i = k_loop(f.b, index_of(f.b, 100));
        k_write(f.b, arrays[n], i, k_read(f.b, arrays[n - 1], k_sub(f.b, index_of(f.b, 99), i)));
        k_end(f.b, i);
    }
    k_drain(f.b, arrays[19], f.out, index_of(f.b, 0), NO_VALUE);
    CHECK(kbuilder_finish(f.b)->scratch_bytes == 2 * 100 * 8);
}

TEST(an_array_too_large_for_any_machine_is_an_error) {
    fixture f = make_fixture(true);
    k_drain(f.b, k_array(f.b, LW_F64, INT64_MAX), f.out, index_of(f.b, 0), NO_VALUE);
    CHECK_FAILS(LW_ERROR_MEMORY, "too large", kbuilder_finish(f.b));
}

static int peak_of_live_values(const kernel *k) {
    int *last = NEW(scratch(), int, k->count), *deaths = NEW(scratch(), int, k->count), live = 0, peak = 0;
    for (int i = 0; i < k->count; i++)
        for (int j = 0; j < kernel_ops[k->instructions[i].op].operand_count; j++)
            last[k->instructions[i].operands[j]] = i;
    for (int i = 0; i < k->count; i++) {
        if (last[i] && !k->instructions[i].uniform) live++, deaths[last[i]]++;
        live -= deaths[i];
        peak = MAX(peak, live);
    }
    return peak;
}

TEST(pointwise_work_for_a_sum_and_its_gradient_keeps_few_values_live) {
    enum { COUNT = 500 };
    fixture f = make_fixture(true);
    kvalue x[COUNT], y[COUNT], total = k_zero(f.b, LW_F64);
    for (int i = 0; i < COUNT; i++) x[i] = load_at(f.b, f.in, i);
    for (int i = 0; i < COUNT; i++) y[i] = k_sqrt(f.b, x[i]);
    for (int i = 0; i < COUNT; i++) total = k_add(f.b, total, k_div(f.b, x[i], y[i]));
    store_at(f.b, f.out, COUNT, total);
    for (int i = 0; i < COUNT; i++)
        x[i] = k_div(f.b, k_add(f.b, k_floor(f.b, y[i]), y[i]), k_max(f.b, x[i], y[i]));
    for (int i = 0; i < COUNT; i++) store_at(f.b, f.out, i, x[i]);
    CHECK(peak_of_live_values(kbuilder_finish(f.b)) <= 16);
}

TEST(a_long_recurrence_with_tangents_keeps_few_values_live) {
    fixture f = make_fixture(true);
    for (int i = 0; i < 100000; i++) {
        kvalue y = k_add(f.b, k_mul(f.b, f.x, f.y), f.z);
        f.z = k_sub(f.b, k_mul(f.b, f.x, f.z), f.y), f.y = y, f.x = k_sqrt(f.b, f.x);
    }
    store_at(f.b, f.out, 0, f.x), store_at(f.b, f.out, 1, f.y), store_at(f.b, f.out, 2, f.z);
    CHECK(peak_of_live_values(kbuilder_finish(f.b)) <= 16);
}

TEST(an_update_in_place_keeps_few_values_live) {
    enum { COUNT = 300 };
    fixture f = make_fixture(true);
    kvalue array = k_array(f.b, LW_F64, COUNT), x[COUNT];
    k_fill(f.b, array, f.in, index_of(f.b, 0), NO_VALUE);
    for (int i = 0; i < COUNT; i++) x[i] = k_sqrt(f.b, k_read(f.b, array, index_of(f.b, i)));
    for (int i = 0; i < COUNT; i++) k_write(f.b, array, index_of(f.b, i), x[i]);
    k_drain(f.b, array, f.out, index_of(f.b, 0), NO_VALUE);
    CHECK(peak_of_live_values(kbuilder_finish(f.b)) <= 16);
}

TEST(independent_chains_are_interleaved) {
    fixture f = make_fixture(true);
    for (int i = 0; i < 8; i++) {
        kvalue x = load_at(f.b, f.in, i);
        for (int j = 0; j < 50; j++) x = k_sqrt(f.b, x);
        store_at(f.b, f.out, i, x);
    }
    kernel *k = kbuilder_finish(f.b);
    int back_to_back = 0;
    for (int i = 0; i < k->count; i++)
        back_to_back += k->instructions[i].op == K_SQRT && k->instructions[i].operands[0] == i - 1;
    CHECK(back_to_back < 50);
}

static kernel *scaled_by(double factor, int64_t element) {
    fixture f = make_fixture(true);
    store_at(f.b, f.out, 0, k_mul(f.b, load_at(f.b, f.in, element), k_real(f.b, LW_F64, factor)));
    return kbuilder_finish(f.b);
}

TEST(kernels_are_equal_only_if_all_their_bits_are) {
    CHECK(kernel_equal(scaled_by(0, 1), scaled_by(0, 1)));
    CHECK(!kernel_equal(scaled_by(0, 1), scaled_by(-0.0, 1)) &&
          !kernel_equal(scaled_by(0, 1), scaled_by(0, 2)));
}

TEST(a_kernel_prints_and_a_broken_one_fails_to_verify) {
    kernel *k = scaled_by(2.5, 7);
    CHECK(strstr(kernel_text(k), "f64 = load port0 7\n") && strstr(kernel_text(k), " 2.5\n"));
    ((instruction *)k->instructions)[position_of(k, K_MUL)].dtype = LW_F32;
    CHECK_FAILS(LW_ERROR_INTERNAL, "breaks the rule", kernel_verify(k));
}
