#include "base/memory.h"

#include "base/os.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct plait_context {
    plait_allocator allocator;
    size_t budget;
    bool is_capped; /* The budget is the user's. */
    /* Starts at the context's own size, which the handle holds, so it is a reference count too. */
    atomic_size_t used;
    pl_cache *caches;
};

/* Precedes each allocation, so that freeing needs no environment. */
typedef struct header {
    _Alignas(16) plait_context *context;
    size_t size;
} header;

static void *system_allocate(void *user, size_t size) {
    char *memory = malloc(size);
    if (memory && size >= 2 * (size_t)PL_HUGE_PAGE) pl_os_ask_for_huge_pages(memory, size);
    return memory;
}

static void system_deallocate(void *user, void *memory, size_t size) {
    free(memory);
}

static plait_context default_context = {
    .allocator = {system_allocate, system_deallocate, NULL},
    .used = sizeof(plait_context),
};

static void set_default_budget(void) {
    default_context.budget = pl_os_usable_memory();
}

static plait_context *context_of(const pl_env *env) {
    static atomic_bool has_budget;
    if (env->context) return env->context;
    pl_os_once(&has_budget, set_default_budget);
    return &default_context;
}

static void refund(plait_context *context, size_t size) {
    if (atomic_fetch_sub(&context->used, size) == size)
        context->allocator.deallocate(context->allocator.user, context, sizeof *context);
}

plait_status pl_context_create(pl_env *env, const plait_allocator *allocator, size_t budget,
                               plait_context **out_context) {
    if (!allocator) allocator = &default_context.allocator;
    plait_context *context = allocator->allocate(allocator->user, sizeof *context);
    if (!context) return pl_fail(env, PLAIT_OUT_OF_MEMORY, "out of memory");
    context->allocator = *allocator;
    context->budget = budget ? budget : pl_os_usable_memory();
    context->is_capped = budget != 0;
    atomic_init(&context->used, sizeof *context);
    context->caches = NULL;
    *out_context = context;
    return PLAIT_OK;
}

void pl_context_release(plait_context *context) {
    if (context) refund(context, sizeof *context);
}

bool pl_context_is_capped(const plait_context *context) {
    return context && context->is_capped;
}

size_t pl_context_used(const plait_context *context) {
    return atomic_load(&(context ? context : &default_context)->used) - sizeof *context;
}

/* Caches, whose lists the library's lock guards */

void pl_cache_register(const pl_env *env, pl_cache *cache) {
    plait_context *context = context_of(env);
    pl_os_lock();
    cache->link = &context->caches;
    cache->next = context->caches;
    if (cache->next) cache->next->link = &cache->next;
    context->caches = cache;
    pl_os_unlock();
}

void pl_cache_unregister(pl_cache *cache) {
    pl_os_lock();
    *cache->link = cache->next;
    if (cache->next) cache->next->link = cache->link;
    pl_os_unlock();
}

static bool empty_caches(plait_context *context) {
    bool has_freed = false;
    pl_os_lock();
    for (const pl_cache *cache = context->caches; cache; cache = cache->next)
        has_freed |= cache->empty(cache->user);
    pl_os_unlock();
    return has_freed;
}

static size_t room_in(plait_context *context) {
    size_t used = atomic_load(&context->used);
    return used < context->budget ? context->budget - used : 0;
}

size_t pl_make_room(const pl_env *env, size_t wanted) {
    plait_context *context = context_of(env);
    if (room_in(context) < wanted) empty_caches(context);
    return room_in(context);
}

/* Allocating */

static bool charge(plait_context *context, size_t size) {
    if (size > context->budget) return false;
    if (atomic_fetch_add(&context->used, size) <= context->budget - size) return true;
    refund(context, size);
    return false;
}

static bool charge_or_make_room(plait_context *context, size_t size) {
    if (charge(context, size)) return true;
    empty_caches(context);
    return charge(context, size);
}

void *pl_alloc(pl_env *env, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 2) {
        pl_fail(env, PLAIT_OUT_OF_MEMORY, "out of memory: an allocation is too large to address");
        return NULL;
    }
    total += sizeof(header);
    plait_context *context = context_of(env);
    if (!charge_or_make_room(context, total)) {
        pl_fail(env, PLAIT_OUT_OF_MEMORY,
                "out of memory: %.1f MiB more would pass the memory budget of %.1f MiB",
                (double)total / (1 << 20), (double)context->budget / (1 << 20));
        return NULL;
    }
    const plait_allocator *allocator = &context->allocator;
    header *block = allocator->allocate(allocator->user, total);
    if (!block && empty_caches(context)) block = allocator->allocate(allocator->user, total);
    if (!block) {
        refund(context, total);
        pl_fail(env, PLAIT_OUT_OF_MEMORY, "out of memory: cannot allocate %zu bytes", total);
        return NULL;
    }
    *block = (header){context, total};
    return block + 1;
}

void *pl_alloc_zeroed(pl_env *env, size_t count, size_t size) {
    void *memory = pl_alloc(env, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

plait_status pl_reserve(pl_env *env, void *array, size_t *capacity, size_t needed, size_t size) {
    if (needed <= *capacity) return PLAIT_OK;
    size_t grown = needed > 2 * *capacity ? needed : 2 * *capacity;
    void *old, *items = pl_alloc_zeroed(env, grown, size);
    if (!items) return pl_status(env);
    memcpy(&old, array, sizeof old);
    if (old) memcpy(items, old, *capacity * size);
    pl_free(old);
    memcpy(array, &items, sizeof items);
    *capacity = grown;
    return PLAIT_OK;
}

void pl_free(void *memory) {
    if (!memory) return;
    header *block = (header *)memory - 1;
    plait_context *context = block->context;
    size_t size = block->size;
    context->allocator.deallocate(context->allocator.user, block, size);
    refund(context, size);
}
