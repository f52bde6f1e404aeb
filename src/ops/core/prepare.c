/* The services of run.h that an operator calls while it is prepared. */
#include "base/memory.h"
#include "ir/key.h"
#include "ir/store.h"
#include "ops/core/run.h"

#include <string.h>

static void release_buffer(void *buffer) {
    pl_buffer_release(buffer);
}

/* Hands a reference over to the compiled node. Gives `data`, or NULL on failure. */
static void *keep(pl_prepare *c, pl_buffer *buffer, void *data) {
    return buffer && !pl_arena_defer(c->env, c->arena, release_buffer, buffer) ? data : NULL;
}

void *pl_prepare_alloc(pl_prepare *c, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) total = SIZE_MAX;
    pl_piece piece = pl_slabs_take(c->env, c->slabs, total);
    void *memory = keep(c, piece.slab, piece.data);
    return memory ? memset(memory, 0, total) : NULL;
}

void *pl_prepare_room(pl_prepare *c, size_t size) {
    c->room = pl_slabs_take(c->env, c->slabs, size);
    return c->room.data;
}

static void spell_packing(pl_text *key, const pl_prepare *c, const pl_packing *packing) {
    pl_key_string(key, packing->format);
    pl_key_int(key, (int64_t)(intptr_t)c->kernels);
    pl_key_bytes(key, packing->layout, sizeof packing->layout);
    for (int i = 0; i < PL_COUNT(packing->weights); i++)
        pl_key_constant(key, packing->weights[i]);
}

/* The packed form stands in the store as a tensor of one byte, at its address. */
static pl_tensor pack_into_store(pl_prepare *c, const pl_packing *packing, const pl_text *key) {
    c->room = (pl_piece){0};
    const void *made = packing->pack(c, packing);
    pl_tensor packed = {PLAIT_UINT8, 0, (void *)made, c->room.slab};
    pl_buffer_retain(packed.buffer);
    if (pl_failed(c->env) || (c->store && pl_store_add(c->env, c->store, key, &packed)))
        pl_tensor_release(&packed);
    if (made && packed.data == made)
        pl_buffer_release(c->room.slab);
    else /* It failed, or another thread was first. */
        pl_slabs_give_back(c->slabs, c->room);
    return packed;
}

const void *pl_prepare_packed(pl_prepare *c, const pl_packing *packing) {
    pl_text key = {.env = c->env};
    pl_tensor packed = {0};
    if (c->store) spell_packing(&key, c, packing);
    if (!pl_failed(c->env) && !(c->store && pl_store_find(c->store, &key, &packed)))
        packed = pack_into_store(c, packing, &key);
    pl_free(key.data);
    return keep(c, packed.buffer, packed.data);
}

/* Constants on a device */

static void release_value(void *value) {
    pl_value_release(value);
}

/* The wait lets go of any copy on the host before the next is made. */
static plait_status upload_into_store(pl_prepare *c, const pl_tensor *view, const pl_text *key,
                                      pl_tensor *out_copy) {
    PL_TRY(pl_tensor_describe(c->env, view->dtype, view->rank, view->dims, out_copy));
    PL_TRY(pl_device_allocate(c->env, c->queue->device, out_copy));
    pl_queue_write(c->queue, out_copy, view);
    PL_TRY(pl_queue_wait(c->queue));
    return pl_store_add(c->env, c->store, key, out_copy);
}

pl_value *pl_prepare_resident(pl_prepare *c, const pl_tensor *constant, const int *order) {
    pl_value *value = pl_arena_alloc(c->env, c->arena, 1, sizeof *value);
    if (!value || pl_arena_defer(c->env, c->arena, release_value, value)) return NULL;
    pl_tensor view = pl_tensor_distinct(constant), *copy = &value->tensor;
    int own_order[PLAIT_MAX_RANK], inverse[PLAIT_MAX_RANK];
    pl_tensor_order_by_stride(&view, own_order);
    if (!order) order = own_order;
    for (int axis = 0; axis < view.rank; axis++)
        inverse[order[axis]] = axis;
    view = pl_tensor_permute(&view, order);

    pl_text key = {.env = c->env};
    pl_key_string(&key, c->queue->device->name);
    pl_key_constant(&key, &view);
    value->kind = PLAIT_TENSOR;
    if (!pl_failed(c->env) && !pl_store_find(c->store, &key, copy))
        upload_into_store(c, &view, &key, copy);
    pl_free(key.data);
    if (pl_failed(c->env)) return NULL;
    *copy = pl_tensor_permute(copy, inverse);
    *copy = pl_tensor_broadcast(copy, constant->rank, constant->dims);
    return value;
}
