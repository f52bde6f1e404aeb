/* A caller puts its job in a *slot* of its own, and deals the job's pieces out to a *team*: seat 0
 * is the caller, and the other seats are consecutive workers. Each seat has a *share* of the
 * pieces. A thread does its own share first, so that it meets the same data in each job, and then
 * steals from the others. The caller waits for pieces, never for threads, so a worker that is
 * asleep, descheduled or busy with another job holds nothing up.
 *
 * The protocol takes no lock. A slot announces each job by a *ticket*: one word, which has a serial
 * number and says who has which seat and how many pieces there are. A share is a word too: the
 * serial number of the last job that took pieces from it, and how many that took. So a new ticket
 * alone fills all the shares. Workers report their pieces to a counter for each *row* of seats.
 * Thus no thread touches more than a few dozen words for a job, and only the ticket is touched by
 * more than a few threads, so a job costs much the same for any team.
 *
 * Invariant: a job and its ticket stay in their slot until each of its pieces is reported done, and
 * by then each of its shares says that all of its pieces are taken.
 *
 * A thread takes a piece by a compare-and-swap on a share. One with another serial number counts as
 * full only if, after reading it, the thread still finds its ticket in the slot. If the swap
 * succeeds, then by the invariant the job is the current one, and the thread may read it until it
 * reports the piece. A worker with an outdated ticket takes nothing, and touches only atomic words,
 * which last as long as the pool. The ticket releases the job to those who take pieces, and their
 * reports release the results to the caller.
 *
 * A worker sets `is_parked` and then reads the tickets; a caller writes its ticket and then reads
 * `is_parked`. These are sequentially consistent, so at least one of them sees the other. Whoever
 * clears the flag decides: either the worker stays up, or it parks and is unparked exactly once.
 *
 * The library's lock guards what is rare: adding workers and slots, and counting references. */
#include "base/thread_pool.h"

#include "base/buffer.h"
#include "base/integer.h"
#include "base/memory.h"
#include "base/os.h"

enum {
    MAX_SLOTS = 256, /* More callers than this at once would find no idle worker anyway. */
    /* Keeps words that different threads write apart. Many CPUs fetch cache lines in pairs. */
    SEPARATION = 128,
    /* A worker stops stealing after this many empty shares in a row, so that a job costs reads in
     * proportion to its team. A share has about as many pieces, and so no use for more thieves. */
    MAX_EMPTY_SHARES = 8,
    ROW_SEATS = 8,
    /* Each seat unparks this many others, so that the caller makes few system calls. */
    WAKE_FAN_OUT = 8,
    SPINS_PER_CLOCK_READ = 64,
    SPINS_BEFORE_YIELDING = 4096,
};

/* How long an idle worker spins before it parks. It spans the serial work between a run's jobs. */
static const double spin_seconds = 500e-6;

typedef struct counter {
    _Atomic uint64_t word;
    char padding[SEPARATION - sizeof(uint64_t)];
} counter;

typedef struct slot {
    atomic_bool is_taken;
    pl_buffer *memory; /* Its caller's own. */
    char padding[SEPARATION];
    _Atomic uint64_t ticket;
    pl_job job;
    char more_padding[SEPARATION];
    counter reports[PL_MAX_THREADS / ROW_SEATS]; /* The pieces that the workers have done. */
    counter shares[];                            /* By seat. */
} slot;

typedef struct worker {
    pl_thread_pool *pool;
    atomic_bool is_parked;
    pl_buffer *memory;
    pl_os_thread thread;
} worker;

struct plait_thread_pool {
    plait_context *context;
    int size, references;
    bool grows; /* It starts only the workers that the largest cap so far needs, and not all. */
    atomic_uint fork_count; /* Of the process to which the workers and the jobs belong. */
    atomic_int requested;   /* How many workers have been asked for. */
    atomic_int started;     /* As many, unless the system refused some. */
    atomic_bool is_stopping;
    _Atomic(slot *) slots[MAX_SLOTS]; /* Filled from the first, and never emptied. */
    worker workers[];
};

