/* Memory for many small objects that all die together. A zeroed arena is empty and ready. */
#ifndef PL_BASE_ARENA_H
#define PL_BASE_ARENA_H

#include "base/env.h"

typedef struct pl_arena {
    struct pl_arena_block *blocks;
    struct pl_arena_cleanup *cleanups;
    char *next;
    size_t left, total;
} pl_arena;

/* Zeroed room for `count` items of `size` bytes, aligned to 16, or NULL with the error recorded. */
void *pl_arena_alloc(pl_env *env, pl_arena *arena, size_t count, size_t size);

/* Copies into the arena; NULL on failure. Copied text always ends in a NUL. */
void *pl_arena_copy(pl_env *env, pl_arena *arena, const void *items, size_t count, size_t size);
char *pl_arena_text(pl_env *env, pl_arena *arena, const char *text, size_t length);
char *pl_arena_string(pl_env *env, pl_arena *arena, const char *string);
char *pl_arena_printf(pl_env *env, pl_arena *arena, const char *format, ...) PL_PRINTF(3, 4);

/* Makes room for item number `count` in an arena array that only ever grows through this function,
 * one item at a time. `array` is the address of the array's pointer. The capacity is implied by the
 * count, and the array moves when that is 0 or a power of two. */
plait_status pl_arena_grow(pl_env *env, pl_arena *arena, void *array, size_t count, size_t size);

/* Has `cleanup(object)` called when the arena is freed, latest first, or at once on failure. */
plait_status pl_arena_defer(pl_env *env, pl_arena *arena, void (*cleanup)(void *), void *object);

/* Frees everything, leaving the arena empty and ready. */
void pl_arena_free(pl_arena *arena);

#endif
