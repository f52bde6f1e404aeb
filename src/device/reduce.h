/* Folds, searches and scans on a device. Tensors are dense, and all have one of these types but for
 * positions, which are int64. */
#ifndef PL_DEVICE_REDUCE_H
#define PL_DEVICE_REDUCE_H

#include "device/queue.h"
#include "kernels/reduce.h"

enum { PL_FOLDED_TYPES = PL_F32 | PL_F64 | PL_I64 | PL_U64 };

/* A dense tensor seen as three axes, of which the middle one is worked along. */
typedef struct pl_along {
    int64_t outer, length, inner;
} pl_along;

static inline pl_along pl_along_axes(const pl_tensor *tensor, int begin, int end) {
    return (pl_along){pl_product(tensor->dims, 0, begin), pl_product(tensor->dims, begin, end),
                      pl_product(tensor->dims, end, tensor->rank)};
}

/* Fills `to`, which has outer * inner elements. The order of the sums depends only on the sizes and
 * the device. */
void pl_device_fold(pl_queue *queue, pl_reduce_kind kind, pl_along along, const pl_tensor *to,
                    const pl_tensor *x);

/* The first or last position at which each line of `x` has its element of `extremes`, or NaN. */
void pl_device_locate(pl_queue *queue, pl_along along, bool last, const pl_tensor *positions,
                      const pl_tensor *x, const pl_tensor *extremes);

typedef struct pl_scan_kind {
    bool multiplies, is_exclusive, is_backwards;
} pl_scan_kind;

/* Running sums or products. `to` may be `x`. */
void pl_device_scan(pl_queue *queue, pl_scan_kind kind, pl_along along, const pl_tensor *to,
                    const pl_tensor *x);

#endif
