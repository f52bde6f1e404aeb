/* Writing sizes and conditions as Python. The normal form has no remainders and keeps constants
 * out of quotients, so printing puts both back: h - 4*(h//4) is written h % 4. */
#include "base/number.h"
#include "shape/brief.h"
#include "shape/prover.h"
#include "shape/real.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The output goes to either a growing text or a label of fixed size. */
typedef struct printer {
    pl_text *text;
    pl_label *label;
    pl_legend *legend;      /* If not NULL, long parts of a text go by their names. */
    const pl_expr *spelled; /* The part that is being spelt out all the same. */
} printer;

/* A term, or with `remainder_of` set, coefficient * ((a//scale) % (b//scale)) for its a//b. */
typedef struct piece {
    pl_term term;
    const pl_expr *remainder_of;
    int64_t scale;
} piece;

typedef struct pieces {
    int count;
    piece items[PL_MAX_TERMS];
    int64_t constant;
} pieces;

static void put(printer *p, const char *text) {
    if (p->text)
        pl_text_append(p->text, text, strlen(text));
    else
        pl_label_printf(p->label, "%s", text);
}

static bool writes_python(const printer *p) {
    return p->text && !p->legend;
}

static const char *name_of(printer *p, const pl_expr *expr) {
    return p->legend && expr != p->spelled ? pl_legend_name(p->text->env, p->legend, expr) : NULL;
}

/* Writes the name of an expression, if it has one. */
static bool put_name(printer *p, const pl_expr *expr) {
    const char *name = name_of(p, expr);
    if (name) put(p, name);
    return name != NULL;
}

static void put_magnitude(printer *p, int64_t n) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, n < 0 ? -(uint64_t)n : (uint64_t)n);
    put(p, digits);
}

static void put_number(printer *p, int64_t n) {
    if (n < 0) put(p, "-");
    put_magnitude(p, n);
}

/* Finding remainders */

/* Takes k * (a - b*(a//b)) out of `poly`, if all its terms are there. `term` holds the quotient. */
static bool take_remainder(pl_poly *poly, pl_term term, const pl_expr *quotient, piece *out) {
    pl_poly divisor, rest = *poly;
    pl_poly_of(&divisor, quotient->b);
    int64_t unit = divisor.terms[0].coefficient;
    if (term.coefficient == INT64_MIN || term.coefficient % unit != 0) return false;
    int64_t k = -term.coefficient / unit;
    pl_poly_add_product(&rest, &(pl_term){.coefficient = -k}, quotient->a);
    pl_poly_add_product(&rest, &(pl_term){k, 1, {quotient}}, quotient->b);
    if (rest.lost || pl_poly_find(&rest, &term) ||
        rest.count - (pl_poly_constant(&rest) != 0) >
            poly->count - (pl_poly_constant(poly) != 0) - 2)
        return false;
    *poly = rest;
    *out = (piece){pl_term_of(k), quotient, 1};
    return true;
}

/* Likewise for k * (a//d - e*(a//(d*e))), which is k * ((a//d) % e). */
static bool take_nested_remainder(pl_poly *poly, pl_term term, const pl_expr *quotient,
                                  piece *out) {
    for (int i = 0; term.degree == 1 && !quotient->b.expr && i < poly->count; i++) {
        pl_term other = poly->terms[i];
        const pl_expr *inner = other.atoms[0];
        int64_t expected;
        if (other.degree != 1 || inner == quotient || inner->kind != PL_EXPR_FLOOR_DIV ||
            inner->b.expr || !pl_dim_same(inner->a, quotient->a) ||
            quotient->b.n % inner->b.n != 0 ||
            __builtin_mul_overflow(other.coefficient, -(quotient->b.n / inner->b.n), &expected) ||
            expected != term.coefficient || expected == INT64_MIN)
            continue;
        *out = (piece){pl_term_of(other.coefficient), quotient, inner->b.n};
        term.coefficient = -term.coefficient;
        other.coefficient = -other.coefficient;
        pl_poly_add_term(poly, &term);
        pl_poly_add_term(poly, &other);
        return true;
    }
    return false;
}

