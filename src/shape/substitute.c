/* Putting sizes in the place of symbols. */
#include "shape/solve.h"

static pl_dim substitute_in_sum(pl_algebra *algebra, const pl_expr *expr, const pl_dim *values) {
    pl_dim sum = pl_dim_of(0);
    for (int i = 0; i < expr->count; i++) {
        const pl_term *term = &expr->terms[i];
        pl_dim product = pl_dim_of(term->coefficient);
        for (int j = 0; j < term->degree; j++)
            product = pl_raw_mul(algebra, product,
                                 pl_substitute(algebra, pl_dim_from(term->atoms[j]), values));
        sum = pl_raw_add_scaled(algebra, sum, 1, product);
    }
    return sum;
}

pl_dim pl_substitute(pl_algebra *algebra, pl_dim a, const pl_dim *values) {
    const pl_expr *expr = a.expr;
    if (!expr) return a;
    if (!expr->is_static) return pl_lost();
    if (expr->kind == PL_EXPR_SYMBOL) return values[expr->symbol];
    if (expr->kind == PL_EXPR_SUM) return substitute_in_sum(algebra, expr, values);
    pl_dim left = pl_substitute(algebra, expr->a, values);
    pl_dim right = pl_substitute(algebra, expr->b, values);
    if (pl_is_lost(left) || pl_is_lost(right)) return pl_lost();
    if (pl_kind_has_reals(expr->kind)) return pl_raw_real(algebra, expr->kind, left, right);
    return expr->kind == PL_EXPR_FLOOR_DIV ? pl_raw_floor_div(algebra, left, right)
                                           : pl_choose(algebra, expr->kind, left, right);
}

pl_clause pl_clause_substitute(pl_algebra *algebra, const pl_clause *clause, const pl_dim *values) {
    pl_clause result = *clause;
    for (int i = 0; i < clause->count; i++)
        result.literals[i].value = pl_substitute(algebra, clause->literals[i].value, values);
    return result;
}
