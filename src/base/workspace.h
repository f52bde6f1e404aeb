/* The memory of a run: an aligned arena that hands out buffers and takes them back as they die.
 *
 * The same requests get the same addresses, and the arena grows geometrically, so a repeated run
 * allocates nothing. A workspace and its buffers belong to one thread at a time. A
 * zeroed workspace is empty and ready, and must not move once used. */
#ifndef PL_BASE_WORKSPACE_H
#define PL_BASE_WORKSPACE_H

#include "base/buffer.h"

typedef struct pl_workspace {
    struct pl_workspace_chunk *chunks;
    struct pl_workspace_block *free_blocks[64]; /* By the position of their size's top bit. */
    uint64_t nonempty;                          /* Bit n is set when free_blocks[n] has a block. */
    size_t capacity;                            /* Of all chunks together. */
} pl_workspace;

/* An uninitialised buffer with one reference, or NULL with the error recorded. With a NULL
 * workspace it comes from the heap. */
pl_buffer *pl_workspace_take(pl_env *env, pl_workspace *workspace, size_t size);

/* With no buffer out: arranges for it to be one piece of `least` to `most` bytes. */
void pl_workspace_resize(pl_workspace *workspace, size_t least, size_t most);

/* Ends a run, with no buffer out: arranges for a workspace that grew in pieces to be one piece.
 * Returns how much of it the run reached into, gaps between buffers included. */
size_t pl_workspace_settle(pl_workspace *workspace);

/* With no buffer out: frees the memory, leaving the workspace empty and ready. */
void pl_workspace_free(pl_workspace *workspace);

#endif
