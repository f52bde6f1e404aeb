/* A total is a vector, with a coefficient for each product of sizes. One outdoes another if what it
 * has to spare of some products pays for what it lacks of others, at their proved ratios. The
 * products and the peaks that are kept are bounded in number, so each step takes bounded time. */
#include "shape/peak.h"

#include "base/memory.h"
#include "base/tensor.h"
#include "shape/product.h"
#include "shape/prover.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    MOST_SHARES = 12, /* A size is not multiplied out if the amount would have more terms. */
    MOST_PEAKS = 32,
    LARGE_SIZE = 512,
    MOST_SIZES = PLAIT_MAX_RANK + 1,
};

/* No coefficient is larger, so a sum of all a model's values fits. */
static const int64_t LARGEST_SHARE = (int64_t)1 << 40;

typedef struct share {
    int product;
    int64_t times;
} share;

struct pl_amount {
    int count;
    share shares[];
};

typedef struct total {
    const char *moment;
    int64_t times[PL_MAX_PRODUCTS];
} total;

struct pl_tally {
    pl_products products;
    pl_arena *arena;
    pl_map measured; /* Amounts by their unit and sizes. */
    total now;
    bool has_grown, is_rounded_up;
    int peak_count;
    total peaks[MOST_PEAKS + 1];
};

static void free_tally(void *tally) {
    pl_map_free(&((pl_tally *)tally)->measured);
}

pl_tally *pl_tally_create(pl_algebra *algebra, pl_arena *arena) {
    pl_tally *tally = pl_arena_alloc(algebra->env, arena, 1, sizeof *tally);
    if (!tally || pl_arena_defer(algebra->env, arena, free_tally, tally)) return NULL;
    tally->products.algebra = *algebra;
    tally->arena = arena;
    tally->now.moment = "";
    tally->has_grown = true;
    return tally;
}

/* Amounts */

static const pl_amount *amount_of(pl_tally *tally, const total *sum) {
    size_t count = 0;
    for (int i = 0; i < tally->products.count; i++)
        count += sum->times[i] != 0;
    pl_amount *amount = pl_arena_alloc(tally->products.algebra.env, tally->arena, 1,
                                       sizeof *amount + count * sizeof(share));
    for (int i = 0; amount && i < tally->products.count; i++)
        if (sum->times[i] != 0) amount->shares[amount->count++] = (share){i, sum->times[i]};
    return amount;
}

/* Whether no term of a sum can be negative, so that each is a product of sizes by itself. */
static bool has_plain_terms(const pl_symbols *symbols, const pl_expr *sum) {
    for (int i = 0; i < sum->count; i++) {
        if (sum->terms[i].coefficient < 0) return false;
        for (int j = 0; j < sum->terms[i].degree; j++)
            if (pl_range_of(symbols, pl_dim_from(sum->terms[i].atoms[j])).low < 0) return false;
    }
    return sum->count > 0;
}

/* Adds times * product * sizes to `sum`, in at most `room` terms. False if it cannot. */
static bool multiply_out(pl_products *products, total *sum, int64_t times,
                         pl_product_of_sizes product, const pl_dim *sizes, int count, int room) {
    if (count == 0) {
        int number = pl_product_number(products, &product);
        return number >= 0 && times <= LARGEST_SHARE &&
               (sum->times[number] += times) <= LARGEST_SHARE;
    }
    const pl_expr *expr = sizes->expr;
    if (!expr || expr->count > room || !has_plain_terms(products->algebra.symbols, expr))
        return (expr ? pl_product_include(products, &product, *sizes)
                     : sizes->n >= 0 && !__builtin_mul_overflow(times, sizes->n, &times)) &&
               multiply_out(products, sum, times, product, sizes + 1, count - 1, room);
    for (const pl_term *term = expr->terms; term < expr->terms + expr->count; term++) {
        pl_product_of_sizes longer = product;
        int64_t scaled;
        for (int j = 0; j < term->degree; j++)
            if (!pl_product_include(products, &longer, pl_dim_from(term->atoms[j]))) return false;
        if (__builtin_mul_overflow(times, term->coefficient, &scaled) ||
            !multiply_out(products, sum, scaled, longer, sizes + 1, count - 1, room / expr->count))
            return false;
    }
    return true;
}