static _Thread_local struct {
    bool is_in_job;
    const pl_buffer *memory; /* Its own, unless it is outside a job or in a nested one. */
    int usual_slot; /* A caller that keeps to one slot keeps its workers, and their caches. */
} this_thread;

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Pages that no job touches cost nothing, except under a budget. Threads do without in that case,
 * and if memory is short. */
static pl_buffer *make_own_memory(const pl_thread_pool *pool) {
    pl_env env;
    pl_env_init(&env, pool->context);
    return pl_context_is_capped(pool->context) ? NULL : pl_buffer_create(&env, PL_OWN_MEMORY);
}

void *pl_own_memory(void) {
    return this_thread.memory ? this_thread.memory->data : NULL;
}

/* Tickets */

/* Seat 1 is worker number `first`, and the later seats follow it round a ring of workers. */
typedef struct team {
    int helpers, first, ring;
} team;

/* From the lowest bits up, a ticket has its number of pieces, a byte for each field of the team,
 * and its serial number, which is never 0. A share has the first and the last of these. */
enum { PIECE_BITS = 12, MOST_PIECES = (1 << PIECE_BITS) - 1, SERIAL_SHIFT = PIECE_BITS + 24 };
_Static_assert(PL_MAX_THREADS - 1 <= 0xFF, "a ticket numbers the workers in a byte");

static uint64_t serial_of(uint64_t word) {
    return word >> SERIAL_SHIFT;
}

static int pieces_of(uint64_t word) {
    return (int)(word & MOST_PIECES);
}

static uint64_t make_ticket(uint64_t serial, team t, int64_t pieces) {
    uint64_t seating = (uint64_t)(t.ring << 16 | t.first << 8 | t.helpers);
    return serial << SERIAL_SHIFT | seating << PIECE_BITS | (uint64_t)pieces;
}

static team team_of(uint64_t ticket) {
    uint64_t seating = ticket >> PIECE_BITS;
    return (team){(uint8_t)seating, (uint8_t)(seating >> 8), (uint8_t)(seating >> 16)};
}

/* The seat of worker number `index`, or 0 if it has none. */
static int seat_of(team t, int index) {
    int seat = index - t.first + 1 + (index < t.first ? t.ring : 0);
    return index < t.ring && seat <= t.helpers ? seat : 0;
}

/* Slots start their teams at 0, 1/2, 1/4, 3/4, 1/8... of the ring: the van der Corput sequence,
 * which keeps the teams well apart however many are at work. */
static int first_worker(int slot_index, int ring) {
    int numerator = 0, denominator = 1;
    for (; slot_index > 0; slot_index /= 2, denominator *= 2)
        numerator = 2 * numerator + slot_index % 2;
    return ring * numerator / denominator;
}

/* Doing a job */

/* Does what is left of the share of seat `owner`, and returns the number of pieces. */
static int drain_share(slot *s, uint64_t ticket, int owner, int seat) {
    _Atomic uint64_t *word = &s->shares[owner].word;
    int pieces = pieces_of(ticket), seats = team_of(ticket).helpers + 1, done = 0;
    int64_t first = pl_part_start(pieces, seats, owner);
    int64_t count = pl_part_start(pieces, seats, owner + 1) - first;
    for (;;) {
        uint64_t seen = atomic_load(word);
        int taken = serial_of(seen) == serial_of(ticket) ? pieces_of(seen) : 0;
        if (taken == count || (taken == 0 && atomic_load(&s->ticket) != ticket)) return done;
        uint64_t claim = make_ticket(serial_of(ticket), (team){0}, taken + 1);
        if (!atomic_compare_exchange_weak(word, &seen, claim)) continue;
        const pl_job *job = &s->job;
        job->work(job->user, pl_part_start(job->items, pieces, first + taken),
                  pl_part_start(job->items, pieces, first + taken + 1), seat);
        done++;
    }
}

