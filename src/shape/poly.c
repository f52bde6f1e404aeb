/* Polynomials over atoms: their terms, their interning, and ring arithmetic. */
#include "shape/prover.h"

#include <stddef.h>
#include <string.h>

static const pl_expr lost_marker = {
    .weight = 1, .symbol = PL_NO_SYMBOL, .kind = PL_EXPR_UNKNOWN_SIGNED, .a = {-1, NULL}};

pl_dim pl_lost(void) {
    return pl_dim_from(&lost_marker);
}

bool pl_is_lost(pl_dim a) {
    return a.expr == &lost_marker;
}

int64_t pl_gcd(int64_t a, int64_t b) {
    uint64_t x = a < 0 ? -(uint64_t)a : (uint64_t)a, y = b < 0 ? -(uint64_t)b : (uint64_t)b;
    while (y != 0) {
        uint64_t rest = x % y;
        x = y;
        y = rest;
    }
    return x > INT64_MAX ? 1 : (int64_t)x;
}

int pl_join_symbols(int a, int b) {
    if (a == PL_NO_SYMBOL || a == b) return b;
    return b == PL_NO_SYMBOL ? a : PL_MANY_SYMBOLS;
}

/* Terms */

static int compare_terms(const pl_term *a, const pl_term *b) {
    if (a->degree != b->degree) return a->degree > b->degree ? -1 : 1;
    for (int i = 0; i < a->degree; i++)
        if (a->atoms[i] != b->atoms[i]) return a->atoms[i]->id < b->atoms[i]->id ? -1 : 1;
    return 0;
}

static bool multiply_terms(const pl_term *a, const pl_term *b, pl_term *out_product) {
    *out_product = (pl_term){.degree = a->degree + b->degree};
    if (out_product->degree > PL_MAX_DEGREE) return false;
    for (int i = 0, j = 0; i + j < out_product->degree;) {
        const pl_expr **place = &out_product->atoms[i + j];
        bool from_a = j == b->degree || (i < a->degree && a->atoms[i]->id < b->atoms[j]->id);
        *place = from_a ? a->atoms[i++] : b->atoms[j++];
    }
    return !__builtin_mul_overflow(a->coefficient, b->coefficient, &out_product->coefficient);
}

bool pl_term_remove(pl_term *term, const pl_expr *atom) {
    for (int i = 0; i < term->degree; i++) {
        if (term->atoms[i] != atom) continue;
        term->degree--;
        memmove(&term->atoms[i], &term->atoms[i + 1], (size_t)(term->degree - i) * sizeof atom);
        term->atoms[term->degree] = NULL;
        return true;
    }
    return false;
}

static bool divide_terms(const pl_term *a, const pl_term *b, pl_term *out_quotient) {
    *out_quotient = *a;
    if (a->coefficient == INT64_MIN || a->coefficient % b->coefficient != 0) return false;
    out_quotient->coefficient /= b->coefficient;
    for (int i = 0; i < b->degree; i++)
        if (!pl_term_remove(out_quotient, b->atoms[i])) return false;
    return true;
}

pl_term pl_term_gcd(const pl_term *a, const pl_term *b) {
    pl_term common = pl_term_of(pl_gcd(a->coefficient, b->coefficient)), rest = *b;
    for (int i = 0; i < a->degree; i++)
        if (pl_term_remove(&rest, a->atoms[i])) common.atoms[common.degree++] = a->atoms[i];
    return common;
}

/* Polynomials */

void pl_poly_of(pl_poly *out_poly, pl_dim a) {
    out_poly->lost = pl_is_lost(a);
    out_poly->count = 1;
    if (!a.expr) {
        out_poly->terms[0] = pl_term_of(a.n);
        out_poly->count = a.n != 0;
    } else if (a.expr->kind != PL_EXPR_SUM) {
        out_poly->terms[0] = (pl_term){1, 1, {a.expr}};
    } else {
        out_poly->count = a.expr->count;
        memcpy(out_poly->terms, a.expr->terms, (size_t)a.expr->count * sizeof(pl_term));
    }
}

void pl_poly_add_term(pl_poly *poly, const pl_term *term) {
    if (term->coefficient == 0) return;
    int at = 0, order = 1;
    while (at < poly->count && (order = compare_terms(&poly->terms[at], term)) < 0)
        at++;
    pl_term *place = &poly->terms[at];
    if (order == 0) {
        poly->lost |=
            __builtin_add_overflow(place->coefficient, term->coefficient, &place->coefficient);
        if (place->coefficient == 0)
            memmove(place, place + 1, (size_t)(--poly->count - at) * sizeof *place);
    } else if (poly->count == PL_MAX_TERMS) {
        poly->lost = true;
    } else {
        memmove(place + 1, place, (size_t)(poly->count++ - at) * sizeof *place);
        *place = *term;
    }
}

