#include "plait/thread_pool.h"

#include "base/integer.h"
#include "base/os.h"
#include "base/thread_pool.h"

plait_status plait_thread_pool_create(plait_context *context, int threads,
                                      plait_thread_pool **out_pool, plait_error *error) {
    pl_env env;
    pl_env_init(&env, context);
    *out_pool = NULL;
    if (threads == 0) threads = (int)pl_min(pl_os_usable_cores(), PL_MAX_THREADS);
    if (threads < 0 || threads > PL_MAX_THREADS)
        pl_fail(&env, PLAIT_INVALID_ARGUMENT, "a pool has from 1 to %d threads, not %d",
                PL_MAX_THREADS, threads);
    else
        pl_thread_pool_create(&env, threads, out_pool);
    return pl_env_finish(&env, error);
}

plait_thread_pool *plait_thread_pool_retain(plait_thread_pool *pool) {
    return pl_thread_pool_retain(pool);
}

void plait_thread_pool_release(plait_thread_pool *pool) {
    pl_thread_pool_release(pool);
}

int plait_thread_pool_size(const plait_thread_pool *pool) {
    return pl_thread_pool_size(pool);
}
