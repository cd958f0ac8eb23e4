/* The interpreter's memory, loops and tiles, against plain loops. Its arithmetic is in
 * kernel/test_instructions.c.
 */
#include "support/check.h"
#include "support/interpreting.h"

static const int lane_counts[] = {1, 15, 32, 33, 112, 1100};

static kvalue index_of(kbuilder *b, int64_t i) { return k_int(b, LW_I64, i); }

static void fill_randomly(void *memory, int64_t bytes, uint64_t seed) {
    for (int64_t i = 0; i < bytes; i++)
        ((uint8_t *)memory)[i] = (uint8_t)(random_bits(&seed) % 5 ? seed >> 40 : 0);
}

/* Lanes of `length` elements, `stride` apart, whose last lane lies against a guard page. */
static char *guarded_port(lw_dtype dtype, int64_t lanes, int64_t stride, int64_t length, uint64_t seed) {
    int64_t reach = (lanes - 1) * (stride < 0 ? -stride : stride), count = reach + length;
    char *memory = stride < 0 ? after_guard_page(dtype, count) : before_guard_page(dtype, count);
    fill_randomly(memory, count * dtype_size(dtype), seed);
    return memory + (stride < 0 ? reach * dtype_size(dtype) : 0);
}

typedef enum route { BY_ELEMENT, BY_ARRAY, BY_ARRAY_AND_LOOP, ROUTE_COUNT } route;

static kernel *copying_kernel(lw_dtype dtype, int64_t length, int64_t stride, bool by_parameter, route way) {
    kbuilder *b = kbuilder_new(false, false);
    int in = k_port(b, (port){dtype, PORT_IN, stride, by_parameter ? 0 : -1});
    int out = k_port(b, (port){dtype, PORT_OUT, stride, by_parameter ? 0 : -1});
    kvalue array = k_array(b, dtype, length), start = index_of(b, 0);
    k_fill(b, array, in, start, NO_VALUE);
    if (way == BY_ARRAY_AND_LOOP) {
        kvalue copy = k_array(b, dtype, length), j = k_loop(b, index_of(b, length));
        k_write(b, copy, j, k_read(b, array, j));
        k_end(b, j);
        array = copy;
    }
    if (way != BY_ELEMENT) k_drain(b, array, out, start, NO_VALUE);
    for (int64_t j = 0; j < length && way == BY_ELEMENT; j++) store_at(b, out, j, load_at(b, in, j));
    return kbuilder_finish(b);
}

static void check_copy(lw_dtype dtype, int64_t lanes, int64_t length, int64_t stride, int variant) {
    char *in = guarded_port(dtype, lanes, stride, length, 1),
         *out = guarded_port(dtype, lanes, stride, length, 2);
    char *expected = guarded_port(dtype, lanes, stride, length, 2);
    for (int64_t i = 0; i < lanes; i++)
        for (int64_t at = i * stride; at < i * stride + length; at++)
            scalar_store(dtype, expected, at, scalar_load(dtype, in, at));
    kernel *k = copying_kernel(dtype, length, stride, variant % 2, variant / 2);
    interpret_range(interpreter_new(k), (void *[]){in, out}, &stride, 0, lanes);
    int64_t reach = (lanes - 1) * stride * dtype_size(dtype), first = MIN(reach, 0);
    CHECK_THAT(
        !memcmp(out + first, expected + first, (size_t)(reach - 2 * first + length * dtype_size(dtype))),
        "%d lanes, stride %d:\n%s", (int)lanes, (int)stride, kernel_text(k));
}

TEST(elements_move_at_any_stride_and_nothing_else_is_touched) {
    static const lw_dtype sizes[] = {LW_BOOL, LW_U8, LW_I16, LW_F32, LW_F64};
    static const int shapes[][2] = {{1, 1}, {1, -1}, {1, 3}, {3, 3}, {4, 4}, {11, 13}, {6, -7}};
    for (int d = 0; d < COUNT_OF(sizes); d++)
        for (int s = 0; s < COUNT_OF(shapes); s++)
            for (int n = 0; n < COUNT_OF(lane_counts); n++)
                for (int variant = n % 2; variant < 2 * ROUTE_COUNT; variant += 2)
                    check_copy(sizes[d], lane_counts[n], shapes[s][0], shapes[s][1], variant);
}