/* A worker's part in a job. It reports before it looks further, which the caller need not await. */
static void help(slot *s, uint64_t ticket, int seat) {
    int seats = team_of(ticket).helpers + 1;
    for (int turn = 0, empty = 0; turn < seats && empty < MAX_EMPTY_SHARES; turn++) {
        int done = drain_share(s, ticket, (seat + turn) % seats, seat);
        if (done > 0) atomic_fetch_add(&s->reports[seat / ROW_SEATS].word, (uint64_t)done);
        empty = done > 0 ? 0 : empty + 1;
    }
}

static void wake(worker *w) {
    if (atomic_load(&w->is_parked) && atomic_exchange(&w->is_parked, false))
        pl_os_thread_unpark(&w->thread);
}

/* Wakes the children of `seat` in a tree whose root is the caller. */
static void wake_children(pl_thread_pool *pool, team t, int seat) {
    int last = (int)pl_min(t.helpers, (int64_t)(seat + 1) * WAKE_FAN_OUT);
    for (int child = seat * WAKE_FAN_OUT + 1; child <= last; child++)
        wake(&pool->workers[(t.first + child - 1) % t.ring]);
}

/* Workers */

/* Helps with each job that is new since the tickets `seen`. Tells whether it had a seat in any. */
static bool visit_slots(worker *self, uint64_t *seen) {
    pl_thread_pool *pool = self->pool;
    bool had_seat = false;
    slot *s;
    for (int i = 0; i < MAX_SLOTS && (s = atomic_load(&pool->slots[i])); i++) {
        uint64_t ticket = atomic_load(&s->ticket);
        if (ticket == seen[i]) continue;
        seen[i] = ticket;
        int seat = seat_of(team_of(ticket), (int)(self - pool->workers));
        if (seat == 0) continue;
        had_seat = true;
        wake_children(pool, team_of(ticket), seat);
        help(s, ticket, seat);
    }
    return had_seat;
}

/* Tells whether a job came before it was time to park or to stop. */
static bool spin_for_job(worker *self, uint64_t *seen) {
    double give_up = pl_now() + spin_seconds;
    for (unsigned spins = 1; !atomic_load(&self->pool->is_stopping); spins++) {
        if (visit_slots(self, seen)) return true;
        if (spins % SPINS_PER_CLOCK_READ == 0 && pl_now() > give_up) break;
        relax();
    }
    return false;
}

static void park(worker *self, uint64_t *seen) {
    atomic_store(&self->is_parked, true);
    bool stays_up = visit_slots(self, seen) || atomic_load(&self->pool->is_stopping);
    if (!stays_up || !atomic_exchange(&self->is_parked, false)) pl_os_thread_park(&self->thread);
}

static void serve(void *argument) {
    worker *self = argument;
    uint64_t seen[MAX_SLOTS] = {0};
    this_thread.is_in_job = true;
    this_thread.memory = self->memory;
    while (!atomic_load(&self->pool->is_stopping))
        if (!spin_for_job(self, seen)) park(self, seen);
}

/* The ticket goes first, so that nobody takes a cleared share for a full one. */
static void forget_jobs(const pl_thread_pool *pool, slot *s) {
    atomic_store(&s->ticket, 0);
    for (int seat = 0; seat < pool->size; seat++)
        atomic_store(&s->shares[seat].word, 0);
}

/* A forked child has none of its parent's workers, nor the callers of the jobs in the slots. */
static void forget_parent(pl_thread_pool *pool) {
    atomic_store(&pool->requested, 0);
    atomic_store(&pool->started, 0);
    slot *s;
    for (int i = 0; i < MAX_SLOTS && (s = atomic_load(&pool->slots[i])); i++) {
        forget_jobs(pool, s);
        atomic_store(&s->is_taken, false);
    }
    atomic_store(&pool->fork_count, pl_os_fork_count());
}

