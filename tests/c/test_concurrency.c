/* One session in the hands of many threads, of a forked child, and of a long-lived server. */
#include "support/suite.h"
#include "support/threads.h"

#include "plait/plait.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 8, SHAPES = 12, RUNS_PER_THREAD = 60 };

/* A session, inputs of several shapes, and what it gave for them when it ran alone. */
typedef struct server {
    plait_session *session;
    plait_value *inputs[SHAPES], *outputs[SHAPES];
    atomic_int turn, wrong;
} server;

static const struct served_model {
    const char *path, *size_name;
    int64_t step;
} models[] = {
    {PLAIT_SOURCE_DIR "/tests/models/tiny_cnn.onnx", "height", 1},
    {PLAIT_SOURCE_DIR "/tests/models/control_flow.onnx", "n", 3},
    {PLAIT_SOURCE_DIR "/models/digits.onnx", "batch", 9}, /* Large enough to be shared out. */
};

static void start(server *s, const struct served_model *served, int threads,
                  plait_thread_pool *pool) {
    plait_error *error = &test_env->error;
    plait_model *model;
    plait_session_options options = {sizeof options, threads, .thread_pool = pool};
    ck_assert_ok(plait_model_load(test_env->context, served->path, &model, error));
    ck_assert_ok(plait_session_create(model, &options, &s->session, error));
    for (int i = 0; i < SHAPES; i++) {
        plait_named_size size = {served->size_name, 1 + i * served->step};
        plait_inspect_options wish = {sizeof wish, &size, 1, (uint64_t)i};
        ck_assert_ok(plait_value_create(test_env->context, PLAIT_DICT, &s->inputs[i], error));
        ck_assert_ok(plait_model_invent_inputs(model, &wish, s->inputs[i], error));
        ck_assert_ok(
            plait_session_run_named(s->session, s->inputs[i], NULL, &s->outputs[i], error));
    }
    plait_model_release(model);
}

static void stop(server *s) {
    for (int i = 0; i < SHAPES; i++) {
        plait_value_release(s->inputs[i]);
        plait_value_release(s->outputs[i]);
    }
    plait_session_release(s->session);
}

static bool same_floats(const plait_value *a, const plait_value *b) {
    size_t count = (size_t)plait_tensor_count(a);
    return (size_t)plait_tensor_count(b) == count &&
           memcmp(plait_tensor_data(a), plait_tensor_data(b), count * sizeof(float)) == 0;
}

/* Runs with the next shape, and counts the answer if it is not the usual one. */
static void serve(server *s) {
    /* Relaxed, so that the counter does not order the threads and hide a race. */
    int shape = atomic_fetch_add_explicit(&s->turn, 5, memory_order_relaxed) % SHAPES;
    plait_value *outputs = NULL;
    if (plait_session_run_named(s->session, s->inputs[shape], NULL, &outputs, NULL) != PLAIT_OK ||
        !same_floats(plait_value_item(outputs, 0), plait_value_item(s->outputs[shape], 0)))
        s->wrong++;
    plait_value_release(outputs);
}

static void *serve_many(void *s) {
    for (int i = 0; i < RUNS_PER_THREAD; i++)
        serve(s);
    return NULL;
}

START_TEST(eight_threads_get_the_answers_that_one_does) {
    server s = {0};
    start(&s, &models[_i], 2, NULL);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, serve_many, &s), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_int_eq(s.wrong, 0);
    stop(&s);
}

START_TEST(sessions_share_the_default_pool_or_the_one_that_they_are_given) {
    int before = count_threads();
    plait_thread_pool *pool;
    ck_assert_ok(plait_thread_pool_create(test_env->context, 8, &pool, &test_env->error));
    ck_assert_int_eq(plait_thread_pool_size(plait_thread_pool_retain(pool)), 8);
    plait_thread_pool_release(pool);
    server servers[6] = {0};
    for (int i = 0; i < 6; i++) {
        start(&servers[i], &models[2], 3, i < 4 ? NULL : pool);
        expect_threads(before + 2 + (i < 4 ? 0 : 7));
    }
    plait_thread_pool_release(pool);
    pthread_t threads[6];
    for (int i = 0; i < 6; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, serve_many, &servers[i]), 0);
    for (int i = 0; i < 6; i++) {
        pthread_join(threads[i], NULL);
        ck_assert_int_eq(servers[i].wrong, 0);
        stop(&servers[i]);
    }
    expect_threads(before);
}

static void serve_in_child(server *s) {
    pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        signal(SIGALRM, SIG_DFL);
        alarm(60);
        for (int i = 0; i < 3; i++)
            serve(s);
        stop(s);
        _exit(s->wrong > 0);
    }
    int outcome;
    ck_assert_int_eq(waitpid(child, &outcome, 0), child);
    ck_assert_int_eq(outcome, 0);
}

START_TEST(a_session_survives_fork) {
    server s = {0};
    start(&s, &models[2], 2, NULL);
    for (int i = 0; i < 4; i++) {
        serve_in_child(&s);
        serve(&s);
    }
    ck_assert_int_eq(s.wrong, 0);
    stop(&s);
}

START_TEST(memory_stays_flat) {
    server s = {0};
    start(&s, &models[0], 1, NULL);
    size_t settled = 0;
    for (int i = 0; i < 100000; i++) {
        serve(&s);
        size_t used = plait_context_used(test_env->context);
        if (i < 1000 && used > settled) settled = used;
        if (used > settled) ck_abort_msg("run %d grew memory from %zu to %zu", i, settled, used);
    }
    ck_assert_int_eq(s.wrong, 0);
    stop(&s);
}

#if defined(__SANITIZE_THREAD__)
#define THREAD_SANITIZER 1
#elif defined(__has_feature)
#define THREAD_SANITIZER __has_feature(thread_sanitizer)
#else
#define THREAD_SANITIZER 0
#endif

void pl_add_tests(TCase *tests) {
    tcase_add_loop_test(tests, eight_threads_get_the_answers_that_one_does, 0, PL_COUNT(models));
    tcase_add_test(tests, sessions_share_the_default_pool_or_the_one_that_they_are_given);
    if (THREAD_SANITIZER) return; /* It cannot follow a fork, and the last test has one thread. */
    tcase_add_test(tests, a_session_survives_fork);
    tcase_add_test(tests, memory_stays_flat);
}
