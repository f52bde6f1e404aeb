/* The operations on nested values, through the public API. */
#include "base/value.h"
#include "plait/plait.h"
#include "support/suite.h"

#include <math.h>
#include <string.h>

#define CONTEXT (test_env->context)
#define ERROR (&test_env->error)

/* float32[rows, columns], counting up from `first`. */
static plait_value *ramp(int64_t rows, int64_t columns, float first) {
    plait_value *value;
    ck_assert_ok(plait_tensor_create(CONTEXT, PLAIT_FLOAT32, 2, (int64_t[]){rows, columns}, NULL,
                                     &value, ERROR));
    for (int64_t i = 0; i < rows * columns; i++)
        ((float *)plait_tensor_data(value))[i] = first + (float)i;
    return value;
}

static plait_value *empty(plait_kind kind) {
    plait_value *value;
    ck_assert_ok(plait_value_create(CONTEXT, kind, &value, ERROR));
    return value;
}

static plait_value *with(plait_value *dict, const char *name, plait_value *item) {
    ck_assert_ok(plait_dict_set(CONTEXT, dict, plait_text_key(name), item, ERROR));
    return dict;
}

/* {x: [rows, 2] from 0, past: [nothing, {key: [rows, width] from 100}]} */
static plait_value *sample(int64_t rows, int64_t width) {
    plait_value *past = empty(PLAIT_LIST);
    ck_assert_ok(plait_list_append(CONTEXT, past, empty(PLAIT_NONE), ERROR));
    ck_assert_ok(plait_list_append(CONTEXT, past,
                                   with(empty(PLAIT_DICT), "key", ramp(rows, width, 100)), ERROR));
    return with(with(empty(PLAIT_DICT), "x", ramp(rows, 2, 0)), "past", past);
}

static plait_value *x_of(const plait_value *value) {
    return plait_dict_find(value, plait_text_key("x"));
}

static plait_value *key_of(const plait_value *value) {
    const plait_value *past = plait_dict_find(value, plait_text_key("past"));
    return plait_dict_find(plait_value_item(past, 1), plait_text_key("key"));
}

static void expect_elements(const plait_value *tensor, int64_t count, const double *expected) {
    ck_assert_int_eq(plait_tensor_count(tensor), count);
    for (int64_t i = 0; i < count; i++)
        ck_assert_double_eq(plait_tensor_number(tensor, i), expected[i]);
}

static void release(plait_value *a, plait_value *b) {
    plait_value_release(a);
    plait_value_release(b);
}

START_TEST(new_like_keeps_structure_and_types) {
    plait_value *a = sample(2, 3), *like;
    ck_assert_ok(plait_value_new_like(CONTEXT, a, &like, ERROR));
    ck_assert_int_eq(plait_tensor_dtype(key_of(like)), PLAIT_FLOAT32);
    ck_assert_int_eq(plait_tensor_count(key_of(like)), 0);
    ck_assert_ok(plait_value_add(CONTEXT, like, a, ERROR));
    ck_assert(plait_value_equal(like, a, NULL, NULL));
    ck_assert_ptr_ne(plait_tensor_data(x_of(like)), plait_tensor_data(x_of(a)));
    release(a, like);
}

START_TEST(resize_as_reuses_buffers_and_drops_extras) {
    plait_value *to = with(sample(4, 3), "extra", ramp(1, 1, 0)), *from = sample(2, 7);
    void *roomy = plait_tensor_data(x_of(to));
    ck_assert_ok(plait_value_resize_as(CONTEXT, to, from, ERROR));
    ck_assert_uint_eq(plait_value_count(to), 2);
    ck_assert_ptr_eq(plait_tensor_data(x_of(to)), roomy);
    ck_assert_int_eq(plait_tensor_dims(x_of(to))[0], 2);
    ck_assert_int_eq(plait_tensor_dims(key_of(to))[1], 7);
    release(to, from);
}

