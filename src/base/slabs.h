/* Memory for large data that is written once and read on every run, such as packed weights. Pieces
 * lie one after another in slabs, so that they share huge pages and can be read as one stream. A
 * slab is freed with the last of its pieces. */
#ifndef PL_BASE_SLABS_H
#define PL_BASE_SLABS_H

#include "base/buffer.h"

/* Where the next piece goes. A zeroed one is ready. */
typedef struct pl_slabs {
    pl_buffer *open;
    char *next;
    size_t left, total;
} pl_slabs;

typedef struct pl_piece {
    void *data; /* Uninitialised, and aligned like a buffer. */
    size_t size;
    pl_buffer *slab; /* A reference, which keeps the piece. */
} pl_piece;

/* A zeroed piece means failure. */
pl_piece pl_slabs_take(pl_env *env, pl_slabs *slabs, size_t size);

/* Releases the latest piece, or a zeroed one, so that the next can take its place. */
void pl_slabs_give_back(pl_slabs *slabs, pl_piece piece);

/* Ends the taking. The pieces stay. */
void pl_slabs_close(pl_slabs *slabs);

#endif