static bool take_any_remainder(pl_poly *poly, piece *out) {
    for (int i = 0; i < poly->count; i++) {
        pl_term term = poly->terms[i];
        for (int j = 0; j < term.degree; j++)
            if (term.atoms[j]->kind == PL_EXPR_FLOOR_DIV &&
                (take_remainder(poly, term, term.atoms[j], out) ||
                 take_nested_remainder(poly, term, term.atoms[j], out)))
                return true;
    }
    return false;
}

static void cut_into_pieces(pl_poly *poly, pieces *out) {
    out->count = 0;
    while (take_any_remainder(poly, &out->items[out->count]))
        out->count++;
    out->constant = pl_poly_constant(poly);
    for (int i = 0; i < poly->count && poly->terms[i].degree > 0; i++)
        out->items[out->count++] = (piece){.term = poly->terms[i]};
}

/* Expressions */

static void put_poly(printer *p, pl_poly *poly);

static void put_dim(printer *p, pl_dim a) {
    if (put_name(p, a.expr)) return;
    pl_poly poly;
    pl_poly_of(&poly, a);
    put_poly(p, &poly);
}

/* Writes an operand of // or %, plus `offset`, in brackets if it needs them. */
static void put_operand(printer *p, pl_dim a, int64_t offset) {
    if (offset == 0 && put_name(p, a.expr)) return;
    bool bare = !a.expr ||
                (offset == 0 && a.expr->kind != PL_EXPR_SUM && a.expr->kind != PL_EXPR_FLOOR_DIV &&
                 (p->legend || a.expr->kind != PL_EXPR_BROADCAST));
    pl_poly poly;
    pl_poly_of(&poly, a);
    pl_poly_add_term(&poly, &(pl_term){.coefficient = offset});
    put(p, bare ? "" : "(");
    put_poly(p, &poly);
    put(p, bare ? "" : ")");
}

static void put_call(printer *p, const char *function, const pl_expr *atom, const char *end) {
    put(p, function);
    put_dim(p, atom->a);
    put(p, ", ");
    put_dim(p, atom->b);
    put(p, end);
}

/* Reals. Python has no float32, but Veltkamp's splitting rounds a float64 to 24 bits, ties to even,
 * and the methods round to an int with no help from builtins. Other text only has to be short. */

static void put_real(printer *p, pl_dim real, bool is_operand);

static void put_real_call(printer *p, const char *function, const pl_expr *atom, int arity) {
    put(p, function);
    put(p, "(");
    put_real(p, atom->a, false);
    if (arity == 2) {
        put(p, ", ");
        put_real(p, atom->b, false);
    }
    put(p, ")");
}

static void put_real_constant(printer *p, double value, bool is_operand) {
    put(p, is_operand && value < 0 ? "(" : "");
    put(p, pl_write_float(value, true, 15).text);
    put(p, is_operand && value < 0 ? ")" : "");
}

static void put_real(printer *p, pl_dim real, bool is_operand) {
    static const char *const signs[] = {" + ", " - ", "*", "/"};
    static const char single[] = "(lambda x: x*536870913.0 - (x*536870913.0 - x))";
    const pl_expr *atom = real.expr;
    if (put_name(p, atom)) return;
    if (!atom) {
        put_real_constant(p, pl_from_bits(real.n), is_operand);
    } else if (atom->kind == PL_EXPR_REAL_OF) {
        put_operand(p, atom->a, 0);
    } else if (atom->kind == PL_EXPR_REAL_SINGLE) {
        put_real_call(p, writes_python(p) ? single : "float32", atom, 1);
    } else if (atom->kind == PL_EXPR_REAL_MIN || atom->kind == PL_EXPR_REAL_MAX) {
        put_real_call(p, atom->kind == PL_EXPR_REAL_MIN ? "min" : "max", atom, 2);
    } else {
        put(p, is_operand ? "(" : "");
        put_real(p, atom->a, true);
        put(p, atom->kind == PL_EXPR_REAL_SQRT ? "**0.5" : signs[atom->kind - PL_EXPR_REAL_ADD]);
        if (atom->kind != PL_EXPR_REAL_SQRT) put_real(p, atom->b, true);
        put(p, is_operand ? ")" : "");
    }
}

