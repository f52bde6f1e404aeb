/* The order in which a run takes the items of a data set. */
#ifndef PL_TRAIN_ORDER_H
#define PL_TRAIN_ORDER_H

#include "base/env.h"

/* The items to train on come first, and then those that are held out. A zeroed one leaves all in
 * their places. */
typedef struct pl_order {
    uint32_t *positions; /* Narrow, since they are all that grows with the data; or NULL. */
    int64_t count, training_count;
    uint64_t seed;
} pl_order;

/* Makes one that shuffles. The caller frees its positions. */
plait_status pl_order_create(pl_env *env, int64_t count, int64_t training_count, uint64_t seed,
                             pl_order *out_order);

/* Arranges it for an epoch, of which the first is 1. The same items are held out in each. */
void pl_order_arrange(const pl_order *order, int64_t epoch);

/* The positions of `count` items from place `begin` on, for pl_free(); NULL on failure. */
int64_t *pl_order_take(pl_env *env, const pl_order *order, int64_t begin, int64_t count);

/* As plait_shuffle(). */
void pl_shuffle_epoch(uint64_t seed, int64_t epoch, int64_t *positions, int64_t count);

#endif
