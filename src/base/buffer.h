/* Shared blocks of memory that tensors point into. */
#ifndef PL_BASE_BUFFER_H
#define PL_BASE_BUFFER_H

#include "base/env.h"

#include <stdatomic.h>

/* The alignment of every buffer that plait allocates: a cache line, and the widest vector. */
enum { PL_BUFFER_ALIGNMENT = 64 };

typedef enum pl_buffer_kind {
    PL_BUFFER_HEAP,      /* From pl_buffer_create(). */
    PL_BUFFER_WORKSPACE, /* Must be released before its workspace is used for another run. */
    PL_BUFFER_MAPPED,    /* A read-only file mapping, whose pages can be dropped and read again. */
    PL_BUFFER_FOREIGN,   /* Somebody else's memory, which plait does not write to. */
} pl_buffer_kind;

typedef struct pl_buffer {
    atomic_int references;
    pl_buffer_kind kind;
    void *data;
    size_t size;
    char *characters; /* From pl_alloc(): the bytes of the strings that `data` holds, if any. */
    void (*destroy)(struct pl_buffer *buffer);
} pl_buffer;

/* An uninitialised buffer with one reference, or NULL with the error recorded. */
pl_buffer *pl_buffer_create(pl_env *env, size_t size);

/* A mapped or foreign buffer over `data`. `release`, if given, is called with the last reference,
 * or at once on failure. */
pl_buffer *pl_buffer_wrap(pl_env *env, pl_buffer_kind kind, void *data, size_t size,
                          void (*release)(void *user, void *data, size_t size), void *user);

/* Both ignore NULL. */
void pl_buffer_retain(pl_buffer *buffer);
void pl_buffer_release(pl_buffer *buffer);

/* Whether plait allocated `buffer` and the caller holds its only reference. */
bool pl_buffer_is_exclusive(const pl_buffer *buffer);

#endif