void pl_poly_add_product(pl_poly *poly, const pl_term *factor, pl_dim a) {
    pl_poly other;
    pl_poly_of(&other, a);
    poly->lost |= other.lost;
    for (int i = 0; i < other.count && !poly->lost; i++) {
        pl_term product;
        if (multiply_terms(factor, &other.terms[i], &product))
            pl_poly_add_term(poly, &product);
        else
            poly->lost = true;
    }
}

const pl_term *pl_poly_find(const pl_poly *poly, const pl_term *like) {
    for (int i = 0; i < poly->count; i++)
        if (compare_terms(&poly->terms[i], like) == 0) return &poly->terms[i];
    return NULL;
}

int64_t pl_poly_constant(const pl_poly *poly) {
    if (poly->count == 0 || poly->terms[poly->count - 1].degree > 0) return 0;
    return poly->terms[poly->count - 1].coefficient;
}

pl_term pl_poly_common_factor(const pl_poly *poly) {
    if (poly->count == 0) return pl_term_of(1);
    pl_term common = poly->terms[0];
    for (int i = 0; i < poly->count; i++)
        common = pl_term_gcd(&common, &poly->terms[i]);
    return common;
}

int64_t pl_poly_content(const pl_poly *poly) {
    int64_t content = 0;
    for (int i = 0; i < poly->count && poly->terms[i].degree > 0; i++)
        content = pl_gcd(content, poly->terms[i].coefficient);
    return content;
}

/* Interning */

static void take_traits(pl_expr *whole, const pl_expr *part) {
    whole->weight += part ? part->weight : 1;
    if (!part) return;
    whole->depth = (int)pl_max(whole->depth, part->depth + 1);
    whole->symbol = pl_join_symbols(whole->symbol, part->symbol);
    whole->mask |= part->mask;
    whole->is_static &= part->is_static;
    whole->has_choice |= part->has_choice;
}

static void describe(pl_expr *expr) {
    expr->weight = 1;
    expr->symbol = PL_NO_SYMBOL;
    expr->is_static = expr->kind != PL_EXPR_UNKNOWN && expr->kind != PL_EXPR_UNKNOWN_SIGNED;
    expr->has_choice = expr->kind >= PL_EXPR_MIN;
    if (expr->kind == PL_EXPR_SYMBOL) {
        expr->symbol = (int)expr->a.n;
        expr->mask = (uint64_t)1 << expr->symbol % 64;
    } else if (expr->kind >= PL_EXPR_FLOOR_DIV) {
        take_traits(expr, expr->a.expr);
        take_traits(expr, expr->b.expr);
    } else if (expr->b.expr && !expr->b.expr->is_static) {
        expr->depth = expr->b.expr->depth + 1;
    }
    for (int i = 0; i < expr->count; i++)
        for (int j = 0; j < pl_max(expr->terms[i].degree, 1); j++)
            take_traits(expr, expr->terms[i].atoms[j]);
}

static pl_dim intern(pl_algebra *algebra, pl_expr *draft) {
    pl_symbols *symbols = algebra->symbols;
    size_t size = offsetof(pl_expr, terms) + (size_t)draft->count * sizeof(pl_term);
    size_t key_size = size - offsetof(pl_expr, kind);
    const pl_expr *found = pl_map_find(&symbols->interned, &draft->kind, key_size);
    if (found) return pl_dim_from(found);

    describe(draft);
    if (draft->weight > PL_MAX_WEIGHT || draft->depth > PL_MAX_DEPTH) return pl_lost();
    draft->id = ++symbols->expr_count;
    draft->memo = pl_arena_alloc(algebra->env, &symbols->arena, 1, sizeof(pl_memo));
    pl_expr *expr = pl_arena_copy(algebra->env, &symbols->arena, draft, 1, size);
    if (!draft->memo || !expr ||
        pl_map_store(algebra->env, &symbols->interned, &expr->kind, key_size, expr) != PLAIT_OK)
        return pl_lost();
    return pl_dim_from(expr);
}

