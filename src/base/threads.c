#include "base/threads.h"

#include "base/integer.h"
#include "base/memory.h"
#include "base/os.h"
#include "base/thread_pool.h"

#include <math.h>

enum {
    PIECES_PER_THREAD = 8, /* Enough for stealing to even out threads of unequal speed. */
    SMALLEST_PIECE = 6000, /* In cycles: well above the cost of handing one over. */
    /* Once a job is posted, one more thread costs it little, and is worth this many cycles. */
    SMALLEST_SHARE = 1500,
};

struct pl_threads {
    pl_thread_pool *pool; /* The default pool is not held for a cap of 1. */
    int cap;
};

plait_status pl_threads_create_on(pl_env *env, pl_thread_pool *pool, int count,
                                  pl_threads **out_threads) {
    int most = pool ? pl_thread_pool_size(pool) : PL_MAX_THREADS;
    if (count <= 0) count = pool ? most : pl_os_usable_cores();
    pl_threads *threads = *out_threads = pl_alloc_zeroed(env, 1, sizeof *threads);
    if (!threads) return pl_status(env);
    threads->cap = (int)pl_min(count, most);
    if (pool) threads->pool = pl_thread_pool_retain(pool);
    if (pool || threads->cap == 1 || pl_thread_pool_default(env, &threads->pool) == PLAIT_OK)
        return PLAIT_OK;
    pl_free(threads);
    *out_threads = NULL;
    return pl_status(env);
}

plait_status pl_threads_create(pl_env *env, int count, pl_threads **out_threads) {
    return pl_threads_create_on(env, NULL, count, out_threads);
}

void pl_threads_destroy(pl_threads *threads) {
    if (threads) pl_thread_pool_release(threads->pool);
    pl_free(threads);
}

int pl_threads_count(const pl_threads *threads) {
    return threads ? threads->cap : 1;
}

/* What some jobs cost, and the sum of each one's cost times the threads that had a piece of it. */
typedef struct tally {
    double cycles, thread_cycles;
} tally;

static _Thread_local tally own_jobs;

static int64_t count_pieces(int cap, int64_t items, double cycles) {
    if (cycles < 2 * SMALLEST_PIECE) return 1;
    int64_t pieces = pl_min(items, (int64_t)cap * PIECES_PER_THREAD);
    double worthwhile = fmax(cycles / SMALLEST_PIECE, fmin(cycles / SMALLEST_SHARE, cap));
    if (worthwhile < (double)pieces) pieces = (int64_t)worthwhile;
    return pieces < items && pieces > cap ? pieces - pieces % cap : pieces;
}

void pl_parallel(pl_threads *threads, int64_t count, double item_cost, pl_range_function *work,
                 void *user) {
    if (count <= 0) return;
    int cap = pl_threads_count(threads);
    if (cap == 1) {
        pl_run_alone(&(pl_job){work, user, count, 1});
        return;
    }
    double cycles = (double)count * item_cost;
    int64_t pieces = count_pieces(cap, count, cycles);
    tally before = own_jobs; /* Jobs within this one are a part of it. */
    if (pieces < 2)
        pl_run_alone(&(pl_job){work, user, count, 1});
    else
        pl_thread_pool_run(threads->pool, cap, &(pl_job){work, user, count, pieces});
    own_jobs = (tally){before.cycles + cycles,
                       before.thread_cycles + cycles * (double)pl_min(pieces, cap)};
}

double pl_take_parallelism(void) {
    tally taken = own_jobs;
    own_jobs = (tally){0};
    return taken.cycles > 0 ? taken.thread_cycles / taken.cycles : 1;
}