START_TEST(set_shares_and_copy_does_not) {
    plait_value *from = sample(1, 2), *shared = empty(PLAIT_NONE), *copied = sample(3, 1);
    ck_assert_ok(plait_value_set(CONTEXT, shared, from, ERROR));
    ck_assert_ok(plait_value_copy(CONTEXT, copied, from, ERROR));
    ck_assert_ok(plait_value_fill(CONTEXT, from, 7, ERROR));
    plait_value_release(from);
    expect_elements(key_of(shared), 2, (double[]){7, 7});
    expect_elements(key_of(copied), 2, (double[]){100, 101});
    release(shared, copied);
}

START_TEST(add_accumulates_from_nothing) {
    plait_value *total = empty(PLAIT_NONE), *term = sample(1, 2);
    for (int i = 0; i < 3; i++)
        ck_assert_ok(plait_value_add(CONTEXT, total, term, ERROR));
    expect_elements(key_of(total), 2, (double[]){300, 303});
    expect_elements(key_of(term), 2, (double[]){100, 101});
    release(total, term);
}

START_TEST(add_reads_an_overlapping_source_as_it_was) {
    plait_value *whole = ramp(4, 1, 1), *head, *tail;
    ck_assert_ok(plait_value_sub(CONTEXT, whole, 0, 3, &head, ERROR));
    ck_assert_ok(plait_value_sub(CONTEXT, whole, 1, 4, &tail, ERROR));
    ck_assert_ok(plait_value_add(CONTEXT, tail, head, ERROR));
    expect_elements(whole, 4, (double[]){1, 3, 5, 7});
    release(head, tail);
    plait_value_release(whole);
}

START_TEST(add_keeps_large_integers_exact) {
    int64_t large = (INT64_C(1) << 60) + 1, step = -3;
    plait_value *to, *from;
    ck_assert_ok(plait_tensor_wrap(CONTEXT, PLAIT_INT64, 0, NULL, NULL, &large, &to, ERROR));
    ck_assert_ok(plait_tensor_wrap(CONTEXT, PLAIT_INT64, 0, NULL, NULL, &step, &from, ERROR));
    ck_assert_ok(plait_value_add(CONTEXT, to, from, ERROR));
    ck_assert_int_eq(large, (INT64_C(1) << 60) - 2);
    step = large + 1;
    ck_assert(!plait_value_equal(to, from, NULL, NULL));
    release(to, from);
}

START_TEST(a_mismatch_names_its_path_and_changes_nothing) {
    plait_value *to = sample(1, 2), *from = sample(1, 3);
    plait_value_add(CONTEXT, to, from, ERROR);
    expect_error(PLAIT_INVALID_DATA, "past[1].key: the shapes differ");
    expect_elements(x_of(to), 2, (double[]){0, 1});
    plait_value_add(CONTEXT, to, with(from, "more", empty(PLAIT_NONE)), ERROR);
    expect_error(PLAIT_INVALID_DATA, "key 'more'");
    release(to, from);
}

START_TEST(equal_has_a_tolerance_and_gives_the_path) {
    plait_value *a = sample(2, 2), *b = sample(2, 2);
    ((float *)plait_tensor_data(x_of(b)))[0] = 5e-6f;
    ck_assert(plait_value_equal(a, b, NULL, NULL));
    ((float *)plait_tensor_data(key_of(b)))[2] += 0.5f;
    ck_assert(!plait_value_equal(a, b, NULL, ERROR));
    expect_error(PLAIT_INVALID_DATA, "past[1].key: 1 of 4 elements differ, first at [1, 0]");
    ck_assert(plait_value_equal(a, b, &(plait_tolerance){1e-5, 0.01}, NULL));
    ((float *)plait_tensor_data(key_of(b)))[2] = NAN;
    ck_assert(!plait_value_equal(a, b, &(plait_tolerance){1e9, 0}, NULL));
    release(a, b);
}