const pl_amount *pl_tally_measure(pl_tally *tally, int64_t unit, const pl_dim *sizes, int count) {
    pl_env *env = tally->products.algebra.env;
    pl_dim key[MOST_SIZES + 1] = {pl_dim_of(unit)};
    if (count > MOST_SIZES) return NULL;
    memcpy(key + 1, sizes, (size_t)count * sizeof *sizes);
    size_t key_size = (size_t)(count + 1) * sizeof *key;
    const pl_amount *amount = pl_map_find(&tally->measured, key, key_size);
    if (amount) return amount;
    total sum = {0};
    if (!multiply_out(&tally->products, &sum, unit, (pl_product_of_sizes){0}, sizes, count,
                      MOST_SHARES))
        return NULL;
    amount = amount_of(tally, &sum);
    const void *kept = pl_arena_copy(env, tally->arena, key, 1, key_size);
    if (amount && kept) pl_map_store(env, &tally->measured, kept, key_size, (void *)amount);
    return amount;
}

const pl_amount *pl_tally_cover(pl_tally *tally, const pl_amount *a, const pl_amount *b) {
    if (!a || !b) return NULL;
    total both = {0};
    for (int i = 0; i < a->count + b->count; i++) {
        share each = i < a->count ? a->shares[i] : b->shares[i - a->count];
        both.times[each.product] = pl_max(both.times[each.product], each.times);
    }
    return amount_of(tally, &both);
}

/* Peaks */

static bool has_all_of(const pl_tally *tally, const total *a, const total *b) {
    for (int i = 0; i < tally->products.count; i++)
        if (a->times[i] < b->times[i]) return false;
    return true;
}

/* Pays for `owed` of a product from what is spare, at the best ratios first. */
static bool pay(pl_products *products, share *spare, int spare_count, int product, double owed) {
    while (owed > 0) {
        share *best = NULL;
        double ratio = 0;
        for (share *each = spare; each < spare + spare_count; each++) {
            double offer = each->times > 0 ? pl_product_ratio(products, each->product, product) : 0;
            if (offer <= ratio) continue;
            best = each;
            ratio = offer;
        }
        if (!best) return false;
        double price = ceil(owed / ratio);
        owed -= (double)best->times * ratio;
        best->times -= price < (double)best->times ? (int64_t)price : best->times;
    }
    return true;
}

static bool outdoes(pl_tally *tally, const total *a, const total *b) {
    pl_products *products = &tally->products;
    share spare[PL_MAX_PRODUCTS];
    int spare_count = 0;
    for (int i = 0; i < products->count; i++)
        if (a->times[i] > b->times[i]) spare[spare_count++] = (share){i, a->times[i] - b->times[i]};
    /* A product of many factors can be paid for by few others, so those go first. */
    int most = 0;
    for (int i = 0; i < products->count; i++)
        if (a->times[i] < b->times[i]) most = (int)pl_max(most, products->items[i].degree);
    for (int degree = most; degree >= 0; degree--)
        for (int i = 0; i < products->count; i++)
            if (a->times[i] < b->times[i] && products->items[i].degree == degree &&
                !pay(products, spare, spare_count, i, (double)(b->times[i] - a->times[i])))
                return false;
    return true;
}

/* How unlike two totals are, from 0 to the number of products. */
static double distance(const pl_tally *tally, const total *a, const total *b) {
    double sum = 0;
    for (int i = 0; i < tally->products.count; i++)
        if (a->times[i] != b->times[i])
            sum += 1 - (double)pl_min(a->times[i], b->times[i]) /
                           (double)pl_max(a->times[i], b->times[i]);
    return sum;
}

/* Raises the peak that is most like the latest so that it covers both. */
static void join_latest(pl_tally *tally) {
    const total *latest = &tally->peaks[--tally->peak_count];
    total *nearest = tally->peaks;
    for (total *each = nearest + 1; each < latest; each++)
        if (distance(tally, each, latest) < distance(tally, nearest, latest)) nearest = each;
    for (int i = 0; i < tally->products.count; i++)
        nearest->times[i] = pl_max(nearest->times[i], latest->times[i]);
    tally->is_rounded_up = true;
}

