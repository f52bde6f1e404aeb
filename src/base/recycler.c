#include "base/recycler.h"

#include "base/memory.h"

#include <string.h>

enum { SMALLEST = 32 << 10 }; /* The system's allocator keeps smaller pieces itself. */

static bool is_worthwhile(const pl_tensor *tensor) {
    return tensor->dtype != PLAIT_STRING && pl_tensor_bytes(tensor) >= SMALLEST;
}

static pl_buffer *take(pl_env *env, pl_recycler *recycler, size_t size) {
    pl_buffer **misfit = NULL;
    for (size_t i = 0; i < recycler->count; i++) {
        pl_buffer *buffer = recycler->watched[i];
        if (!pl_buffer_is_exclusive(buffer)) continue;
        if (buffer->size >= size && buffer->size - size <= size / 4) {
            recycler->watched[i] = NULL;
            return buffer;
        }
        if (!misfit) misfit = &recycler->watched[i];
    }
    if (misfit) {
        /* Each new buffer replaces one that did not fit, so their number stays bounded. An output
         * that has only just outgrown its buffer is likely to grow again, and gets some to
         * spare. */
        if ((*misfit)->size < size && size - (*misfit)->size <= size / 8) size += size / 8;
        pl_buffer_release(*misfit);
        *misfit = NULL;
    }
    return pl_buffer_create(env, size);
}

plait_status pl_recycler_allocate(pl_env *env, pl_recycler *recycler, pl_tensor *tensor) {
    if (!recycler || recycler->count == 0 || !is_worthwhile(tensor))
        return pl_tensor_allocate(env, NULL, tensor);
    tensor->buffer = take(env, recycler, pl_tensor_bytes(tensor));
    if (!tensor->buffer) return pl_error_append(env, ", for %s", pl_tensor_label(tensor).text);
    tensor->data = tensor->buffer->data;
    return PLAIT_OK;
}

plait_status pl_recycler_watch(pl_env *env, pl_recycler *recycler, const pl_tensor *tensor) {
    if (!recycler || !is_worthwhile(tensor)) return PLAIT_OK;
    PL_TRY(pl_reserve(env, &recycler->watched, &recycler->capacity, recycler->count + 1,
                      sizeof(pl_buffer *)));
    pl_buffer_retain(tensor->buffer);
    recycler->watched[recycler->count++] = tensor->buffer;
    return PLAIT_OK;
}

void pl_recycler_end_run(pl_recycler *recycler) {
    size_t old = recycler->last_run;
    for (size_t i = 0; i < old; i++)
        pl_buffer_release(recycler->watched[i]);
    recycler->count -= old;
    if (old > 0)
        memmove(recycler->watched, recycler->watched + old, recycler->count * sizeof(pl_buffer *));
    recycler->last_run = recycler->this_run - old;
    recycler->this_run = recycler->count;
}

void pl_recycler_free(pl_recycler *recycler) {
    for (size_t i = 0; i < recycler->count; i++)
        pl_buffer_release(recycler->watched[i]);
    pl_free(recycler->watched);
    *recycler = (pl_recycler){0};
}
