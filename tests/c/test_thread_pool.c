/* The thread pool: one caller, several at once, and a forked child. */
#include "base/thread_pool.h"
#include "support/suite.h"
#include "support/threads.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_THREADS = 64, MOST_ITEMS = 600, CALLERS = 4 };
static const double costly = 1e6;

static pl_threads *take_threads(pl_thread_pool *pool, int count) {
    pl_threads *threads;
    ck_assert_ok(pl_threads_create_on(test_env, pool, count, &threads));
    return threads;
}

static pl_thread_pool *make_pool(int size) {
    pl_thread_pool *pool;
    ck_assert_ok(pl_thread_pool_create(test_env, size, &pool));
    return pool;
}

static pthread_t spawn(void *(*run)(void *), void *argument) {
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run, argument), 0);
    return thread;
}

/* Counting visits. The counts are not atomic, so that ThreadSanitizer checks the pool's order. */

typedef struct tally {
    int cap, visits[MOST_ITEMS];
    const char *owners[MOST_THREADS]; /* Who has used each worker number. */
    atomic_bool has_stray;
} tally;

static void visit(void *user, int64_t begin, int64_t end, int worker) {
    static _Thread_local char me;
    tally *self = user;
    if (worker < 0 || worker >= self->cap || (self->owners[worker] && self->owners[worker] != &me))
        self->has_stray = true;
    else
        self->owners[worker] = &me;
    for (int64_t i = begin; i < end; i++)
        self->visits[i]++;
    if (begin % 64 == 0) pl_os_yield(); /* Lets the others in, on a machine with few cores. */
}

static bool does_each_item_once(pl_threads *threads, int count, double cost) {
    tally counted = {pl_threads_count(threads)};
    pl_parallel(threads, count, cost, visit, &counted);
    for (int i = 0; i < MOST_ITEMS; i++)
        if (counted.visits[i] != (i < count)) return false;
    return !counted.has_stray;
}

/* Returns NULL if all went well. */
static void *run_many_jobs(void *threads) {
    for (int count = 0; count <= MOST_ITEMS; count += count < 70 ? 1 : 53)
        if (!does_each_item_once(threads, count, count % 2 ? costly : 500)) return threads;
    return NULL;
}

static const int caps[] = {2, 3, 8, MOST_THREADS};

START_TEST(each_item_is_done_once) {
    pl_threads *threads = take_threads(NULL, caps[_i]);
    ck_assert_ptr_null(run_many_jobs(threads));
    pl_threads_destroy(threads);
}

START_TEST(concurrent_callers_keep_their_caps_and_their_items) {
    pl_threads *threads[] = {take_threads(NULL, 2), take_threads(NULL, 5), take_threads(NULL, 8)};
    pthread_t callers[8];
    for (int i = 0; i < PL_COUNT(callers); i++)
        callers[i] = spawn(run_many_jobs, threads[i % PL_COUNT(threads)]);
    for (int i = 0; i < PL_COUNT(callers); i++) {
        void *failure;
        pthread_join(callers[i], &failure);
        ck_assert_ptr_null(failure);
    }
    for (int i = 0; i < PL_COUNT(threads); i++)
        pl_threads_destroy(threads[i]);
}

/* Meetings. Each item waits for all the others, so a meeting needs a thread for each. */

typedef struct meeting {
    pl_threads *threads;
    int expected;
    atomic_int arrived, missed, displaced;
} meeting;

static bool await_count(const atomic_int *count, int expected) {
    for (double give_up = pl_now() + 30; *count < expected && pl_now() < give_up;)
        usleep(200);
    return *count >= expected;
}

static void attend(void *user, int64_t begin, int64_t end, int worker) {
    meeting *self = user;
    self->displaced += begin != worker;
    self->arrived++;
    self->missed += !await_count(&self->arrived, self->expected);
}

static void *bring_team(void *user) {
    meeting *self = user;
    pl_parallel(self->threads, pl_threads_count(self->threads), costly, attend, self);
    return NULL;
}