static bool was_forked(const pl_thread_pool *pool) {
    return atomic_load(&pool->fork_count) != pl_os_fork_count();
}

/* Grows the pool to `count` workers, if the system allows. Returns how many it has. */
static int start_workers(pl_thread_pool *pool, int count) {
    if (!was_forked(pool) && atomic_load(&pool->requested) >= count)
        return atomic_load(&pool->started);
    pl_os_lock();
    if (was_forked(pool)) forget_parent(pool);
    int started = atomic_load(&pool->started);
    for (; started < count; started++) {
        worker *next = &pool->workers[started];
        next->pool = pool;
        if (!next->memory) next->memory = make_own_memory(pool);
        atomic_store(&next->is_parked, false);
        if (!pl_os_thread_start(&next->thread, serve, next)) break;
    }
    atomic_store(&pool->started, started);
    if (atomic_load(&pool->requested) < count) atomic_store(&pool->requested, count);
    pl_os_unlock();
    return started;
}

static void stop_workers(pl_thread_pool *pool) {
    int count = was_forked(pool) ? 0 : atomic_load(&pool->started);
    atomic_store(&pool->is_stopping, true);
    for (int i = 0; i < count; i++)
        wake(&pool->workers[i]);
    for (int i = 0; i < count; i++)
        pl_os_thread_join(&pool->workers[i].thread);
}

/* Callers */

static void free_slot(slot *s) {
    if (s) pl_buffer_release(s->memory);
    pl_free(s);
}

/* Slot number `index`, which is made if there is none yet; NULL if memory is short. */
static slot *slot_at(pl_thread_pool *pool, int index) {
    slot *existing = atomic_load(&pool->slots[index]);
    if (existing) return existing;
    pl_env env;
    pl_env_init(&env, pool->context);
    slot *made = pl_alloc_zeroed(&env, 1, sizeof(slot) + (size_t)pool->size * sizeof(counter));
    if (made) made->memory = make_own_memory(pool);
    if (!made || atomic_compare_exchange_strong(&pool->slots[index], &existing, made)) return made;
    free_slot(made);
    return existing;
}

static bool try_to_take(slot *s) {
    return !atomic_load(&s->is_taken) && !atomic_exchange(&s->is_taken, true);
}

/* Takes a free slot, which becomes this thread's usual one; NULL if there is none. */
static slot *take_slot(pl_thread_pool *pool) {
    slot *s = atomic_load(&pool->slots[this_thread.usual_slot]);
    if (s && try_to_take(s)) return s;
    for (int i = 0; i < MAX_SLOTS && (s = slot_at(pool, i)); i++) {
        if (!try_to_take(s)) continue;
        this_thread.usual_slot = i;
        return s;
    }
    return NULL;
}

/* Returns the job's ticket. */
static uint64_t post(const pl_thread_pool *pool, slot *s, const pl_job *job, team t) {
    /* Before serial numbers start again, no share may be left with an old one. */
    if (serial_of(atomic_load(&s->ticket)) == serial_of(UINT64_MAX)) forget_jobs(pool, s);
    uint64_t serial = serial_of(atomic_load(&s->ticket)) + 1;
    uint64_t ticket = make_ticket(serial, t, pl_min(job->pieces, MOST_PIECES));
    for (int row = 0; row <= t.helpers / ROW_SEATS; row++)
        atomic_store_explicit(&s->reports[row].word, 0, memory_order_relaxed);
    s->job = *job;
    atomic_store(&s->ticket, ticket);
    return ticket;
}

static int count_reported(const slot *s, team t) {
    uint64_t pieces = 0;
    for (int row = 0; row <= t.helpers / ROW_SEATS; row++)
        pieces += atomic_load(&s->reports[row].word);
    return (int)pieces;
}

/* The caller's part in a job. While it is unfinished the caller goes on through the shares, so that
 * none is left to a worker that never comes. */