TEST(a_range_writes_its_own_lanes_and_knows_their_numbers) {
    enum { BEGIN = 2 * LANE_BLOCK, END = 2101, TOTAL = 2200 };
    kbuilder *b = kbuilder_new(false, false);
    store_at(b, out_port(b, LW_I64, 1), 0, k_add(b, k_lane(b), k_parameter(b, 1)));
    int64_t *found = NEW(scratch(), int64_t, TOTAL);
    interpret_range(interpreter_new(kbuilder_finish(b)), (void *[]){found}, (int64_t[]){0, 1000}, BEGIN, END);
    for (int i = 0; i < TOTAL; i++) CHECK(found[i] == (i >= BEGIN && i < END ? 1000 + i : 0));
}

static scalar combined(port_role role, lw_dtype dtype, scalar x, scalar y) {
    return evaluate_op(reduction_op((port){dtype, role, 0, -1}), dtype, dtype, (scalar[]){x, y});
}

static void check_reduction(port_role role, lw_dtype dtype, int lanes, const target *cpu) {
    kbuilder *b = kbuilder_new(false, false);
    kvalue x = load_at(b, in_port(b, dtype, 1), 0);
    int total = k_port(b, (port){dtype, role, 0, -1});
    store_at(b, total, 0, k_int(b, dtype, 1));
    store_at(b, total, 1, x);
    uint64_t seed = (uint64_t)lanes;
    void *in = NEW(scratch(), scalar, lanes);
    scalar found[2 * PARTIALS], expected[2 * PARTIALS];
    for (int i = 0; i < 2 * PARTIALS; i++)
        scalar_store(dtype, found, i,
                     expected[i] = scalar_of_int(dtype, role == PORT_PRODUCT || role == PORT_MIN));
    for (int i = 0; i < lanes; i++) {
        scalar element = dtype_is(dtype, KIND_FLOAT)
                             ? scalar_of_double(dtype, random_between(&seed, -2, 2))
                             : scalar_of_int(dtype, 2 * random_below(&seed, 9) - 9 + (i % 50 == 7));
        scalar_store(dtype, in, i, element);
        scalar *slots = &expected[i % PARTIALS];
        slots[0] = combined(role, dtype, slots[0], scalar_of_int(dtype, 1));
        slots[PARTIALS] = combined(role, dtype, slots[PARTIALS], element);
    }
    interpret_range(interpreter_for_target(kbuilder_finish(b), cpu), (void *[]){in, found}, NULL, 0, lanes);
    for (int i = 0; i < 2 * PARTIALS; i++) CHECK(scalar_load(dtype, found, i) == expected[i]);
}

TEST(lanes_enter_their_partial_results_in_order) {
    for (int t = 0; interpreter_target(t); t++)
        for (port_role role = PORT_SUM; role <= PORT_MAX; role++)
            for (lw_dtype dtype = LW_BOOL; dtype <= LW_F64; dtype++)
                for (int n = 0; n < COUNT_OF(lane_counts); n++)
                    check_reduction(role, dtype, lane_counts[n], interpreter_target(t));
}

TEST(variables_swap_through_a_loop_of_any_length) {
    kbuilder *b = kbuilder_new(false, false);
    kvalue older = k_variable(b, index_of(b, 1)), newer = k_variable(b, k_lane(b));
    kvalue loop = k_loop(b, k_parameter(b, 0)), x = k_get(b, older), y = k_get(b, newer);
    k_set(b, older, y);
    k_set(b, newer, k_add(b, k_add(b, x, y), loop));
    k_end(b, loop);
    store_at(b, out_port(b, LW_I64, 1), 0, k_get(b, older));
    const interpreter *code = interpreter_new(kbuilder_finish(b));
    for (int64_t trips = 1, found[40]; trips < 30; trips += 7) {
        interpret_range(code, (void *[]){found}, &trips, 0, COUNT_OF(found));
        for (int64_t i = 0; i < COUNT_OF(found); i++) {
            int64_t p = 1, q = i;
            for (int64_t t = 0, sum; t < trips; t++) sum = p + q + t, p = q, q = sum;
            CHECK(found[i] == p);
        }
    }
}

