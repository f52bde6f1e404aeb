/* A real is an atom whose value is the bits of a float64. So reals are interned, rewritten and
 * evaluated as sizes are, though only a PL_EXPR_ROUNDED may stand in a sum. */
#include "shape/real.h"

#include "shape/prove.h"
#include "shape/prover.h"

#include <math.h>
#include <string.h>

static const double LARGEST_CONSTANT = 0x1p40;

static int64_t to_bits(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

double pl_from_bits(int64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Evaluation */

static double compute(pl_expr_kind kind, double a, double b) {
    switch (kind) {
    case PL_EXPR_REAL_ADD: return a + b;
    case PL_EXPR_REAL_SUB: return a - b;
    case PL_EXPR_REAL_MUL: return a * b;
    case PL_EXPR_REAL_DIV: return a / b;
    case PL_EXPR_REAL_MIN: return fmin(a, b);
    case PL_EXPR_REAL_MAX: return fmax(a, b);
    case PL_EXPR_REAL_SQRT: return sqrt(a);
    default: return (float)a;
    }
}

static double round_by(pl_integer_part how, double a) {
    switch (how) {
    case PL_FLOOR: return floor(a);
    case PL_CEILING: return ceil(a);
    case PL_TRUNCATED: return trunc(a);
    default: return nearbyint(a);
    }
}

bool pl_real_atom_apply(pl_expr_kind kind, int64_t a, int64_t b, int64_t *out_value) {
    if (kind == PL_EXPR_ROUNDED) {
        double whole = round_by((pl_integer_part)b, pl_from_bits(a));
        if (!(fabs(whole) < 0x1p63)) return false;
        *out_value = (int64_t)whole;
        return true;
    }
    if (kind == PL_EXPR_REAL_DIV && pl_from_bits(b) == 0) return false;
    double value =
        kind == PL_EXPR_REAL_OF ? (double)a : compute(kind, pl_from_bits(a), pl_from_bits(b));
    *out_value = to_bits(value);
    return isfinite(value);
}

/* Ranges. Rounding keeps order, so each operation on the operands' ends bounds its result. */

typedef struct interval {
    double low, high;
} interval;

static const interval ANYTHING = {-INFINITY, INFINITY};

static interval interval_of(const pl_symbols *symbols, pl_dim real);

static interval span_of_corners(pl_expr_kind kind, interval a, interval b) {
    interval span = {INFINITY, -INFINITY};
    for (int corner = 0; corner < 4; corner++) {
        double value = compute(kind, corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low);
        /* The true operands are finite, so 0 times an open end is 0. */
        if (isnan(value) && kind != PL_EXPR_REAL_MUL) return ANYTHING;
        if (isnan(value)) value = 0;
        span = (interval){fmin(span.low, value), fmax(span.high, value)};
    }
    return span;
}

static interval interval_of_quotient(interval a, interval b) {
    if (b.low > 0 || b.high < 0) return span_of_corners(PL_EXPR_REAL_DIV, a, b);
    return a.low >= 0 && b.low >= 0 ? (interval){0, INFINITY} : ANYTHING;
}

static interval interval_of(const pl_symbols *symbols, pl_dim real) {
    const pl_expr *expr = real.expr;
    if (!expr) return (interval){pl_from_bits(real.n), pl_from_bits(real.n)};
    if (expr->kind == PL_EXPR_REAL_OF) {
        pl_range range = pl_range_of(symbols, expr->a);
        return (interval){(double)range.low, (double)range.high};
    }
    interval a = interval_of(symbols, expr->a), b = interval_of(symbols, expr->b);
    if (expr->kind == PL_EXPR_REAL_DIV) return interval_of_quotient(a, b);
    if (expr->kind == PL_EXPR_REAL_SQRT) a.low = fmax(a.low, 0);
    return span_of_corners(expr->kind, a, b);
}

static int64_t saturate(double whole) {
    return whole >= 0x1p63 ? INT64_MAX : whole <= -0x1p63 ? INT64_MIN : (int64_t)whole;
}

pl_range pl_range_of_rounded(const pl_symbols *symbols, const pl_expr *rounded) {
    interval real = interval_of(symbols, rounded->a);
    pl_integer_part how = (pl_integer_part)rounded->b.n;
    return (pl_range){saturate(round_by(how, real.low)), saturate(round_by(how, real.high))};
}

/* Arithmetic */

pl_dim pl_raw_real(pl_algebra *algebra, pl_expr_kind kind, pl_dim a, pl_dim b) {
    if (!a.expr && !b.expr) return pl_real_atom_apply(kind, a.n, b.n, &a.n) ? a : pl_lost();
    if (!algebra->symbols) return pl_lost();
    if (pl_dim_has_kind(a, PL_EXPR_REAL_OF) && kind == PL_EXPR_ROUNDED) return a.expr->a;
    if (pl_dim_has_kind(a, PL_EXPR_REAL_OF) && kind == PL_EXPR_REAL_SINGLE) return a;
    return pl_raw_atom(algebra, kind, a, b);
}

pl_real pl_real_unfollowed(void) {
    return (pl_real){pl_lost()};
}

bool pl_real_is_followed(pl_real a) {
    return !pl_is_lost(a.bits);
}

pl_real pl_real_of(double value) {
    bool is_moderate = fabs(value) <= LARGEST_CONSTANT && fabs(value) >= 1 / LARGEST_CONSTANT;
    return is_moderate || value == 0 ? (pl_real){pl_dim_of(to_bits(value))} : pl_real_unfollowed();
}

pl_real pl_real_of_dim(pl_algebra *algebra, pl_dim a) {
    return (pl_real){pl_raw_real(algebra, PL_EXPR_REAL_OF, a, pl_dim_of(0))};
}

bool pl_real_is_number(pl_real a, double *out_value) {
    *out_value = pl_from_bits(a.bits.n);
    return !a.bits.expr;
}

static bool is_one(pl_real a) {
    return pl_dim_is(a.bits, to_bits(1));
}

pl_real pl_real_apply(pl_algebra *algebra, pl_real_operation operation, pl_real a, pl_real b) {
    if (is_one(b) && (operation == PL_REAL_MUL || operation == PL_REAL_DIV)) return a;
    if (is_one(a) && operation == PL_REAL_MUL) return b;
    pl_expr_kind kind = (pl_expr_kind)(PL_EXPR_REAL_ADD + (int)operation);
    return (pl_real){pl_raw_real(algebra, kind, a.bits, b.bits)};
}

pl_real pl_real_sqrt(pl_algebra *algebra, pl_real a) {
    if (!pl_real_is_followed(a) || interval_of(algebra->symbols, a.bits).low < 0)
        return pl_real_unfollowed();
    return (pl_real){pl_raw_real(algebra, PL_EXPR_REAL_SQRT, a.bits, pl_dim_of(0))};
}

pl_real pl_real_single(pl_algebra *algebra, pl_real a) {
    if (pl_dim_has_kind(a.bits, PL_EXPR_REAL_SINGLE)) return a;
    return (pl_real){pl_raw_real(algebra, PL_EXPR_REAL_SINGLE, a.bits, pl_dim_of(0))};
}

/* Rounding to a size */

static bool require_nonzero(pl_algebra *algebra, pl_dim real) {
    interval range = interval_of(algebra->symbols, real);
    if (range.low > 0 || range.high < 0) return true;
    const pl_expr *expr = real.expr;
    switch (expr ? expr->kind : PL_EXPR_SUM) {
    case PL_EXPR_REAL_OF:
        return pl_prove_le(algebra, pl_dim_of(0), expr->a) &&
               pl_require_le(algebra, pl_dim_of(1), expr->a);
    case PL_EXPR_REAL_ADD:
        return interval_of(algebra->symbols, expr->a).low >= 0 &&
               interval_of(algebra->symbols, expr->b).low >= 0 &&
               require_nonzero(algebra, expr->a) && require_nonzero(algebra, expr->b);
    case PL_EXPR_REAL_MUL:
    case PL_EXPR_REAL_MIN:
    case PL_EXPR_REAL_MAX:
        return require_nonzero(algebra, expr->a) && require_nonzero(algebra, expr->b);
    case PL_EXPR_REAL_DIV:
    case PL_EXPR_REAL_SQRT:
    case PL_EXPR_REAL_SINGLE: return require_nonzero(algebra, expr->a);
    default: return false;
    }
}

static bool require_divisors(pl_algebra *algebra, pl_dim real) {
    const pl_expr *expr = real.expr;
    if (!expr || expr->kind == PL_EXPR_REAL_OF) return true;
    return require_divisors(algebra, expr->a) && require_divisors(algebra, expr->b) &&
           (expr->kind != PL_EXPR_REAL_DIV || require_nonzero(algebra, expr->b));
}

bool pl_real_round(pl_algebra *algebra, pl_real a, pl_integer_part how, pl_dim *out_whole) {
    if (!pl_real_is_followed(a) || !require_divisors(algebra, a.bits)) return false;
    /* One size gets one spelling, whether it was cast or rounded down first. */
    if (how == PL_TRUNCATED && interval_of(algebra->symbols, a.bits).low >= 0) how = PL_FLOOR;
    pl_dim whole = pl_raw_real(algebra, PL_EXPR_ROUNDED, a.bits, pl_dim_of(how));
    if (pl_is_lost(whole)) return false;
    *out_whole = pl_dim_simplify(algebra, whole);
    return true;
}
