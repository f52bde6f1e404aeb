/* Shared blocks of memory that tensors point into. */
#ifndef PL_BASE_BUFFER_H
#define PL_BASE_BUFFER_H

#include "base/env.h"
#include "base/integer.h"

#include <stdatomic.h>

/* The alignment of every buffer that plait allocates: a cache line, and the widest vector. */
enum { PL_BUFFER_ALIGNMENT = 64 };

/* The room for `size` bytes among others that are aligned. */
static inline size_t pl_aligned(size_t size) {
    return (size_t)pl_round_up((int64_t)size, PL_BUFFER_ALIGNMENT);
}

typedef enum pl_buffer_kind {
    PL_BUFFER_HEAP,      /* From pl_buffer_create(). */
    PL_BUFFER_WORKSPACE, /* Must be released before its workspace is used for another run. */
    PL_BUFFER_MAPPED,  /* From mapping.h: read-only, and its pages can be dropped and read again. */
    PL_BUFFER_FOREIGN, /* From pl_buffer_adopt(): a caller's memory, whose extent is unknown. */
    PL_BUFFER_STORED,  /* An entry in a model's store, which any thread may come to share. */
} pl_buffer_kind;

typedef struct pl_buffer {
    atomic_int references;
    pl_buffer_kind kind;
    void *data;
    size_t size;
    char *characters; /* From pl_alloc(): the bytes of the strings that `data` holds, if any. */
    void (*destroy)(struct pl_buffer *buffer);
    _Atomic int64_t serial;                 /* 0 until pl_buffer_serial() is first called. */
    struct pl_device_memory *device_memory; /* NULL on the host: see device/memory.h. */
} pl_buffer;

/* An uninitialised buffer with one reference, or NULL with the error recorded. */
pl_buffer *pl_buffer_create(pl_env *env, size_t size);

/* A buffer of size 0 that stands for a caller's memory, and calls `release(user)` when its last
 * reference goes. On failure it calls that at once, and gives NULL. */
pl_buffer *pl_buffer_adopt(pl_env *env, void (*release)(void *user), void *user);

/* Both ignore NULL. */
void pl_buffer_retain(pl_buffer *buffer);
void pl_buffer_release(pl_buffer *buffer);

/* A number that no other buffer has had or will have. NULL gets a new one each time. */
int64_t pl_buffer_serial(pl_buffer *buffer);

/* Whether plait allocated `buffer` and the caller holds its only reference. */
bool pl_buffer_is_exclusive(const pl_buffer *buffer);

#endif
