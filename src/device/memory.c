#include "device/memory.h"

#include "base/memory.h"

/* One allocation. */
typedef struct pl_device_memory {
    pl_buffer buffer;   /* Stands for it while it is in use. */
    atomic_int holders; /* That buffer, and a pool. */
    pl_device *device;
    void *handle;
    char *base;
    size_t size;
    int64_t last_run;            /* Of its pool, that used it. */
    void (*release)(void *user); /* If it is another library's. */
    void *user;
} memory;

pl_device *pl_device_of(const pl_tensor *tensor) {
    return pl_tensor_is_on_device(tensor) ? tensor->buffer->device_memory->device : NULL;
}

pl_address pl_address_of(const pl_tensor *tensor) {
    const memory *home = tensor->buffer->device_memory;
    return (pl_address){home->handle, (uint64_t)((char *)tensor->data - home->base)};
}

/* Allocations */

/* No system gives a process an address with bit 55 set unless it asks for one. */
static char *base_of(const pl_device *device, void *handle, size_t size) {
    static _Atomic uint64_t next = UINT64_C(1) << 55;
    if (device->driver->has_addresses) return handle;
    uint64_t span = (uint64_t)pl_round_up((int64_t)size + 1, 4096);
    return (char *)(uintptr_t)atomic_fetch_add(&next, span); // NOLINT(performance-no-int-to-ptr)
}

static void let_go(memory *self) {
    if (atomic_fetch_sub(&self->holders, 1) != 1) return;
    if (self->release)
        self->release(self->user);
    else if (!pl_device_is_lost(self->device))
        self->device->driver->free(self->device, self->handle);
    pl_free(self);
}

static void destroy(pl_buffer *buffer) {
    let_go(buffer->device_memory);
}

/* It has no holder yet. NULL on failure. */
static memory *create(pl_env *env, pl_device *device, size_t size) {
    memory *self = pl_alloc_zeroed(env, 1, sizeof *self);
    if (!self || pl_device_require(env, device) ||
        device->driver->allocate(env, device, size, &self->handle)) {
        pl_free(self);
        return NULL;
    }
    pl_device_count(device, PL_COUNT_ALLOCATIONS, 1);
    self->device = device;
    self->size = size;
    self->base = base_of(device, self->handle, size);
    return self;
}

static void lend(memory *self, pl_buffer_kind kind, pl_tensor *tensor) {
    atomic_fetch_add(&self->holders, 1);
    self->buffer =
        (pl_buffer){1, kind, self->base, self->size, .destroy = destroy, .device_memory = self};
    tensor->buffer = &self->buffer;
    tensor->data = self->base;
}

static plait_status explain(pl_env *env, const pl_device *device, const pl_tensor *tensor) {
    return pl_error_append(env, ", for %s on %s", pl_tensor_label(tensor).text, device->name);
}

static size_t size_for(const pl_tensor *tensor) {
    return (size_t)pl_max((int64_t)pl_tensor_bytes(tensor), 1);
}

plait_status pl_device_allocate(pl_env *env, pl_device *device, pl_tensor *tensor) {
    memory *own = create(env, device, size_for(tensor));
    if (!own) return explain(env, device, tensor);
    lend(own, PL_BUFFER_HEAP, tensor);
    return PLAIT_OK;
}

static void leave_to_owner(void *user) {
}

plait_status pl_device_adopt(pl_env *env, pl_device *device, pl_address address,
                             void (*release)(void *user), void *user, pl_tensor *tensor) {
    if (!release) release = leave_to_owner;
    memory *self = pl_alloc_zeroed(env, 1, sizeof *self);
    if (!self) {
        release(user);
        return pl_status(env);
    }
    size_t reach = address.offset + size_for(tensor);
    *self = (memory){.device = device,
                     .handle = address.allocation,
                     .base = base_of(device, address.allocation, reach),
                     .release = release,
                     .user = user};
    lend(self, PL_BUFFER_FOREIGN, tensor);
    tensor->data = self->base + address.offset;
    return PLAIT_OK;
}

