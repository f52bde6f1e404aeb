/* Worker threads that any number of callers share. Kernels use them through base/threads.h. */
#ifndef PL_BASE_THREAD_POOL_H
#define PL_BASE_THREAD_POOL_H

#include "base/threads.h"

/* The most threads that can work on one job. */
enum { PL_MAX_THREADS = 256 };

/* Makes a pool, with one reference, for jobs of up to `size` threads. That includes a job's caller,
 * so the pool has `size - 1` workers. They start with the first job, and again in a forked child.
 */
plait_status pl_thread_pool_create(pl_env *env, int size, pl_thread_pool **out_pool);

/* Gives a reference to the process's default pool. Its size is PL_MAX_THREADS, but it starts only
 * the workers that the largest cap among its jobs needs. It is made anew whenever nobody holds one,
 * and is charged to the default context. */
plait_status pl_thread_pool_default(pl_env *env, pl_thread_pool **out_pool);

/* Releasing the last reference ends the workers and waits for them. Releasing ignores NULL. */
pl_thread_pool *pl_thread_pool_retain(pl_thread_pool *pool);
void pl_thread_pool_release(pl_thread_pool *pool);

int pl_thread_pool_size(const pl_thread_pool *pool);

/* Items [0, items) of some work, to be cut into `pieces` even ranges. */
typedef struct pl_job {
    pl_range_function *work;
    void *user;
    int64_t items, pieces;
} pl_job;

/* Does a job on at most `cap` threads, which is no more than the pool's size, and on no more
 * threads than it has pieces. It never fails: the caller does whatever no worker does. A job that
 * is started from within another gets no workers. */
void pl_thread_pool_run(pl_thread_pool *pool, int cap, const pl_job *job);

/* Does all of a job on the calling thread, without the own memory of any job around it. */
void pl_run_alone(const pl_job *job);

#endif
