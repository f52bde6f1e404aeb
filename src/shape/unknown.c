/* Sizes that depend on data, and what bounds them. */
#include "shape/prove.h"
#include "shape/prover.h"

/* Bounds may hold unknowns that have bounds, and proofs recurse along that chain. */
enum { DEEPEST_BOUND = 6 };

/* A longer formula gives way to a number, if one under LARGEST_PLAIN_BOUND bounds it. */
enum { HEAVIEST_BOUND = 32, LARGEST_PLAIN_BOUND = INT32_MAX };

static pl_dim new_unknown(pl_algebra *algebra, pl_expr_kind kind, pl_dim most) {
    if (!algebra->symbols) return pl_lost();
    return pl_raw_atom(algebra, kind, pl_dim_of(algebra->symbols->unknown_count++), most);
}

pl_dim pl_dim_unknown(pl_algebra *algebra) {
    return new_unknown(algebra, PL_EXPR_UNKNOWN, pl_dim_of(PL_UNBOUNDED));
}

pl_dim pl_dim_unknown_signed(pl_algebra *algebra) {
    return new_unknown(algebra, PL_EXPR_UNKNOWN_SIGNED, pl_dim_of(PL_UNBOUNDED));
}

pl_dim pl_dim_unknown_up_to(pl_algebra *algebra, pl_dim most) {
    if (!algebra->symbols) return pl_lost();
    bool too_deep = !pl_dim_is_static(most) && most.expr->depth > DEEPEST_BOUND;
    if (pl_is_lost(most) || (too_deep && !pl_dim_upper_bound(algebra, most, &most)))
        return pl_dim_unknown(algebra);
    return new_unknown(algebra, PL_EXPR_UNKNOWN, most);
}

bool pl_dim_is_unknown(pl_dim a) {
    return !pl_is_lost(a) &&
           (pl_dim_has_kind(a, PL_EXPR_UNKNOWN) || pl_dim_has_kind(a, PL_EXPR_UNKNOWN_SIGNED));
}

/* Upper bounds */

/* A static size that `a` never exceeds, or pl_lost(). */
static pl_dim bound_above(pl_algebra *algebra, pl_dim a);

/* A product of sizes is greatest when each is, and its negative when one is 0. */
static pl_dim bound_of_term(pl_algebra *algebra, const pl_term *term) {
    pl_dim whole = pl_raw_term(algebra, term), product = pl_dim_of(term->coefficient);
    if (pl_dim_is_static(whole)) return whole;
    for (int i = 0; i < term->degree; i++) {
        pl_dim atom = pl_dim_from(term->atoms[i]);
        if (pl_range_of(algebra->symbols, atom).low < 0) return pl_lost();
        if (term->coefficient > 0)
            product = pl_raw_mul(algebra, product, bound_above(algebra, atom));
    }
    return term->coefficient > 0 ? product : pl_dim_of(0);
}

static pl_dim bound_of_choice(pl_algebra *algebra, const pl_expr *choice) {
    pl_dim a = bound_above(algebra, choice->a), b = bound_above(algebra, choice->b);
    if (choice->kind != PL_EXPR_MIN) return pl_choose(algebra, PL_EXPR_MAX, a, b);
    return pl_is_lost(a) ? b : pl_is_lost(b) ? a : pl_choose(algebra, PL_EXPR_MIN, a, b);
}

static pl_dim bound_above(pl_algebra *algebra, pl_dim a) {
    if (pl_dim_is_static(a)) return a;
    const pl_expr *expr = a.expr;
    if (expr->kind == PL_EXPR_UNKNOWN && !pl_dim_is(expr->b, PL_UNBOUNDED))
        return bound_above(algebra, expr->b);
    if (expr->kind >= PL_EXPR_MIN) return bound_of_choice(algebra, expr);
    if (expr->kind == PL_EXPR_FLOOR_DIV && !expr->b.expr && expr->b.n > 0)
        return pl_raw_floor_div(algebra, bound_above(algebra, expr->a), expr->b);
    if (expr->kind != PL_EXPR_SUM) return pl_lost();
    pl_dim sum = pl_dim_of(0);
    for (int i = 0; i < expr->count; i++)
        sum = pl_raw_add_scaled(algebra, sum, 1, bound_of_term(algebra, &expr->terms[i]));
    return sum;
}

bool pl_dim_upper_bound(pl_algebra *algebra, pl_dim a, pl_dim *out_most) {
    if (a.expr && !algebra->symbols) return false;
    pl_dim most = bound_above(algebra, a);
    if (pl_is_lost(most)) return false;
    int64_t high = most.expr ? pl_range_of(algebra->symbols, most).high : most.n;
    if (most.expr && most.expr->weight > HEAVIEST_BOUND && high < LARGEST_PLAIN_BOUND)
        most = pl_dim_of(high);
    *out_most = pl_dim_simplify(algebra, most);
    return true;
}
