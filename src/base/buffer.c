#include "base/buffer.h"

#include "base/memory.h"

static void destroy_heap(pl_buffer *buffer) {
    pl_free(buffer);
}

pl_buffer *pl_buffer_create(pl_env *env, size_t size) {
    size_t overhead = sizeof(pl_buffer) + PL_BUFFER_ALIGNMENT;
    pl_buffer *buffer = pl_alloc(env, 1, size < SIZE_MAX - overhead ? size + overhead : SIZE_MAX);
    if (!buffer) return NULL;
    char *data = (char *)(buffer + 1);
    data += -(uintptr_t)data % PL_BUFFER_ALIGNMENT;
    *buffer = (pl_buffer){1, PL_BUFFER_HEAP, data, size, NULL, destroy_heap};
    return buffer;
}

typedef struct foreign {
    pl_buffer buffer;
    void (*release)(void *user);
    void *user;
} foreign;

static void destroy_foreign(pl_buffer *buffer) {
    foreign *self = (foreign *)buffer;
    self->release(self->user);
    pl_free(self);
}

pl_buffer *pl_buffer_adopt(pl_env *env, void (*release)(void *user), void *user) {
    foreign *self = pl_alloc(env, 1, sizeof *self);
    if (!self) {
        release(user);
        return NULL;
    }
    *self = (foreign){{1, PL_BUFFER_FOREIGN, .destroy = destroy_foreign}, release, user};
    return &self->buffer;
}

void pl_buffer_retain(pl_buffer *buffer) {
    if (buffer) atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
}

void pl_buffer_release(pl_buffer *buffer) {
    if (!buffer || atomic_fetch_sub(&buffer->references, 1) != 1) return;
    pl_free(buffer->characters);
    buffer->destroy(buffer);
}

int64_t pl_buffer_serial(pl_buffer *buffer) {
    static _Atomic int64_t latest;
    int64_t fresh = atomic_fetch_add(&latest, 1) + 1, given = 0;
    return !buffer || atomic_compare_exchange_strong(&buffer->serial, &given, fresh) ? fresh
                                                                                     : given;
}

bool pl_buffer_is_exclusive(const pl_buffer *buffer) {
    return buffer && (buffer->kind == PL_BUFFER_HEAP || buffer->kind == PL_BUFFER_WORKSPACE) &&
           atomic_load(&buffer->references) == 1;
}
