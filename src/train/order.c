#include "train/order.h"

#include "base/memory.h"
#include "base/random.h"

#include <inttypes.h>
#include <string.h>

/* Each epoch has a stream of its own, so a run can resume at any. */
static inline void shuffle(uint64_t seed, int64_t epoch, void *items, int64_t count, size_t size) {
    pl_random seeds = {seed};
    pl_random epochs = {pl_random_bits(&seeds) + (uint64_t)epoch};
    pl_random random = {pl_random_bits(&epochs)};
    for (int64_t i = count - 1; i > 0; i--) {
        char *last = (char *)items + (size_t)i * size, kept[sizeof(int64_t)];
        char *other = (char *)items + pl_random_bits(&random) % (uint64_t)(i + 1) * size;
        memcpy(kept, other, size);
        memmove(other, last, size);
        memcpy(last, kept, size);
    }
}

void pl_shuffle_epoch(uint64_t seed, int64_t epoch, int64_t *positions, int64_t count) {
    shuffle(seed, epoch, positions, count, sizeof *positions);
}

plait_status pl_order_create(pl_env *env, int64_t count, int64_t training_count, uint64_t seed,
                             pl_order *out_order) {
    *out_order = (pl_order){NULL, count, training_count, seed};
    if (count > UINT32_MAX)
        return pl_fail(env, PLAIT_LIMIT_EXCEEDED, "at most %" PRIu32 " samples can be shuffled",
                       UINT32_MAX);
    out_order->positions = pl_alloc(env, (size_t)count, sizeof *out_order->positions);
    return pl_error_prefix(env, "shuffling %" PRId64 " samples", count);
}

void pl_order_arrange(const pl_order *order, int64_t epoch) {
    uint32_t *positions = order->positions;
    if (!positions) return;
    for (int64_t i = 0; i < order->count; i++)
        positions[i] = (uint32_t)i;
    if (order->training_count < order->count)
        shuffle(order->seed, 0, positions, order->count, sizeof *positions);
    shuffle(order->seed, epoch, positions, order->training_count, sizeof *positions);
}

int64_t *pl_order_take(pl_env *env, const pl_order *order, int64_t begin, int64_t count) {
    int64_t *taken = pl_alloc(env, (size_t)count, sizeof *taken);
    for (int64_t i = 0; taken && i < count; i++)
        taken[i] = order->positions ? order->positions[begin + i] : begin + i;
    return taken;
}
