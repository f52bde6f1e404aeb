/* Splitting one operator's work among threads. */
#ifndef PL_BASE_THREADS_H
#define PL_BASE_THREADS_H

#include "base/env.h"

/* This is the public plait_thread_pool. */
typedef struct plait_thread_pool pl_thread_pool;

/* The right to use up to some number of threads, the caller's included, from a pool. Any number of
 * callers may use one at once, and each has that cap. Wherever one is asked for, NULL means the
 * caller alone. */
typedef struct pl_threads pl_threads;

/* Takes up to `count` threads from the default pool; 0 means one for each usable core. */
plait_status pl_threads_create(pl_env *env, int count, pl_threads **out_threads);

/* The same from `pool`, unless that is NULL. Its size limits `count`, and is what 0 means. */
plait_status pl_threads_create_on(pl_env *env, pl_thread_pool *pool, int count,
                                  pl_threads **out_threads);

void pl_threads_destroy(pl_threads *threads);

/* The cap. */
int pl_threads_count(const pl_threads *threads);

/* Does items [begin, end) of some work. `worker`, under pl_threads_count(), tells apart the threads
 * of one pl_parallel() call, for scratch memory. It may not use the call's pl_env. */
typedef void pl_range_function(void *user, int64_t begin, int64_t end, int worker);

/* Does items [0, count) and returns when all are done. `item_cost` is one item's rough cost in
 * cycles: small work gets fewer threads, and the smallest stays on the calling thread, as does a
 * nested call. How the items are cut up and shared out varies, so an item's result must not depend
 * on that. */
void pl_parallel(pl_threads *threads, int64_t count, double item_cost, pl_range_function *work,
                 void *user);

/* Within a `work` function: this many aligned bytes that no other thread ever touches, or NULL if
 * there are none. They keep their contents from piece to piece of one job. Scratch memory that is
 * handed out anew has to be taken from other cores' caches, which can cost as much as the work. */
enum { PL_OWN_MEMORY = 2 << 20 };
void *pl_own_memory(void);

/* How many threads there were pieces for in the calling thread's jobs since it last asked: a mean,
 * weighted by the costs that were stated, and so the same on any number of cores. */
double pl_take_parallelism(void);

#endif
