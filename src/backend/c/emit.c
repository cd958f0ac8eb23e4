/* Writing a kernel's statements and functions. Value 7 is the C variable v7, or v7_1 in group 1. */
#include "backend/c/emit.h"

#include <inttypes.h>
#include <math.h>

#include "backend/c/layout.h"
#include "backend/c/source.h"

static const char preamble[] =
    "typedef __INT8_TYPE__ i8; typedef __UINT8_TYPE__ u8;\n"
    "typedef __INT16_TYPE__ i16; typedef __UINT16_TYPE__ u16;\n"
    "typedef __INT32_TYPE__ i32; typedef __UINT32_TYPE__ u32;\n"
    "typedef __INT64_TYPE__ i64; typedef __UINT64_TYPE__ u64;\n"
    "typedef float f32; typedef double f64;\n"
    "typedef struct {\n"
    "    void *const *ports; const i64 *parameters; void *scratch; i64 begin, end;\n"
    "    _Bool (*poll)(void *); void *poll_context;\n"
    "} launch;\n"
    "#ifndef __has_builtin\n#define __has_builtin(name) 0\n#endif\n";

#define CONTEXT "void *const *ports, const i64 *parameters, void *scratch"

typedef struct function {
    int piece, depth;
    text ports, body; /* it opens by naming the ports that it uses */
} function;

typedef struct emitter {
    source *s;
    const kernel *k;
    const layout *l;                 /* NULL in a routine, which is one piece of scalars */
    const instruction *instructions; /* the kernel's or the routine's */
    function *f;
    int group;
} emitter;

static void line(emitter *e, const char *statement) {
    append(&e->f->body, "%*s%s\n", 4 * e->f->depth, "", statement);
}

static c_type type_of(const emitter *e, kvalue v) {
    return (c_type){e->instructions[v].dtype, e->l && is_vector(e->k, &e->instructions[v])};
}

/* Memory holds bools as bytes. */
static c_type stored(c_type type) {
    return (c_type){type.dtype == LW_BOOL ? LW_U8 : type.dtype, type.vector};
}

static bool has_slot(const emitter *e, kvalue v) { return e->l && e->l->placements[v].slot != NO_SLOT; }

static const char *slot(emitter *e, kvalue v) {
    c_type type = type_of(e, v);
    int64_t offset = e->l->placements[v].slot + (type.vector ? e->group * e->l->width * e->l->widest : 0);
    return format("(*(%s *)(scratch + %" PRId64 "))", type_name(e->s, type), offset);
}

static const char *local(const emitter *e, kvalue v) {
    return e->group && type_of(e, v).vector ? format("v%d_%d", v, e->group) : format("v%d", v);
}

static const char *name_of(emitter *e, kvalue v) {
    const instruction *in = &e->instructions[v];
    if (in->op == K_CONSTANT) return literal(in->dtype, in->immediate);
    if (in->op == K_ARRAY)
        return format("((%s *)(scratch + %" PRId64 "))", type_name(e->s, stored(type_of(e, v))),
                      e->group * e->l->group_bytes + in->offset * e->l->width);
    bool in_slot = has_slot(e, v) && (in->op == K_VARIABLE || e->l->placements[v].piece != e->f->piece);
    return in_slot ? slot(e, v) : local(e, v);
}

/* An operand in the form of the instruction that uses it. */
static const char *operand(emitter *e, kvalue user, int index) {
    kvalue v = e->instructions[user].operands[index];
    c_type type = type_of(e, v);
    return type_of(e, user).vector && !type.vector ? splat(e->s, type.dtype, name_of(e, v)) : name_of(e, v);
}

static const char *first_lane(const emitter *e) {
    return e->k->single ? "0" : e->group ? format("(lane + %d)", e->group * e->l->width) : "lane";
}

static const char *live_lanes(const emitter *e) {
    return e->k->single ? "1" : e->group ? format("live - %d", e->group * e->l->width) : "live";
}

static const char *port_base(emitter *e, const instruction *in) {
    int index = (int)in->immediate;
    const port *p = &e->k->ports[index];
    if (first_mention(e->s, format("p%d of piece %d", index, e->f->piece))) {
        append(&e->f->ports, "    %s *p%d = ports[%d];\n", type_name(e->s, (c_type){p->dtype, false}), index,
               index);
        if (p->stride_parameter >= 0)
            append(&e->f->ports, "    i64 stride%d = parameters[%d];\n", index, p->stride_parameter);
    }
    return format("p%d", index);
}