static bool whole_team_meets(pl_threads *threads) {
    meeting m = {threads, pl_threads_count(threads)};
    bring_team(&m);
    return m.missed == 0 && m.displaced == 0;
}

START_TEST(parked_workers_all_wake_and_take_their_own_shares) {
    pl_threads *threads = take_threads(NULL, caps[_i]);
    for (int i = 0; i < 3; i++) {
        ck_assert(whole_team_meets(threads));
        usleep(50000);
    }
    pl_threads_destroy(threads);
}

START_TEST(concurrent_callers_all_get_help) {
    pl_thread_pool *pool = make_pool(CALLERS + 1);
    meeting m = {take_threads(pool, 2), 2 * CALLERS};
    pl_thread_pool_release(pool);
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        callers[i] = spawn(bring_team, &m);
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    ck_assert_int_eq(m.missed, 0);
    pl_threads_destroy(m.threads);
}

/* Nesting */

typedef struct nest {
    pl_threads *threads;
    atomic_int inner_calls;
} nest;

static void count_call(void *user, int64_t begin, int64_t end, int worker) {
    ((nest *)user)->inner_calls += begin == 0 && end == MOST_ITEMS && worker == 0;
}

static void start_inner_jobs(void *user, int64_t begin, int64_t end, int worker) {
    for (int64_t i = begin; i < end; i++)
        pl_parallel(((nest *)user)->threads, MOST_ITEMS, costly, count_call, user);
}

START_TEST(nested_work_runs_on_the_calling_thread) {
    nest n = {take_threads(NULL, 3)};
    pl_parallel(n.threads, 7, costly, start_inner_jobs, &n);
    ck_assert_int_eq(n.inner_calls, 7);
    pl_threads_destroy(n.threads);
}

/* Own memory */

typedef struct lodging {
    meeting meeting;
    void *memory[MOST_THREADS];
    atomic_int strays;
} lodging;

static void find_no_memory(void *user, int64_t begin, int64_t end, int worker) {
    ((lodging *)user)->strays += pl_own_memory() != NULL;
}

static void note_memory(void *user, int64_t begin, int64_t end, int worker) {
    lodging *self = user;
    pl_parallel(self->meeting.threads, 2, costly, find_no_memory, self);
    char *own = self->memory[worker] = pl_own_memory();
    if (own) own[0] = own[PL_OWN_MEMORY - 1] = 1;
    attend(&self->meeting, begin, end, worker);
}

START_TEST(each_thread_keeps_memory_of_its_own_that_nested_jobs_do_not_get) {
    pl_threads *threads = take_threads(NULL, caps[_i]);
    lodging jobs[2] = {{{threads, caps[_i]}}, {{threads, caps[_i]}}};
    for (int i = 0; i < 2; i++)
        pl_parallel(threads, caps[_i], costly, note_memory, &jobs[i]);
    for (int a = 0; a < caps[_i]; a++)
        for (int b = 0; b < caps[_i]; b++)
            ck_assert(jobs[0].memory[a] && (jobs[0].memory[a] == jobs[1].memory[b]) == (a == b));
    ck_assert_int_eq(jobs[0].strays, 0);
    ck_assert_ptr_null(pl_own_memory());
    pl_threads_destroy(threads);
}

/* The workers' lives */

START_TEST(the_default_pool_grows_to_the_largest_cap_and_ends_with_its_last_user) {
    int before = count_threads();
    pl_threads *threads[] = {take_threads(NULL, 3), take_threads(NULL, 3), take_threads(NULL, 6)};
    expect_threads(before);
    const int workers[] = {2, 2, 5};
    for (int i = 0; i < PL_COUNT(threads); i++) {
        ck_assert(whole_team_meets(threads[i]));
        expect_threads(before + workers[i]);
    }
    pl_threads_destroy(threads[2]);
    pl_threads_destroy(threads[1]);
    ck_assert(whole_team_meets(threads[0]));
    pl_threads_destroy(threads[0]);
    expect_threads(before);
}

