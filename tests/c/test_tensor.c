/* Strided views and copies, against element-by-element addressing. */
#include "base/random.h"
#include "base/tensor.h"
#include "support/suite.h"

#include <string.h>

static int64_t below(pl_random *random, int64_t limit) {
    return (int64_t)(pl_random_bits(random) % (uint64_t)limit);
}

static pl_tensor random_tensor(pl_random *random, plait_dtype dtype) {
    int64_t dims[4];
    int rank = (int)below(random, 5);
    for (int axis = 0; axis < rank; axis++)
        dims[axis] = below(random, rank <= 2 ? 40 : 7);
    pl_tensor tensor;
    ck_assert_ok(pl_tensor_create(test_env, dtype, rank, dims, &tensor));
    for (size_t i = 0; i < pl_tensor_bytes(&tensor); i++)
        ((uint8_t *)tensor.data)[i] = (uint8_t)pl_random_bits(random);
    return tensor;
}

static pl_tensor random_view(pl_random *random, const pl_tensor *tensor) {
    int order[PLAIT_MAX_RANK];
    for (int axis = 0; axis < tensor->rank; axis++) {
        int64_t other = below(random, 2) ? axis : below(random, axis + 1);
        order[axis] = axis;
        order[axis] = order[other];
        order[other] = axis;
    }
    pl_tensor view = pl_tensor_permute(tensor, order);
    int axis = view.rank ? (int)below(random, view.rank) : 0;
    if (view.rank && view.dims[axis] > 1 && below(random, 2))
        view = pl_tensor_slice(&view, axis, 1, view.dims[axis] - 1);
    return view;
}

static bool same_elements(const pl_tensor *a, const pl_tensor *b) {
    for (int64_t i = 0; i < pl_tensor_count(a); i++)
        if (memcmp(pl_tensor_at(a, i), pl_tensor_at(b, i), pl_dtype_size(a->dtype)) != 0)
            return false;
    return true;
}

START_TEST(copies_keep_row_major_order) {
    static const plait_dtype widths[] = {PLAIT_UINT8, PLAIT_INT16, PLAIT_FLOAT32, PLAIT_INT64,
                                         PLAIT_COMPLEX128};
    pl_random random = {1};
    for (int trial = 0; trial < 1000; trial++) {
        pl_tensor tensor = random_tensor(&random, widths[trial % PL_COUNT(widths)]), copy;
        pl_tensor view = random_view(&random, &tensor);
        ck_assert_ok(pl_tensor_clone(test_env, NULL, &view, &copy));
        ck_assert(pl_tensor_is_dense(&copy) && same_elements(&copy, &view));
        pl_tensor_release(&copy);
        pl_tensor_release(&tensor);
    }
}
END_TEST

START_TEST(reshaped_views_keep_row_major_order) {
    pl_random random = {2};
    int strided_views = 0;
    for (int trial = 0; trial < 2000; trial++) {
        pl_tensor tensor = random_tensor(&random, PLAIT_FLOAT32);
        pl_tensor view = random_view(&random, &tensor), reshaped = view;
        int64_t left = pl_tensor_count(&view);
        for (reshaped.rank = 0; reshaped.rank < 3; reshaped.rank++) {
            int64_t size = 1 + below(&random, 6);
            left /= reshaped.dims[reshaped.rank] = left % size == 0 ? size : 1;
        }
        reshaped.dims[reshaped.rank++] = left;
        if (pl_tensor_reshape_strides(&view, reshaped.rank, reshaped.dims, reshaped.strides)) {
            ck_assert(same_elements(&reshaped, &view));
            strided_views += !pl_tensor_is_contiguous(&view);
        } else {
            ck_assert(!pl_tensor_is_contiguous(&view));
        }
        pl_tensor_release(&tensor);
    }
    ck_assert_int_gt(strided_views, 10);
}
END_TEST

START_TEST(bad_shapes_are_refused) {
    pl_tensor tensor;
    pl_tensor_describe(test_env, PLAIT_FLOAT32, 2, (int64_t[]){-2, -3}, &tensor);
    expect_error(PLAIT_INVALID_DATA, "negative");
    pl_tensor_describe(test_env, PLAIT_FLOAT32, 3, (int64_t[]){1LL << 32, 0, 1LL << 32}, &tensor);
    expect_error(PLAIT_INVALID_DATA, "overflows");
    pl_tensor_create(test_env, PLAIT_FLOAT32, 2, (int64_t[]){1LL << 25, 1LL << 25}, &tensor);
    expect_error(PLAIT_OUT_OF_MEMORY, "budget");
}
END_TEST

START_TEST(a_cloned_string_tensor_owns_its_characters) {
    char word[] = "plait";
    pl_tensor borrowed = {PLAIT_STRING, 0, &(plait_string){word, 5}}, copy;
    ck_assert_ok(pl_tensor_clone(test_env, NULL, &borrowed, &copy));
    word[0] = 'x';
    ck_assert(pl_string_is(*(plait_string *)copy.data, "plait"));
    pl_tensor_release(&copy);
}
END_TEST

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, copies_keep_row_major_order);
    tcase_add_test(tests, reshaped_views_keep_row_major_order);
    tcase_add_test(tests, bad_shapes_are_refused);
    tcase_add_test(tests, a_cloned_string_tensor_owns_its_characters);
}