pl_dim pl_raw_sum(pl_algebra *algebra, const pl_poly *poly) {
    const pl_term *first = &poly->terms[0];
    if (poly->lost) return pl_lost();
    if (poly->count == 0) return pl_dim_of(0);
    if (first->degree == 0) return pl_dim_of(first->coefficient);
    if (poly->count == 1 && first->degree == 1 && first->coefficient == 1)
        return pl_dim_from(first->atoms[0]);

    union {
        pl_expr expr;
        char bytes[sizeof(pl_expr) + sizeof poly->terms];
    } draft;
    memset(&draft, 0, sizeof(pl_expr));
    draft.expr.count = poly->count;
    memcpy(draft.bytes + offsetof(pl_expr, terms), first, (size_t)poly->count * sizeof *first);
    return intern(algebra, &draft.expr);
}

pl_dim pl_raw_term(pl_algebra *algebra, const pl_term *term) {
    pl_poly poly;
    pl_poly_of(&poly, pl_dim_of(0));
    pl_poly_add_term(&poly, term);
    return pl_raw_sum(algebra, &poly);
}

pl_dim pl_raw_atom(pl_algebra *algebra, pl_expr_kind kind, pl_dim a, pl_dim b) {
    if (pl_is_lost(a) || pl_is_lost(b)) return pl_lost();
    return intern(algebra, &(pl_expr){.kind = kind, .a = a, .b = b});
}

/* Ring arithmetic */

pl_dim pl_raw_add_scaled(pl_algebra *algebra, pl_dim a, int64_t factor, pl_dim b) {
    pl_poly sum;
    pl_poly_of(&sum, a);
    pl_poly_add_product(&sum, &(pl_term){.coefficient = factor}, b);
    return pl_raw_sum(algebra, &sum);
}

pl_dim pl_raw_affine(pl_algebra *algebra, pl_dim a, int64_t factor, int64_t offset) {
    return pl_raw_add_scaled(algebra, pl_dim_of(offset), factor, a);
}

pl_dim pl_raw_sub(pl_algebra *algebra, pl_dim a, pl_dim b) {
    return pl_raw_add_scaled(algebra, a, -1, b);
}

pl_dim pl_raw_mul(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (pl_is_lost(a) || pl_is_lost(b)) return pl_lost();
    pl_poly left, product;
    pl_poly_of(&left, a);
    pl_poly_of(&product, pl_dim_of(0));
    for (int i = 0; i < left.count; i++)
        pl_poly_add_product(&product, &left.terms[i], b);
    return pl_raw_sum(algebra, &product);
}

bool pl_raw_divide(pl_algebra *algebra, pl_dim a, pl_dim b, pl_dim *out_quotient) {
    pl_poly rest, divisor, quotient;
    pl_poly_of(&rest, a);
    pl_poly_of(&divisor, b);
    pl_poly_of(&quotient, pl_dim_of(0));
    if (divisor.count == 0 || divisor.lost) return false;
    while (rest.count > 0 && !rest.lost && !quotient.lost) {
        pl_term step;
        if (!divide_terms(&rest.terms[0], &divisor.terms[0], &step)) return false;
        pl_poly_add_term(&quotient, &step);
        step.coefficient = -step.coefficient;
        pl_poly_add_product(&rest, &step, b);
    }
    if (rest.lost || quotient.lost) return false;
    *out_quotient = pl_raw_sum(algebra, &quotient);
    return true;
}

void pl_raw_cancel(pl_algebra *algebra, pl_dim *a, pl_dim *b) {
    pl_poly poly;
    pl_poly_of(&poly, *a);
    pl_term of_a = pl_poly_common_factor(&poly);
    pl_poly_of(&poly, *b);
    pl_term of_b = pl_poly_common_factor(&poly), common = pl_term_gcd(&of_a, &of_b);
    if (pl_is_lost(*a) || pl_is_lost(*b)) return;
    pl_dim factor = pl_raw_term(algebra, &common), new_a, new_b;
    if (!pl_raw_divide(algebra, *a, factor, &new_a) || !pl_raw_divide(algebra, *b, factor, &new_b))
        return;
    *a = new_a;
    *b = new_b;
}

void pl_raw_split(pl_algebra *algebra, pl_dim a, const pl_expr *atom, pl_dim *out_rest,
                  pl_dim *out_factor) {
    pl_poly whole, parts[2];
    pl_poly_of(&whole, a);
    pl_poly_of(&parts[0], pl_dim_of(0));
    pl_poly_of(&parts[1], pl_dim_of(0));
    parts[0].lost = whole.lost;
    for (int i = 0; i < whole.count; i++) {
        bool had_atom = pl_term_remove(&whole.terms[i], atom);
        pl_poly_add_term(&parts[had_atom], &whole.terms[i]);
    }
    *out_rest = pl_raw_sum(algebra, &parts[0]);
    *out_factor = pl_raw_sum(algebra, &parts[1]);
}
