/* A pool of threads for splitting one operator's work. */
#ifndef PL_BASE_THREADS_H
#define PL_BASE_THREADS_H

#include "base/env.h"

typedef struct pl_threads pl_threads;

/* Makes a pool of `count` threads, the caller's included; 0 means one for each usable core. Workers
 * start on first use. Wherever a pool is asked for, NULL means the caller alone. */
plait_status pl_threads_create(pl_env *env, int count, pl_threads **out_threads);
void pl_threads_destroy(pl_threads *threads);

int pl_threads_count(const pl_threads *threads);

/* Does items [begin, end) of some work. `worker`, under pl_threads_count(), tells apart the threads
 * of one pl_parallel() call, for scratch memory. It may not use the call's pl_env. */
typedef void pl_range_function(void *user, int64_t begin, int64_t end, int worker);

/* Does items [0, count) and returns when all are done. `item_cost` is one item's rough cost in
 * cycles: cheap work stays on the calling thread. So does all work when the pool is busy, which
 * includes a nested call. How the items are cut up and shared out varies, so an item's result must
 * not depend on that. */
void pl_parallel(pl_threads *threads, int64_t count, double item_cost, pl_range_function *work,
                 void *user);

#endif
