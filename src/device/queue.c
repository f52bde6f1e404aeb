#include "device/queue.h"

#include "base/memory.h"
#include "device/commands.h"
#include "device/kernels/parameters.h"

#include <string.h>

enum { TABLE_BYTES = 1 << 20, LARGEST_ENTRY = 1 << 16, ENTRY_ALIGNMENT = 16 };

/* It starts with the fault record. */
typedef struct table {
    pl_tensor on_device;
    char *on_host; /* What the device has, up to `known`, once the stale part is written. */
    size_t used, known, stale_begin, stale_end;
} table;

typedef struct buffers {
    pl_buffer **items;
    size_t count, capacity;
} buffers;

typedef struct pending_read {
    void *to;
    pl_address from;
    size_t size;
} pending_read;

typedef struct whole_queue {
    pl_queue shown;
    pl_commands commands;
    pl_device_pool pool;
    table table;
    buffers scratch;
    buffers in_transit;   /* Either side of the transfers since the last wait. */
    pl_workspace staging; /* For dense copies of what is written. */
    pending_read *reads;
    size_t read_count, read_capacity;
    bool is_busy; /* The stream has had work since the last wait. */
    bool may_fault;
    pl_index_fault fault;
} whole_queue;

static whole_queue *inner(pl_queue *queue) {
    return (whole_queue *)queue;
}

static const pl_driver *driver_of(const whole_queue *q) {
    return q->shown.device->driver;
}

static plait_status hold(pl_env *env, buffers *list, pl_buffer *buffer) {
    PL_TRY(pl_reserve(env, &list->items, &list->capacity, list->count + 1, sizeof(pl_buffer *)));
    pl_buffer_retain(buffer);
    list->items[list->count++] = buffer;
    return PLAIT_OK;
}

static void release_from(buffers *list, size_t first) {
    while (list->count > first)
        pl_buffer_release(list->items[--list->count]);
}

/* Lifetime */

plait_status pl_queue_create(pl_env *env, pl_device *device, pl_threads *threads,
                             plait_precision precision, pl_queue **out_queue) {
    *out_queue = NULL;
    PL_TRY(pl_device_require(env, device));
    whole_queue *q = pl_alloc_zeroed(env, 1, sizeof *q);
    if (!q) return pl_status(env);
    q->shown = (pl_queue){.device = device, .precision = precision};
    q->commands = (pl_commands){device, threads};
    q->pool = (pl_device_pool){device};
    if (device->driver->open_stream(env, device, &q->commands.stream)) {
        pl_free(q);
        return pl_status(env);
    }
    *out_queue = &q->shown;
    return PLAIT_OK;
}

void pl_queue_destroy(pl_queue *queue) {
    if (!queue) return;
    whole_queue *q = inner(queue);
    pl_commands_free(&q->commands);
    if (!pl_device_is_lost(queue->device)) driver_of(q)->close_stream(q->commands.stream);
    pl_pool_free(&q->pool);
    pl_workspace_free(&q->staging);
    pl_tensor_release(&q->table.on_device);
    pl_free(q->table.on_host);
    pl_free(q->scratch.items);
    pl_free(q->in_transit.items);
    pl_free(q->reads);
    pl_free(q);
}

void pl_queue_trim(pl_queue *queue) {
    pl_pool_trim(&inner(queue)->pool);
    pl_workspace_free(&inner(queue)->staging);
}

/* Submitting and waiting */

static plait_status write_bytes(whole_queue *q, pl_address to, const void *from, size_t size) {
    q->is_busy = true;
    pl_device_count(q->shown.device, PL_COUNT_UPLOADS, 1);
    pl_device_count(q->shown.device, PL_COUNT_UPLOADED_BYTES, (int64_t)size);
    return driver_of(q)->write(q->shown.env, q->commands.stream, to, from, size);
}

static plait_status read_bytes(whole_queue *q, pending_read read) {
    q->is_busy = true;
    return driver_of(q)->read(q->shown.env, q->commands.stream, read.to, read.from, read.size);
}

static plait_status submit(whole_queue *q) {
    table *t = &q->table;
    PL_TRY(pl_status(q->shown.env));
    if (t->stale_end > t->stale_begin) {
        pl_address start = {pl_address_of(&t->on_device).allocation, t->stale_begin};
        PL_TRY(write_bytes(q, start, t->on_host + t->stale_begin, t->stale_end - t->stale_begin));
        t->stale_begin = t->stale_end = 0;
    }
    q->is_busy |= q->commands.pending.count > 0;
    return pl_commands_submit(q->shown.env, &q->commands);
}

static plait_status start_reads(whole_queue *q) {
    for (size_t i = 0; i < q->read_count; i++) {
        pl_device_count(q->shown.device, PL_COUNT_DOWNLOADS, 1);
        pl_device_count(q->shown.device, PL_COUNT_DOWNLOADED_BYTES, (int64_t)q->reads[i].size);
        PL_TRY(read_bytes(q, q->reads[i]));
    }
    if (!q->may_fault) return PLAIT_OK;
    return read_bytes(
        q, (pending_read){&q->fault, pl_address_of(&q->table.on_device), sizeof q->fault});
}

