/* The lists of keys, labels and weights that attributes hold, and finding a key in one. */
#ifndef PL_OPS_ML_COLUMN_H
#define PL_OPS_ML_COLUMN_H

#include "base/map.h"
#include "ops/core/run.h"

#include <string.h>

/* The first attribute whose name starts with `prefix` and that holds any numbers or strings, as a
 * borrowed vector, which may be unaligned. With no such attribute it is empty and of no type. So
 * "keys_" finds keys_int64s, keys_strings or keys_tensor, whichever the node has. */
pl_tensor pl_column(const pl_node *node, const char *prefix);

/* A column of numbers as float64, in the compiled node's memory; NULL on failure. */
double *pl_prepare_reals(pl_prepare *c, const pl_tensor *column);

/* Where each key of a column is. Of equal keys the last counts, and NaN equals NaN. */
typedef struct pl_key_index {
    plait_dtype dtype; /* That keys are compared in: string, int64 or float64. */
    pl_map *positions;
    const char *slots; /* The map points at byte n of these for position n. */
    /* For integers that lie close together: the position of each from `least` on, or -1. */
    const int64_t *table;
    uint64_t least, table_size;
} pl_key_index;

/* An index that lasts as long as the compiled node; NULL on failure. */
const pl_key_index *pl_prepare_index(pl_prepare *c, const pl_tensor *keys);

/* pl_index_find() through the map. */
int64_t pl_index_search(const pl_key_index *index, plait_dtype dtype, const void *element);

/* The position of an element of `dtype`, or -1. It is a string if and only if the keys are. */
static inline int64_t pl_index_find(const pl_key_index *index, plait_dtype dtype,
                                    const void *element) {
    if (!index->table || dtype != PLAIT_INT64) return pl_index_search(index, dtype, element);
    uint64_t key;
    memcpy(&key, element, sizeof key);
    return key - index->least < index->table_size ? index->table[key - index->least] : -1;
}

/* An empty map that is freed with the compiled node; NULL on failure. */
pl_map *pl_prepare_map(pl_prepare *c);

#endif
