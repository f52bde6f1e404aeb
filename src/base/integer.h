/* Integer helpers that C lacks. */
#ifndef PL_BASE_INTEGER_H
#define PL_BASE_INTEGER_H

#include <stdint.h>

static inline int64_t pl_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t pl_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t pl_clamp(int64_t value, int64_t low, int64_t high) {
    return pl_min(pl_max(value, low), high);
}

/* Division rounding down or up. `b` is not 0, and the quotient fits. */
static inline int64_t pl_floor_div(int64_t a, int64_t b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static inline int64_t pl_ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b != 0 && (a < 0) == (b < 0));
}

/* The least multiple of `step` that is at least `value`. */
static inline int64_t pl_round_up(int64_t value, int64_t step) {
    return pl_ceil_div(value, step) * step;
}

/* Where part `index` starts when `total` things are cut into `parts` that are as even as can be. */
static inline int64_t pl_part_start(int64_t total, int64_t parts, int64_t index) {
    return total / parts * index + pl_min(index, total % parts);
}

/* The product of sizes[begin..end), which the caller knows to fit. */
static inline int64_t pl_product(const int64_t *sizes, int begin, int end) {
    int64_t product = 1;
    for (int i = begin; i < end; i++)
        product *= sizes[i];
    return product;
}

#endif
