/* Reuses the memory of a run's large outputs once their owner has let go of them. Fresh memory from
 * the system costs a page fault for each page, which can take longer than computing its contents.
 *
 * A zeroed recycler is empty and ready. It belongs to one thread at a time, but the buffers may be
 * released on any thread, and may outlive it. */
#ifndef PL_BASE_RECYCLER_H
#define PL_BASE_RECYCLER_H

#include "base/tensor.h"

typedef struct pl_recycler {
    pl_buffer **watched; /* Oldest first; NULL where one has been taken. */
    size_t count, capacity;
    size_t last_run, this_run; /* Where the buffers of those runs start. */
} pl_recycler;

/* Like pl_tensor_allocate() on the heap. `recycler` may be NULL. */
plait_status pl_recycler_allocate(pl_env *env, pl_recycler *recycler, pl_tensor *tensor);

/* Keeps a reference to the heap buffer of an output that is being handed over, if it is large.
 * `recycler` may be NULL. */
plait_status pl_recycler_watch(pl_env *env, pl_recycler *recycler, const pl_tensor *tensor);

/* Forgets all but the buffers of the run that has ended and of the one before. A decoder still
 * holds one step's outputs while the next step makes its own. */
void pl_recycler_end_run(pl_recycler *recycler);

void pl_recycler_free(pl_recycler *recycler);

#endif
