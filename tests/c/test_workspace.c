#include "base/memory.h"
#include "base/random.h"
#include "base/workspace.h"
#include "support/suite.h"

#include <string.h>

enum { LIVE = 16 };

static void check_and_release(pl_buffer *buffer, int mark) {
    if (!buffer) return;
    size_t intact = 0;
    while (intact < buffer->size && ((const uint8_t *)buffer->data)[intact] == mark)
        intact++;
    ck_assert_uint_eq(intact, buffer->size);
    pl_buffer_release(buffer);
}

/* Takes and releases buffers in a fixed random order, checking that none overlaps another. */
static void churn(pl_workspace *workspace) {
    pl_random random = {3};
    pl_buffer *live[LIVE] = {0};
    for (int step = 0; step < 2000; step++) {
        int at = (int)(pl_random_bits(&random) % LIVE);
        check_and_release(live[at], at);
        size_t size = pl_random_bits(&random) % (1u << pl_random_bits(&random) % 18);
        live[at] = pl_workspace_take(test_env, workspace, size);
        ck_assert(live[at] && (uintptr_t)live[at]->data % PL_BUFFER_ALIGNMENT == 0);
        memset(live[at]->data, at, size);
    }
    for (int at = 0; at < LIVE; at++)
        check_and_release(live[at], at);
    pl_workspace_settle(workspace);
}

START_TEST(repeated_work_settles_into_one_small_arena) {
    pl_workspace workspace = {0};
    for (int run = 0; run < 3; run++)
        churn(&workspace);
    size_t settled = pl_context_used(test_env->context);
    ck_assert(settled > 0 && settled < (size_t)LIVE << 17);
    churn(&workspace);
    ck_assert_uint_eq(pl_context_used(test_env->context), settled);
    pl_workspace_free(&workspace);
}
END_TEST

START_TEST(growing_requests_rarely_grow_the_arena) {
    pl_workspace workspace = {0};
    int growths = 0;
    for (size_t step = 1; step <= 1024; step++) {
        size_t before = workspace.capacity;
        pl_buffer_release(pl_workspace_take(test_env, &workspace, step * 4096));
        pl_workspace_settle(&workspace);
        growths += workspace.capacity != before;
    }
    ck_assert_int_le(growths, 10);
    pl_workspace_free(&workspace);
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, repeated_work_settles_into_one_small_arena);
    tcase_add_test(tests, growing_requests_rarely_grow_the_arena);
}
