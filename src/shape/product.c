#include "shape/product.h"

#include "shape/prove.h"
#include "shape/prover.h"

#include <math.h>
#include <string.h>

/* A ratio is kept as its exponent plus BIAS. Two factors may differ by up to 2^WIDEST. */
enum { NOT_ASKED, NO_RATIO, BIAS = 128, WIDEST = 10, WIDEST_BOUND = 40 };

bool pl_product_include(pl_products *products, pl_product_of_sizes *product, pl_dim factor) {
    int number = 1;
    while (number <= products->factor_count && !pl_dim_same(products->factors[number], factor))
        number++;
    if (number > PL_MAX_PRODUCTS || product->degree == PL_MAX_FACTORS) return false;
    if (number > products->factor_count) products->factors[++products->factor_count] = factor;
    int at = product->degree++;
    for (; at > 0 && product->factors[at - 1] > number; at--)
        product->factors[at] = product->factors[at - 1];
    product->factors[at] = (uint8_t)number;
    return true;
}

int pl_product_number(pl_products *products, const pl_product_of_sizes *product) {
    for (int i = 0; i < products->count; i++)
        if (memcmp(&products->items[i], product, sizeof *product) == 0) return i;
    if (products->count == PL_MAX_PRODUCTS) return -1;
    products->items[products->count] = *product;
    return products->count++;
}

/* Ratios */

static bool is_at_least(pl_algebra *algebra, pl_dim a, int exponent, pl_dim b) {
    return pl_prove_le(algebra, pl_raw_affine(algebra, b, (int64_t)1 << pl_max(exponent, 0), 0),
                       pl_raw_affine(algebra, a, (int64_t)1 << pl_max(-exponent, 0), 0));
}

static int ratio_to_one(pl_algebra *algebra, pl_dim a) {
    int64_t least = pl_min(pl_range_of(algebra->symbols, a).low, (int64_t)1 << WIDEST_BOUND);
    if (least >= 1) return BIAS + ilogb((double)least);
    return pl_prove_le(algebra, pl_dim_of(1), a) ? BIAS : NO_RATIO;
}

static int ratio_of_one(pl_algebra *algebra, pl_dim b) {
    int64_t greatest = pl_max(pl_range_of(algebra->symbols, b).high, 1);
    if (greatest > (int64_t)1 << WIDEST_BOUND) return NO_RATIO;
    return BIAS - ilogb((double)(2 * greatest - 1));
}

static int ratio_of_sizes(pl_algebra *algebra, pl_dim a, pl_dim b) {
    if ((b.expr->mask & ~a.expr->mask) || !is_at_least(algebra, a, -WIDEST, b)) return NO_RATIO;
    int proved = -WIDEST, failed = WIDEST + 1;
    while (failed - proved > 1) {
        int middle = proved + (failed - proved) / 2;
        *(is_at_least(algebra, a, middle, b) ? &proved : &failed) = middle;
    }
    return BIAS + proved;
}

static int factor_ratio(pl_products *products, int a, int b) {
    uint8_t *known = &products->factor_ratios[a][b];
    pl_algebra *algebra = &products->algebra;
    const pl_dim *factors = products->factors;
    if (*known == NOT_ASKED)
        *known = (uint8_t)(b == 0   ? ratio_to_one(algebra, factors[a])
                           : a == 0 ? ratio_of_one(algebra, factors[b])
                                    : ratio_of_sizes(algebra, factors[a], factors[b]));
    return *known;
}

/* Gives each factor of `b` a partner in `a`, or else a bound, and multiplies the ratios. */
static int product_ratio(pl_products *products, pl_product_of_sizes a, pl_product_of_sizes b) {
    for (int i = 0; i < a.degree; i++)
        for (int j = 0; j < b.degree && a.factors[i]; j++)
            if (a.factors[i] == b.factors[j]) a.factors[i] = b.factors[j] = 0;
    int exponent = 0;
    for (int j = 0; j < b.degree; j++) {
        if (!b.factors[j]) continue;
        int ratio = NO_RATIO;
        for (int i = 0; i < a.degree && ratio == NO_RATIO; i++) {
            if (a.factors[i]) ratio = factor_ratio(products, a.factors[i], b.factors[j]);
            if (ratio != NO_RATIO) a.factors[i] = 0;
        }
        if (ratio == NO_RATIO) ratio = factor_ratio(products, 0, b.factors[j]);
        if (ratio == NO_RATIO) return NO_RATIO;
        exponent += ratio - BIAS;
    }
    for (int i = 0; i < a.degree; i++) {
        int ratio = a.factors[i] ? factor_ratio(products, a.factors[i], 0) : BIAS;
        if (ratio == NO_RATIO) return NO_RATIO;
        exponent += ratio - BIAS;
    }
    return (int)pl_clamp(BIAS + exponent, NO_RATIO, UINT8_MAX);
}

double pl_product_ratio(pl_products *products, int a, int b) {
    uint8_t *known = &products->ratios[a][b];
    if (*known == NOT_ASKED)
        *known = (uint8_t)product_ratio(products, products->items[a], products->items[b]);
    return *known == NO_RATIO ? 0 : ldexp(1, *known - BIAS);
}