/* Pools */

enum { SMALLEST_BLOCK = 512, MOST_WASTE = 4 };

static bool is_lent(const memory *block) {
    return atomic_load(&block->holders) > 1;
}

static bool can_serve(const memory *block, size_t size) {
    return block->size >= size && block->size / MOST_WASTE <= size + SMALLEST_BLOCK &&
           !is_lent(block);
}

/* The number of the smallest block that will do, or else that of blocks. */
static size_t choose(const pl_device_pool *pool, size_t size) {
    size_t best = pool->choices[pool->request_count];
    if (best < pool->block_count && can_serve(pool->blocks[best], size)) return best;
    best = pool->block_count;
    for (size_t i = 0; i < pool->block_count; i++)
        if (can_serve(pool->blocks[i], size) &&
            (best == pool->block_count || pool->blocks[i]->size < pool->blocks[best]->size))
            best = i;
    return best;
}

/* Sizes go up in eighths of a power of two, so that a value that grows is seldom moved. */
static size_t rounded(size_t size) {
    int64_t step = INT64_C(1) << (63 - __builtin_clzll(size)) >> 3;
    return (size_t)pl_round_up((int64_t)size, pl_max(step, SMALLEST_BLOCK));
}

static plait_status add_block(pl_env *env, pl_device_pool *pool, size_t size) {
    PL_TRY(pl_reserve(env, &pool->blocks, &pool->block_capacity, pool->block_count + 1,
                      sizeof(memory *)));
    memory *block = create(env, pool->device, rounded(size));
    if (!block) return pl_status(env);
    atomic_store(&block->holders, 1);
    pool->blocks[pool->block_count++] = block;
    return PLAIT_OK;
}

plait_status pl_pool_allocate(pl_env *env, pl_device_pool *pool, pl_tensor *tensor) {
    enum { MOST_CHOICES = 1 << 16 }; /* A long loop goes round them. */
    pool->request_count %= MOST_CHOICES;
    PL_TRY(pl_reserve(env, &pool->choices, &pool->choice_capacity, pool->request_count + 1,
                      sizeof *pool->choices));
    size_t size = size_for(tensor), choice = choose(pool, size);
    if (choice == pool->block_count && add_block(env, pool, size))
        return explain(env, pool->device, tensor);
    pool->choices[pool->request_count++] = (uint32_t)choice;
    pool->blocks[choice]->last_run = pool->run;
    lend(pool->blocks[choice], PL_BUFFER_HEAP, tensor);
    return PLAIT_OK;
}

static bool free_unused_since(pl_device_pool *pool, int64_t run) {
    size_t before = pool->block_count;
    pool->block_count = 0;
    for (size_t i = 0; i < before; i++) {
        memory *block = pool->blocks[i];
        if (block->last_run >= run || is_lent(block))
            pool->blocks[pool->block_count++] = block;
        else
            let_go(block);
    }
    return pool->block_count < before;
}

void pl_pool_end_run(pl_device_pool *pool) {
    size_t used = 0, idle = 0;
    for (size_t i = 0; i < pool->block_count; i++) {
        const memory *block = pool->blocks[i];
        if (block->last_run == pool->run)
            used += block->size;
        else if (!is_lent(block))
            idle += block->size;
    }
    if (pool->most_used < used) pool->most_used = used;
    if (idle > 2 * pool->most_used) free_unused_since(pool, pool->run);
    pool->request_count = 0;
    pool->run++;
}

bool pl_pool_trim(pl_device_pool *pool) {
    return free_unused_since(pool, INT64_MAX);
}

void pl_pool_free(pl_device_pool *pool) {
    for (size_t i = 0; i < pool->block_count; i++)
        let_go(pool->blocks[i]);
    pl_free(pool->blocks);
    pl_free(pool->choices);
    *pool = (pl_device_pool){pool->device};
}
