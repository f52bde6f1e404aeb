#include "base/threads.h"
#include "support/suite.h"

#include <stdatomic.h>

enum { THREADS = 3, MOST_ITEMS = 200 };

typedef struct tally {
    pl_threads *nested;
    atomic_int visits[MOST_ITEMS];
    atomic_bool stray_worker;
} tally;

static void visit(void *user, int64_t begin, int64_t end, int worker) {
    tally *self = user;
    if (worker < 0 || worker >= THREADS) self->stray_worker = true;
    for (int64_t i = begin; i < end; i++)
        self->visits[i]++;
}

static void visit_all_again(void *user, int64_t begin, int64_t end, int worker) {
    for (int64_t i = begin; i < end; i++)
        pl_parallel(((tally *)user)->nested, MOST_ITEMS, 1e6, visit, user);
}

START_TEST(each_item_is_done_once) {
    pl_threads *threads;
    ck_assert_ok(pl_threads_create(test_env, THREADS, &threads));
    for (int count = 0; count <= MOST_ITEMS; count++) {
        tally counted = {0};
        pl_parallel(threads, count, count % 2 ? 1e6 : 500, visit, &counted);
        int wrong = 0;
        for (int i = 0; i < MOST_ITEMS; i++)
            wrong += counted.visits[i] != (i < count);
        ck_assert(wrong == 0 && !counted.stray_worker);
    }
    pl_threads_destroy(threads);
}
END_TEST

START_TEST(nested_work_runs_on_the_calling_thread) {
    tally counted = {0};
    ck_assert_ok(pl_threads_create(test_env, THREADS, &counted.nested));
    pl_parallel(counted.nested, 7, 1e6, visit_all_again, &counted);
    for (int i = 0; i < MOST_ITEMS; i++)
        ck_assert_int_eq(counted.visits[i], 7);
    pl_threads_destroy(counted.nested);
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, each_item_is_done_once);
    tcase_add_test(tests, nested_work_runs_on_the_calling_thread);
}
