/* Rewriting a size by what the conditions have made known. */
#include "shape/prove.h"
#include "shape/prover.h"

/* The forms that pl_tidy() and pl_dim_unfold() give. They index pl_memo.form. */
typedef enum form { TIDY, UNFOLDED } form;

static pl_dim rewrite(pl_algebra *algebra, pl_dim a, form to);

/* Whether `whole` is `part`, or a broadcast of it with other sizes. */
static bool absorbs(pl_dim whole, pl_dim part) {
    if (pl_dim_same(whole, part)) return true;
    if (pl_dim_has_kind(part, PL_EXPR_BROADCAST) && absorbs(whole, part.expr->a) &&
        absorbs(whole, part.expr->b))
        return true;
    return pl_dim_has_kind(whole, PL_EXPR_BROADCAST) &&
           (absorbs(whole.expr->a, part) || absorbs(whole.expr->b, part));
}

/* Whether broadcasting `other` against `size` leaves `size`. */
static bool survives_broadcast(pl_algebra *algebra, pl_dim size, pl_dim other) {
    if (absorbs(size, other)) return true;
    pl_clause yields = {
        2, {pl_equality(algebra, other, size), pl_equality(algebra, other, pl_dim_of(1))}};
    return pl_prove_clause(algebra, &yields);
}

/* Drops an operand of a nested min or max that `other` makes redundant, so min(min(n, 9), 5)
 * becomes min(n, 5). */
static pl_dim drop_redundant_operand(pl_algebra *algebra, pl_expr_kind kind, pl_dim inner,
                                     pl_dim other) {
    if (!pl_dim_has_kind(inner, kind)) return inner;
    for (int i = 0; i < 2; i++) {
        pl_dim redundant = i ? inner.expr->a : inner.expr->b;
        if (kind == PL_EXPR_MIN ? pl_prove_le(algebra, other, redundant)
                                : pl_prove_le(algebra, redundant, other))
            return i ? inner.expr->b : inner.expr->a;
    }
    return inner;
}

pl_dim pl_choose(pl_algebra *algebra, pl_expr_kind kind, pl_dim a, pl_dim b) {
    if (pl_is_lost(a) || pl_is_lost(b)) return pl_lost();
    if (!a.expr && !b.expr) return pl_atom_apply(kind, a.n, b.n, &a.n) ? a : pl_lost();
    if (kind == PL_EXPR_BROADCAST) {
        if (survives_broadcast(algebra, a, b)) return a;
        if (survives_broadcast(algebra, b, a)) return b;
    } else {
        if (pl_prove_le(algebra, a, b)) return kind == PL_EXPR_MIN ? a : b;
        if (pl_prove_le(algebra, b, a)) return kind == PL_EXPR_MIN ? b : a;
        a = drop_redundant_operand(algebra, kind, a, b);
        b = drop_redundant_operand(algebra, kind, b, a);
    }
    bool in_order = !b.expr || (a.expr && a.expr->id < b.expr->id);
    return pl_raw_atom(algebra, kind, in_order ? a : b, in_order ? b : a);
}

static pl_dim rewrite_symbol(pl_algebra *algebra, const pl_expr *symbol, form to) {
    const pl_variable *variable = &algebra->symbols->variables[symbol->symbol];
    if (variable->value.expr != symbol) return rewrite(algebra, variable->value, to);
    if (to == TIDY || variable->modulus == 1) return variable->self;
    pl_dim quotient = pl_raw_floor_div(algebra, variable->self, pl_dim_of(variable->modulus));
    return pl_raw_affine(algebra, quotient, variable->modulus, variable->residue);
}

/* For a quotient (x + k)//d whose remainder the facts fix: x's variable, with k. Otherwise NULL. */
static const pl_variable *exact_quotient(const pl_symbols *symbols, const pl_expr *atom,
                                         int64_t *out_offset) {
    if (atom->kind != PL_EXPR_FLOOR_DIV || atom->b.expr || atom->symbol < 0) return NULL;
    const pl_variable *variable = &symbols->variables[atom->symbol];
    if (variable->modulus % atom->b.n != 0) return NULL;
    pl_poly numerator;
    pl_poly_of(&numerator, atom->a);
    *out_offset = pl_poly_constant(&numerator);
    const pl_term *first = &numerator.terms[0];
    bool plain = numerator.count == 1 + (*out_offset != 0) && first->coefficient == 1 &&
                 first->degree == 1 && first->atoms[0] == variable->self.expr;
    return plain ? variable : NULL;
}

/* Rewrites an exact quotient in a term, cancelling its divisor against the term's coefficient. */
static pl_dim contract_quotient(pl_algebra *algebra, const pl_expr *atom, int64_t *coefficient) {
    int64_t offset;
    const pl_variable *x = exact_quotient(algebra->symbols, atom, &offset);
    if (!x) return pl_dim_from(atom);
    int64_t divisor = atom->b.n, residue = x->residue % divisor;
    int64_t common = pl_gcd(*coefficient, divisor);
    if (residue != 0 && common != divisor) return pl_dim_from(atom);
    *coefficient /= common;
    pl_dim multiple = pl_raw_affine(algebra, x->self, 1,
                                    residue + offset < divisor ? -residue : divisor - residue);
    return pl_raw_floor_div(algebra, multiple, pl_dim_of(divisor / common));
}

