#include "ops/tensor/ranking.h"

static bool is_less(pl_ranked a, pl_ranked b) {
    return (a.key < b.key) |
           ((a.key == b.key) & (a.index < b.index)); /* No branch to mispredict. */
}

static void sift_down(pl_ranked *items, int64_t count, int64_t at) {
    pl_ranked moving = items[at];
    for (int64_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_less(items[child], items[child + 1]);
        if (!is_less(moving, items[child])) break;
        items[at] = items[child];
    }
    items[at] = moving;
}

void pl_heap_make(pl_ranked *items, int64_t count) {
    for (int64_t at = count / 2 - 1; at >= 0; at--)
        sift_down(items, count, at);
}

void pl_heap_settle(pl_ranked *items, int64_t count) {
    if (count > 1) sift_down(items, count, 0);
}

void pl_heap_sort(pl_ranked *items, int64_t count) {
    while (count-- > 1) {
        pl_ranked greatest = items[0];
        items[0] = items[count];
        items[count] = greatest;
        pl_heap_settle(items, count);
    }
}