static void lead(slot *s, uint64_t ticket) {
    team t = team_of(ticket);
    int awaited = pieces_of(ticket);
    for (int owner = 0; owner <= t.helpers; owner++) {
        if (owner > 0 && owner % ROW_SEATS == 0 && count_reported(s, t) == awaited) return;
        awaited -= drain_share(s, ticket, owner, 0);
    }
    for (int spins = 0; spins < SPINS_BEFORE_YIELDING; spins++) {
        if (count_reported(s, t) == awaited) return;
        relax();
    }
    while (count_reported(s, t) != awaited)
        pl_os_yield();
}

void pl_run_alone(const pl_job *job) {
    const pl_buffer *memory = this_thread.memory;
    this_thread.memory = NULL;
    job->work(job->user, 0, job->items, 0);
    this_thread.memory = memory;
}

void pl_thread_pool_run(pl_thread_pool *pool, int cap, const pl_job *job) {
    int wanted = (pool->grows ? cap : pool->size) - 1;
    int workers = this_thread.is_in_job ? 0 : start_workers(pool, wanted);
    slot *s = workers > 0 ? take_slot(pool) : NULL;
    if (!s) {
        pl_run_alone(job);
        return;
    }
    team t = {.helpers = (int)pl_min(pl_min(cap, job->pieces) - 1, workers),
              .first = first_worker(this_thread.usual_slot, workers),
              .ring = workers};
    uint64_t ticket = post(pool, s, job, t);
    wake_children(pool, t, 0);
    this_thread.is_in_job = true;
    this_thread.memory = s->memory;
    lead(s, ticket);
    this_thread.memory = NULL;
    this_thread.is_in_job = false;
    atomic_store_explicit(&s->is_taken, false, memory_order_release);
}

/* Life cycle */

static pl_thread_pool *default_pool; /* It holds no reference of its own. */

plait_status pl_thread_pool_create(pl_env *env, int size, pl_thread_pool **out_pool) {
    pl_thread_pool *pool = *out_pool =
        pl_alloc_zeroed(env, 1, sizeof *pool + (size_t)(size - 1) * sizeof(worker));
    if (!pool) return pl_status(env);
    pool->context = env->context;
    pool->size = size;
    pool->references = 1;
    return PLAIT_OK;
}

/* Retains the default pool. If there is none, then `candidate`, which may be NULL, becomes it. */
static pl_thread_pool *share_default(pl_thread_pool *candidate) {
    pl_os_lock();
    if (default_pool)
        default_pool->references++;
    else
        default_pool = candidate;
    pl_thread_pool *pool = default_pool;
    pl_os_unlock();
    return pool;
}

plait_status pl_thread_pool_default(pl_env *env, pl_thread_pool **out_pool) {
    if ((*out_pool = share_default(NULL))) return PLAIT_OK;
    pl_env own;
    pl_env_init(&own, NULL);
    pl_thread_pool *made;
    pl_thread_pool_create(&own, PL_MAX_THREADS, &made);
    if (!made) return pl_fail(env, pl_status(&own), "%s", own.error.message);
    made->grows = true;
    if ((*out_pool = share_default(made)) != made) pl_thread_pool_release(made);
    return PLAIT_OK;
}

pl_thread_pool *pl_thread_pool_retain(pl_thread_pool *pool) {
    pl_os_lock();
    pool->references++;
    pl_os_unlock();
    return pool;
}

void pl_thread_pool_release(pl_thread_pool *pool) {
    if (!pool) return;
    pl_os_lock();
    bool is_last = --pool->references == 0;
    if (is_last && pool == default_pool) default_pool = NULL;
    pl_os_unlock();
    if (!is_last) return;
    stop_workers(pool);
    for (int i = 0; i < MAX_SLOTS; i++)
        free_slot(atomic_load(&pool->slots[i]));
    for (int i = 0; i < pool->size - 1; i++)
        pl_buffer_release(pool->workers[i].memory);
    pl_free(pool);
}

int pl_thread_pool_size(const pl_thread_pool *pool) {
    return pool->size;
}
