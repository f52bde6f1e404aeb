#include "base/arena.h"

#include "base/integer.h"
#include "base/memory.h"

#include <stdio.h>
#include <string.h>

enum { ALIGNMENT = 16, SMALLEST_BLOCK = 1 << 11, LARGEST_BLOCK = 1 << 18 };

typedef struct pl_arena_block {
    struct pl_arena_block *next;
    _Alignas(ALIGNMENT) char bytes[];
} block;

typedef struct pl_arena_cleanup {
    struct pl_arena_cleanup *next;
    void (*function)(void *);
    void *object;
} cleanup_entry;

static char *add_block(pl_env *env, pl_arena *arena, size_t size) {
    block *added = pl_alloc(env, 1, sizeof(block) + size);
    if (!added) return NULL;
    added->next = arena->blocks;
    arena->blocks = added;
    arena->total += size;
    return added->bytes;
}

static char *take(pl_env *env, pl_arena *arena, size_t size) {
    if (PL_HAS_ASAN) return add_block(env, arena, size);
    size = (size_t)pl_round_up((int64_t)size, ALIGNMENT);
    if (size > arena->left) {
        size_t block_size = (size_t)pl_clamp((int64_t)arena->total, SMALLEST_BLOCK, LARGEST_BLOCK);
        /* A large request gets a block of its own, so that the open block is not wasted. */
        if (size > block_size / 4) return add_block(env, arena, size);
        char *bytes = add_block(env, arena, block_size);
        if (!bytes) return NULL;
        arena->next = bytes;
        arena->left = block_size;
    }
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

void *pl_arena_alloc(pl_env *env, pl_arena *arena, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 4)
        return pl_alloc(env, SIZE_MAX, 1); /* Fails, in the allocator's own words. */
    char *bytes = take(env, arena, (size_t)pl_max((int64_t)total, 1));
    return bytes ? memset(bytes, 0, total) : NULL;
}

void *pl_arena_copy(pl_env *env, pl_arena *arena, const void *items, size_t count, size_t size) {
    void *copy = pl_arena_alloc(env, arena, count, size);
    if (copy && count > 0) memcpy(copy, items, count * size);
    return copy;
}

char *pl_arena_text(pl_env *env, pl_arena *arena, const char *text, size_t length) {
    char *copy = pl_arena_alloc(env, arena, length + 1, 1);
    if (copy && length > 0) memcpy(copy, text, length);
    return copy;
}

char *pl_arena_string(pl_env *env, pl_arena *arena, const char *string) {
    return pl_arena_text(env, arena, string, strlen(string));
}

char *pl_arena_printf(pl_env *env, pl_arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)pl_max(vsnprintf(NULL, 0, format, args), 0) + 1;
    va_end(args);
    char *text = pl_arena_alloc(env, arena, size, 1);
    if (!text) return NULL;
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

plait_status pl_arena_grow(pl_env *env, pl_arena *arena, void *array, size_t count, size_t size) {
    if ((count & (count - 1)) != 0) return PLAIT_OK;
    void *old, *items = pl_arena_alloc(env, arena, count ? 2 * count : 1, size);
    if (!items) return pl_status(env);
    memcpy(&old, array, sizeof old);
    if (count > 0) memcpy(items, old, count * size);
    memcpy(array, &items, sizeof items);
    return PLAIT_OK;
}

plait_status pl_arena_defer(pl_env *env, pl_arena *arena, void (*cleanup)(void *), void *object) {
    cleanup_entry *entry = pl_arena_alloc(env, arena, 1, sizeof *entry);
    if (!entry) {
        cleanup(object);
        return pl_status(env);
    }
    *entry = (cleanup_entry){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
    return PLAIT_OK;
}

void pl_arena_free(pl_arena *arena) {
    for (cleanup_entry *entry = arena->cleanups; entry; entry = entry->next)
        entry->function(entry->object);
    for (block *at = arena->blocks, *next; at; at = next) {
        next = at->next;
        pl_free(at);
    }
    *arena = (pl_arena){0};
}
