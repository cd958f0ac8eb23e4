/* The notation of shapes and constraints, which is JAX's.
 *
 *     shape       extent, ...           in brackets or not; an extent may be _ and one may be ...
 *     constraint  sum >= sum            or <=, ==, > or <
 *     sum         product + product     or -
 *     product     factor * factor       or // or %
 *     factor      -factor, atom, atom^integer
 *     atom        integer, name, (sum), function(sum, sum) */
#include <ctype.h>
#include <string.h>

#include "api/dimensions.h"

/* Symbols need a value to be built with. It is never read, and only has to make no divisor zero. */
enum { PLACEHOLDER = 101, DEEPEST = 50, HIGHEST_POWER = 8 };

typedef struct parser {
    expr_pool *pool;
    const char *what, *whole, *at;
    uint64_t names;
    int depth;
} parser;

typedef struct spelled_operation {
    const char *spelling;
    expr (*apply)(expr a, expr b);
} spelled_operation;

static expr at_least(expr a, expr b) { return expr_le(b, a); }
static expr greater(expr a, expr b) { return expr_lt(b, a); }

static const spelled_operation comparisons[] = {{">=", at_least}, {"<=", expr_le}, {"==", expr_eq},
                                                {">", greater},   {"<", expr_lt},  {0}},
                               sums[] = {{"+", expr_add}, {"-", expr_sub}, {0}},
                               products[] = {{"*", expr_mul}, {"//", expr_floor_div}, {"%", expr_mod}, {0}},
                               functions[] = {{"floordiv", expr_floor_div},
                                              {"mod", expr_mod},
                                              {"min", expr_min},
                                              {"max", expr_max},
                                              {0}};

static _Noreturn void fail_to_parse(const parser *p, const char *expected) {
    fail(LW_ERROR_VALUE, "jit: cannot read the %s '%s': expected %s %s", p->what, p->whole, expected,
         *p->at ? format("before '%s'", p->at) : "at its end");
}

static char next_character(parser *p) {
    while (isspace((unsigned char)*p->at)) p->at++;
    return *p->at;
}

static bool accept(parser *p, const char *token) {
    next_character(p);
    bool found = strncmp(p->at, token, strlen(token)) == 0;
    if (found) p->at += strlen(token);
    return found;
}

static void expect(parser *p, const char *token) {
    if (!accept(p, token)) fail_to_parse(p, format("'%s'", token));
}

static const spelled_operation *accept_one_of(parser *p, const spelled_operation *operations) {
    while (operations->spelling && !accept(p, operations->spelling)) operations++;
    return operations->spelling ? operations : NULL;
}

static bool is_in_name(char c) { return isalnum((unsigned char)c) || c == '_' || (unsigned char)c >= 0x80; }

static int64_t parse_integer(parser *p, int64_t most) {
    if (!isdigit((unsigned char)next_character(p))) fail_to_parse(p, "an integer");
    int64_t integer = 0;
    for (; isdigit((unsigned char)*p->at); p->at++)
        if (__builtin_mul_overflow(integer, 10, &integer) ||
            __builtin_add_overflow(integer, *p->at - '0', &integer) || integer > most)
            fail_to_parse(p, "a smaller integer");
    return integer;
}

static expr symbol_named(parser *p, const char *name) {
    int index = 0, count = expr_symbol_count(p->pool);
    while (index < count && strcmp(expr_text(expr_symbol_at(p->pool, index)), name) != 0) index++;
    if (index == MOST_NAMES) fail(LW_ERROR_VALUE, "jit: at most %d dimensions can have names", MOST_NAMES);
    p->names |= (uint64_t)1 << index;
    return index < count ? expr_symbol_at(p->pool, index) : expr_symbol(p->pool, name, PLACEHOLDER + index);
}

static expr parse_sum(parser *p);

static expr parse_atom(parser *p) {
    if (isdigit((unsigned char)next_character(p))) return expr_int(parse_integer(p, INT64_MAX));
    if (accept(p, "(")) {
        expr inside = parse_sum(p);
        return expect(p, ")"), inside;
    }
    const char *start = p->at;
    if (!is_in_name(*start) || (*start == '_' && !is_in_name(start[1])))
        fail_to_parse(p, "a name or an integer");
    while (is_in_name(*p->at)) p->at++;
    const char *name = format("%.*s", (int)(p->at - start), start);
    for (const spelled_operation *f = functions; f->spelling; f++) {
        if (strcmp(name, f->spelling) != 0 || !accept(p, "(")) continue;
        expr first = parse_sum(p);
        expect(p, ",");
        expr second = parse_sum(p);
        return expect(p, ")"), f->apply(first, second);
    }
    return symbol_named(p, name);
}

static expr parse_factor(parser *p) {
    if (++p->depth > DEEPEST) fail_to_parse(p, "less nesting");
    expr base = accept(p, "-") ? expr_sub(expr_int(0), parse_factor(p)) : parse_atom(p), power = expr_int(1);
    for (int64_t i = accept(p, "^") ? parse_integer(p, HIGHEST_POWER) : 1; i > 0; i--)
        power = expr_mul(power, base);
    p->depth--;
    return power;
}

static expr parse_chain(parser *p, const spelled_operation *operations, expr (*parse_operand)(parser *)) {
    expr left = parse_operand(p);
    for (const spelled_operation *op = NULL; (op = accept_one_of(p, operations));)
        left = op->apply(left, parse_operand(p));
    return left;
}

static expr parse_product(parser *p) { return parse_chain(p, products, parse_factor); }

static expr parse_sum(parser *p) { return parse_chain(p, sums, parse_product); }

static formal parse_extent(parser *p) {
    if (next_character(p) == '_' && !is_in_name(p->at[1])) return p->at++, (formal){0};
    p->names = 0;
    expr e = parse_sum(p);
    return (formal){e, p->names, expr_text(e)};
}

/* "(n, 3)" is in brackets, while "(n + 1) * 2, 3" only starts with one. */
static bool is_bracketed(const char *at) {
    if (*at != '(') return false;
    for (int depth = 0; *at && (depth += (*at == '(') - (*at == ')'));) at++;
    return *at && !at[1 + strspn(at + 1, " \t\n")];
}

formal_shape parse_shape(expr_pool *pool, const char *written) {
    parser p = {pool, "shape", written, .at = written};
    formal_shape shape = {.ellipsis = -1};
    next_character(&p);
    char last = is_bracketed(p.at) && accept(&p, "(") ? ')' : '\0';
    while (next_character(&p) != last) {
        if (shape.ellipsis < 0 && accept(&p, "..."))
            shape.ellipsis = shape.extents.count;
        else
            PUSH(scratch(), &shape.extents, parse_extent(&p));
        if (next_character(&p) != last) expect(&p, ",");
    }
    return shape;
}

formal parse_constraint(expr_pool *pool, const char *written) {
    parser p = {pool, "constraint", written, .at = written};
    expr left = parse_sum(&p);
    const spelled_operation *comparison = accept_one_of(&p, comparisons);
    if (!comparison) fail_to_parse(&p, "one of >=, <=, ==, > and <");
    expr right = parse_sum(&p);
    if (next_character(&p)) fail_to_parse(&p, "nothing more");
    return (formal){comparison->apply(left, right), p.names, written};
}
