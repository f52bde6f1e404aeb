/* The normal form of floor division. Under a constant divisor d the numerator has coefficients
 * smaller than d with no factor in common with it, the first of them positive, a constant in
 * [0, d), and no quotient that could be merged: (h//2 + 1)//2 is (h + 2)//4. */
#include "shape/expr.h"

bool pl_atom_apply(pl_expr_kind kind, int64_t a, int64_t b, int64_t *out_value) {
    if (pl_kind_has_reals(kind)) return pl_real_atom_apply(kind, a, b, out_value);
    if (kind == PL_EXPR_FLOOR_DIV) {
        if (b == 0 || (a == INT64_MIN && b == -1)) return false;
        *out_value = pl_floor_div(a, b);
    } else {
        bool lesser = kind == PL_EXPR_MIN || (kind == PL_EXPR_BROADCAST && pl_min(a, b) <= 0);
        *out_value = lesser ? pl_min(a, b) : pl_max(a, b);
    }
    return true;
}

/* Moves the multiples of `divisor` out of `rest`, and returns their quotient. */
static pl_dim take_multiples(pl_algebra *algebra, pl_poly *rest, int64_t divisor) {
    pl_poly whole;
    pl_poly_of(&whole, pl_dim_of(0));
    int kept = 0;
    for (int i = 0; i < rest->count; i++) {
        pl_term term = rest->terms[i], part = term;
        part.coefficient /= divisor;
        term.coefficient %= divisor;
        if (term.degree == 0 && term.coefficient < 0) {
            term.coefficient += divisor;
            part.coefficient--;
        }
        pl_poly_add_term(&whole, &part);
        if (term.coefficient != 0) rest->terms[kept++] = term;
    }
    rest->count = kept;
    return pl_raw_sum(algebra, &whole);
}

/* A quotient by a constant that stands alone in `poly` with coefficient 1, or NULL. */
static const pl_expr *find_inner_quotient(const pl_poly *poly) {
    for (int i = 0; i < poly->count; i++) {
        const pl_term *term = &poly->terms[i];
        if (term->degree == 1 && term->coefficient == 1 &&
            term->atoms[0]->kind == PL_EXPR_FLOOR_DIV && pl_dim_is_concrete(term->atoms[0]->b))
            return term->atoms[0];
    }
    return NULL;
}

/* Divides what take_multiples() left. */
static pl_dim divide_rest(pl_algebra *algebra, pl_poly *rest, int64_t divisor) {
    if (rest->count == 0 || rest->terms[0].degree == 0) return pl_dim_of(0);
    int64_t common = pl_gcd(pl_poly_content(rest), divisor), merged;
    if (common > 1)
        return pl_raw_floor_div(algebra, take_multiples(algebra, rest, common),
                                pl_dim_of(divisor / common));

    pl_dim a = pl_raw_sum(algebra, rest);
    if (rest->terms[0].coefficient < 0) {
        /* a//d == -((d - 1 - a)//d) */
        pl_dim mirrored = pl_raw_affine(algebra, a, -1, divisor - 1);
        return pl_raw_affine(algebra, pl_raw_floor_div(algebra, mirrored, pl_dim_of(divisor)), -1,
                             0);
    }
    const pl_expr *inner = find_inner_quotient(rest);
    if (inner && !__builtin_mul_overflow(inner->b.n, divisor, &merged)) {
        /* (p//e + q)//d == (p + e*q)//(e*d) */
        pl_dim others = pl_raw_sub(algebra, a, pl_dim_from(inner));
        return pl_raw_floor_div(algebra, pl_raw_add_scaled(algebra, inner->a, inner->b.n, others),
                                pl_dim_of(merged));
    }
    return pl_raw_atom(algebra, PL_EXPR_FLOOR_DIV, a, pl_dim_of(divisor));
}

static pl_dim divide_by_number(pl_algebra *algebra, pl_dim a, int64_t divisor) {
    if (divisor == 0 || divisor == INT64_MIN) return pl_lost();
    if (divisor < 0) return divide_by_number(algebra, pl_raw_affine(algebra, a, -1, 0), -divisor);
    if (pl_is_lost(a)) return a;
    pl_poly rest;
    pl_poly_of(&rest, a);
    pl_dim whole = take_multiples(algebra, &rest, divisor);
    return pl_raw_add_scaled(algebra, whole, 1, divide_rest(algebra, &rest, divisor));
}

pl_dim pl_raw_floor_div(pl_algebra *algebra, pl_dim a, pl_dim b) {
    pl_dim quotient;
    if (b.expr) {
        if (pl_raw_divide(algebra, a, b, &quotient)) return quotient;
        pl_raw_cancel(algebra, &a, &b);
    }
    return b.expr ? pl_raw_atom(algebra, PL_EXPR_FLOOR_DIV, a, b)
                  : divide_by_number(algebra, a, b.n);
}

pl_dim pl_raw_mod(pl_algebra *algebra, pl_dim a, pl_dim b) {
    return pl_raw_sub(algebra, a, pl_raw_mul(algebra, b, pl_raw_floor_div(algebra, a, b)));
}