static const char *port_stride(const emitter *e, const instruction *in) {
    const port *p = &e->k->ports[in->immediate];
    return p->stride_parameter >= 0 ? format("stride%d", (int)in->immediate)
                                    : format("(i64)%" PRId64, p->stride);
}

/* Where the group's first lane finds an element. */
static const char *port_address(emitter *e, kvalue v, const char *index) {
    const instruction *in = &e->instructions[v];
    const char *element = format("%s + %s", port_base(e, in), index);
    return type_of(e, v).vector ? format("%s + %s * %s", element, first_lane(e), port_stride(e, in))
                                : element;
}

/* The arguments that loads and stores share. */
static const char *port_access(emitter *e, kvalue v) {
    const instruction *in = &e->instructions[v];
    return format("%s, %s, %s", port_address(e, v, name_of(e, in->operands[0])), port_stride(e, in),
                  live_lanes(e));
}

static const char *element(emitter *e, const instruction *in) {
    return format("%s[%s]", name_of(e, in->operands[0]), name_of(e, in->operands[1]));
}

static const char *spelled(emitter *e, kernel_op op, c_type type) {
    char *name = (char *)format("%s", kernel_ops[op].name);
    for (char *at = name; *at; at++) *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    return operation(e->s, name, type);
}

/* A shorter spelling that a constant operand allows, or NULL. */
static const char *with_constant(emitter *e, kvalue v, int index) {
    const instruction *in = &e->instructions[v], *given = &e->instructions[in->operands[index]];
    if (given->op != K_CONSTANT) return NULL;
    double number = scalar_as_double(given->dtype, given->immediate);
    if (number == 0 || isnan(number)) return NULL;
    bool is_float = dtype_is(in->dtype, KIND_FLOAT);
    const char *fixed = operand(e, v, index), *other = operand(e, v, 1 - index);
    if (is_float && (in->op == K_MIN || in->op == K_MAX))
        return format("%s(%s, %s)", operation(e->s, in->op == K_MIN ? "lesser" : "greater", type_of(e, v)),
                      fixed, other);
    if (!is_float && (in->op == K_DIV || in->op == K_REM) && index == 1 && number != -1)
        return format("%s(%s, %s)",
                      operation(e->s, in->op == K_DIV ? "quotient" : "remainder", type_of(e, v)), other,
                      fixed);
    return NULL;
}

static const char *arithmetic(emitter *e, kvalue v) {
    const instruction *in = &e->instructions[v];
    int count = kernel_ops[in->op].operand_count;
    c_type given = {e->instructions[in->operands[count - 1]].dtype, type_of(e, v).vector};
    if (in->op == K_CAST) return cast(e->s, type_of(e, v), given.dtype, operand(e, v, 0));
    if (in->op == K_BITCAST) return bitcast(e->s, type_of(e, v), given.dtype, operand(e, v, 0));
    for (int i = 0; i < 2 && count == 2; i++) {
        const char *shorter = with_constant(e, v, i);
        if (shorter) return shorter;
    }
    text call = {0};
    append(&call, "%s(%s", spelled(e, in->op, given),
           in->op == K_SELECT ? mask_for(e->s, given, operand(e, v, 0)) : operand(e, v, 0));
    for (int i = 1; i < count; i++) append(&call, ", %s", operand(e, v, i));
    append(&call, ")");
    return in->dtype == LW_BOOL ? bools_from(e->s, given, text_string(&call)) : text_string(&call);
}

static const char *rare(emitter *e, kvalue v) {
    c_type type = type_of(e, v);
    const char *condition = operand(e, v, 0), *usual = operand(e, v, 1);
    const char *name = format("routine%d", (int)e->instructions[v].immediate);
    const char *arguments = format("%s, %s", operand(e, v, 2), operand(e, v, 3));
    const char *call = type.vector ? format("%s(%s, %s, %s, %s, %s)", operation(e->s, "rare", type), name,
                                            mask_for(e->s, type, condition), usual, arguments, live_lanes(e))
                                   : format("%s(%s)", name, arguments);
    return format("__builtin_expect(%s(%s) != 0, 0) ? %s : %s",
                  operation(e->s, "any", (c_type){LW_BOOL, type.vector}), condition, call, usual);
}

