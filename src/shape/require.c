/* The demands that shape rules make. Numbers are settled at once, and run time's unknown passes. */
#include "shape/prove.h"
#include "shape/prover.h"

static bool demand_literal(pl_algebra *algebra, pl_literal literal) {
    pl_clause clause = pl_clause_of(literal);
    return pl_demand(algebra, &clause);
}

bool pl_require_eq(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (pl_dim_same(a, b)) return true;
    if (!a.expr && !b.expr) return false;
    return !algebra->symbols || demand_literal(algebra, pl_equality(algebra, a, b));
}

bool pl_require_le(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if (!a.expr && !b.expr) return a.n <= b.n;
    return !algebra->symbols || pl_prove_le(algebra, a, b) ||
           demand_literal(algebra, pl_is_nonnegative(pl_raw_sub(algebra, b, a)));
}

bool pl_require_le_if(pl_algebra *algebra, pl_dim predicate, pl_dim a, pl_dim b) {
    if (!predicate.expr) return predicate.n < 1 || pl_require_le(algebra, a, b);
    if (!algebra->symbols || pl_prove_le(algebra, a, b)) return true;
    pl_clause clause = {2,
                        {pl_is_nonnegative(pl_raw_sub(algebra, b, a)),
                         pl_is_nonnegative(pl_raw_affine(algebra, predicate, -1, 0))}};
    return pl_demand(algebra, &clause);
}

bool pl_require_divisible(pl_algebra *algebra, pl_dim a, pl_dim divisor) {
    if (pl_dim_is(divisor, 0)) return false;
    if (!a.expr && !divisor.expr) return divisor.n == -1 || a.n % divisor.n == 0;
    if (!algebra->symbols || pl_dim_is(pl_dim_mod(algebra, a, divisor), 0)) return true;
    pl_raw_cancel(algebra, &a, &divisor);
    return demand_literal(algebra, pl_is_zero(pl_raw_mod(algebra, a, divisor)));
}

/* Numbers are simplest, then formulas of the input sizes, the shorter the better. */
static int64_t complexity(pl_dim a) {
    return a.expr ? a.expr->weight + (a.expr->is_static ? 0 : PL_MAX_WEIGHT) : 0;
}

bool pl_require_merge(pl_algebra *algebra, pl_dim *a, pl_dim b) {
    if (pl_dim_same(*a, b)) return true;
    if (!pl_require_eq(algebra, *a, b)) return false;
    *a = pl_dim_simplify(algebra, complexity(b) < complexity(*a) ? b : *a);
    return true;
}

bool pl_require_broadcast_to(pl_algebra *algebra, pl_dim a, pl_dim target) {
    if (pl_dim_same(a, target) || pl_dim_is(a, 1)) return true;
    if (!a.expr && !target.expr) return false;
    if (!algebra->symbols) return true;
    pl_clause clause = {2,
                        {pl_equality(algebra, a, target), pl_equality(algebra, a, pl_dim_of(1))}};
    return pl_demand(algebra, &clause);
}

bool pl_require_broadcast(pl_algebra *algebra, pl_dim *a, pl_dim b) {
    if (pl_dim_same(*a, b) || pl_dim_is(b, 1)) return true;
    if (pl_dim_is(*a, 1)) {
        *a = b;
        return true;
    }
    if (!a->expr || !b.expr) {
        pl_dim number = a->expr ? b : *a;
        if (!pl_require_broadcast_to(algebra, a->expr ? *a : b, number)) return false;
        *a = number;
        return true;
    }
    if (!algebra->symbols) return true;

    pl_dim x = pl_dim_simplify(algebra, *a), y = pl_dim_simplify(algebra, b), one = pl_dim_of(1);
    pl_dim result = pl_choose(algebra, PL_EXPR_BROADCAST, x, y);
    if (!pl_dim_same(result, x) && !pl_dim_same(result, y)) {
        pl_clause clause = {3,
                            {pl_equality(algebra, x, y), pl_equality(algebra, x, one),
                             pl_equality(algebra, y, one)}};
        if (!pl_demand(algebra, &clause)) return false;
        if (pl_prove_lt(algebra, one, x))
            result = x;
        else if (pl_prove_lt(algebra, one, y))
            result = y;
    } else if (!x.expr && !y.expr && x.n != y.n && x.n != 1 && y.n != 1) {
        return false;
    }
    if (pl_prove_eq(algebra, x, y)) result = complexity(y) < complexity(x) ? y : x;
    *a = pl_dim_simplify(algebra, result);
    return true;
}
