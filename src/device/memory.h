/* Tensors on a device.
 *
 * Such a tensor is like any other, but its buffer has a `device_memory`, and the host must not read
 * its `data`. That is an address all the same, so views are made, and overlaps found, as on the
 * host. Where a driver has no addresses, it is one that no process can map, and a stray read faults
 * at once. A view of such a tensor must keep its `buffer`. */
#ifndef PL_DEVICE_MEMORY_H
#define PL_DEVICE_MEMORY_H

#include "base/tensor.h"
#include "device/driver.h"

/* The device that has a tensor's elements, or NULL for the host. */
pl_device *pl_device_of(const pl_tensor *tensor);

/* Where element [0, ..., 0] of a tensor on a device lies. */
pl_address pl_address_of(const pl_tensor *tensor);

/* Gives a described tensor uninitialised memory of its own on a device. */
plait_status pl_device_allocate(pl_env *env, pl_device *device, pl_tensor *tensor);

/* Puts a described tensor in another library's allocation. `release(user)`, unless it is NULL, is
 * called once: when the last reference goes, or before a failure returns. */
plait_status pl_device_adopt(pl_env *env, pl_device *device, pl_address address,
                             void (*release)(void *user), void *user, pl_tensor *tensor);

/* The allocations of one queue's runs. It lends each to one buffer at a time, which may outlive the
 * pool and be released on any thread. A run that repeats the last one gets the same memory for each
 * request, and allocates nothing. A pool that is zeroed but for its device is empty and ready. */
typedef struct pl_device_pool {
    pl_device *device;
    struct pl_device_memory **blocks;
    size_t block_count, block_capacity;
    uint32_t *choices; /* The block for each request of the last run, and then of this one. */
    size_t request_count, choice_capacity;
    int64_t run;
    size_t most_used; /* The greatest size of all the blocks that one run has used. */
} pl_device_pool;

/* As pl_device_allocate(). */
plait_status pl_pool_allocate(pl_env *env, pl_device_pool *pool, pl_tensor *tensor);

/* With no work under way: ends a run, and frees what changing sizes have left behind. */
void pl_pool_end_run(pl_device_pool *pool);

/* With no work under way: frees the blocks that are not lent. Tells whether there were any. */
bool pl_pool_trim(pl_device_pool *pool);

void pl_pool_free(pl_device_pool *pool);

#endif
