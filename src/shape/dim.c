/* Arithmetic on sizes. Each function settles numbers at once, which is all that run time needs. */
#include "shape/prove.h"
#include "shape/prover.h"

pl_dim pl_dim_simplify(pl_algebra *algebra, pl_dim a) {
    if (!a.expr || !algebra->symbols) return a;
    return pl_is_lost(a) ? pl_dim_unknown_signed(algebra) : pl_tidy(algebra, a);
}

static pl_dim overflowed(pl_algebra *algebra) {
    pl_fail(algebra->env, PLAIT_INVALID_DATA, "a size overflows 64 bits");
    return pl_dim_of(0);
}

pl_dim pl_dim_add(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (!a.expr && !b.expr) return __builtin_add_overflow(a.n, b.n, &a.n) ? overflowed(algebra) : a;
    return pl_dim_simplify(algebra,
                           algebra->symbols ? pl_raw_add_scaled(algebra, a, 1, b) : pl_lost());
}

pl_dim pl_dim_sub(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (!a.expr && !b.expr) return __builtin_sub_overflow(a.n, b.n, &a.n) ? overflowed(algebra) : a;
    return pl_dim_simplify(algebra, algebra->symbols ? pl_raw_sub(algebra, a, b) : pl_lost());
}

pl_dim pl_dim_mul(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (!a.expr && !b.expr) return __builtin_mul_overflow(a.n, b.n, &a.n) ? overflowed(algebra) : a;
    return pl_dim_simplify(algebra, algebra->symbols ? pl_raw_mul(algebra, a, b) : pl_lost());
}

pl_dim pl_dim_affine(pl_algebra *algebra, pl_dim a, int64_t factor, int64_t offset) {
    return pl_dim_add(algebra, pl_dim_mul(algebra, a, pl_dim_of(factor)), pl_dim_of(offset));
}

pl_dim pl_dim_product(pl_algebra *algebra, const pl_dim *dims, int begin, int end) {
    pl_dim product = pl_dim_of(1);
    for (int i = begin; i < end; i++)
        product = pl_dim_mul(algebra, product, dims[i]);
    return product;
}

static pl_dim choose(pl_algebra *algebra, pl_expr_kind kind, pl_dim a, pl_dim b) {
    if (!algebra->symbols) return pl_lost();
    return pl_dim_simplify(algebra, pl_choose(algebra, kind, a, b));
}

pl_dim pl_dim_min(pl_algebra *algebra, pl_dim a, pl_dim b) {
    return a.expr || b.expr ? choose(algebra, PL_EXPR_MIN, a, b) : pl_dim_of(pl_min(a.n, b.n));
}

pl_dim pl_dim_max(pl_algebra *algebra, pl_dim a, pl_dim b) {
    return a.expr || b.expr ? choose(algebra, PL_EXPR_MAX, a, b) : pl_dim_of(pl_max(a.n, b.n));
}

static bool divides_by_zero(pl_algebra *algebra, pl_dim divisor) {
    if (!pl_dim_is(divisor, 0)) return false;
    pl_fail(algebra->env, PLAIT_INVALID_DATA, "a size is divided by zero");
    return true;
}

pl_dim pl_dim_floor_div(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (divides_by_zero(algebra, b)) return b;
    if (!a.expr && !b.expr)
        return pl_atom_apply(PL_EXPR_FLOOR_DIV, a.n, b.n, &a.n) ? a : overflowed(algebra);
    if (!algebra->symbols) return pl_lost();
    pl_dim quotient;
    /* Where h and w are multiples of 4, (h*w)//16 is (h//4)*(w//4). */
    bool may_cancel = b.expr || a.expr->symbol == PL_MANY_SYMBOLS;
    if (!pl_raw_divide(algebra, a, b, &quotient) &&
        !(may_cancel &&
          pl_raw_divide(algebra, pl_dim_unfold(algebra, a), pl_dim_unfold(algebra, b), &quotient)))
        quotient = pl_raw_floor_div(algebra, a, b);
    return pl_dim_simplify(algebra, quotient);
}

pl_dim pl_dim_mod(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (divides_by_zero(algebra, b) || pl_dim_is(b, -1)) return pl_dim_of(0);
    if (a.expr || b.expr)
        return pl_dim_sub(algebra, a, pl_dim_mul(algebra, b, pl_dim_floor_div(algebra, a, b)));
    int64_t rest = a.n % b.n;
    return pl_dim_of(rest != 0 && (rest < 0) != (b.n < 0) ? rest + b.n : rest);
}

pl_dim pl_dim_ceil_div(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (!a.expr && !b.expr && b.n != 0 && b.n != -1) return pl_dim_of(pl_ceil_div(a.n, b.n));
    if (pl_prove_le(algebra, pl_dim_of(0), b) && !pl_dim_is(b, INT64_MAX))
        return pl_dim_affine(algebra,
                             pl_dim_floor_div(algebra, pl_dim_affine(algebra, a, 1, -1), b), 1, 1);
    pl_dim negated = pl_dim_affine(algebra, a, -1, 0);
    return pl_dim_affine(algebra, pl_dim_floor_div(algebra, negated, b), -1, 0);
}

pl_dim pl_dim_select_less(pl_algebra *algebra, pl_dim a, pl_dim b, pl_dim if_less,
                          pl_dim otherwise) {
    if (!a.expr && !b.expr) return a.n < b.n ? if_less : otherwise;
    if (!algebra->symbols) return pl_lost();
    if (pl_dim_same(if_less, otherwise) || pl_prove_le(algebra, b, a)) return otherwise;
    if (pl_prove_lt(algebra, a, b)) return if_less;

    /* Where the two results meet at a == b, the choice is a min or a max. */
    pl_dim gap = pl_raw_sub(algebra, b, a), change = pl_raw_sub(algebra, if_less, otherwise), ratio;
    if (pl_raw_divide(algebra, change, gap, &ratio) && !ratio.expr)
        return choose(algebra, ratio.n > 0 ? PL_EXPR_MAX : PL_EXPR_MIN, if_less, otherwise);

    pl_dim is_less = pl_choose(algebra, PL_EXPR_MAX, gap, pl_dim_of(0));
    is_less = pl_choose(algebra, PL_EXPR_MIN, is_less, pl_dim_of(1));
    return pl_dim_simplify(
        algebra, pl_raw_add_scaled(algebra, otherwise, 1, pl_raw_mul(algebra, is_less, change)));
}

pl_dim pl_dim_select(pl_algebra *algebra, pl_dim truth, pl_dim if_true, pl_dim otherwise) {
    /* A comparison is min(max(gap, 0), 1), and the gap may show the choice to be a min or a max. */
    if (pl_dim_has_kind(truth, PL_EXPR_MIN) && pl_dim_is(truth.expr->b, 1)) truth = truth.expr->a;
    if (pl_dim_has_kind(truth, PL_EXPR_MAX) && pl_dim_is(truth.expr->b, 0)) truth = truth.expr->a;
    return pl_dim_select_less(algebra, pl_dim_of(0), truth, if_true, otherwise);
}
