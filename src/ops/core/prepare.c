/* The services of run.h that an operator calls while it is prepared. */
#include "base/memory.h"
#include "base/os.h"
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

/* Room is populated in strips of this many bytes; getting a byte takes about a cycle. */
enum { STRIP = 64 << 10 };

static void populate_strips(void *room, int64_t begin, int64_t end, int worker) {
    pl_os_populate((char *)room + begin * STRIP, (size_t)(end - begin) * STRIP);
}

void *pl_prepare_room(pl_prepare *c, size_t size) {
    c->room = pl_slabs_take(c->env, c->slabs, size);
    pl_parallel(c->threads, (int64_t)(c->room.size / STRIP), STRIP, populate_strips, c->room.data);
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

/* The parts side by side, along their last axis. */
static plait_status upload(pl_prepare *c, const pl_tensor *parts, int count, pl_tensor *out_copy) {
    pl_tensor whole = *parts;
    int last = whole.rank - 1;
    for (int i = 1; i < count; i++)
        whole.dims[last] += parts[i].dims[last];
    PL_TRY(pl_tensor_describe(c->env, whole.dtype, whole.rank, whole.dims, out_copy));
    PL_TRY(pl_device_allocate(c->env, c->queue->device, out_copy));
    if (count == 1) return pl_queue_write(c->queue, out_copy, parts);
    PL_TRY(pl_tensor_create(c->env, out_copy->dtype, out_copy->rank, out_copy->dims, &whole));
    for (int64_t i = 0, start = 0; i < count; start += parts[i++].dims[last]) {
        pl_tensor place = pl_tensor_slice(&whole, last, start, parts[i].dims[last]);
        pl_tensor_copy_on(c->threads, &place, &parts[i]);
    }
    pl_queue_write(c->queue, out_copy, &whole);
    pl_tensor_release(&whole);
    return pl_status(c->env);
}

/* The wait lets go of any copy on the host before the next is made. */
static pl_value *make_resident(pl_prepare *c, const pl_tensor *parts, int count) {
    pl_value *value = pl_arena_alloc(c->env, c->arena, 1, sizeof *value);
    if (!value || pl_arena_defer(c->env, c->arena, release_value, value)) return NULL;
    value->kind = PLAIT_TENSOR;
    pl_text key = {.env = c->env};
    pl_key_string(&key, c->queue->device->name);
    for (int i = 0; i < count; i++)
        pl_key_constant(&key, &parts[i]);
    if (!pl_failed(c->env) && !pl_store_find(c->store, &key, &value->tensor) &&
        !upload(c, parts, count, &value->tensor) && !pl_queue_wait(c->queue))
        pl_store_add(c->env, c->store, &key, &value->tensor);
    pl_free(key.data);
    return pl_failed(c->env) ? NULL : value;
}

pl_value *pl_prepare_resident(pl_prepare *c, const pl_tensor *constant, const int *order) {
    pl_tensor view = pl_tensor_distinct(constant);
    int own_order[PLAIT_MAX_RANK], inverse[PLAIT_MAX_RANK];
    pl_tensor_order_by_stride(&view, own_order);
    if (!order) order = own_order;
    for (int axis = 0; axis < view.rank; axis++)
        inverse[order[axis]] = axis;
    view = pl_tensor_permute(&view, order);
    pl_value *value = make_resident(c, &view, 1);
    if (!value) return NULL;
    view = pl_tensor_permute(&value->tensor, inverse);
    value->tensor = pl_tensor_broadcast(&view, constant->rank, constant->dims);
    return value;
}

const pl_tensor *pl_prepare_joined(pl_prepare *c, const pl_tensor *constants, int count) {
    const pl_value *value = make_resident(c, constants, count);
    return value ? &value->tensor : NULL;
}
