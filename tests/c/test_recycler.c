/* Reusing the memory of outputs. */
#include "base/recycler.h"
#include "support/suite.h"

/* The only output of a run. */
static pl_tensor run(pl_recycler *recycler, int64_t count) {
    pl_tensor output;
    ck_assert_ok(pl_tensor_describe(test_env, PLAIT_UINT8, 1, &count, &output));
    ck_assert_ok(pl_recycler_allocate(test_env, recycler, &output));
    ck_assert_ok(pl_recycler_watch(test_env, recycler, &output));
    pl_recycler_end_run(recycler);
    return output;
}

START_TEST(memory_is_reused_only_once_its_owner_lets_go) {
    pl_recycler recycler = {0};
    pl_tensor first = run(&recycler, 100000), second = run(&recycler, 100000);
    pl_buffer *buffer = first.buffer;
    ck_assert_ptr_ne(second.buffer, buffer);
    pl_tensor_release(&first);
    pl_tensor third = run(&recycler, 90000);
    ck_assert_ptr_eq(third.buffer, buffer);
    ck_assert_uint_eq(third.buffer->size, 100000);
    pl_recycler_free(&recycler);
    ck_assert(pl_buffer_is_exclusive(second.buffer) && pl_buffer_is_exclusive(third.buffer));
    pl_tensor_release(&second);
    pl_tensor_release(&third);
}

START_TEST(a_growing_cache_is_seldom_allocated) {
    pl_recycler recycler = {0};
    pl_tensor past = {0};
    int exact_fits = 0;
    for (int64_t length = 128; length < 1024; length++) {
        pl_tensor present = run(&recycler, length * 1000);
        ck_assert_uint_ge(present.buffer->size, length * 1000);
        exact_fits += present.buffer->size == (size_t)length * 1000;
        pl_tensor_release(&past);
        past = present;
        ck_assert_uint_le(recycler.count, 2);
    }
    ck_assert_int_lt(exact_fits, 20);
    pl_tensor_release(&past);
    pl_recycler_free(&recycler);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, memory_is_reused_only_once_its_owner_lets_go);
    tcase_add_test(tests, a_growing_cache_is_seldom_allocated);
}
