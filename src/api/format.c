/* Trees and their leaves as text. */
#include "api/format.h"

#include <stdio.h>

#include "api/scope.h"
#include "api/size.h"
#include "api/trace.h"
#include "api/tree.h"
#include "expr/formula.h"
#include "lanewise/arrays.h"

static void append_value(text *out, value v);

static void append_branch(text *out, value v) {
    const branch *b = v.branch;
    const char *brackets = v.kind == LW_LIST ? "[]" : is_mapping(v) ? "{}" : "()";
    if (v.kind == LW_NODE)
        append(out, "%s", is_string(b->tag) ? b->tag.string->characters : value_text(b->tag));
    append(out, "%c", brackets[0]);
    for (int i = 0; i < b->count; i++) {
        if (i) append(out, ", ");
        if (is_mapping(v)) append_value(out, b->keys[i]), append(out, ": ");
        if (v.kind == LW_NODE && b->keys && is_string(b->keys[i]))
            append(out, "%s=", b->keys[i].string->characters);
        append_value(out, b->items[i]);
    }
    append(out, "%s%c", v.kind == LW_TUPLE && b->count == 1 ? "," : "", brackets[1]);
}

/* Retained, or NULL if they cannot be known. */
static array *contents_if_known(value v) {
    trap guard;
    trap_enter(&guard);
    if (CAUGHT(&guard)) {
        if (guard.failure.status == LW_ERROR_ABSTRACT || guard.failure.status == LW_ERROR_ESCAPED)
            return NULL;
        fail_again(&guard.failure);
    }
    array *found = retain(contents_of("lw_format", v).array);
    trap_leave(&guard);
    return found;
}

static void append_tracer(text *out, value v) {
    const array *known = arena_adopt(scratch(), contents_if_known(v));
    append(out, "Traced<%s>", type_text(v.tracer->type));
    if (known) append(out, " "), append_array(out, known);
}

static void append_value(text *out, value v) {
    switch (v.kind) {
    case LW_ARRAY: v.traced ? append_tracer(out, v) : append_array(out, v.array); break;
    case LW_NUMBER: append_scalar(out, v.dtype, plain_number(v).number); break;
    case LW_STRING: append(out, "'%s'", v.string->characters); break;
    case LW_OBJECT: append(out, "%s", object_text(v.object)); break;
    case LW_FUNCTION: append(out, "<function %s>", v.function->name); break;
    case LW_EXPRESSION: append(out, "%s", formula_text(formula_unpack(v.expression))); break;
    case LW_NONE: append(out, "None"); break;
    default: append_branch(out, v);
    }
}

const char *value_text(value v) {
    text out = {0};
    append_value(&out, v);
    return text_string(&out);
}

/* A string alone has no quotes. */
static const char *plain_text(value v) { return is_string(v) ? v.string->characters : value_text(v); }

const char *lw_format(lw_value handle) {
    const char *name = "lw_format";
    RETURN_GUARDED(const char *, NULL,
                   scope_hold(name, string_value(plain_text(value_of(name, handle)))).string->characters);
}

static int print(lw_value handle) {
    RETURN_GUARDED(int, EOF, puts(plain_text(value_of("lw_print", handle))));
}

void lw_print(lw_value handle) { print(handle); }