static void report_fault(whole_queue *q) {
    int64_t index;
    memcpy(&index, q->fault.index, sizeof index);
    memcpy((void *)&q->shown.faulty_site, q->fault.site, sizeof q->shown.faulty_site);
    pl_fail_index(q->shown.env, index, q->fault.size);
}

/* Even after a failure, the stream must be done with the host's memory before that is let go. */
plait_status pl_queue_wait(pl_queue *queue) {
    whole_queue *q = inner(queue);
    q->fault.is_set = false;
    if (submit(q) == PLAIT_OK) start_reads(q);
    if (q->is_busy) {
        pl_device_count(queue->device, PL_COUNT_WAITS, 1);
        driver_of(q)->wait(queue->env, q->commands.stream);
    }
    if (q->fault.is_set && !pl_failed(queue->env)) report_fault(q);
    q->is_busy = q->may_fault = false;
    q->read_count = 0;
    release_from(&q->in_transit, 0);
    return pl_status(queue->env);
}

plait_status pl_queue_begin(pl_queue *queue, pl_env *env) {
    whole_queue *q = inner(queue);
    queue->env = env;
    queue->site = queue->faulty_site = NULL;
    q->table.used = 0;
    pl_commands_restart(&q->commands);
    return pl_device_require(env, queue->device);
}

plait_status pl_queue_end(pl_queue *queue) {
    whole_queue *q = inner(queue);
    if (pl_queue_wait(queue)) q->table.known = q->table.stale_begin = q->table.stale_end = 0;
    release_from(&q->scratch, 0);
    pl_pool_end_run(&q->pool);
    pl_workspace_settle(&q->staging);
    return pl_status(queue->env);
}

void pl_queue_follow_others(pl_queue *queue) {
    const whole_queue *q = inner(queue);
    if (driver_of(q)->follow_default_stream && !pl_failed(queue->env))
        driver_of(q)->follow_default_stream(queue->env, q->commands.stream);
}

/* Memory */

/* Blocks that listed launches still use can be freed only once those have run. */
plait_status pl_queue_allocate(pl_queue *queue, pl_tensor *tensor) {
    whole_queue *q = inner(queue);
    pl_env *env = queue->env;
    PL_TRY(pl_status(env));
    if (pl_pool_allocate(env, &q->pool, tensor) != PLAIT_OUT_OF_MEMORY) return pl_status(env);
    plait_error shortage = env->error;
    env->error = (plait_error){PLAIT_OK};
    PL_TRY(pl_queue_wait(queue));
    if (pl_pool_trim(&q->pool)) return pl_pool_allocate(env, &q->pool, tensor);
    env->error = shortage;
    return pl_status(env);
}

pl_tensor pl_queue_scratch(pl_queue *queue, plait_dtype dtype, int rank, const int64_t *dims) {
    pl_tensor made;
    if (pl_tensor_describe(queue->env, dtype, rank, dims, &made) || pl_queue_allocate(queue, &made))
        return made;
    pl_tensor borrowed = made;
    plait_status status = hold(queue->env, &inner(queue)->scratch, made.buffer);
    pl_tensor_release(&made);
    return status == PLAIT_OK ? borrowed : made;
}

size_t pl_queue_mark(const pl_queue *queue) {
    return ((const whole_queue *)queue)->scratch.count;
}

void pl_queue_drop_scratch(pl_queue *queue, size_t mark) {
    release_from(&inner(queue)->scratch, mark);
}

/* The table */

/* Returns the entry's offset. */
static size_t add_entry(table *t, const void *bytes, size_t size) {
    size_t start = t->used;
    t->used += (size_t)pl_round_up((int64_t)size, ENTRY_ALIGNMENT);
    if (t->used <= t->known && memcmp(t->on_host + start, bytes, size) == 0) return start;
    memcpy(t->on_host + start, bytes, size);
    memset(t->on_host + start + size, 0, t->used - start - size);
    if (t->stale_end == t->stale_begin) t->stale_begin = start;
    t->stale_end = t->used;
    if (t->known < t->used) t->known = t->used;
    return start;
}

static plait_status open_table(whole_queue *q) {
    pl_env *env = q->shown.env;
    table *t = &q->table;
    if (!t->on_host) t->on_host = pl_alloc(env, TABLE_BYTES, 1);
    if (!t->on_device.data && !pl_failed(env) &&
        !pl_tensor_describe(env, PLAIT_UINT8, 1, (int64_t[]){TABLE_BYTES}, &t->on_device))
        pl_device_allocate(env, q->shown.device, &t->on_device);
    PL_TRY(pl_status(env));
    if (t->used == 0) add_entry(t, &(pl_index_fault){0}, sizeof(pl_index_fault));
    return PLAIT_OK;
}

pl_tensor pl_queue_fault_record(pl_queue *queue) {
    whole_queue *q = inner(queue);
    if (open_table(q)) return (pl_tensor){0};
    q->may_fault = true;
    return q->table.on_device;
}