static const char *expression(emitter *e, kvalue v) {
    const instruction *in = &e->instructions[v];
    c_type type = type_of(e, v), bytes = stored(type);
    switch (in->op) {
    case K_PARAMETER: return format("parameters[%d]", (int)in->immediate);
    case K_ARGUMENT: return in->immediate ? "y" : "x";
    case K_LANE: return format("%s(%s)", operation(e->s, "lanes", type), first_lane(e));
    case K_RARE: return rare(e, v);
    case K_LOAD:
        return cast(e->s, type, bytes.dtype,
                    format("%s(%s)", operation(e->s, "load", bytes), port_access(e, v)));
    case K_READ: return cast(e->s, type, bytes.dtype, element(e, in));
    case K_VARIABLE:
    case K_GET: return operand(e, v, 0);
    default: return arithmetic(e, v);
    }
}

/* A group's partial results are adjacent, since it starts at a multiple of its width. */
static const char *accumulation(emitter *e, kvalue v) {
    const instruction *in = &e->instructions[v];
    c_type type = stored(type_of(e, v));
    kernel_op op = reduction_op(e->k->ports[in->immediate]);
    const char *name = type_name(e->s, type);
    const char *partials =
        format("*(%s%s *)(%s + %s * %d + (%s & %d))", name, type.vector ? "u" : "", port_base(e, in),
               name_of(e, in->operands[0]), PARTIALS, first_lane(e), PARTIALS - 1);
    return format("{ %s old = %s, new = %s(old, %s); %s = %s(%s, new, old); }", name, partials,
                  spelled(e, op, type), cast(e->s, type, in->dtype, operand(e, v, 1)), partials,
                  operation(e->s, "keep_live", type), live_lanes(e));
}

static const char *array_transfer(emitter *e, kvalue v) {
    const instruction *in = &e->instructions[v];
    transfer t = {.drain = in->op == K_DRAIN, .type = type_of(e, v), .array = name_of(e, in->operands[0])};
    t.length = (int64_t)e->instructions[in->operands[0]].immediate;
    t.elements = port_address(e, v, name_of(e, in->operands[1]));
    t.stride = port_stride(e, in);
    t.live = live_lanes(e);
    return format("%s;", transfer_call(e->s, &t));
}

static const char *statement(emitter *e, kvalue v) {
    const instruction *in = &e->instructions[v];
    c_type type = type_of(e, v), bytes = stored(type);
    switch (in->op) {
    case K_STORE:
        return format("%s(%s, %s);", operation(e->s, "store", bytes), port_access(e, v),
                      cast(e->s, bytes, type.dtype, operand(e, v, 1)));
    case K_ACCUMULATE: return accumulation(e, v);
    case K_WRITE: return format("%s = %s;", element(e, in), cast(e->s, bytes, type.dtype, operand(e, v, 2)));
    case K_FILL:
    case K_DRAIN: return array_transfer(e, v);
    case K_SET: return format("%s = %s;", name_of(e, in->operands[0]), operand(e, v, 1));
    case K_LOOP: return format("for (i64 v%d = 0; v%d < %s; v%d++) {", v, v, operand(e, v, 0), v);
    case K_END: return "}";
    default: return format("%s %s = %s;", type_name(e->s, type), local(e, v), expression(e, v));
    }
}

/* This statement's share of the next step's samples. A loop divides its share among its trips. */
static void emit_prefetches(emitter *e, kvalue v) {
    const placement *when = &e->l->placements[v];
    const instruction *in = &e->instructions[v];
    for (int i = 0; i < e->l->stream_count && when->until > when->from; i++) {
        const stream *ahead = &e->l->streams[i];
        int64_t lines = (ahead->step_bytes + CACHE_LINE - 1) / CACHE_LINE;
        int64_t first = (int64_t)(when->from * (double)lines) * CACHE_LINE;
        int64_t bytes = (int64_t)(when->until * (double)lines) * CACHE_LINE - first;
        if (!bytes) continue;
        const char *address = format("(char *)(%s)", port_address(e, ahead->transfer, "0"));
        if (in->op == K_LOOP) {
            bytes = (bytes - 1) / (int64_t)e->instructions[in->operands[0]].immediate + 1;
            address = format("%s + v%d * %" PRId64, address, v, bytes);
        }
        for (int64_t done = 0; done < bytes; done += CACHE_LINE)
            line(e, format("__builtin_prefetch(%s + %" PRId64 ", 0, 2);", address,
                           ahead->step_bytes + first + done));
    }
}