static void put_rounded(printer *p, const pl_expr *atom) {
    static const char *const names[] = {[PL_FLOOR] = "floor",
                                        [PL_CEILING] = "ceil",
                                        [PL_TRUNCATED] = "trunc",
                                        [PL_NEAREST_EVEN] = "round"};
    if (!writes_python(p)) {
        put_real_call(p, names[atom->b.n], atom, 1);
        return;
    }
    put_real(p, atom->a, true);
    pl_text_printf(p->text, ".__%s__()", names[atom->b.n]);
}

static void put_atom(printer *p, const pl_expr *atom) {
    if (put_name(p, atom)) return;
    switch (atom->kind) {
    case PL_EXPR_ROUNDED: put_rounded(p, atom); break;
    case PL_EXPR_SYMBOL: put(p, atom->name); break;
    case PL_EXPR_MIN: put_call(p, "min(", atom, ")"); break;
    case PL_EXPR_MAX: put_call(p, "max(", atom, ")"); break;
    case PL_EXPR_BROADCAST: /* The greater, unless the lesser is 0. */
        if (!p->legend) put_call(p, "max(", atom, ")*");
        put_call(p, p->legend ? "broadcast(" : "min(", atom, p->legend ? ")" : ", 1)");
        break;
    case PL_EXPR_FLOOR_DIV:
        put_operand(p, atom->a, 0);
        put(p, "//");
        put_operand(p, atom->b, 0);
        break;
    default:
        put(p, atom->a.n < 0 ? "?" : PL_UNKNOWN_PREFIX);
        if (atom->a.n >= 0) put_number(p, atom->a.n);
    }
}

static void put_remainder(printer *p, const piece *item) {
    const pl_expr *quotient = item->remainder_of;
    put(p, item->scale > 1 ? "(" : "");
    put_operand(p, quotient->a, 0);
    if (item->scale > 1) {
        put(p, "//");
        put_number(p, item->scale);
        put(p, ")");
    }
    put(p, " % ");
    put_operand(p, item->scale > 1 ? pl_dim_of(quotient->b.n / item->scale) : quotient->b, 0);
}

/* Writes a piece without its sign. A minus that opens the text binds tighter than // and %. */
static void put_piece(printer *p, const piece *item, bool after_opening_minus) {
    const pl_term *term = &item->term;
    bool scaled = term->coefficient != 1 && term->coefficient != -1;
    bool in_product = scaled || after_opening_minus || term->degree > 1;
    if (scaled) put_magnitude(p, term->coefficient);
    for (int i = 0; i < (item->remainder_of ? 1 : term->degree); i++) {
        bool bracket = in_product &&
                       (item->remainder_of ||
                        (term->atoms[i]->kind == PL_EXPR_FLOOR_DIV && !name_of(p, term->atoms[i])));
        put(p, scaled || i > 0 ? "*" : "");
        put(p, bracket ? "(" : "");
        if (item->remainder_of)
            put_remainder(p, item);
        else
            put_atom(p, term->atoms[i]);
        put(p, bracket ? ")" : "");
    }
}

/* Writes the pieces of one sign, each after `joint` or, if it is the first of all, `opening`. */
static void put_signed(printer *p, const pieces *all, int sign, const char *opening,
                       const char *joint, bool *started) {
    for (int i = 0; i < all->count; i++) {
        if ((all->items[i].term.coefficient < 0) != (sign < 0)) continue;
        put(p, *started ? joint : opening);
        put_piece(p, &all->items[i], !*started && *opening);
        *started = true;
    }
}

/* Writes sign * constant to end a sum. */
static void put_constant(printer *p, int64_t constant, int sign, bool started) {
    bool negative = constant != 0 && (constant < 0) == (sign > 0);
    if (constant == 0 && started) return;
    put(p, started ? (negative ? " - " : " + ") : (negative ? "-" : ""));
    put_magnitude(p, constant);
}