START_TEST(dictionaries_match_in_any_order) {
    plait_value *a = with(with(empty(PLAIT_DICT), "p", ramp(1, 1, 1)), "q", ramp(1, 1, 2));
    plait_value *b = with(with(empty(PLAIT_DICT), "q", ramp(1, 1, 2)), "p", ramp(1, 1, 1));
    ck_assert(plait_value_equal(a, b, NULL, NULL));
    release(a, b);
}

START_TEST(normal_draws_are_seeded_and_standard) {
    plait_value *a = ramp(100, 100, 0), *b = ramp(100, 100, 0);
    ck_assert_ok(plait_value_normal(CONTEXT, a, 5, ERROR));
    ck_assert_ok(plait_value_normal(CONTEXT, b, 5, ERROR));
    ck_assert(plait_value_equal(a, b, NULL, NULL));
    double sum, squares = 0;
    ck_assert_ok(plait_value_sum(a, &sum, ERROR));
    for (int i = 0; i < 10000; i++)
        squares += pow(plait_tensor_number(a, i), 2);
    ck_assert_double_eq_tol(sum / 10000, 0, 0.04);
    ck_assert_double_eq_tol(squares / 10000, 1, 0.06);
    ck_assert_ok(plait_value_normal(CONTEXT, b, 6, ERROR));
    ck_assert(!plait_value_equal(a, b, NULL, NULL));
    release(a, b);
}

START_TEST(cast_and_sum_reach_into_dictionaries) {
    plait_value *a = sample(1, 2), *cast;
    ck_assert_ok(plait_value_cast(CONTEXT, a, PLAIT_INT16, &cast, ERROR));
    ck_assert_int_eq(((int16_t *)plait_tensor_data(key_of(cast)))[1], 101);
    double sum;
    ck_assert_ok(plait_value_sum(cast, &sum, ERROR));
    ck_assert_double_eq(sum, 0 + 1 + 100 + 101);
    release(a, cast);
}

START_TEST(index_gathers_along_an_axis) {
    plait_value *a = sample(2, 3), *picked;
    ck_assert_ok(plait_value_index(CONTEXT, a, 1, (int64_t[]){1, 0, 1}, 3, &picked, ERROR));
    expect_elements(key_of(picked), 6, (double[]){101, 100, 101, 104, 103, 104});
    plait_value_release(picked);
    plait_value_index(CONTEXT, a, 1, (int64_t[]){2}, 1, &picked, ERROR);
    expect_error(PLAIT_INVALID_DATA, "x: index 2 is outside axis 1");
    ck_assert_ptr_null(picked);
    plait_value_release(a);
}

START_TEST(sub_views_and_join_restores) {
    plait_value *a = sample(6, 3), *rows[6], *joined;
    for (int i = 0; i < 6; i++)
        ck_assert_ok(plait_value_sub(CONTEXT, a, i, i + 1, &rows[i], ERROR));
    ck_assert_ptr_eq(plait_tensor_data(key_of(rows[2])), plait_tensor_at(key_of(a), 6));
    ck_assert_ok(plait_value_join(CONTEXT, (const plait_value *const *)rows, 6, 0, &joined, ERROR));
    ck_assert(plait_value_equal(joined, a, NULL, NULL));
    for (int i = 0; i < 6; i++)
        plait_value_release(rows[i]);
    plait_value_sub(CONTEXT, a, 2, 7, &rows[0], ERROR);
    expect_error(PLAIT_INVALID_DATA, "[2, 7)");
    release(a, joined);
}

START_TEST(batch_size_and_size_describe_the_leaves) {
    plait_value *a = sample(4, 3), *sizes;
    int64_t batch;
    ck_assert_ok(plait_value_batch_size(a, &batch, ERROR));
    ck_assert_int_eq(batch, 4);
    ck_assert_ok(plait_value_size(CONTEXT, a, -1, &sizes, ERROR));
    expect_elements(key_of(sizes), 2, (double[]){4, 3});
    plait_value_release(sizes);
    ck_assert_ok(plait_value_size(CONTEXT, a, 0, &sizes, ERROR));
    expect_elements(key_of(sizes), 1, (double[]){3});
    plait_value_batch_size(with(a, "odd", ramp(5, 1, 0)), &batch, ERROR);
    expect_error(PLAIT_INVALID_DATA, "odd: the first size");
    release(a, sizes);
}