static void note_peak(pl_tally *tally) {
    const total *now = &tally->now;
    tally->has_grown = false;
    for (int i = 0; i < tally->peak_count; i++)
        if (has_all_of(tally, &tally->peaks[i], now)) return;
    for (int i = 0; i < tally->peak_count; i++)
        if (outdoes(tally, &tally->peaks[i], now)) return;
    int kept = 0;
    for (int i = 0; i < tally->peak_count; i++)
        if (!outdoes(tally, now, &tally->peaks[i])) tally->peaks[kept++] = tally->peaks[i];
    tally->peaks[kept] = *now;
    tally->peak_count = kept + 1;
    if (tally->peak_count > MOST_PEAKS) join_latest(tally);
}

void pl_tally_add(pl_tally *tally, const pl_amount *amount, const char *moment) {
    for (int i = 0; i < amount->count; i++)
        tally->now.times[amount->shares[i].product] += amount->shares[i].times;
    tally->now.moment = moment;
    tally->has_grown = true;
}

void pl_tally_remove(pl_tally *tally, const pl_amount *amount) {
    if (tally->has_grown) note_peak(tally);
    for (int i = 0; i < amount->count; i++)
        tally->now.times[amount->shares[i].product] -= amount->shares[i].times;
}

static double value_at(const pl_products *products, const total *sum, const int64_t *sizes) {
    double value = 0;
    for (int i = 0; i < products->count; i++) {
        double term = (double)sum->times[i];
        for (int j = 0; j < products->items[i].degree && term != 0; j++) {
            int64_t factor;
            pl_dim size = products->factors[products->items[i].factors[j]];
            term *= pl_dim_evaluate(size, sizes, &factor) ? (double)factor : 0;
        }
        value += term;
    }
    return value;
}

static void put_leader_first(pl_tally *tally) {
    const pl_symbols *symbols = tally->products.algebra.symbols;
    int64_t *sizes =
        pl_alloc(tally->products.algebra.env, (size_t)symbols->variable_count, sizeof *sizes);
    if (!sizes) return;
    for (int i = 0; i < symbols->variable_count; i++)
        sizes[i] =
            pl_clamp(LARGE_SIZE, symbols->variables[i].range.low, symbols->variables[i].range.high);
    total *leader = tally->peaks;
    for (total *each = leader + 1; each < tally->peaks + tally->peak_count; each++)
        if (value_at(&tally->products, each, sizes) > value_at(&tally->products, leader, sizes))
            leader = each;
    total first = *leader;
    memmove(tally->peaks + 1, tally->peaks, (size_t)(leader - tally->peaks) * sizeof first);
    tally->peaks[0] = first;
    pl_free(sizes);
}

void pl_tally_finish(pl_tally *tally) {
    if (tally->has_grown) note_peak(tally);
    put_leader_first(tally);
    tally->products.algebra = (pl_algebra){0};
    pl_map_free(&tally->measured);
}

int pl_peak_count(const pl_tally *tally) {
    return tally->peak_count;
}

const char *pl_peak_moment(const pl_tally *tally, int index) {
    return tally->peaks[index].moment;
}

bool pl_peaks_are_rounded_up(const pl_tally *tally) {
    return tally->is_rounded_up;
}

/* Printing */

static void print_share(pl_text *text, pl_legend *legend, const pl_products *products, share term) {
    const pl_product_of_sizes *product = &products->items[term.product];
    bool shows_number = term.times != 1 || product->degree == 0;
    if (shows_number) pl_text_printf(text, "%" PRId64, term.times);
    for (int i = 0; i < product->degree; i++) {
        pl_text_printf(text, "%s", i > 0 || shows_number ? "*" : "");
        pl_factor_print_briefly(text, legend, products->factors[product->factors[i]]);
    }
}

void pl_peak_print(pl_text *text, pl_legend *legend, const pl_tally *tally, int index) {
    const pl_products *products = &tally->products;
    int printed = 0;
    for (int degree = PL_MAX_FACTORS; degree >= 0; degree--) {
        for (int i = 0; i < products->count; i++) {
            int64_t times = tally->peaks[index].times[i];
            if (times == 0 || products->items[i].degree != degree) continue;
            pl_text_printf(text, "%s", printed++ > 0 ? " + " : "");
            print_share(text, legend, products, (share){i, times});
        }
    }
    if (printed == 0) pl_text_printf(text, "0");
}