/* Writes (a + 3)//4 - 1 as (a - 1)//4, if the pieces are of that form. */
static bool put_shifted_quotient(printer *p, const pieces *all) {
    const pl_term *term = &all->items[0].term;
    if (all->count != 1 || all->constant >= 0 || term->degree != 1 || term->coefficient != 1)
        return false;
    const pl_expr *atom = term->atoms[0];
    int64_t offset;
    if (atom->kind != PL_EXPR_FLOOR_DIV || atom->b.expr ||
        __builtin_mul_overflow(all->constant, atom->b.n, &offset))
        return false;
    put_operand(p, atom->a, offset);
    put(p, "//");
    put_number(p, atom->b.n);
    return true;
}

static bool has_positive_piece(const pieces *all) {
    for (int i = 0; i < all->count; i++)
        if (all->items[i].term.coefficient > 0) return true;
    return false;
}

static void put_poly(printer *p, pl_poly *poly) {
    pieces all;
    cut_into_pieces(poly, &all);
    if (put_shifted_quotient(p, &all)) return;
    bool started = all.constant > 0 && !has_positive_piece(&all), constant_leads = started;
    if (constant_leads) put_number(p, all.constant);
    put_signed(p, &all, 1, "", " + ", &started);
    put_signed(p, &all, -1, "-", " - ", &started);
    if (!constant_leads) put_constant(p, all.constant, 1, started);
}

void pl_dim_print(pl_text *text, pl_dim a) {
    put_dim(&(printer){.text = text}, a);
}

void pl_dim_print_briefly(pl_text *text, pl_legend *legend, pl_dim a) {
    put_dim(&(printer){text, .legend = legend}, a);
}

void pl_factor_print_briefly(pl_text *text, pl_legend *legend, pl_dim a) {
    put_operand(&(printer){text, .legend = legend}, a, 0);
}

void pl_part_print(pl_text *text, pl_legend *legend, const pl_expr *expr) {
    printer p = {text, .legend = legend, .spelled = expr};
    if (pl_kind_has_reals(expr->kind) && expr->kind != PL_EXPR_ROUNDED)
        put_real(&p, pl_dim_from(expr), false);
    else
        put_dim(&p, pl_dim_from(expr));
}

pl_label pl_dim_label(pl_dim a) {
    pl_label label = {0};
    put_dim(&(printer){.label = &label}, a);
    return label;
}

pl_label pl_dims_label(const pl_dim *dims, int count) {
    pl_label label = {"["};
    printer p = {.label = &label};
    for (int i = 0; i < count; i++) {
        put(&p, i > 0 ? ", " : "");
        put_dim(&p, dims[i]);
    }
    put(&p, "]");
    return label;
}

/* Conditions */

/* Writes the positive pieces on the left and the others on the right. */
static void put_literal(printer *p, pl_literal literal) {
    pl_poly poly;
    pieces all;
    pl_poly_of(&poly, literal.value);
    cut_into_pieces(&poly, &all);
    int left = has_positive_piece(&all) ? 1 : -1;
    bool at_zero = left < 0 && all.count == 1 && all.constant == 0 &&
                   all.items[0].term.degree == 1 &&
                   all.items[0].term.atoms[0]->kind == PL_EXPR_SYMBOL;
    bool started = false;
    put_signed(p, &all, left, "", " + ", &started);
    put(p, literal.is_equality || at_zero ? " == " : left > 0 ? " >= " : " <= ");
    started = false;
    put_signed(p, &all, -left, "", " + ", &started);
    put_constant(p, all.constant, -left, started);
}

static void put_clause(printer *p, const pl_clause *clause) {
    for (int i = 0; i < clause->count; i++) {
        put(p, i > 0 ? " or " : "");
        put_literal(p, clause->literals[i]);
    }
}

void pl_condition_print_briefly(pl_text *text, pl_legend *legend, const pl_symbols *symbols,
                                int index) {
    put_clause(&(printer){text, .legend = legend}, &symbols->conditions[index].clause);
}

const char *pl_condition_print(pl_text *text, const pl_symbols *symbols, int index) {
    pl_condition_print_briefly(text, NULL, symbols, index);
    return pl_condition_node(symbols, index);
}

pl_label pl_condition_label(const pl_symbols *symbols, int index) {
    pl_label label = {0};
    put_clause(&(printer){.label = &label}, &symbols->conditions[index].clause);
    return label;
}