START_TEST(copied_strings_outlive_their_source) {
    char text[] = "plait";
    plait_value *from, *to = empty(PLAIT_NONE);
    ck_assert_ok(plait_tensor_wrap(CONTEXT, PLAIT_STRING, 0, NULL, NULL, &(plait_string){text, 5},
                                   &from, ERROR));
    ck_assert_ok(plait_value_copy(CONTEXT, to, from, ERROR));
    memset(text, 0, sizeof text);
    ck_assert_mem_eq(((plait_string *)plait_tensor_data(to))->data, "plait", 5);
    release(to, from);
}

START_TEST(nesting_is_bounded) {
    plait_value *deep = ramp(1, 1, 0);
    for (int i = 0; i < 100; i++)
        deep = with(empty(PLAIT_DICT), "in", deep);
    plait_value_fill(CONTEXT, deep, 0, ERROR);
    expect_error(PLAIT_LIMIT_EXCEEDED, "nested");
    plait_value_release(deep);
}

/* ZipMap gives these. */
START_TEST(packed_dictionaries_change_and_outlive_each_other_like_any) {
    plait_value *scores = ramp(3, 2, 10);
    pl_value list, last;
    pl_key keys[] = {pl_text_key("a"), pl_text_key("")};
    ck_assert_ok(pl_list_of_rows(test_env, &scores->tensor, keys, &list));
    plait_value_release(scores);
    with(with(plait_value_item(&list, 0), "a", ramp(1, 1, 7)), "new", ramp(1, 1, 8));
    with(plait_value_item(&list, 1), "", ramp(1, 1, 9));
    static const double wanted[][3] = {{7, 11, 8}, {12, 9}, {14, 15}};
    for (size_t row = 0; row < 3; row++) {
        const plait_value *dict = plait_value_item(&list, row);
        ck_assert_uint_eq(plait_value_count(dict), row ? 2 : 3);
        ck_assert_str_eq(plait_dict_key(dict, 0).text.data, "a");
        for (size_t i = 0; i < plait_value_count(dict); i++)
            ck_assert(plait_tensor_number(plait_value_item(dict, i), 0) == wanted[row][i]);
    }
    ck_assert_ok(pl_value_share(test_env, pl_dict_find(&list.items[2], keys[1]), &last));
    pl_value_release(&list);
    ck_assert(plait_tensor_number(&last, 0) == 15);
    pl_value_release(&last);
}

void pl_add_tests(TCase *tests) {
    tcase_add_test(tests, packed_dictionaries_change_and_outlive_each_other_like_any);
    tcase_add_test(tests, new_like_keeps_structure_and_types);
    tcase_add_test(tests, resize_as_reuses_buffers_and_drops_extras);
    tcase_add_test(tests, set_shares_and_copy_does_not);
    tcase_add_test(tests, add_accumulates_from_nothing);
    tcase_add_test(tests, add_reads_an_overlapping_source_as_it_was);
    tcase_add_test(tests, add_keeps_large_integers_exact);
    tcase_add_test(tests, a_mismatch_names_its_path_and_changes_nothing);
    tcase_add_test(tests, equal_has_a_tolerance_and_gives_the_path);
    tcase_add_test(tests, dictionaries_match_in_any_order);
    tcase_add_test(tests, normal_draws_are_seeded_and_standard);
    tcase_add_test(tests, cast_and_sum_reach_into_dictionaries);
    tcase_add_test(tests, index_gathers_along_an_axis);
    tcase_add_test(tests, sub_views_and_join_restores);
    tcase_add_test(tests, batch_size_and_size_describe_the_leaves);
    tcase_add_test(tests, copied_strings_outlive_their_source);
    tcase_add_test(tests, nesting_is_bounded);
}