START_TEST(a_pools_size_limits_the_cap) {
    pl_thread_pool *pool = make_pool(3);
    const int asked[] = {0, 1, 2, 9}, granted[] = {3, 1, 2, 3};
    for (int i = 0; i < PL_COUNT(asked); i++) {
        pl_threads *threads = take_threads(pool, asked[i]);
        ck_assert_int_eq(pl_threads_count(threads), granted[i]);
        ck_assert(whole_team_meets(threads));
        pl_threads_destroy(threads);
    }
    pl_thread_pool_release(pool);
}

static void *come_and_go(void *unused) {
    pl_env env;
    pl_env_init(&env, test_env->context);
    for (int i = 0; i < 40; i++) {
        pl_threads *threads;
        if (pl_threads_create(&env, 2 + i % 3, &threads) != PLAIT_OK) return test_env;
        bool is_right = does_each_item_once(threads, 50, costly);
        pl_threads_destroy(threads);
        if (!is_right) return test_env;
    }
    return NULL;
}

START_TEST(users_of_the_default_pool_may_come_and_go_at_once) {
    int before = count_threads();
    pthread_t other = spawn(come_and_go, NULL);
    void *failure = come_and_go(NULL);
    ck_assert_ptr_null(failure);
    pthread_join(other, &failure);
    ck_assert_ptr_null(failure);
    expect_threads(before);
}

/* ThreadSanitizer must be told to let a forked child start threads. */
const char *__tsan_default_options(void);
__attribute__((visibility("default"))) const char *__tsan_default_options(void) {
    return "die_after_fork=0";
}

/* It knows a thread by its stack, so the child's must not inherit those of the lost threads. */
static void use_larger_stacks(void) {
    pthread_attr_t attributes;
    size_t size;
    pthread_getattr_default_np(&attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_setstacksize(&attributes, 2 * size);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

START_TEST(a_child_forked_during_a_job_gets_workers) {
    pl_thread_pool *pool = _i ? make_pool(4) : NULL;
    meeting held = {take_threads(pool, 4), 5};
    pl_thread_pool_release(pool);
    pthread_t caller = spawn(bring_team, &held);
    ck_assert(await_count(&held.arrived, 4));
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        signal(SIGALRM, SIG_DFL);
        alarm(100);
        use_larger_stacks();
        bool is_well = whole_team_meets(held.threads) && !run_many_jobs(held.threads);
        pl_threads_destroy(held.threads);
        _exit(!is_well);
    }
    held.arrived++;
    pthread_join(caller, NULL);
    int outcome;
    ck_assert_int_eq(waitpid(child, &outcome, 0), child);
    ck_assert_int_eq(outcome, 0);
    ck_assert(whole_team_meets(held.threads));
    pl_threads_destroy(held.threads);
}

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, each_item_is_done_once, 0, PL_COUNT(caps));
    tcase_add_test(tests, concurrent_callers_keep_their_caps_and_their_items);
    tcase_add_loop_test(tests, parked_workers_all_wake_and_take_their_own_shares, 0,
                        PL_COUNT(caps));
    tcase_add_test(tests, concurrent_callers_all_get_help);
    tcase_add_test(tests, nested_work_runs_on_the_calling_thread);
    tcase_add_loop_test(tests, each_thread_keeps_memory_of_its_own_that_nested_jobs_do_not_get, 0,
                        PL_COUNT(caps));
    tcase_add_test(tests, the_default_pool_grows_to_the_largest_cap_and_ends_with_its_last_user);
    tcase_add_test(tests, a_pools_size_limits_the_cap);
    tcase_add_test(tests, users_of_the_default_pool_may_come_and_go_at_once);
    tcase_add_loop_test(tests, a_child_forked_during_a_job_gets_workers, 0, 2);
}