/* Several quotients in a term cancel together or not at all: 2*(h//2)*(w//2) stays as it is. */
static bool cancels_evenly(const pl_symbols *symbols, const pl_term *term) {
    int64_t left = term->coefficient, offset;
    int quotients = 0;
    bool evenly = true;
    for (int i = 0; i < term->degree; i++) {
        if (!exact_quotient(symbols, term->atoms[i], &offset)) continue;
        quotients++;
        evenly &= left % term->atoms[i]->b.n == 0;
        left /= term->atoms[i]->b.n;
    }
    return evenly || quotients == 1;
}

/* The inverse of unfolding: 2*(h//2) becomes h where h is known to be even. */
static pl_dim contract(pl_algebra *algebra, pl_dim a) {
    pl_poly poly;
    pl_poly_of(&poly, a);
    if (poly.lost) return a;
    pl_dim sum = pl_dim_of(0);
    for (int i = 0; i < poly.count; i++) {
        pl_term *term = &poly.terms[i];
        pl_dim product = pl_dim_of(1);
        bool cancels = cancels_evenly(algebra->symbols, term);
        for (int j = 0; j < term->degree; j++)
            product = pl_raw_mul(algebra, product,
                                 contract_quotient(algebra, term->atoms[j],
                                                   cancels ? &term->coefficient : &(int64_t){1}));
        sum = pl_raw_add_scaled(algebra, sum, term->coefficient, product);
    }
    return sum;
}

static pl_dim rewrite_sum(pl_algebra *algebra, const pl_expr *expr, form to) {
    bool changed = false;
    for (int i = 0; i < expr->count; i++) {
        for (int j = 0; j < expr->terms[i].degree; j++) {
            const pl_expr *atom = expr->terms[i].atoms[j];
            changed |= rewrite(algebra, pl_dim_from(atom), to).expr != atom;
        }
    }
    if (!changed) return pl_dim_from(expr);
    pl_dim sum = pl_dim_of(0);
    for (int i = 0; i < expr->count; i++) {
        const pl_term *term = &expr->terms[i];
        pl_dim product = pl_dim_of(1);
        for (int j = 0; j < term->degree; j++)
            product =
                pl_raw_mul(algebra, product, rewrite(algebra, pl_dim_from(term->atoms[j]), to));
        sum = pl_raw_add_scaled(algebra, sum, term->coefficient, product);
    }
    return sum;
}

/* (max(x, c) + k)//d is max((x + k)//d, (c + k)//d), in which quotients can merge; likewise min. */
static pl_dim divide(pl_algebra *algebra, pl_dim a, pl_dim b) {
    pl_poly poly;
    pl_poly_of(&poly, a);
    pl_dim offset = pl_dim_of(pl_poly_constant(&poly)), core = pl_raw_sub(algebra, a, offset);
    bool is_clamp = pl_dim_has_kind(core, PL_EXPR_MIN) || pl_dim_has_kind(core, PL_EXPR_MAX);
    if (!is_clamp || core.expr->b.expr || b.expr || b.n <= 0)
        return pl_raw_floor_div(algebra, a, b);
    return pl_choose(algebra, core.expr->kind,
                     divide(algebra, pl_raw_add_scaled(algebra, core.expr->a, 1, offset), b),
                     divide(algebra, pl_raw_add_scaled(algebra, core.expr->b, 1, offset), b));
}

static pl_dim rewrite_parts(pl_algebra *algebra, const pl_expr *expr, form to) {
    if (expr->kind == PL_EXPR_SUM) return rewrite_sum(algebra, expr, to);
    if (expr->kind == PL_EXPR_SYMBOL) return rewrite_symbol(algebra, expr, to);
    if (expr->kind < PL_EXPR_FLOOR_DIV) return pl_dim_from(expr);
    pl_dim a = rewrite(algebra, expr->a, to), b = rewrite(algebra, expr->b, to);
    if (pl_kind_has_reals(expr->kind)) return pl_raw_real(algebra, expr->kind, a, b);
    if (expr->kind != PL_EXPR_FLOOR_DIV) return pl_choose(algebra, expr->kind, a, b);
    pl_dim quotient = divide(algebra, a, b);
    pl_range range = pl_range_of(algebra->symbols, quotient);
    return range.low == range.high && !b.expr ? pl_dim_of(range.low) : quotient;
}

static pl_dim rewrite(pl_algebra *algebra, pl_dim a, form to) {
    if (!a.expr || pl_is_lost(a) || (algebra->symbols->fact_count == 0 && !a.expr->has_choice))
        return a;
    pl_memo *memo = pl_memo_of(algebra->symbols, a.expr);
    if (memo->has_form[to]) return memo->form[to];
    /* Rewriting runs proofs, which may ask for this same form. Storing the size as it is first ends
     * that recursion. */
    memo->has_form[to] = true;
    memo->form[to] = a;
    pl_dim result = rewrite_parts(algebra, a.expr, to);
    if (to == TIDY) result = contract(algebra, result);
    if (!pl_is_lost(result)) memo->form[to] = result;
    return memo->form[to];
}

pl_dim pl_tidy(pl_algebra *algebra, pl_dim a) {
    pl_dim unfolded = rewrite(algebra, a, UNFOLDED);
    return unfolded.expr ? rewrite(algebra, a, TIDY) : unfolded;
}

pl_dim pl_dim_unfold(pl_algebra *algebra, pl_dim a) {
    return rewrite(algebra, a, UNFOLDED);
}
