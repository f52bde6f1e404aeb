#include "base/memory.h"

#include "base/machine.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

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

#ifdef MADV_HUGEPAGE
static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Huge pages take fewer translations to read, and as a rule less time to fill. But where memory is
 * fragmented, or a hypervisor has taken the free ones back, getting them makes loading several
 * times slower. So the first is timed, and after one that is slow no more are asked for. */
static void ask_for_huge_pages(char *memory, size_t size) {
    static atomic_bool too_slow;
    const double slowest_seconds = 2e-3;
    if (atomic_load(&too_slow)) return;
    size_t skipped = -(uintptr_t)memory % PL_HUGE_PAGE;
    if (madvise(memory + skipped, PL_HUGE_PAGE, MADV_HUGEPAGE) != 0) return;
    double start = thread_seconds();
    *(volatile char *)(memory + skipped) = 0;
    if (thread_seconds() - start > slowest_seconds)
        atomic_store(&too_slow, true);
    else
        madvise(memory + skipped, (size - skipped) / PL_HUGE_PAGE * PL_HUGE_PAGE, MADV_HUGEPAGE);
}
#endif

static void *system_allocate(void *user, size_t size) {
    char *memory = malloc(size);
#ifdef MADV_HUGEPAGE
    if (memory && size >= 2 * (size_t)PL_HUGE_PAGE) ask_for_huge_pages(memory, size);
#endif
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
    default_context.budget = pl_usable_memory();
}

static plait_context *context_of(const pl_env *env) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (env->context) return env->context;
    pthread_once(&once, set_default_budget);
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
    context->budget = budget ? budget : pl_usable_memory();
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

/* Caches */

/* One lock serves all contexts, since it is seldom taken, and so can be held across a fork. */
static pthread_mutex_t caches_mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock_caches(void) {
    pthread_mutex_lock(&caches_mutex);
}

static void unlock_caches(void) {
    pthread_mutex_unlock(&caches_mutex);
}

static void lock_across_forks(void) {
    pthread_atfork(lock_caches, unlock_caches, unlock_caches);
}

static void begin_with_caches(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, lock_across_forks);
    lock_caches();
}

void pl_cache_register(const pl_env *env, pl_cache *cache) {
    plait_context *context = context_of(env);
    begin_with_caches();
    cache->link = &context->caches;
    cache->next = context->caches;
    if (cache->next) cache->next->link = &cache->next;
    context->caches = cache;
    unlock_caches();
}

void pl_cache_unregister(pl_cache *cache) {
    begin_with_caches();
    *cache->link = cache->next;
    if (cache->next) cache->next->link = cache->link;
    unlock_caches();
}

static bool empty_caches(plait_context *context) {
    bool has_freed = false;
    begin_with_caches();
    for (const pl_cache *cache = context->caches; cache; cache = cache->next)
        has_freed |= cache->empty(cache->user);
    unlock_caches();
    return has_freed;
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
