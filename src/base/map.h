/* A hash table from runs of bytes to pointers. A zeroed map is empty and ready. */
#ifndef PL_BASE_MAP_H
#define PL_BASE_MAP_H

#include "base/env.h"

typedef struct pl_map {
    struct pl_map_entry *entries;
    size_t count, capacity;
} pl_map;

/* The pointer stored under a key, or NULL. */
void *pl_map_find(const pl_map *map, const void *key, size_t size);

/* Stores `value` under a key, replacing what was there. The key is not copied: it must outlive the
 * map. Storing NULL is as good as removing the key. */
plait_status pl_map_store(pl_env *env, pl_map *map, const void *key, size_t size, void *value);

/* The same, for keys that are C strings. */
void *pl_map_get(const pl_map *map, const char *key);
plait_status pl_map_put(pl_env *env, pl_map *map, const char *key, void *value);

/* Frees the table, leaving the map empty and ready. */
void pl_map_free(pl_map *map);

/* Folds `size` bytes into the hash `seed`. Its values must never change: checkpoints hold one as
 * their fingerprint, and could no longer be resumed. A better hash for the table needs a new name.
 */
uint64_t pl_hash(uint64_t seed, const void *bytes, size_t size);

#endif
