/* Reading the signature of a generalised ufunc, as NumPy writes it:
 *
 *     signature = shapes "->" shapes
 *     shapes    = shape {"," shape}
 *     shape     = "(" [name {"," name}] ")"
 *
 * A name is letters, digits and underscores. As in NumPy's vectorize, one of digits alone is a name too. */
#include "api/ranks.h"
#include "api/tree.h"

typedef struct reader {
    const char *signature, *next;
} reader;

static void skip_spaces(reader *r) { r->next += strspn(r->next, " \t\r\n"); }

static bool accept(reader *r, const char *token) {
    skip_spaces(r);
    bool found = strncmp(r->next, token, strlen(token)) == 0;
    if (found) r->next += strlen(token);
    return found;
}

static _Noreturn void fail_to_find(const reader *r, const char *wanted) {
    fail(LW_ERROR_VALUE,
         "lw_auto_vmap: '%.200s' is not a valid signature: expected %s at position %d\n"
         "A signature looks like '(m,n),(n)->(m)'.",
         r->signature, wanted, (int)(r->next - r->signature));
}

/* Every byte of a character beyond ASCII counts as a letter. */
static bool is_of_name(unsigned char c) {
    return c == '_' || c >= 0x80 || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') ||
           (c >= 'A' && c <= 'Z');
}

static value read_name(reader *r) {
    skip_spaces(r);
    const char *start = r->next;
    while (is_of_name((unsigned char)*r->next)) r->next++;
    if (r->next == start) fail_to_find(r, "a name");
    return string_value(format("%.*s", (int)(r->next - start), start));
}

static value read_list(reader *r, value (*read_item)(reader *)) {
    value_list items = {0};
    do PUSH(scratch(), &items, read_item(r));
    while (accept(r, ","));
    return tuple_new(items.count, items.items);
}

static value read_shape(reader *r) {
    if (!accept(r, "(")) fail_to_find(r, "'('");
    if (accept(r, ")")) return tuple_new(0, NULL);
    value names = read_list(r, read_name);
    if (!accept(r, ")")) fail_to_find(r, "',' or ')'");
    return names;
}

declaration declaration_of_signature(const char *signature) {
    reader r = {signature, signature};
    declaration d = {.shapes = read_list(&r, read_shape)};
    if (!accept(&r, "->")) fail_to_find(&r, "',' or '->'");
    d.results = read_list(&r, read_shape);
    skip_spaces(&r);
    if (*r.next) fail_to_find(&r, "',' or the end");
    const branch *shapes = d.shapes.branch;
    value *ranks = NEW(scratch(), value, shapes->count);
    for (int i = 0; i < shapes->count; i++)
        ranks[i] = number_value(LW_I64, (scalar)shapes->items[i].branch->count);
    d.ranks = tuple_new(shapes->count, ranks);
    return d;
}
