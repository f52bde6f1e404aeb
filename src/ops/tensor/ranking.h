/* Putting numbers in order, for TopK, Unique and NonMaxSuppression. */
#ifndef PL_OPS_TENSOR_RANKING_H
#define PL_OPS_TENSOR_RANKING_H

#include "base/dtype.h"

#include <math.h>
#include <string.h>

/* A key that orders as the number does. The zeros are equal, and NaN is the greatest. */
static inline uint64_t pl_key_of_real(double value) {
    uint64_t bits;
    if (isnan(value)) return UINT64_MAX;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

/* The same for element `at` of an array of float32, float64, int32, int64 or uint64. */
static inline uint64_t pl_key_at(const void *values, plait_dtype dtype, int64_t at) {
    if (dtype == PLAIT_FLOAT32) return pl_key_of_real(((const float *)values)[at]);
    if (dtype == PLAIT_FLOAT64) return pl_key_of_real(((const double *)values)[at]);
    if (dtype == PLAIT_INT32) return ((const uint32_t *)values)[at] ^ (uint32_t)1 << 31;
    return ((const uint64_t *)values)[at] ^ (uint64_t)(dtype == PLAIT_INT64) << 63;
}

typedef struct pl_ranked {
    uint64_t key;
    int64_t index; /* Among equal keys, the lower index is the lesser. */
} pl_ranked;

/* Arranges items as a heap, with the greatest first. */
void pl_heap_make(pl_ranked *items, int64_t count);

/* Restores a heap whose first item has changed. */
void pl_heap_settle(pl_ranked *items, int64_t count);

/* Turns a heap into ascending order. */
void pl_heap_sort(pl_ranked *items, int64_t count);

/* Sorts items by key, and keeps equal ones in order. Returns the result, which is in `items` or in
 * `room`, an array of the same size. */
pl_ranked *pl_radix_sort(pl_ranked *items, pl_ranked *room, int64_t count);

#endif
