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

static void sort_by_byte(pl_ranked *to, const pl_ranked *from, int64_t count, int shift) {
    int64_t places[UINT8_MAX + 2] = {0};
    for (int64_t i = 0; i < count; i++)
        places[(uint8_t)(from[i].key >> shift) + 1]++;
    for (int byte = 1; byte <= UINT8_MAX; byte++)
        places[byte] += places[byte - 1];
    for (int64_t i = 0; i < count; i++)
        to[places[(uint8_t)(from[i].key >> shift)]++] = from[i];
}

pl_ranked *pl_radix_sort(pl_ranked *items, pl_ranked *room, int64_t count) {
    uint64_t varying = 0;
    for (int64_t i = 1; i < count; i++)
        varying |= items[i].key ^ items[0].key;
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(varying >> shift)) continue;
        pl_ranked *sorted = room;
        sort_by_byte(sorted, items, count, shift);
        room = items;
        items = sorted;
    }
    return items;
}
