/* Worker threads for sessions and trainers.
 *
 * By default they all share one pool. It grows to the largest `threads` that any of them runs with,
 * less one for the caller, and ends with the last of them. Concurrent runs share its workers. A
 * pool of your own keeps some sessions' workers apart from the rest, or lets concurrent runs use
 * more workers together than each may alone. Any pool works in a forked child. */
#ifndef PLAIT_THREAD_POOL_H
#define PLAIT_THREAD_POOL_H

#include "plait/base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_thread_pool plait_thread_pool;

/* Makes a pool on which one run can use `threads` threads, at most 256; 0 means one for each usable
 * core. The caller of a run is one of them, so the pool has `threads - 1` workers, which start when
 * they are first needed. */
PLAIT_API plait_status plait_thread_pool_create(plait_context *context, int threads,
                                                plait_thread_pool **out_pool, plait_error *error);

/* Add and give up a reference, from any thread. Each session or trainer on the pool holds its own.
 * When the last goes, the workers have ended before the call returns. */
PLAIT_API plait_thread_pool *plait_thread_pool_retain(plait_thread_pool *pool);
PLAIT_API void plait_thread_pool_release(plait_thread_pool *pool);

/* The most threads that one run on the pool can use. */
PLAIT_API int plait_thread_pool_size(const plait_thread_pool *pool);

#ifdef __cplusplus
}
#endif

#endif