TEST(a_bool_survives_variables_arrays_and_uniform_conditions) {
    enum { LANES = 40 };
    kbuilder *b = kbuilder_new(false, false);
    kvalue x = load_at(b, in_port(b, LW_BOOL, 1), 0), shared = load_at(b, in_port(b, LW_BOOL, 0), 0);
    kvalue flag = k_variable(b, shared), array = k_array(b, LW_BOOL, 3), j = k_loop(b, index_of(b, 3));
    k_set(b, flag, k_xor(b, k_get(b, flag), x));
    k_write(b, array, j, k_get(b, flag));
    k_end(b, j);
    k_write(b, array, index_of(b, 2), shared);
    k_drain(b, array, out_port(b, LW_BOOL, 3), index_of(b, 0), NO_VALUE);
    uint8_t in[LANES], found[LANES][3];
    fill_randomly(in, LANES, 3);
    interpret(kbuilder_finish(b), (void *[]){in, (uint8_t[]){128}, found}, LANES);
    for (int i = 0; i < LANES; i++) CHECK(found[i][0] == !in[i] && found[i][1] == 1 && found[i][2] == 1);
}

static kvalue wide_difference(kbuilder *b, kvalue x, kvalue y) {
    return k_cast(b, k_sub(b, k_cast(b, x, LW_F64), k_cast(b, y, LW_F64)), k_dtype(b, x));
}

TEST(a_routine_runs_for_the_lanes_that_ask) {
    enum { LANES = 3000 };
    kbuilder *b = kbuilder_new(false, false);
    kvalue x = k_cast(b, k_lane(b), LW_F32), limit = k_cast(b, k_parameter(b, 0), LW_F32);
    store_at(b, out_port(b, LW_F32, 1), 0,
             k_rare(b, k_lt(b, limit, x), k_neg(b, x), wide_difference, x, limit));
    float *found = before_guard_page(LW_F32, LANES);
    interpret_range(interpreter_new(kbuilder_finish(b)), (void *[]){found}, (int64_t[]){2990}, 0, LANES);
    for (int i = 0; i < LANES; i++) CHECK(found[i] == (float)(i > 2990 ? i - 2990 : -i));
}

/* The kernel must give the same bits on tiles, where steps absorb several instructions, as it does for one
 * lane at a time, where none does. Each lane has four inputs, and all share four more. */
typedef kvalue formula(kbuilder *b, const kvalue *x, uint64_t seed);

static kernel *formula_kernel(formula *build, lw_dtype dtype, uint64_t seed, bool single) {
    kbuilder *b = kbuilder_new(single, true);
    int own = in_port(b, dtype, 4), shared = in_port(b, dtype, 0);
    kvalue x[4];
    for (int j = 0; j < 4; j++) x[j] = load_at(b, seed >> j & 1 ? shared : own, j);
    store_at(b, out_port(b, dtype, 1), 0, build(b, x, seed >> 4));
    return kbuilder_finish(b);
}

static void check_formula(formula *build, uint64_t seed, lw_dtype dtype) {
    enum { LANES = 70 };
    static const double edges[] = {0, -0.0, 1, INFINITY, NAN};
    scalar own[4 * LANES], shared[4], expected[LANES], found[LANES];
    uint64_t state = seed;
    for (int i = 0; i < 4 * LANES + 4; i++) {
        double value = i % 7 ? random_between(&state, -2, 2) : edges[random_below(&state, COUNT_OF(edges))];
        scalar_store(dtype, i < 4 ? shared : own, i < 4 ? i : i - 4, scalar_of_double(dtype, value));
    }
    const interpreter *one = interpreter_new(formula_kernel(build, dtype, seed, true));
    for (int i = 0, size = dtype_size(dtype); i < LANES; i++)
        interpret_range(one, (void *[]){(char *)own + 4 * i * size, shared, (char *)expected + i * size},
                        NULL, 0, 1);
    kernel *k = formula_kernel(build, dtype, seed, false);
    for (int t = 0; interpreter_target(t); t++) {
        interpret_range(interpreter_for_target(k, interpreter_target(t)), (void *[]){own, shared, found},
                        NULL, 0, LANES);
        for (int i = 0; i < LANES; i++) {
            scalar x = scalar_load(dtype, found, i), y = scalar_load(dtype, expected, i);
            CHECK_THAT(x == y || (isnan(scalar_as_double(dtype, x)) && isnan(scalar_as_double(dtype, y))),
                       "lane %d of\n%s", i, kernel_text(k));
        }
    }
}

