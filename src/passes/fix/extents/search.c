/* Looking for sizes that meet a model's conditions. */
#include "passes/stretch.h"
#include "shape/symbols.h"

#include <string.h>

/* Enough to reach a multiple of any usual stride. */
enum { MOST_STEPS = 640 };

static bool is_met(const pl_size_search *search, const int64_t *values) {
    int64_t value;
    for (int i = 0; i < search->steady_count; i++)
        if (!pl_dim_evaluate(search->steady[i], values, &value) || value != 0) return false;
    return pl_conditions_check(search->symbols, values) < 0;
}

static bool try_size(const pl_size_search *search, int symbol, int64_t size, int64_t *values) {
    int count = pl_symbol_count(search->symbols);
    int64_t change = size - search->start[symbol];
    memcpy(values, search->start, (size_t)count * sizeof *values);
    values[symbol] = size;
    if (size < 2) return false;
    if (is_met(search, values)) return true;
    for (int other = 0; other < count; other++) {
        if (other == symbol) continue;
        values[other] += change;
        if (values[other] > 0 && is_met(search, values)) return true;
        values[other] -= change;
    }
    return false;
}

bool pl_find_other_size(const pl_size_search *search, int symbol, int direction,
                        int64_t *out_values) {
    int64_t start = search->start[symbol];
    if (start > INT32_MAX) return false;
    int64_t first = direction < 0 ? start - pl_ceil_div(start, 4) : start + pl_ceil_div(start, 2);
    for (int64_t step = 0; step < MOST_STEPS && first + direction * step >= 2; step++)
        if (try_size(search, symbol, first + direction * step, out_values)) return true;
    return try_size(search, symbol, direction < 0 ? start / 2 : start * 2, out_values);
}

bool pl_find_telling_sizes(pl_env *env, const pl_model *typed, int64_t *out_values) {
    pl_algebra algebra = {env, typed->symbols};
    if (pl_find_sizes(&algebra, 2, out_values)) return true;
    if (!pl_find_sizes(&algebra, 1, out_values)) return false;
    for (int i = 0; i < pl_symbol_count(typed->symbols); i++) {
        if (out_values[i] != 1) continue;
        do
            out_values[i]++;
        while (out_values[i] <= MOST_STEPS && pl_conditions_check(typed->symbols, out_values) >= 0);
        if (out_values[i] > MOST_STEPS) out_values[i] = 1;
    }
    return true;
}