/* A dense copy of a host's tensor that need not last. */
static pl_tensor upload_briefly(whole_queue *q, const pl_tensor *tensor) {
    pl_env *env = q->shown.env;
    pl_tensor copy, result = {0};
    if (pl_tensor_clone(env, &q->staging, tensor, &copy)) return result;
    size_t size = pl_tensor_bytes(&copy);
    if (size > LARGEST_ENTRY || q->table.used + size > TABLE_BYTES) {
        result = pl_queue_scratch(&q->shown, copy.dtype, copy.rank, copy.dims);
        pl_queue_write(&q->shown, &result, &copy);
    } else if (open_table(q) == PLAIT_OK) {
        result = copy;
        result.buffer = q->table.on_device.buffer;
        result.data = (char *)q->table.on_device.data + add_entry(&q->table, copy.data, size);
    }
    pl_tensor_release(&copy);
    return result;
}

pl_tensor pl_queue_operand(pl_queue *queue, const pl_tensor *tensor) {
    if (!tensor) return (pl_tensor){0};
    if (!tensor->data || pl_tensor_is_on_device(tensor)) return *tensor;
    pl_tensor distinct = pl_tensor_distinct(tensor), result = *tensor;
    pl_tensor copy = upload_briefly(inner(queue), &distinct);
    if (!pl_failed(queue->env)) return pl_tensor_broadcast(&copy, tensor->rank, tensor->dims);
    result.data = result.buffer = NULL;
    return result;
}

/* Transfers */

/* Listed launches may still read what was in the destination before, so they go first. */
plait_status pl_queue_write(pl_queue *queue, const pl_tensor *to, const pl_tensor *from) {
    whole_queue *q = inner(queue);
    pl_tensor dense;
    if (pl_failed(queue->env) || pl_tensor_count(from) == 0) return pl_status(queue->env);
    if (q->commands.pending.count > 0) PL_TRY(submit(q));
    if (pl_tensor_is_contiguous(from))
        dense = pl_tensor_share(from);
    else
        PL_TRY(pl_tensor_clone(queue->env, &q->staging, from, &dense));
    if (hold(queue->env, &q->in_transit, dense.buffer) == PLAIT_OK)
        write_bytes(q, pl_address_of(to), dense.data, pl_tensor_bytes(&dense));
    pl_tensor_release(&dense);
    return pl_status(queue->env);
}

plait_status pl_queue_read(pl_queue *queue, const pl_tensor *to, const pl_tensor *from) {
    whole_queue *q = inner(queue);
    pl_env *env = queue->env;
    if (pl_failed(env) || pl_tensor_count(from) == 0) return pl_status(env);
    PL_TRY(pl_reserve(env, &q->reads, &q->read_capacity, q->read_count + 1, sizeof *q->reads));
    PL_TRY(hold(env, &q->in_transit, to->buffer));
    PL_TRY(hold(env, &q->in_transit, from->buffer));
    q->reads[q->read_count++] = (pending_read){to->data, pl_address_of(from), pl_tensor_bytes(to)};
    return PLAIT_OK;
}

/* Launching */

pl_kernel_module *pl_queue_module(pl_queue *queue, const pl_kernel_source *source, const void *key,
                                  size_t key_size) {
    if (pl_failed(queue->env)) return NULL;
    pl_kernel_module *module = pl_module_find(queue->env, queue->device, source, key, key_size);
    if (module) pl_commands_need(queue->env, &inner(queue)->commands, module);
    return module;
}

plait_status pl_queue_check(pl_queue *queue, const pl_tensor *operand) {
    enum { MARGIN = 1 << 22 }; /* Kernels count a little past the end. */
    if (!operand || !operand->data) return PLAIT_OK;
    if (pl_device_of(operand) != queue->device)
        return pl_fail(queue->env, PLAIT_INVALID_ARGUMENT, "%s is not on %s",
                       pl_tensor_label(operand).text, queue->device->name);
    int64_t reach = 0;
    for (int axis = 0; axis < operand->rank; axis++)
        reach +=
            (operand->dims[axis] - 1) * pl_max(operand->strides[axis], -operand->strides[axis]);
    if (pl_max(reach, pl_tensor_count(operand)) < INT32_MAX - MARGIN) return PLAIT_OK;
    return pl_fail(queue->env, PLAIT_LIMIT_EXCEEDED,
                   "%s is too large for a device, whose tensors span fewer than 2^31 elements",
                   pl_tensor_label(operand).text);
}

void pl_queue_launch(pl_queue *queue, const pl_kernel_call *call) {
    enum { LONGEST_LIST = 1 << 14 }; /* So that a long loop does not fill the memory. */
    whole_queue *q = inner(queue);
    if (pl_failed(queue->env) || call->groups[0] == 0) return;
    for (int i = 0; i < call->operand_count; i++)
        if (pl_queue_check(queue, call->operands[i])) return;
    if (call->module && pl_commands_need(queue->env, &q->commands, call->module)) return;
    pl_commands_add(queue->env, &q->commands, call);
    if (q->commands.pending.count == LONGEST_LIST) submit(q);
}

bool pl_queue_has_library_products(pl_queue *queue) {
    const whole_queue *q = inner(queue);
    return driver_of(q)->has_library_products &&
           driver_of(q)->has_library_products(q->commands.stream);
}
