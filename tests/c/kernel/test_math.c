/* The math functions at special values and exact cases, with and without fma, and what they cost. Their error
 * bounds are tested against MPFR in tests/python/test_math.py. */
#include <float.h>

#include "kernel/math.h"
#include "support/check.h"
#include "support/interpreting.h"

typedef struct function {
    const char *name;
    kvalue (*unary)(kbuilder *, kvalue);
    double (*unary_reference)(double);
    kvalue (*binary)(kbuilder *, kvalue, kvalue);
    double (*binary_reference)(double, double);
} function;

#define UNARY(name)                                                                                          \
    { #name, k_##name, name, NULL, NULL }
#define BINARY(name, reference)                                                                              \
    { #name, NULL, NULL, k_##name, reference }

static const function functions[] = {
    UNARY(cbrt),      UNARY(exp),        UNARY(exp2),   UNARY(expm1),         UNARY(log),
    UNARY(log2),      UNARY(log10),      UNARY(log1p),  UNARY(sin),           UNARY(cos),
    UNARY(tan),       UNARY(asin),       UNARY(acos),   UNARY(atan),          UNARY(sinh),
    UNARY(cosh),      UNARY(tanh),       UNARY(asinh),  UNARY(acosh),         UNARY(atanh),
    UNARY(erf),       UNARY(erfc),       UNARY(lgamma), BINARY(atan2, atan2), BINARY(hypot, hypot),
    BINARY(pow, pow), BINARY(rem, fmod),
};

static const function *function_named(const char *name) {
    const function *f = functions;
    while (strcmp(f->name, name) != 0) f++;
    return f;
}

typedef struct variant {
    lw_dtype dtype;
    bool has_fma;
} variant;

static const variant variants[] = {{LW_F32, true}, {LW_F32, false}, {LW_F64, true}, {LW_F64, false}};
#define EACH_VARIANT(v) for (const variant *v = variants; v < variants + COUNT_OF(variants); v++)

static double rounded_to(lw_dtype dtype, double x) {
    return scalar_as_double(dtype, scalar_of_double(dtype, x));
}
static int precision(lw_dtype dtype) { return dtype == LW_F32 ? FLT_MANT_DIG : DBL_MANT_DIG; }
static double largest(lw_dtype dtype) { return dtype == LW_F32 ? FLT_MAX : DBL_MAX; }
static double least_normal(lw_dtype dtype) { return dtype == LW_F32 ? FLT_MIN : DBL_MIN; }
static double least(lw_dtype dtype) { return scalar_as_double(dtype, 1); }

typedef struct sample {
    double x, y, expected;
} sample;
typedef LIST(sample) sample_list;

static void add_sample(sample_list *list, double x, double y, double expected) {
    PUSH(scratch(), list, (sample){x, y, expected});
}

/* f(x), f(x, y) or, given one, f(x, constant). */
static const kernel *kernel_of(const function *f, const variant *v, const double *constant) {
    kbuilder *b = kbuilder_new(false, v->has_fma);
    kvalue x = load_at(b, in_port(b, v->dtype, 1), 0), y = load_at(b, in_port(b, v->dtype, 1), 0);
    if (constant) y = k_real(b, v->dtype, *constant);
    store_at(b, out_port(b, v->dtype, 1), 0, f->unary ? f->unary(b, x) : f->binary(b, x, y));
    return kbuilder_finish(b);
}

/* Zeros, infinities and NaN must match whatever the tolerance. */
static bool agrees(lw_dtype dtype, double found, double expected, int ulps) {
    if (isnan(expected)) return isnan(found);
    if (!signbit(found) != !signbit(expected)) return false;
    if (found == expected || expected == 0 || isinf(expected)) return found == expected;
    return fabs(found - expected) <=
           ulps * fmax(ldexp(1, ilogb(expected) + 1 - precision(dtype)), least(dtype));
}

static void check_kernel(const function *f, const variant *v, const double *constant, sample_list samples,
                         int ulps) {
    void *ports[3];
    for (int i = 0; i < COUNT_OF(ports); i++) ports[i] = NEW(scratch(), double, samples.count);
    for (int i = 0; i < samples.count; i++) {
        scalar_store(v->dtype, ports[0], i, scalar_of_double(v->dtype, samples.items[i].x));
        scalar_store(v->dtype, ports[1], i, scalar_of_double(v->dtype, samples.items[i].y));
    }
    interpret(kernel_of(f, v, constant), ports, samples.count);
    for (int i = 0; i < samples.count; i++) {
        sample s = samples.items[i];
        double found = scalar_as_double(v->dtype, scalar_load(v->dtype, ports[2], i));
        CHECK_THAT(agrees(v->dtype, found, rounded_to(v->dtype, s.expected), ulps),
                   "%s(%a, %a) in %s %s fma is %a, not %a", f->name, s.x, s.y, dtypes[v->dtype].name,
                   v->has_fma ? "with" : "without", found, s.expected);
    }
}

static void check_exact(const char *name, const variant *v, sample_list samples) {
    check_kernel(function_named(name), v, NULL, samples, 0);
}

enum { SPECIAL_COUNT = 32 };

static double special_value(lw_dtype dtype, int index) {
    double odd = ldexp(1, precision(dtype)) - 1;
    const double sizes[SPECIAL_COUNT / 2] = {0,
                                             least(dtype),
                                             least_normal(dtype),
                                             0.5,
                                             odd / (odd + 1),
                                             1,
                                             1.5,
                                             2,
                                             3,
                                             120,
                                             800,
                                             odd,
                                             odd + 1,
                                             largest(dtype),
                                             INFINITY,
                                             NAN};
    return index % 2 ? -sizes[index / 2] : sizes[index / 2];
}

static void add_special_values(sample_list *samples, const function *f, lw_dtype dtype, double y) {
    for (int i = 0; i < SPECIAL_COUNT; i++) {
        double x = special_value(dtype, i);
        add_sample(samples, x, y, f->unary ? f->unary_reference(x) : f->binary_reference(x, y));
    }
}

TEST(special_values_agree_with_the_c_library) {
    EACH_VARIANT(v) {
        for (const function *f = functions; f < functions + COUNT_OF(functions); f++) {
            sample_list samples = {0};
            for (int i = 0; i < (f->unary ? 1 : SPECIAL_COUNT); i++)
                add_special_values(&samples, f, v->dtype, special_value(v->dtype, i));
            check_kernel(f, v, NULL, samples, 4);
        }
    }
}

TEST(constant_exponents_keep_the_special_values) {
    const double exponents[] = {0,   -0.0, 1,        -1,   2,   3,    -3, 5,   -4,       0.5,       -0.5, 1.5,
                                3.5, -2.5, -2.0 / 3, 0.01, 2.9, 0.25, 7,  -40, INFINITY, -INFINITY, NAN};
    EACH_VARIANT(v) {
        for (int i = 0; i < COUNT_OF(exponents); i++) {
            double y = rounded_to(v->dtype, exponents[i]);
            sample_list samples = {0};
            add_special_values(&samples, function_named("pow"), v->dtype, y);
            check_kernel(function_named("pow"), v, &y, samples, 4);
        }
    }
}

TEST(landmarks_are_correctly_rounded) {
    const struct {
        const char *name;
        sample sample;
    } cases[] = {
        {"exp", {0, 0, 1}},
        {"cos", {0, 0, 1}},
        {"cosh", {0, 0, 1}},
        {"cos", {M_PI, 0, -1}},
        {"sin", {M_PI_2, 0, 1}},
        {"asin", {1, 0, M_PI_2}},
        {"acos", {0, 0, M_PI_2}},
        {"acos", {-1, 0, M_PI}},
        {"atan", {1, 0, M_PI_4}},
        {"atan", {INFINITY, 0, M_PI_2}},
        {"atan2", {0, -1, M_PI}},
        {"atan2", {-0.0, -0.0, -M_PI}},
        {"atan2", {1, 0, M_PI_2}},
        {"atan2", {INFINITY, INFINITY, M_PI_4}},
        {"tanh", {INFINITY, 0, 1}},
        {"erf", {-INFINITY, 0, -1}},
        {"expm1", {-INFINITY, 0, -1}},
        {"pow", {NAN, 0, 1}},
        {"pow", {1, NAN, 1}},
        {"pow", {-1, INFINITY, 1}},
        {"pow", {-1, 1e30, 1}},
    };
    EACH_VARIANT(v) {
        for (int i = 0; i < COUNT_OF(cases); i++) {
            sample one = cases[i].sample;
            check_exact(cases[i].name, v, (sample_list){&one, 1, 1});
        }
    }
}

TEST(powers_of_two_and_their_logarithms_are_exact) {
    EACH_VARIANT(v) {
        sample_list logarithms = {0}, exponentials = {0}, powers = {0};
        for (int n = ilogb(least(v->dtype)); n <= ilogb(largest(v->dtype)); n++) {
            add_sample(&logarithms, ldexp(1, n), 0, n);
            add_sample(&exponentials, n, 0, ldexp(1, n));
            add_sample(&powers, 2, n, ldexp(1, n));
        }
        check_exact("log2", v, logarithms);
        check_exact("exp2", v, exponentials);
        check_exact("pow", v, powers);
    }
}

TEST(powers_of_ten_have_whole_logarithms) {
    EACH_VARIANT(v) {
        sample_list samples = {0};
        for (int n = (int)log10(least_normal(v->dtype)); n < log10(largest(v->dtype)); n++)
            add_sample(&samples, pow(10, n), 0, n);
        check_exact("log10", v, samples);
    }
}

TEST(whole_powers_and_their_roots_are_exact) {
    EACH_VARIANT(v) {
        sample_list powers = {0}, cubes = {0};
        double limit = ldexp(1, precision(v->dtype));
        for (double base = -255; base <= 255; base++) {
            double power = base;
            for (int n = 1; fabs(power) < limit && n < 60; n++, power *= base) {
                add_sample(&powers, base, n, power);
                add_sample(&powers, base * base, n / 2.0, fabs(power));
            }
            add_sample(&cubes, base * base * base, 0, base);
            add_sample(&cubes, ldexp(base * base * base, -147), 0, ldexp(base, -49));
        }
        check_exact("pow", v, powers);
        check_exact("cbrt", v, cubes);
    }
}

static double random_float(uint64_t *state, lw_dtype dtype) {
    return scalar_as_double(dtype, random_bits(state) >> (64 - 8 * dtype_size(dtype)));
}

TEST(the_first_power_of_any_float_is_itself) {
    uint64_t state = 1;
    EACH_VARIANT(v) {
        sample_list samples = {0};
        for (int i = 0; i < 10000; i++) {
            double x = random_float(&state, v->dtype);
            add_sample(&samples, x, 1, x);
        }
        check_exact("pow", v, samples);
    }
}

TEST(right_triangles_are_exact_at_every_scale) {
    EACH_VARIANT(v) {
        sample_list samples = {0};
        for (double unit = least(v->dtype); unit < largest(v->dtype) / 13; unit *= 2) {
            add_sample(&samples, 3 * unit, -4 * unit, 5 * unit);
            add_sample(&samples, 12 * unit, 5 * unit, 13 * unit);
            add_sample(&samples, 0, 11 * unit, 11 * unit);
        }
        check_exact("hypot", v, samples);
    }
}

TEST(remainders_are_exact_for_quotients_of_every_size) {
    uint64_t state = 2;
    EACH_VARIANT(v) {
        sample_list samples = {0};
        for (int i = 0; i < 2000; i++) {
            double y = random_float(&state, v->dtype), quotient = exp2(random_between(&state, -1, 56));
            const double dividends[] = {random_float(&state, v->dtype), y * quotient, y * floor(quotient)};
            for (int j = 0; j < COUNT_OF(dividends); j++) {
                double x = rounded_to(v->dtype, dividends[j]);
                add_sample(&samples, x, y, fmod(x, y));
            }
        }
        check_exact("rem", v, samples);
    }
}

TEST(integer_remainders_truncate) {
    kbuilder *b = kbuilder_new(false, true);
    scalar found = 0;
    CHECK(k_is_constant(b, k_rem(b, k_int(b, LW_I32, -7), k_int(b, LW_I32, 3)), &found));
    CHECK(scalar_as_int(LW_I32, found) == -1);
}

TEST(float32_functions_use_no_wider_type) {
    EACH_VARIANT(v) {
        for (const function *f = functions; v->dtype == LW_F32 && f < functions + COUNT_OF(functions); f++) {
            const kernel *k = kernel_of(f, v, NULL);
            for (const instruction *in = k->instructions; in < k->instructions + k->count; in++)
                CHECK_THAT(in->uniform || dtype_size(in->dtype) <= 4, "%s is too wide", f->name);
        }
    }
}

/* The instructions from `first` on that do any work. */
static int work_since(const kbuilder *b, int first) {
    int count = 0;
    for (kvalue v = first; v < k_count(b); v++)
        count += k_instruction(b, v).op != K_CONSTANT && k_instruction(b, v).op != K_BITCAST;
    return count;
}

TEST(related_functions_share_their_work) {
    EACH_VARIANT(v) {
        kbuilder *b = kbuilder_new(false, v->has_fma);
        kvalue x = load_at(b, in_port(b, v->dtype, 1), 0);
        k_sin(b, x);
        int first = k_count(b);
        k_cos(b, x);
        k_tan(b, x);
        CHECK(work_since(b, first) <= 5);

        first = k_count(b);
        k_pow(b, x, k_real(b, v->dtype, -2.0 / 3));
        int alone = work_since(b, first);
        first = k_count(b);
        k_pow(b, x, k_real(b, v->dtype, -5.0 / 3));
        CHECK(work_since(b, first) <= alone / 2);
    }
}

static bool takes_rare_path(const char *name, const variant *v, double x, double y) {
    const kernel *k = kernel_of(function_named(name), v, NULL);
    scalar *values = NEW(scratch(), scalar, k->count);
    bool taken = false;
    for (int i = 0; i < k->count; i++) {
        const instruction *in = &k->instructions[i];
        int count = kernel_ops[in->op].operand_count;
        scalar operands[MAX_OPERANDS] = {0};
        for (int j = 0; j < count; j++) operands[j] = values[in->operands[j]];
        if (in->op == K_CONSTANT) values[i] = in->immediate;
        if (in->op == K_LOAD) values[i] = scalar_of_double(v->dtype, in->immediate ? y : x);
        if (in->op == K_RARE) taken |= operands[0];
        if (in->op >= K_ADD && in->op <= K_BITCAST)
            values[i] =
                evaluate_op(in->op, in->dtype, k->instructions[in->operands[count - 1]].dtype, operands);
    }
    return taken;
}

TEST(common_arguments_stay_on_the_usual_path) {
    const double common[] = {0, -1, 1e5, -1e5, INFINITY, -INFINITY, NAN};
    EACH_VARIANT(v) {
        for (int i = 0; i < COUNT_OF(common); i++) {
            CHECK(!takes_rare_path("tan", v, common[i], 0));
            for (int j = 0; j < COUNT_OF(common); j++)
                CHECK(!takes_rare_path("rem", v, common[i], common[j]));
        }
        CHECK(takes_rare_path("tan", v, 1e30, 0) && takes_rare_path("rem", v, 1e30, 3));
    }
}
