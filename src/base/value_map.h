/* The one traversal of nested values, on which all their operations are built. */
#ifndef PL_BASE_VALUE_MAP_H
#define PL_BASE_VALUE_MAP_H

#include "base/value.h"

/* How deep lists and dictionaries may lie within one another. */
enum { PL_MAX_VALUE_DEPTH = 64 };

typedef struct pl_value_mapper {
    pl_env *env;
    /* Called for each tensor of the first value, with the tensors in the same place in the others.
     * `out_leaf` is NULL unless a result is being built; it starts zeroed, and is released on
     * failure. */
    plait_status (*visit)(const struct pl_value_mapper *t, pl_value *const *leaves,
                          pl_tensor *out_leaf);
    void *user;
    size_t count; /* Of the values. */
    /* Where another value's structure differs from the first's, passes NULL instead of failing. */
    bool lenient;
} pl_value_mapper;

/* Walks values of one structure together, in the first's order, matching dictionaries by key.
 * `out_result`, unless NULL, gets that structure with the leaves that `visit` makes. An error is
 * prefixed with its path, such as "past[3].key".
 *
 * The values change only if `visit` changes them. With no result and at most four values it
 * allocates nothing, so a second pass cannot fail where a first has succeeded. */
plait_status pl_map_values(const pl_value_mapper *t, const pl_value *const *values,
                           pl_value *out_result);

#endif
