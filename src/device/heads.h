/* What a decoder does to its new queries, keys and values, in one launch: RMS norms, the rotary
 * embedding, and the write to a cache. Positions go through the queue's table, so the launch is the
 * same at every step. */
#ifndef PL_DEVICE_HEADS_H
#define PL_DEVICE_HEADS_H

#include "device/queue.h"

/* All are float32, float16 or bfloat16. Arrays have the queries first, and then the keys. */
typedef struct pl_head_turning {
    pl_tensor from[3], to[3];  /* [batch, heads, length, size] */
    const pl_tensor *norms[2]; /* The weights, which broadcast to [size]; or NULL. */
    float epsilons[2];
    const pl_tensor *cos, *sin; /* [positions, pairs], of one type; or NULL. */
    const int64_t *table_rows;  /* With those: for each query, one that is in range. */
    bool is_interleaved;
    /* For each sample, the row of `to` at which its keys and values start; NULL for the first. */
    const int64_t *starts;
} pl_head_turning;

void pl_device_turn_heads(pl_queue *queue, const pl_head_turning *turning);

#endif
