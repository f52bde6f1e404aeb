/* A job is cut into pieces, and each thread is dealt a run of them. It does its own first, so that
 * the same thread meets the same data on each call, and then helps with the others'. The caller
 * waits for pieces, never for threads, so a worker that is asleep, descheduled or lost to fork()
 * holds nothing up. No lock is ever held. */
#include "base/threads.h"

#include "base/integer.h"
#include "base/os.h"
#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    MAX_THREADS = 256,
    PIECES_PER_THREAD = 8,
    SMALLEST_PIECE = 6000, /* In cycles: well above the cost of handing one over. */
    CACHE_LINE = 64,
};
static const double spin_seconds = 500e-6;

typedef struct worker {
    atomic_int pieces_left;
    atomic_bool asleep;
    sem_t alarm;
    pthread_t thread;
    pl_threads *pool;
    char padding[CACHE_LINE];
} worker;

struct pl_threads {
    int count, started;
    pid_t process; /* The one that the workers were started in; 0 before that. */
    atomic_bool busy, stopping;

    /* The job. Workers read it only while they hold one of its pieces. */
    pl_range_function *work;
    void *user;
    int64_t items, pieces;

    atomic_uint generation;
    char padding[CACHE_LINE];
    atomic_int pieces_done;
    char more_padding[CACHE_LINE];
    worker workers[]; /* Number 0 is the caller. */
};

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Where part `index` starts when `total` things are cut into `parts` that are as even as can be. */
static int64_t share_start(int64_t total, int64_t parts, int64_t index) {
    return total / parts * index + pl_min(index, total % parts);
}

/* Does pieces until none is left to take, and returns how many. */
static int help(pl_threads *pool, int self) {
    int done = 0;
    for (int turn = 0; turn < pool->count; turn++) {
        int owner = (self + turn) % pool->count;
        atomic_int *pieces_left = &pool->workers[owner].pieces_left;
        for (int left = atomic_load(pieces_left); left > 0; left = atomic_load(pieces_left)) {
            if (!atomic_compare_exchange_weak(pieces_left, &left, left - 1)) continue;
            int64_t piece = share_start(pool->pieces, pool->count, owner + 1) - left;
            pool->work(pool->user, share_start(pool->items, pool->pieces, piece),
                       share_start(pool->items, pool->pieces, piece + 1), self);
            done++;
        }
    }
    return done;
}

static void await_job(worker *self, unsigned seen) {
    atomic_uint *generation = &self->pool->generation;
    double give_up = pl_now() + spin_seconds;
    for (unsigned spins = 1; atomic_load(generation) == seen; spins++) {
        relax();
        if (spins % 64 != 0 || pl_now() < give_up) continue;
        /* Whoever clears `asleep` decides: the caller posts the alarm, or this thread stays up. */
        atomic_store(&self->asleep, true);
        if (atomic_load(generation) != seen && atomic_exchange(&self->asleep, false)) return;
        while (sem_wait(&self->alarm) != 0) {
        }
    }
}

static void *serve(void *argument) {
    worker *self = argument;
    pl_threads *pool = self->pool;
    for (;;) {
        unsigned seen = atomic_load(&pool->generation);
        if (atomic_load(&pool->stopping)) return NULL;
        int done = help(pool, (int)(self - pool->workers));
        if (done > 0) atomic_fetch_add(&pool->pieces_done, done);
        await_job(self, seen);
    }
}

/* A worker that cannot be started is simply missed: the others do its pieces. */
static void start_workers(pl_threads *pool) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* Signals are for the program's own threads. */
    pool->process = getpid();
    for (pool->started = 1; pool->started < pool->count; pool->started++) {
        worker *next = &pool->workers[pool->started];
        next->pool = pool;
        atomic_store(&next->asleep, false);
        if (sem_init(&next->alarm, 0, 0) || pthread_create(&next->thread, NULL, serve, next)) break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void announce(pl_threads *pool) {
    atomic_fetch_add(&pool->generation, 1);
    for (int i = 1; i < pool->started; i++) {
        worker *other = &pool->workers[i];
        if (atomic_load(&other->asleep) && atomic_exchange(&other->asleep, false))
            sem_post(&other->alarm);
    }
}

static void run_job(pl_threads *pool) {
    if (!pool->process) start_workers(pool);
    atomic_store(&pool->pieces_done, 0);
    for (int i = 0; i < pool->count; i++)
        atomic_store(&pool->workers[i].pieces_left,
                     (int)(share_start(pool->pieces, pool->count, i + 1) -
                           share_start(pool->pieces, pool->count, i)));
    announce(pool);
    int owed = (int)pool->pieces - help(pool, 0);
    for (int spins = 0; atomic_load(&pool->pieces_done) < owed; spins += spins < 4096)
        spins < 4096 ? relax() : (void)sched_yield();
    /* Nobody helped. If this is a forked child, nobody will until workers are started anew. */
    if (owed == 0 && pool->process != getpid()) pool->process = 0;
}

void pl_parallel(pl_threads *threads, int64_t count, double item_cost, pl_range_function *work,
                 void *user) {
    if (count <= 0) return;
    int64_t pieces = threads ? pl_min(count, (int64_t)threads->count * PIECES_PER_THREAD) : 1;
    double worthwhile = (double)count * item_cost / SMALLEST_PIECE;
    if (worthwhile < (double)pieces) pieces = (int64_t)worthwhile;
    if (pieces < 2 || threads->count == 1 || atomic_exchange(&threads->busy, true)) {
        work(user, 0, count, 0);
        return;
    }
    if (pieces < count && pieces > threads->count) pieces -= pieces % threads->count;
    threads->work = work;
    threads->user = user;
    threads->items = count;
    threads->pieces = pieces;
    run_job(threads);
    atomic_store(&threads->busy, false);
}

plait_status pl_threads_create(pl_env *env, int count, pl_threads **out_threads) {
    count = (int)pl_min(count > 0 ? count : pl_os_usable_cores(), MAX_THREADS);
    *out_threads = pl_alloc_zeroed(env, 1, sizeof(pl_threads) + (size_t)count * sizeof(worker));
    if (!*out_threads) return pl_status(env);
    (*out_threads)->count = count;
    return PLAIT_OK;
}

void pl_threads_destroy(pl_threads *threads) {
    if (threads && threads->process == getpid()) {
        atomic_store(&threads->stopping, true);
        announce(threads);
        for (int i = 1; i < threads->started; i++) {
            pthread_join(threads->workers[i].thread, NULL);
            sem_destroy(&threads->workers[i].alarm);
        }
    }
    pl_free(threads);
}

int pl_threads_count(const pl_threads *threads) {
    return threads ? threads->count : 1;
}
