/* The library's one way to get memory: from the call's context, within its budget. */
#ifndef PL_BASE_MEMORY_H
#define PL_BASE_MEMORY_H

#include "base/env.h"

/* Whether AddressSanitizer is watching, so that pools should show it the bounds of their parts. */
#if defined(__SANITIZE_ADDRESS__)
#define PL_HAS_ASAN 1
#elif defined(__has_feature)
#define PL_HAS_ASAN __has_feature(address_sanitizer)
#else
#define PL_HAS_ASAN 0
#endif

/* Makes a context. A NULL allocator means malloc, and a budget of 0 means pl_os_usable_memory().
 * With malloc, an allocation that has room for huge pages asks for them. */
plait_status pl_context_create(pl_env *env, const plait_allocator *allocator, size_t budget,
                               plait_context **out_context);

/* Gives up the handle. The context lives on until everything allocated from it is freed. */
void pl_context_release(plait_context *context);

/* Whether `context`, which may be NULL, was made with a budget other than 0. */
bool pl_context_is_capped(const plait_context *context);

/* The bytes now allocated from `context`. */
size_t pl_context_used(const plait_context *context);

/* The bytes that the call may still allocate. If those are fewer than `wanted`, the caches are
 * emptied first. */
size_t pl_make_room(const pl_env *env, size_t wanted);

/* Something that holds memory only to save time later, and gives it up on demand. */
typedef struct pl_cache {
    /* Frees what is not in use, and tells whether there was any. It may be called on any thread,
     * and must not allocate. */
    bool (*empty)(void *user);
    void *user;
    struct pl_cache *next, **link; /* `link` is the pointer that leads here. */
} pl_cache;

/* Between these two calls, `cache` is emptied before an allocation from the call's context is
 * refused. It must not move meanwhile. */
void pl_cache_register(const pl_env *env, pl_cache *cache);
void pl_cache_unregister(pl_cache *cache);

/* Room for `count` items of `size` bytes, aligned to 16, uninitialised or zeroed. On failure,
 * overflow included, they record the error and return NULL; a count of 0 is no failure. */
void *pl_alloc(pl_env *env, size_t count, size_t size);
void *pl_alloc_zeroed(pl_env *env, size_t count, size_t size);

/* Makes room for `needed` items in an array from pl_alloc(), growing it geometrically. `array` is
 * the address of the array's pointer, which may be NULL. New items are zeroed. */
plait_status pl_reserve(pl_env *env, void *array, size_t *capacity, size_t needed, size_t size);

/* Frees what pl_alloc() returned, from any thread. Ignores NULL. */
void pl_free(void *memory);

#endif
