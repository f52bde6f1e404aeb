#include "base/map.h"

#include "base/hash.h"
#include "base/memory.h"

#include <string.h>

typedef struct pl_map_entry {
    const void *key; /* NULL in a free entry. */
    size_t size;
    uint64_t hash;
    void *value;
} entry;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9E3779B97F4A7C15u;
    return hash ^ hash >> 29;
}

uint64_t pl_hash_begin(uint64_t seed, uint64_t size) {
    return mix(seed, size);
}

uint64_t pl_hash_more(uint64_t hash, const void *bytes, size_t size) {
    uint64_t word;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        hash = mix(hash, word);
    }
    return hash;
}

/* From 1 to 7 bytes as a little-endian word. A copy in pieces would stall the load after it. */
static uint64_t short_word(const uint8_t *bytes, size_t size) {
    if (size < 4)
        return bytes[0] | (uint64_t)bytes[size / 2] << size / 2 * 8 |
               (uint64_t)bytes[size - 1] << (size - 1) * 8;
    uint32_t low, high;
    memcpy(&low, bytes, sizeof low);
    memcpy(&high, bytes + size - sizeof high, sizeof high);
    return low | (uint64_t)high << (size - sizeof high) * 8;
}

uint64_t pl_hash_end(uint64_t hash, const void *bytes, size_t size) {
    size_t left = size % sizeof(uint64_t);
    uint64_t word = left ? short_word((const uint8_t *)bytes + size - left, left) : 0;
    return mix(mix(pl_hash_more(hash, bytes, size), word), 0);
}

uint64_t pl_hash(uint64_t seed, const void *bytes, size_t size) {
    return pl_hash_end(pl_hash_begin(seed, size), bytes, size);
}

/* Seeded by an address, which varies between runs, so a file cannot be made of colliding names. */
static uint64_t hash_key(const void *key, size_t size) {
    static const char anchor = 0;
    return pl_hash((uintptr_t)&anchor, key, size);
}

static entry *probe(const pl_map *map, const void *key, size_t size, uint64_t hash) {
    for (size_t at = hash;; at++) {
        entry *found = &map->entries[at & (map->capacity - 1)];
        if (!found->key) return found;
        if (found->hash == hash && found->size == size &&
            (size == 0 || memcmp(found->key, key, size) == 0))
            return found;
    }
}

static plait_status grow(pl_env *env, pl_map *map) {
    pl_map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    grown.entries = pl_alloc_zeroed(env, grown.capacity, sizeof(entry));
    if (!grown.entries) return pl_status(env);
    for (size_t i = 0; i < map->capacity; i++) {
        const entry *old = &map->entries[i];
        if (old->key) *probe(&grown, old->key, old->size, old->hash) = *old;
    }
    pl_free(map->entries);
    *map = grown;
    return PLAIT_OK;
}

void *pl_map_find(const pl_map *map, const void *key, size_t size) {
    return map->count ? probe(map, key, size, hash_key(key, size))->value : NULL;
}

plait_status pl_map_store(pl_env *env, pl_map *map, const void *key, size_t size, void *value) {
    if (2 * (map->count + 1) > map->capacity) PL_TRY(grow(env, map));
    uint64_t hash = hash_key(key, size);
    entry *found = probe(map, key, size, hash);
    if (!found->key) map->count++;
    *found = (entry){key ? key : "", size, hash, value};
    return PLAIT_OK;
}

void *pl_map_get(const pl_map *map, const char *key) {
    return pl_map_find(map, key, strlen(key));
}

plait_status pl_map_put(pl_env *env, pl_map *map, const char *key, void *value) {
    return pl_map_store(env, map, key, strlen(key), value);
}

void pl_map_free(pl_map *map) {
    pl_free(map->entries);
    *map = (pl_map){0};
}