static void check_formulas(formula *build, int variants) {
    for (int seed = 0; seed < 16 * variants; seed++)
        for (lw_dtype dtype = LW_F32; dtype <= LW_F64; dtype++) check_formula(build, (uint64_t)seed, dtype);
}

static kvalue polynomial(kbuilder *b, const kvalue *x, uint64_t seed) {
    lw_dtype dtype = k_dtype(b, x[0]);
    kvalue sum = x[1], square = k_exact(b, K_MUL, x[0], x[0], NO_VALUE);
    for (int left = 1 + 3 * (int)seed; left; left--) {
        kvalue c = k_real(b, dtype, random_between(&seed, -1, 1)), d = k_real(b, dtype, 1.0 / left);
        bool paired = random_below(&seed, 2);
        sum = k_exact(b, K_FMA, sum, paired ? square : x[0], paired ? k_exact(b, K_FMA, x[0], c, d) : c);
    }
    return sum;
}

TEST(polynomials_round_as_their_instructions_do) { check_formulas(polynomial, 10); }

static kvalue signed_fma(kbuilder *b, const kvalue *x, uint64_t seed) {
    kvalue terms[3];
    for (int j = 0; j < 3; j++) terms[j] = seed >> j & 1 ? k_neg(b, x[j]) : x[j];
    return k_exact(b, K_FMA, terms[0], terms[1], terms[2]);
}

TEST(an_fma_absorbs_the_signs_of_its_operands) { check_formulas(signed_fma, 8); }

static kvalue products(kbuilder *b, const kvalue *x, uint64_t seed) {
    return k_mul(b, k_mul(b, x[0], x[1]), seed ? k_mul(b, x[2], x[3]) : x[2]);
}

TEST(products_of_products_round_twice) { check_formulas(products, 2); }

static kvalue choice(kbuilder *b, const kvalue *x, uint64_t seed) {
    return k_select(b, k_lt(b, x[0], x[1]), seed ? x[0] : x[2], x[3]);
}

TEST(a_selection_absorbs_its_comparison) { check_formulas(choice, 2); }

TEST(huge_arrays_narrow_the_tile_and_give_the_same_results) {
    enum { LANES = 19, USED = 5 };
    for (int64_t length = 1000; length <= 1000000; length *= 10) {
        kbuilder *b = kbuilder_new(false, false);
        kvalue array = k_array(b, LW_I64, length), j = k_loop(b, index_of(b, USED));
        k_write(b, array, k_sub(b, index_of(b, length - 1), j), k_mul(b, k_lane(b), j));
        k_end(b, j);
        kvalue last = k_read(b, array, index_of(b, length - USED));
        store_at(b, out_port(b, LW_I64, 1), 0, last);
        store_at(b, k_port(b, (port){LW_I64, PORT_SUM, 0, -1}), 0, last);
        const interpreter *code = interpreter_new(kbuilder_finish(b));
        CHECK(interpreter_scratch_bytes(code, INT64_MAX) < 32 << 20);
        int64_t found[LANES], partials[PARTIALS] = {0};
        interpret_range(code, (void *[]){found, partials}, NULL, 0, LANES);
        for (int i = 0; i < LANES; i++) CHECK(found[i] == (USED - 1) * i);
        CHECK(partials[1] == (USED - 1) * (1 + 17) && partials[5] == (USED - 1) * 5);
    }
}

TEST(a_kernel_with_nothing_to_do_runs) { interpret(kbuilder_finish(kbuilder_new(false, false)), NULL, 5); }
