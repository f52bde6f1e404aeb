#include "shape/parse.h"

#include "base/integer.h"

#include <string.h>

enum { DEEPEST_NESTING = 64 };

static const char digits[] = "0123456789";
static const char name_characters[] =
    "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

typedef struct parser {
    pl_algebra *algebra;
    const char *at; /* Never at a space. */
    pl_size_lookup *lookup;
    void *user;
    int depth;
} parser;

static void skip(parser *p, size_t length) {
    p->at += length;
    p->at += strspn(p->at, " \t");
}

/* Takes `token` if it comes next. Nothing does after an error, which ends every loop. */
static bool take(parser *p, const char *token) {
    if (pl_failed(p->algebra->env) || strncmp(p->at, token, strlen(token)) != 0) return false;
    skip(p, strlen(token));
    return true;
}

static pl_dim fail_expecting(const parser *p, const char *what) {
    if (*p->at)
        pl_fail(p->algebra->env, PLAIT_INVALID_DATA, "expected %s at '%.40s'", what, p->at);
    else
        pl_fail(p->algebra->env, PLAIT_INVALID_DATA, "expected %s at the end", what);
    return pl_dim_of(1);
}

static pl_dim parse_sum(parser *p);

static pl_dim parse_number(parser *p) {
    pl_dim number = pl_dim_of(0);
    size_t length = strspn(p->at, digits);
    for (size_t i = 0; i < length; i++)
        number = pl_dim_affine(p->algebra, number, 10, p->at[i] - '0');
    skip(p, length);
    return number;
}

static pl_dim close_bracket(parser *p, pl_dim inside) {
    return take(p, ")") ? inside : fail_expecting(p, "')'");
}

static pl_dim parse_name(parser *p) {
    size_t length = strspn(p->at, name_characters);
    if (length == 0) return fail_expecting(p, "a size");
    pl_label name = {""};
    pl_label_printf(&name, "%.*s", (int)pl_min((int64_t)length, sizeof name.text), p->at);
    skip(p, length);
    bool is_min = strcmp(name.text, "min") == 0;
    if (!(is_min || strcmp(name.text, "max") == 0) || !take(p, "("))
        return p->lookup(p->user, name.text);
    pl_dim chosen = parse_sum(p);
    while (take(p, ","))
        chosen = (is_min ? pl_dim_min : pl_dim_max)(p->algebra, chosen, parse_sum(p));
    return close_bracket(p, chosen);
}

static pl_dim parse_factor(parser *p) {
    pl_dim factor;
    if (++p->depth > DEEPEST_NESTING)
        factor = fail_expecting(p, "fewer brackets");
    else if (take(p, "-"))
        factor = pl_dim_affine(p->algebra, parse_factor(p), -1, 0);
    else if (take(p, "("))
        factor = close_bracket(p, parse_sum(p));
    else
        factor = strspn(p->at, digits) > 0 ? parse_number(p) : parse_name(p);
    p->depth--;
    return factor;
}

static pl_dim parse_product(parser *p) {
    for (pl_dim product = parse_factor(p);;) {
        if (take(p, "*"))
            product = pl_dim_mul(p->algebra, product, parse_factor(p));
        else if (take(p, "//"))
            product = pl_dim_floor_div(p->algebra, product, parse_factor(p));
        else if (take(p, "%"))
            product = pl_dim_mod(p->algebra, product, parse_factor(p));
        else
            return *p->at == '/' ? fail_expecting(p, "'//'") : product;
    }
}

static pl_dim parse_sum(parser *p) {
    for (pl_dim sum = parse_product(p);;) {
        if (take(p, "+"))
            sum = pl_dim_add(p->algebra, sum, parse_product(p));
        else if (take(p, "-"))
            sum = pl_dim_sub(p->algebra, sum, parse_product(p));
        else
            return sum;
    }
}

pl_dim pl_parse_next_size(pl_algebra *algebra, const char **text, pl_size_lookup *lookup,
                          void *user) {
    parser p = {algebra, *text, lookup, user};
    skip(&p, 0);
    pl_dim size = parse_sum(&p);
    *text = p.at;
    return size;
}

pl_dim pl_parse_size(pl_algebra *algebra, const char *text, pl_size_lookup *lookup, void *user) {
    pl_dim size = pl_parse_next_size(algebra, &text, lookup, user);
    return *text ? fail_expecting(&(parser){algebra, text}, "an operator") : size;
}