static void emit_instruction(emitter *e, kvalue v) {
    kernel_op op = e->instructions[v].op;
    int groups = type_of(e, v).vector ? e->l->groups : 1;
    e->f->depth -= op == K_END;
    for (e->group = 0; e->group < groups; e->group++) {
        line(e, statement(e, v));
        e->f->depth += op == K_LOOP;
        if (has_slot(e, v)) line(e, format("%s = %s;", slot(e, v), local(e, v)));
    }
    e->group = 0;
    if (e->l) emit_prefetches(e, v);
}

static void write_function(text *out, const char *heading, const function *f) {
    append(out, "\n%s {\n%s%s}\n", heading, text_string(&f->ports), text_string(&f->body));
}

static void emit_routine(source *s, const kernel *k, int index, text *out) {
    const routine *r = &k->routines[index];
    emitter e = {s, k, NULL, r->instructions, &(function){.depth = 1}, 0};
    for (kvalue v = 0; v < r->count; v++)
        if (is_statement(&r->instructions[v])) emit_instruction(&e, v);
    line(&e, format("return %s;", name_of(&e, r->result)));
    const char *type = type_name(s, type_of(&e, r->result));
    write_function(
        out,
        format("static __attribute__((noinline, cold)) %s routine%d(%s x, %s y)", type, index, type, type),
        e.f);
}

/* Writes the piece that starts at a position, and a call to it. Returns the position after it. */
static int emit_piece(emitter *caller, int at, text *out) {
    const layout *l = caller->l;
    function piece = {.piece = l->placements[l->order[at]].piece, .depth = 1};
    bool has_lanes = at >= l->hoisted;
    emitter e = *caller;
    e.f = &piece;
    while (at < l->count && l->placements[l->order[at]].piece == piece.piece)
        emit_instruction(&e, l->order[at++]);
    write_function(out,
                   format("static __attribute__((noinline)) void piece%d(" CONTEXT "%s)", piece.piece,
                          has_lanes ? ", i64 lane, i64 live" : ""),
                   &piece);
    line(caller,
         format("piece%d(ports, parameters, scratch%s);", piece.piece, has_lanes ? ", lane, live" : ""));
    return at;
}

static void emit_range(emitter *root, int at, int end, text *out) {
    while (at < end) {
        if (root->l->placements[root->l->order[at]].piece == ROOT_PIECE)
            emit_instruction(root, root->l->order[at++]);
        else
            at = emit_piece(root, at, out);
    }
}

const char *emit_source(const kernel *k, const target *cpu) {
    layout l = lay_out(k, cpu);
    source s = {
        .dialect = &dialects[cpu->isa], .width = l.width, .mask = dtype_with(KIND_SIGNED, l.mask_size)};
    text functions = {0};
    for (int i = 0; i < k->routine_count; i++) emit_routine(&s, k, i, &functions);

    emitter root = {&s, k, &l, k->instructions, &(function){ROOT_PIECE, .depth = 1}, 0};
    append(&root.f->ports,
           "    void *const *ports = call->ports, *scratch = call->scratch;\n"
           "    const i64 *parameters = call->parameters, begin = call->begin, end = call->end;\n");
    emit_range(&root, 0, l.hoisted, &functions);
    if (!k->single) {
        line(&root, format("for (i64 lane = begin; lane < end; lane += %d) {", l.width * l.groups));
        root.f->depth++;
        line(&root, "i64 live = end - lane;");
        emit_range(&root, l.hoisted, l.count, &functions);
        root.f->depth--;
        line(&root, "}");
    }
    line(&root, "return 1;");
    write_function(&functions, "_Bool " KERNEL_SYMBOL "(const launch *call)", root.f);
    return format("/* A lanewise kernel for %s, with %d x %d lanes at a time. */\n%s%s%s", cpu->name,
                  l.groups, l.width, preamble, text_string(&s.definitions), text_string(&functions));
}

size_t emitted_scratch_bytes(const kernel *k, const target *cpu) {
    return (size_t)lay_out(k, cpu).scratch_bytes;
}
